"""What the editions need to know about a notebook's cells."""

import re
from base64 import b64decode
from copy import deepcopy
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

# An exercise's title ends as in "(paper, ★★)".
GRADE = re.compile(r" \((paper|keyboard), (★+)\)$")


class Frame(NamedTuple):
    value: str  # as the slider shows it: "time = 0.5"
    png: bytes


def read_page(path: Path) -> NotebookNode:
    """A Markdown page is a notebook of one cell."""
    if path.suffix == ".ipynb":
        return nbformat.read(path, as_version=4)
    return new_notebook(cells=[new_markdown_cell(path.read_text(encoding="utf-8"), id="page")])


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def figure_of(cell: NotebookNode) -> dict[str, str]:
    """The name and caption of the figure that the cell draws, or nothing."""
    return cell.metadata.get("mystnb", {}).get("figure", {})


def shown(cell: NotebookNode, kind: str) -> list[str]:
    """The cell's outputs of one MIME type."""
    return [out.data[kind] for out in cell.get("outputs", []) if kind in out.get("data", {})]


def without_solutions(notebook: NotebookNode) -> NotebookNode:
    copy = deepcopy(notebook)
    copy.cells = [cell for cell in copy.cells if not tagged(cell, "solution")]
    return copy


def slider_frames(html: str) -> list[Frame]:
    """Empty if the HTML is not a slider."""
    frames = []

    class Images(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            if tag == "img":
                image = {name: value or "" for name, value in attrs}
                frames.append(Frame(image["title"], b64decode(image["src"].partition(",")[2])))

    if "bg-slider" in html:
        Images().feed(html)
    return frames
