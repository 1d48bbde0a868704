"""Make the book's editions. Each command is also a target of the Makefile."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from publishing import folders, handouts, projector
from publishing.building import build, build_pdf, read_catalogue
from publishing.edition import NOTEBOOKS, ROOT, Edition
from publishing.slides import BadOutline, deck, outlined_pages
from publishing.typesetting import WORKSHOP, DoesNotFit, typeset


def book() -> None:
    """the website, in _build/html"""
    print(f"The book is at {build(Edition.from_environment()) / 'index.html'}")


def preview(page: str) -> None:
    """one page of the website, in _build/preview; name it as 14, or as limits"""
    chapters = ROOT / "chapters"
    sources = [*chapters.glob(f"{page}.*"), *chapters.glob(f"{page}-*")]
    if not (sources := [path for path in sources if path.suffix in (".ipynb", ".md")]):
        sys.exit(f"chapters/ has no page {page}")
    folder = build(Edition(with_downloads=False), only=sources[0])
    print(f"The page is {folder / 'chapters' / sources[0].stem}.html")


def slides(pages: list[str]) -> None:
    """some decks, in _build/handouts; name them as 14, or as primer"""
    names = {
        page.partition("-")[0] if page[0].isdigit() else page: page for page in outlined_pages()
    }
    chosen = [names.get(page, page) for page in pages]
    if missing := set(chosen) - set(outlined_pages()):
        sys.exit(f"chapters/outlines has nothing for {', '.join(sorted(missing))}")
    catalogue = read_catalogue()
    decks = [deck(page, catalogue) for page in chosen]
    handouts.typeset_all(decks)
    for document in decks:
        print(f"The deck is {typeset(document)}")


def sheets() -> None:
    """the problem sheets and their solutions, in _build/handouts"""
    folders_of_sheets = handouts.sheets(read_catalogue(), Edition()).values()
    handouts.typeset_all([sheet for folder in folders_of_sheets for sheet in folder])
    print(f"The sheets are in {WORKSHOP}")


def pdf() -> None:
    """the PDF, in _build/latex"""
    print(f"The PDF is {build_pdf(Edition.from_environment())}")


def site() -> None:
    """the website as it is published, with the PDF, the slides, the sheets and the figures"""
    edition = replace(
        Edition.from_environment(), with_pdf=True, with_figures=True, with_handouts=True
    )
    with ThreadPoolExecutor() as background:  # the kernels and LaTeX are processes of their own
        drawing = background.submit(_draw_figures)
        build_pdf(edition)
        drawing.result()
    print(f"The site is in {build(edition)}")


def notebooks() -> None:
    """notebooks to work in, in notebooks/"""
    edition = Edition.from_environment()
    folders.unpack(build(edition) / edition.archive, ROOT / NOTEBOOKS)


def lab() -> None:
    """the same, opened in JupyterLab"""
    notebooks()
    command = [sys.executable, "-m", "jupyterlab", "index.ipynb"]
    with subprocess.Popen(command, cwd=ROOT / NOTEBOOKS) as server:
        while server.returncode is None:
            with suppress(KeyboardInterrupt):  # the server has it too, and asks whether to stop
                server.wait()
    sys.exit(server.returncode)


def course() -> None:
    """the student edition, with its slides, sheets and figures, in course/"""
    _draw_figures()
    folders.write_course(ROOT / "course")


def _draw_figures() -> None:
    projector.draw(sorted((ROOT / "chapters").glob("*.ipynb")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (book, pdf, sheets, site, notebooks, lab, course):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(run=command)
    one_page = commands.add_parser("preview", help=preview.__doc__)
    one_page.add_argument("page")
    one_page.set_defaults(run=preview)
    some_decks = commands.add_parser("slides", help=slides.__doc__)
    some_decks.add_argument("pages", nargs="+")
    some_decks.set_defaults(run=slides)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("run")(**arguments)
    except (BadOutline, DoesNotFit) as fault:
        sys.exit(str(fault))
