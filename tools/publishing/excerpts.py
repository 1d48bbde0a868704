"""The pieces of a page that a slide or a problem sheet can quote, as the source has them."""

import re
from base64 import b64decode
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from publishing.cells import GRADE, Frame, figure_of, read_page, shown, slider_frames, tagged

_DISPLAY = re.compile(r"^\$\$\n(?:(?!\$\$).)*^\$\$ \((?P<label>[\w-]+)\)$", re.M | re.S)
_PUNCTUATION = re.compile(r"(?<!\\right) ?(?<!\\)[.,;](?=\s*(?:\\end\{\w+\}\s*)?\$\$ \()")
_DIRECTIVE = re.compile(
    r"^(?P<fence>:{3,})\{(?P<kind>[\w:]+)\} ?(?P<name>[^\n]*)\n"
    r"(?P<options>(?::\w+:[^\n]*\n)+)(?P<body>.*?)^(?P=fence)$",
    re.M | re.S,
)
_BETWEEN_BLOCKS = re.compile(r"\n\s*\n|\n(?=- |\d+\. )")
# A statement may end with a sentence in brackets, which says whose it is.
_CREDIT = re.compile(r"(?:(?<=\.) |\n\n)(\((?:[^()]|\([^()]*\))*\.\))$")
_FORMULA_OR_FULL_STOP = re.compile(r"\$[^$]*\$|(?P<stop>[.?!][*)]*)\s+(?=[^a-z{])")


class Statement(NamedTuple):
    name: str
    blocks: list[str]  # its paragraphs, displays and list items
    credit: str


class Figure(NamedTuple):
    caption: str
    frames: list[Frame]  # one, with no value, unless it is a slider


class Exercise(NamedTuple):
    name: str
    kind: str  # "paper" or "keyboard"
    stars: str
    text: str
    blank: str  # the code of a keyboard exercise's answer cell
    solution: list[NotebookNode]


@dataclass(frozen=True)
class Excerpts:
    """Nothing but `exercises` looks at a solution."""

    source: Path

    @cached_property
    def question(self) -> str:
        """What the page asks under its title, or nothing."""
        first = self._first_blocks[0]
        return first.strip("*") if re.fullmatch(r"\*[^*]+\*", first) else ""

    @cached_property
    def passages(self) -> dict[str, str]:
        """The paragraphs of the opening and the points of the summary: opening-1, summary-2."""
        opening = self._first_blocks[bool(self.question) :]
        summary = blocks(self._text.partition("\n## Summary\n")[2].partition("\n## ")[0])
        points = [point.removeprefix("- ") for point in summary if point.startswith("- ")]
        parts = {"opening": opening, "summary": points or summary}
        return {f"{part}-{k}": text for part in parts for k, text in enumerate(parts[part], 1)}

    @cached_property
    def displays(self) -> dict[str, str]:
        """Without the stop or comma that belongs to the sentence round each."""
        found = _DISPLAY.finditer(self._text)
        return {display["label"]: _PUNCTUATION.sub("", display[0]) for display in found}

    @cached_property
    def statements(self) -> dict[str, Statement]:
        found = {}
        for box in _DIRECTIVE.finditer(self._text):
            if box["kind"].startswith("prf:") and (label := _label(box)):
                body, *credit = _CREDIT.split(box["body"].strip())
                found[label] = Statement(box["name"], blocks(body), "".join(credit))
        return found

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return {
            figure["name"]: Figure(figure["caption"], _frames(cell))
            for cell in self._cells
            if (figure := figure_of(cell)) and not tagged(cell, "solution")
        }

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        found = {}
        for position, cell in enumerate(self._cells):
            box = _DIRECTIVE.match(cell.source)
            if box and box["kind"] == "exercise" and (grade := GRADE.search(box["name"])):
                own = list(takewhile(_follows_an_exercise, self._cells[position + 1 :]))
                found[_label(box)] = Exercise(
                    name=box["name"][: grade.start()],
                    kind=grade[1],
                    stars=grade[2],
                    text=box["body"],
                    blank="".join(cell.source for cell in own if tagged(cell, "answer")),
                    solution=[cell for cell in own if tagged(cell, "solution")],
                )
        return found

    @cached_property
    def _cells(self) -> list[NotebookNode]:
        return read_page(self.source).cells

    @cached_property
    def _text(self) -> str:
        prose = (cell for cell in self._cells if cell.cell_type == "markdown")
        return "\n\n".join(cell.source for cell in prose if not tagged(cell, "solution"))

    @property
    def _first_blocks(self) -> list[str]:
        return [block for block in blocks(self._cells[0].source) if not block.startswith("#")]


def blocks(text: str) -> list[str]:
    return [block for block in _BETWEEN_BLOCKS.split(text.strip()) if block]


def sentences(paragraph: str) -> list[str]:
    found, start = [], 0
    for match in _FORMULA_OR_FULL_STOP.finditer(paragraph):
        if match["stop"]:
            found.append(paragraph[start : match.end("stop")])
            start = match.end()
    return [*found, paragraph[start:]]


def _label(box: re.Match[str]) -> str:
    return "".join(re.findall(r"^:label: (\S+)", box["options"], re.M))


def _frames(cell: NotebookNode) -> list[Frame]:
    frames = slider_frames("".join(shown(cell, "text/html")))
    return frames or [Frame("", b64decode(png)) for png in shown(cell, "image/png")]


def _follows_an_exercise(cell: NotebookNode) -> bool:
    return any(tagged(cell, tag) for tag in ("self-check", "answer", "solution"))
