"""What is left of an exercise's code on a page, where nothing can be judged."""

import pytest

from publishing.edition import ROOT
from publishing.excerpts import Excerpts
from publishing.judging import judge_of, without_judging


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("x = 1\nassert not judge.accepts(\n    -x\n)\njudge(x)", "x = 1"),
        ("x = 1\n# A slip.\nslip = -x\nassert not judge.accepts(slip)\njudge(x)", "x = 1"),
        ("old = 1\nx = old + 1\nassert not judge.accepts(old)\njudge(x)", "old = 1\nx = old + 1"),
        ("x = 1\nassert x > 0\njudge(x)", "x = 1\nassert x > 0"),
        ("x = 1\nassert not judge.accepts(x)\njudge(2 * x)", "x = 1\n2 * x"),
        ("x = None\nprint(x)", "x = None\nprint(x)"),
    ],
)
def test_a_solution_loses_only_its_judging(code, left):
    assert without_judging(code, {"judge"}) == left


def test_a_blank_keeps_only_what_the_exercise_gives():
    assert without_judging("given = 2\nx = None\njudge(x)", {"judge"}, blanks=True) == "given = 2"


def test_no_solution_of_the_book_keeps_a_trace_of_its_judge():
    pages = map(Excerpts, (ROOT / "chapters").glob("*.ipynb"))
    keyboard = {label: x for page in pages for label, x in page.exercises.items() if x.blank}
    assert keyboard
    for label, exercise in keyboard.items():
        (code,) = (cell.source for cell in exercise.solution if cell.cell_type == "code")
        assert "judge" not in without_judging(code, {judge_of(exercise.blank)}), label
