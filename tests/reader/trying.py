"""Run a notebook as a curious reader would, with the trials that `trials/<notebook>.toml` lists.

[inputs]                    # each name is assigned in a cell tagged `inputs`
N = ["10", "1", "300"]      # the first keeps every hypothesis; the others need not
d = []                      # a constant of the example, with a comment that says why

[false]                     # a wrong formula for a name of any cell; some check must fail
G = "np.linalg.inv(noise)"

[answers.ex-14-other]       # evaluated just after the solution, with the book's own inputs
right = ["another.tolist()"]
close = ["another.round(2)"]
wrong = ["another.T"]
"""

import ast
import re
import tomllib
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

from bayesgeom import book

CHAPTERS = Path(__file__).parents[2] / "chapters"
TRIALS = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("trials").glob("*.toml"))
}
_GIVE_VERDICT, _OUTSIDE = book.Judge.__call__, book.outside


def cells_of(page):
    return nbformat.read(CHAPTERS / f"{page}.ipynb", 4).cells


def tags(cell):
    return cell.metadata.get("tags", [])


def assignments(tree):
    """Each name that a cell assigns outside its functions, with the node of its value."""
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                yield from zip(map(ast.unparse, names), values, strict=True)
            case ast.Assign([name], value):
                yield ast.unparse(name).strip("()"), value


def retyped(cells, values, tag=None):
    """The cells, with new values for some names. With a tag, only cells that have it change."""
    found = []
    for cell in cells:
        if cell.cell_type == "code" and (tag is None or tag in tags(cell)):
            tree = ast.parse(cell.source)
            old = [(name, node) for name, node in assignments(tree) if name in values]
            found += [name for name, _ in old]
            cell.source = ast.unparse(_Retype({n: values[name] for name, n in old}).visit(tree))
    assert sorted(found) == sorted(values), "each name must be assigned just once"
    return cells


class _Retype(ast.NodeTransformer):
    def __init__(self, replacements):
        self.replacements = replacements

    def visit(self, node):
        if node in self.replacements:
            return ast.parse(self.replacements[node], mode="eval").body
        return self.generic_visit(node)


@dataclass
class Solved:
    """A keyboard exercise, just after its solution has run."""

    statement: str
    judge: book.Judge
    answer: object
    printed: list[str]
    names: dict

    @property
    def label(self):
        return re.search(r":label: (\S+)", self.statement)[1]

    def verdict(self, answer):
        with redirect_stdout(StringIO()) as said:
            _GIVE_VERDICT(self.judge, answer)
        return said.getvalue()


@dataclass
class Run:
    """Runs the cells in this process, drawing without rendering, and pauses at each solution."""

    cells: list
    not_checked: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Solved]:
        calls, names, statement = [], {}, ""
        plt.switch_backend("agg")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plt, "show", lambda: plt.close("all"))
            patch.setattr(book, "slider", _draw_the_ends)
            patch.setattr(book, "outside", self._outside)
            patch.setattr(book.Judge, "__call__", lambda *call: calls.append(call))
            for cell in self.cells:
                if cell.cell_type == "code":
                    with redirect_stdout(StringIO()) as printed:
                        exec(compile(cell.source, f"cell {cell.id}", "exec"), names)
                    assert not re.search(r"\bnan\b", printed.getvalue()), f"in cell {cell.id}"
                    if "solution" in tags(cell):
                        yield Solved(statement, *calls[-1], printed.getvalue().splitlines(), names)
                elif cell.source.startswith(":::{exercise}"):
                    statement = cell.source

    def _outside(self, condition, reason):
        if note := _OUTSIDE(condition, reason):
            self.not_checked.append(reason)
        return note


def _draw_the_ends(draw, values, **_):
    for value in (values[0], values[-1]):
        plt.close(draw(value))


def follow(page, inputs):
    """Run a page with these inputs. Returns the reasons that it gave for not checking a claim."""
    run = Run(retyped(cells_of(page), inputs, "inputs"))
    for solved in run:
        assert solved.verdict(solved.answer) == "Right.\n", solved.label
    return run.not_checked


def changes(page, turn):
    """The value that each input has at this turn, if it has so many."""
    inputs = TRIALS[page]["inputs"]
    return {name: values[turn] for name, values in inputs.items() if turn < len(values)}
