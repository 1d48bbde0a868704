"""The folders that a reader or a lecturer works in."""

from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import nbformat

from publishing.building import build, copy_sources
from publishing.cells import read_page, without_solutions
from publishing.delivery import deliver, files_in
from publishing.edition import NOTEBOOKS, Edition


def unpack(archive: Path, folder: Path) -> None:
    with ZipFile(archive) as zipped:
        files = {Path(name).name: zipped.read(name) for name in zipped.namelist()}
    _report(deliver(files, folder), folder)


def write_course(folder: Path) -> None:
    """The student edition knows no address, so nothing in it can lead to the solutions."""
    edition = Edition(student=True, with_figures=True, with_handouts=bool(which("pdflatex")))
    # Built from stripped copies alone, so that no page or search index can hold a solution.
    with TemporaryDirectory() as temporary:
        source = copy_sources(Path(temporary))
        for path in (source / "chapters").glob("*.ipynb"):
            nbformat.write(without_solutions(read_page(path)), path)
        site = build(edition, source=source)
        _report(deliver(files_in(site), folder / "site"), folder / "site")
        unpack(site / edition.archive, folder / NOTEBOOKS)
    print(f"The course is in {folder}. Start at site/chapters/teaching.html.")
    if not edition.with_handouts:
        print("It has no slides or problem sheets, since they need pdfLaTeX.")


def _report(kept: list[str], folder: Path) -> None:
    if kept:
        print(f"Kept your copy of {', '.join(kept)} in {folder}. Rename one to get it afresh.")
