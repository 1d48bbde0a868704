"""Run Jupyter Book, for the site or for the PDF."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from jupyter_book.sphinx import build_sphinx

from publishing.catalogue import CATALOGUE, Catalogue
from publishing.edition import BUILD, NAME, PDF, ROOT, Edition
from publishing.overruns import overruns


def build(
    edition: Edition, builder: str = "html", source: Path = ROOT, only: Path | None = None
) -> Path:
    """From scratch, and any warning is an error. Returns the folder written.

    To preview `only` one page, all are read, for their numbers, but it alone is written.
    """
    output = source / BUILD.name / ("preview" if only else builder)
    print(f"Building {edition.title} ({builder})", flush=True)
    pages = [str(only)] if only else []
    _run_sphinx(
        edition, builder, source, output, freshenv=True, force_all=not only, filenames=pages
    )
    return output


def read_catalogue() -> Catalogue:
    """The book's numbers, without writing its pages. Only those that have changed are read."""
    folder = BUILD / "catalogue"
    only = [str(ROOT / "chapters" / "index.md")]
    options = {"doctreedir": folder / "read", "freshenv": False, "filenames": only}
    _run_sphinx(Edition(with_downloads=False), "dummy", ROOT, folder, **options)
    return pickle.loads((folder / CATALOGUE).read_bytes())


def _run_sphinx(edition: Edition, builder: str, source: Path, output: Path, **options: Any) -> None:
    failure = build_sphinx(
        source,
        output,
        noconfig=True,
        path_config=ROOT / "_config.yml",
        confoverrides={
            "book_edition": edition,
            "external_toc_path": (ROOT / "_toc.yml").as_posix(),
            "latex_individualpages": False,
            "nitpicky": True,
        },
        builder=builder,
        quiet=True,
        warningiserror=True,
        keep_going=True,
        **options,
    )
    if failure:
        sys.exit("The build failed, for the reasons above.")


def copy_sources(folder: Path) -> Path:
    """All that `build` reads from its `source`, for a build that must stand apart."""
    for name in ("chapters", "tools"):
        hidden = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=hidden)
    return folder.resolve()


def build_pdf(edition: Edition) -> Path:
    if not shutil.which("latexmk"):
        sys.exit("The PDF needs latexmk and XeLaTeX; tools/pdf/packages.txt lists the packages.")
    folder = build(edition, "latex")
    latexmk = ["latexmk", "-g", "-xelatex", "-halt-on-error", "-silent", f"{NAME}.tex"]
    run = subprocess.run(latexmk, cwd=folder, capture_output=True)
    if run.returncode:
        sys.stderr.buffer.write(run.stdout + run.stderr)
        sys.exit(f"LaTeX failed; see {folder / NAME}.log")
    log, tex = (
        (folder / f"{NAME}.{suffix}").read_text(encoding="utf-8", errors="replace")
        for suffix in ("log", "tex")
    )
    if faults := overruns(log, tex):
        sys.exit("\n".join([*faults, f"The text does not fit its pages; see {folder / PDF}"]))
    return folder / PDF
