"""What is left of an exercise's code on a page, where nothing can be judged."""

import pytest

from publishing.judging import without_judging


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
