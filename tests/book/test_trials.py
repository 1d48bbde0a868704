"""No input and no keyboard exercise escapes the trials of tests/reader."""

import ast
import re

import pytest

from trying import CHAPTERS, TRIALS, assignments, cells_of, retyped, tags

GENERATED = ("atlas", "concordance", "teaching")
LESSONS = [p.stem for p in sorted(CHAPTERS.glob("*.ipynb")) if not p.stem.startswith(GENERATED)]
MODULES = {"np", "sp", "bg", "book", "stats", "symplectic"}
each_lesson = pytest.mark.parametrize("page", LESSONS)


def is_typed_in(value):
    """It holds a number, and follows from nothing that the notebook has computed."""
    nodes = list(ast.walk(value))
    numbers = [n for n in nodes if isinstance(n, ast.Constant) and type(n.value) in (int, float)]
    return numbers and {n.id for n in nodes if isinstance(n, ast.Name)} <= MODULES


@each_lesson
def test_each_number_typed_in_an_open_cell_is_tried(page):
    inputs = TRIALS[page]["inputs"]
    for cell in cells_of(page):
        if cell.cell_type == "code" and set(tags(cell)) <= {"inputs"}:
            values = dict(assignments(ast.parse(cell.source)))
            assert {name for name in values if is_typed_in(values[name])} <= set(inputs)
            assert any(inputs.get(name) for name in values) or not tags(cell)
    retyped(cells_of(page), {name: tried[0] for name, tried in inputs.items() if tried}, "inputs")


@each_lesson
def test_each_keyboard_exercise_is_tried_rightly_and_wrongly(page):
    text = "\n".join(cell.source for cell in cells_of(page))
    answers = TRIALS[page].get("answers", {})
    assert set(re.findall(r"\(keyboard, ★+\)\n:label: (\S+)", text)) == set(answers)
    assert all(len(tried["right"]) >= 2 and len(tried["wrong"]) >= 2 for tried in answers.values())


@each_lesson
def test_with_its_own_inputs_the_book_checks_everything(page):
    shown = [output for cell in cells_of(page) for output in cell.get("outputs", [])]
    assert "Not checked" not in str(shown)


def test_each_chapter_is_tried_with_a_false_formula():
    assert all(TRIALS[page].get("false") for page in LESSONS if page[0].isdigit())
