"""Each page of the book as a notebook that reads and runs by itself, with no extension.

The library's reference is left to the site, since a notebook has `help`.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from string import Template

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from environment import OLDEST
from publishing.catalogue import Catalogue
from publishing.cells import (
    GRADE,
    figure_of,
    read_page,
    shown,
    slider_frames,
    tagged,
    without_solutions,
)
from publishing.edition import NOTEBOOKS, WHEEL, Edition
from publishing.plain_markdown import Converter, anchor, escape, source_entry
from publishing.reference import OVERVIEW, is_reference

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
# JupyterLab and VS Code read the first, and Colab the second.
_FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
SLIDER_NOTE = "*If the slider is missing or does not move the picture, run its cell first.*"
CHECK_NOTE = "# Run this cell before your answer: it sets up the check."
_ANCHOR = r'<a id="([^"]+)"></a>'
_BEFORE_A_TITLE = re.compile(r"\n\n(?=> <a id=|<a id=.place-|<a id=\S+></a>\n\n#)")


def _pages(catalogue: Catalogue) -> list[str]:
    return [page for page in catalogue.pages if not is_reference(page)]


def notebooks_together(catalogue: Catalogue, edition: Edition) -> dict[str, NotebookNode]:
    """For one folder. JupyterLab finds a place in another notebook only by its cell's id."""
    notebooks = {page: plain_notebook(page, catalogue, edition) for page in _pages(catalogue)}
    texts = [(p, c) for p in notebooks for c in notebooks[p].cells if c.cell_type == "markdown"]
    cell_of = {
        (page, place): cell.id.removesuffix("-caption")  # land on the figure itself
        for page, cell in texts
        for place in re.findall(_ANCHOR, cell.source)
    }
    for _, cell in texts:
        cell.source = re.sub(
            r"\]\(([\w-]+)\.ipynb#([^)]+)\)",
            lambda link: f"]({link[1]}.ipynb#cell-id={cell_of[link[1], link[2]]})",
            cell.source,
        )
    return notebooks


def notebooks_apart(catalogue: Catalogue, edition: Edition) -> dict[str, NotebookNode]:
    """For Colab, or to download singly. With no others beside them, they link to the site."""
    return {
        page: plain_notebook(page, catalogue, edition, links_to_site=bool(edition.site))
        for page in _pages(catalogue)
    }


def plain_notebook(
    page: str, catalogue: Catalogue, edition: Edition, *, links_to_site: bool = False
) -> NotebookNode:
    convert = Converter(page, catalogue, edition, links_to_site)
    source = read_page(catalogue.pages[page].source)
    _anchor_places(source, page, catalogue)
    if edition.student:
        source = without_solutions(source)
    cells: list[NotebookNode] = []
    for in_solution, run in groupby(source.cells, lambda cell: tagged(cell, "solution")):
        if in_solution:
            cells.append(_folded_solution(list(run), convert))
        else:
            cells += (plain for cell in run for plain in _plain_cells(cell, convert))
    _name_the_book(cells[0], convert)
    cells += _closing_cells(convert)
    if any(cell.cell_type == "code" for cell in cells):
        cells.insert(0, _install_cell(edition))
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    return new_notebook(cells=cells, metadata=metadata)


def _anchor_places(source: NotebookNode, page: str, catalogue: Catalogue) -> None:
    """For the index and the concordance. From the end, so that the lines keep their numbers."""
    places = (place for named in catalogue.places.values() for place in named)
    wanted = {place.position: place.anchor for place in places if place.page == page}
    for cell, line in sorted(filter(None, wanted), reverse=True):
        lines = source.cells[cell].source.split("\n")
        lines.insert(line, f"\n{anchor(wanted[cell, line])}\n")
        source.cells[cell].source = "\n".join(lines)


def _plain_cells(cell: NotebookNode, convert: Converter) -> Iterator[NotebookNode]:
    if cell.cell_type == "markdown":
        yield from _text_cells(cell, convert)
        if convert.edition.student and _is_paper_exercise(cell):
            answer = {"id": f"{cell.id}-answer", "metadata": {"tags": ["answer"]}}
            yield new_markdown_cell("*Your answer:*", **answer)
    elif tagged(cell, "needs-sources"):
        # It reads the other chapters, as the concordance does, and so could not run alone.
        if outputs := _outputs_as_text(cell, convert):
            yield new_markdown_cell(outputs, id=cell.id)
    else:
        yield _code_cell(cell)
        if caption := _caption(cell, convert):
            slides = any(map(slider_frames, shown(cell, "text/html")))
            note = f"\n\n{SLIDER_NOTE}" if slides else ""
            yield new_markdown_cell(caption + note, id=f"{cell.id}-caption")


def _is_paper_exercise(cell: NotebookNode) -> bool:
    titles = re.findall(r"^:::\{exercise\}.*", cell.source, re.MULTILINE)
    return any(grade[1] == "paper" for grade in map(GRADE.search, titles) if grade)


def _text_cells(cell: NotebookNode, convert: Converter) -> Iterator[NotebookNode]:
    """Each heading and statement opens a cell, for links to land on. Pictures go in the text."""
    folder = convert.catalogue.pages[convert.page].source.parent

    def embedded(link: re.Match[str]) -> str:
        return f"](data:image/png;base64,{b64encode((folder / link[1]).read_bytes()).decode()})"

    text = re.sub(r"\]\(([\w-]+\.png)\)", embedded, convert(cell.source))
    for k, piece in enumerate(_BEFORE_A_TITLE.split(text)):
        yield new_markdown_cell(piece, id=f"{cell.id}-{k}")


def _code_cell(cell: NotebookNode) -> NotebookNode:
    source = f"{CHECK_NOTE}\n{cell.source}" if tagged(cell, "self-check") else cell.source
    metadata: dict[str, object] = {"tags": ["answer"]} if tagged(cell, "answer") else {}
    if any(tagged(cell, tag) for tag in ("hide-input", "remove-input", "self-check")):
        metadata |= _FOLDED
    return new_code_cell(
        source,
        id=cell.id,
        metadata=metadata,
        outputs=cell.outputs,
        execution_count=cell.execution_count,
    )


def _caption(cell: NotebookNode, convert: Converter) -> str:
    figure = figure_of(cell)
    return f"{convert.title(figure['name'])} {convert(figure['caption'])}" if figure else ""


def _folded_solution(cells: list[NotebookNode], convert: Converter) -> NotebookNode:
    """One cell of text. If its code ran with the rest, it would replace the reader's answer."""
    pieces = []
    for cell in cells:
        if cell.cell_type == "markdown":
            pieces.append(convert(cell.source))
        else:
            code = f"```python\n{cell.source}\n```"
            pieces += [code, _outputs_as_text(cell, convert), _caption(cell, convert)]
    return new_markdown_cell("\n\n".join(filter(None, pieces)), id=cells[0].id)


def _outputs_as_text(cell: NotebookNode, convert: Converter) -> str:
    pieces = []
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            alt = escape(cell.metadata.get("mystnb", {}).get("image", {}).get("alt", ""))
            pieces.append(f"![{alt}](data:image/png;base64,{data['image/png'].strip()})")
        elif markup := data.get("text/markdown", data.get("text/latex")):
            pieces.append(convert(markup))
        else:
            printed = data.get("text/plain", output.get("text")).rstrip()
            pieces.append(f"It prints:\n\n```text\n{printed}\n```")
    return "\n\n".join(pieces)


def _name_the_book(first: NotebookNode, convert: Converter) -> None:
    """Under the title, since a notebook may be met with nothing round it."""
    title = convert.edition.title
    if convert.page == next(iter(convert.catalogue.pages)):
        heading = f"# {title}"
    else:
        heading = rf"\g<0>\n\n*From [{title}]({convert.address('index')}).*"
    first.source = re.sub(r"^# .*", heading, first.source, count=1, flags=re.MULTILINE)


def _closing_cells(convert: Converter) -> Iterator[NotebookNode]:
    pages, sources = convert.catalogue.pages, convert.catalogue.sources
    if entries := [source_entry(sources[key]) for key in sources if key in convert.cited]:
        yield new_markdown_cell("\n\n".join(["## Works cited", *entries]), id="works-cited")

    def link(page: str) -> str:
        return f"[{escape(pages[page].full_title)}]({convert.address(page)})"

    front, *rest = _pages(convert.catalogue)
    if convert.page == front:
        parts = groupby(rest, lambda page: pages[page].part)
        lists = (f"**{part}**\n\n" + "\n".join(f"- {link(p)}" for p in run) for part, run in parts)
        contents = ["## Contents", *lists, _pointer_to_reference(convert.edition)]
        yield new_markdown_cell("\n\n".join(contents), id="contents")
    elif following := rest[rest.index(convert.page) + 1 :]:
        yield new_markdown_cell(f"Next: {link(following[0])}", id="next")


def _pointer_to_reference(edition: Edition) -> str:
    site = "the book's website"
    link = f"[{site}]({edition.site}{OVERVIEW}.html)" if edition.site else site
    return f"**The library's reference** is on {link}. In Python, `help` shows any of its entries."


def _install_cell(edition: Edition) -> NotebookNode:
    template = Template(Path(__file__).with_name("install_cell.txt").read_text(encoding="utf-8"))
    source = template.substitute(
        site=json.dumps(edition.site),
        folder=NOTEBOOKS,
        wheel=WHEEL,
        python=OLDEST,
        python_name=".".join(map(str, OLDEST)),
    )
    return new_code_cell(source.rstrip(), id="install", metadata=_FOLDED)
