"""Run pdfLaTeX on a deck or a sheet, and refuse one whose text does not fit."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from publishing.delivery import files_in
from publishing.edition import BUILD, HANDOUTS, ROOT

WORKSHOP = BUILD / HANDOUTS
_FAULT = re.compile(
    r"^(?:Overfull \\[hv]box \((?P<points>[\d.]+)pt too (?P<how>wide|high)\)"
    r"(?:.* at lines? (?P<line>\d+))?|Too small: (?P<what>.+) at line (?P<place>\d+))",
    re.MULTILINE,
)
_HEADING = re.compile(r"\\begin\{(?:frame|exercise)\}(?:\[\w+\])?\{(.*?)\}(?:\{.*)?$", re.MULTILINE)


class Document(NamedTuple):
    name: str
    tex: str
    style: str  # the name of its package in tools/pdf
    figures: dict[str, bytes]

    @property
    def sources(self) -> dict[str, bytes]:
        """All that is needed to typeset it elsewhere."""
        styles = (f"{name}.sty" for name in (self.style, "bayeshandouts"))
        packages = {name: (ROOT / "tools" / "pdf" / name).read_bytes() for name in styles}
        return {f"{self.name}.tex": self.tex.encode(), **packages, **self.figures}


class DoesNotFit(Exception):
    """LaTeX failed, or something overran its slide or its margin."""


def typeset(document: Document, workshop: Path = WORKSHOP) -> Path:
    """Returns the PDF, which is made again only if a source has changed."""
    folder, sources = workshop / document.name, document.sources
    pdf, fits = folder / f"{document.name}.pdf", folder / "fits"
    if fits.exists() and sources.items() <= files_in(folder).items():
        return pdf
    if not shutil.which("pdflatex"):
        sys.exit("Slides and sheets need pdfLaTeX; tools/pdf/packages.txt lists the packages.")
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", f"{document.name}.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True)
    log = pdf.with_suffix(".log").read_text(encoding="utf-8", errors="replace")
    if run.returncode:
        error = log[log.find("\n!") :].partition("\nHere is how much")[0]
        raise DoesNotFit(f"LaTeX failed in {folder}:{error}")
    if faults := _faults(log, document.tex):
        raise DoesNotFit("\n  ".join([f"In {pdf}:", *faults]))
    fits.touch()
    return pdf


def _faults(log: str, tex: str) -> list[str]:
    """A sentence for each, under the title of its slide or exercise."""
    found = []
    for fault in _FAULT.finditer(log):
        before = "\n".join(tex.split("\n")[: int(fault["line"] or fault["place"] or 0)])
        title = ["a page", *_HEADING.findall(before)][-1]
        if fault["what"]:
            found.append(f"{title}: {fault['what']} would have to be too small to read")
        else:
            found.append(f"{title}: {float(fault['points']):.1f} pt too {fault['how']}")
    return list(dict.fromkeys(found))
