"""A problem sheet for each week of the teaching page's courses, and a sheet of its solutions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nbformat import NotebookNode

from publishing import latex
from publishing.catalogue import Catalogue
from publishing.cells import read_page
from publishing.edition import ROOT, Edition
from publishing.excerpts import Excerpts, Exercise
from publishing.judging import judge_of, without_judging, without_verdict
from publishing.plain_markdown import Converter
from publishing.typesetting import Document

TEACHING = "teaching"
_PLAN = re.compile(r"^\| Week \| Read \| Exercises .*\n.*\n((?:\|.*\n)+)", re.MULTILINE)
_CITED = re.compile(r"\{(?:eq|prf:ref)\}`(?:[^`<]*<)?([\w-]+)>?`")
_SOLUTION_MARKUP = re.compile(r"^(?::::(?:\{solution.*)?|:class: .*)$", re.MULTILINE)
_PREAMBLE = r"""% Typeset this with pdflatex.
\documentclass[a4paper, 11pt]{article}
\usepackage{bayessheets}"""


class Week(NamedTuple):
    course: int  # from 1, in the order of the teaching page
    course_title: str
    number: str  # as in the plan
    reading: str
    exercises: list[str]

    def name(self, kind: str) -> str:
        """Of its sheet of "problems" or of "solutions"."""
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(2), self.number)  # 7a is 07a
        return f"course-{self.course}-week-{padded}-{kind}"


def weeks() -> list[Week]:
    """The rows of the plans, so that a sheet is always what the teaching page says."""
    cells = read_page(ROOT / "chapters" / f"{TEACHING}.ipynb").cells
    text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    found = []
    for course, plan in enumerate(_PLAN.finditer(text), 1):
        title = re.findall(r"^## (.+)", text[: plan.start()], re.MULTILINE)[-1]
        for row in plan[1].splitlines():
            number, reading, homework, _ = (entry.strip() for entry in row.strip("|").split("|"))
            labels = re.findall(r"<(ex-[\w-]+)>", homework)
            found.append(Week(course, title, number, reading, labels))
    return found


@dataclass
class Sheets:
    catalogue: Catalogue
    _pages: dict[str, Excerpts] = field(default_factory=dict)

    def problems(self, week: Week) -> Document:
        """It ends with the formulas and statements that its exercises cite."""
        parts = [self._problem(label) for label in week.exercises]
        texts = [self._exercise(label).text for label in week.exercises]
        return self._document(week, "problems", [*parts, *self._recalled(texts)])

    def solutions(self, week: Week) -> Document:
        parts = []
        for label in week.exercises:
            exercise = self._exercise(label)
            worked = (x for cell in exercise.solution for x in self._worked(cell, exercise) if x)
            solution = "\n\n".join(worked)
            parts += [self._problem(label), f"\\begin{{solution}}\n{solution}\n\\end{{solution}}"]
        return self._document(week, "solutions", parts)

    def _document(self, week: Week, kind: str, parts: list[str]) -> Document:
        reading = re.sub(r"\[(\d+)\]\(", r"[chapter \1](", week.reading)
        head = week.course_title, f"Week {week.number}: {kind}", f"Read {reading}."
        title = "\\sheet" + "".join(f"{{{self._tex(line)}}}" for line in head)
        pieces = [_PREAMBLE, r"\begin{document}", title, *parts, "\\end{document}\n"]
        return Document(week.name(kind), "\n\n".join(pieces), "bayessheets", {})

    def _problem(self, label: str) -> str:
        exercise, target = self._exercise(label), self.catalogue.targets[label]
        parts = [self._tex(exercise.text)]
        if exercise.blank:
            if given := without_judging(exercise.blank, {judge_of(exercise.blank)}, blanks=True):
                parts.append(latex.listing(given.strip("\n")))
            where = f"The notebook `{target.page}` has a cell for the answer, and checks it."
            parts.append(f"\\remark{{{self._tex(where)}}}")
        heading = f"{{{target}. {self._tex(exercise.name)}}}{{{exercise.kind} {exercise.stars}}}"
        return "\n".join([f"\\begin{{exercise}}{heading}", "\n\n".join(parts), r"\end{exercise}"])

    def _worked(self, cell: NotebookNode, exercise: Exercise) -> Iterator[str]:
        if cell.cell_type == "markdown":
            yield self._tex(_SOLUTION_MARKUP.sub("", cell.source))
            return
        yield latex.listing(without_judging(cell.source, {judge_of(exercise.blank)}).strip("\n"))
        for output in cell.outputs:
            if output.output_type != "stream":
                yield self._tex(output.data["text/latex"])
            elif printed := without_verdict(output.text):
                yield latex.listing(printed, "printed")

    def _recalled(self, texts: list[str]) -> list[str]:
        """What the texts cite and do not themselves show: statements, and then formulas."""
        everything = "\n".join(texts)
        mentioned = set(_CITED.findall(everything))
        cited = [label for label in self.catalogue.targets if label in mentioned]
        parts = []
        for label in sorted(cited, key=lambda label: label in self._excerpts(label).displays):
            excerpts = self._excerpts(label)
            if statement := excerpts.statements.get(label):
                body = "\n\n".join(statement.blocks)
                name = statement.name and f" ({self._tex(statement.name)})"
                heading = f"{self.catalogue.targets[label]}{name}"
                parts.append(latex.environment("statement", self._tex(body), heading))
                everything += body
            elif f"$$ ({label})" not in everything and label in excerpts.displays:
                parts.append(self._tex(excerpts.displays[label]))
        return [r"\recalled", *parts] if parts else []

    def _exercise(self, label: str) -> Exercise:
        return self._excerpts(label).exercises[label]

    def _excerpts(self, label: str) -> Excerpts:
        page = self.catalogue.targets[label].page
        return self._pages.setdefault(page, Excerpts(self.catalogue.pages[page].source))

    def _tex(self, myst: str) -> str:
        return latex.from_markdown(Converter(TEACHING, self.catalogue, Edition())(myst))
