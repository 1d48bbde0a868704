"""A chapter's deck, in Beamer. Its outline chooses pieces of the chapter, by their labels.

CONTRIBUTING.md describes an outline.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from textwrap import indent
from typing import Any, TypeVar

import yaml
from PIL import Image

from publishing import latex
from publishing.catalogue import Catalogue
from publishing.edition import ROOT, Edition
from publishing.excerpts import Excerpts, sentences
from publishing.plain_markdown import Converter
from publishing.typesetting import Document

OUTLINES = ROOT / "chapters" / "outlines"
UPRIGHT = 1.5  # a figure less wide than this, for its height, has its words beside it
_PREAMBLE = r"""% Typeset this with pdflatex. To see the captions, add \setbeameroption{show notes}.
\documentclass[aspectratio=169, 14pt]{beamer}
\usepackage{bayesslides}"""

Piece = TypeVar("Piece")


class BadOutline(ValueError):
    """An outline asks for what the book lacks, or is not in the form that a deck needs."""


def outlined_pages() -> list[str]:
    """In the order of a course: the tour, the primers, and then the chapters."""
    pages = sorted(path.stem for path in OUTLINES.glob("*.yml"))
    return sorted(pages, key=lambda page: (not page.startswith("00"), page[0].isdigit()))


def deck(page: str, catalogue: Catalogue, outline: Path | None = None) -> Document:
    outline = outline or OUTLINES / f"{page}.yml"
    writer = _Deck(page, catalogue)
    try:
        frames = [writer.slide(**slide) for slide in yaml.safe_load(outline.read_bytes())]
        writer.require_whole_statements()
    except (BadOutline, TypeError, yaml.YAMLError) as error:
        raise BadOutline(f"{outline.name}: {error}") from error
    document = "\n\n".join([r"\begin{document}", r"\titleframe", *frames, r"\end{document}"])
    tex = f"{_PREAMBLE}\n\n{writer.title()}\n\n{document}\n"
    return Document(page, tex, "bayesslides", writer.figures)


@dataclass
class _Deck:
    page: str
    catalogue: Catalogue
    figures: dict[str, bytes] = field(default_factory=dict)
    _unshown: dict[str, set[int]] = field(default_factory=dict)  # blocks of each statement
    _pages: dict[str, Excerpts] = field(default_factory=dict)

    def title(self) -> str:
        page = self.catalogue.pages[self.page]
        number = page.headings[0].number
        facts = {
            "title": latex.escape(page.title),
            "subtitle": self._tex(self._excerpts().question),
            "bookchapter": number and f"Chapter {number}",
        }
        return "\n".join(f"\\{name}{{{value}}}" for name, value in facts.items())

    def slide(
        self, title: str = "", show: Sequence[Any] = (), question: str = "", answer: str = ""
    ) -> str:
        if bool(title) == bool(question) or bool(question) != bool(answer):
            raise BadOutline(f"{title or question!r} needs a title, or a question and its answer")
        items = list(map(_with_its_choice, show))
        pictures = [item for item in items if re.fullmatch(r"fig-\S+", item[0])]
        if len(pictures) > 1:
            raise BadOutline(f"{title or question!r} has more than one figure")
        parts = [self._item(*item) for item in items if item not in pictures]
        if question:
            asked, answered = self._own_words(question), self._own_words(answer)
            parts += [f"\\question{{{asked}}}", f"\\answer{{{answered}}}"]
        body = "\n\n".join(parts)
        if pictures:
            body = self._with_figure(body, *pictures[0])
        else:
            body = latex.environment("words", body)
        return latex.environment("frame", body, self._own_words(title or "A question for the room"))

    def require_whole_statements(self) -> None:
        """So that no theorem loses a hypothesis on its way to the screen."""
        for label, unshown in self._unshown.items():
            if unshown:
                raise BadOutline(f"no slide shows the blocks {sorted(unshown)} of {label}")

    def _item(self, label: str, chosen: list[int]) -> str:
        if " " in label:
            if chosen:
                raise BadOutline(f"put quotes round the words that begin {label!r}")
            return self._own_words(label)
        excerpts = self._excerpts(label)
        if label in excerpts.displays:
            return self._tex(excerpts.displays[label])
        if label in excerpts.statements:
            return self._statement(label, chosen)
        if label in excerpts.passages:
            passage = excerpts.passages[label]
            quoted = " ".join(_choose(sentences(passage), chosen, label)) if chosen else passage
            return self._tex(quoted)
        raise BadOutline(f"the book has no display, statement or passage {label}")

    def _statement(self, label: str, chosen: list[int]) -> str:
        name, blocks, credit = self._excerpts(label).statements[label]
        every = range(1, len(blocks) + 1)
        shown = chosen or every
        self._unshown.setdefault(label, set(every)).difference_update(shown)
        body = self._tex("\n\n".join(_choose(blocks, chosen, label)))
        if credit and len(blocks) in shown:
            body += f"\n\n\\credit{{{self._tex(credit)}}}"
        number = self.catalogue.targets[label]
        if 1 not in shown:
            return latex.environment("statement", body, f"{number}, continued")
        heading = f"{number} ({self._tex(name)})" if name else str(number)
        return latex.environment("statement", body, heading)

    def _with_figure(self, words: str, label: str, chosen: list[int]) -> str:
        """A slider's frames are the overlays of one slide."""
        if not (figure := self._excerpts(label).figures.get(label)):
            raise BadOutline(f"the book has no figure {label}")
        target, lines = self.catalogue.targets[label], []
        for frame in _choose(figure.frames, chosen, label):
            suffix = f"-{figure.frames.index(frame) + 1:02}" if frame.value else ""
            file = f"figures/figure-{target.number.replace('.', '-')}{suffix}.png"
            self.figures[file] = frame.png
            lines.append(f"\\bookpicture{{{file}}}{{{latex.escape(frame.value)}}}")
        if len(lines) > 1:
            last = len(lines)
            steps = [*map(str, range(1, last)), f"{last}-"]
            lines = [f"\\only<{k}>{{{line}}}" for k, line in zip(steps, lines, strict=True)]
        width, height = Image.open(BytesIO(frame.png)).size
        layout = "figurebeside" if words and width < UPRIGHT * height else "figureabove"
        pictures, words = indent("%\n".join(lines), "  "), indent(words, "  ")
        caption = f"\\note{{{self._tex(figure.caption)}}}"
        return f"\\{layout}{{{target}}}{{%\n{pictures}%\n}}{{%\n{words}%\n}}\n{caption}"

    def _excerpts(self, label: str = "") -> Excerpts:
        """Of the page that has the label, so that a deck can recall an earlier chapter."""
        target = self.catalogue.targets.get(label)
        page = target.page if target else self.page
        return self._pages.setdefault(page, Excerpts(self.catalogue.pages[page].source))

    def _own_words(self, text: str) -> str:
        if "$$" in text:
            raise BadOutline(f"a display must come from the book, by its label: {text!r}")
        return self._tex(text)

    def _tex(self, myst: str) -> str:
        try:
            return latex.from_markdown(Converter(self.page, self.catalogue, Edition())(myst))
        except KeyError as error:
            raise BadOutline(f"the book has no {error}") from error


def _with_its_choice(item: str | dict[str, list[int]]) -> tuple[str, list[int]]:
    """An item is a label or words, or a label with the numbers of some of its parts."""
    return next(iter(item.items())) if isinstance(item, dict) else (item, [])


def _choose(pieces: list[Piece], numbers: list[int], label: str) -> list[Piece]:
    """All of them, if no numbers are given."""
    if not all(1 <= number <= len(pieces) for number in numbers):
        raise BadOutline(f"{label} has {len(pieces)} parts, and cannot give {numbers}")
    return [pieces[number - 1] for number in numbers] or pieces
