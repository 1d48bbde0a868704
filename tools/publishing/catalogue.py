"""The book's pages and everything in them that has a number, as the site numbers it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

CATALOGUE = "catalogue.pickle"


class Heading(NamedTuple):
    number: str  # empty on a page that is not a numbered chapter
    anchor: str


@dataclass(frozen=True)
class Page:
    document: str  # Sphinx's name for it
    source: Path
    title: str
    part: str
    headings: list[Heading]  # in order, from the title on
    anchors: dict[str, str]  # for each name by which the sources link to a heading

    @property
    def full_title(self) -> str:
        number = self.headings[0].number
        return f"{number}. {self.title}" if number else self.title


class Target(NamedTuple):
    page: str
    anchor: str
    kind: str  # "Theorem", "Exercise", "Figure" or the like; empty for an equation
    number: str

    def __str__(self) -> str:
        return f"{self.kind} {self.number}" if self.kind else f"({self.number})"


class Source(NamedTuple):
    """An entry of the bibliography."""

    page: str
    anchor: str
    surnames: tuple[str, ...]  # of its authors, if it has any
    year: str  # empty if it is undated
    title: str
    text: str
    doi: str = ""


class Place(NamedTuple):
    """Where a term is defined, or a statement of the papers is made."""

    page: str
    anchor: str
    words: str  # what a link to it says
    label: str  # in the PDF
    position: tuple[int, int] | None  # the cell and line that still need the anchor


@dataclass(frozen=True)
class Catalogue:
    pages: dict[str, Page]  # by the stem of the file's name, in the order of the contents
    targets: dict[str, Target]  # by label
    sources: dict[str, Source]  # by key
    places: dict[str, list[Place]] = field(default_factory=dict)  # by term, or a statement's id
    index: str = ""  # of terms, in MyST
