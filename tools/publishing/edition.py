"""Which edition is being built, where it will be published, and the files that it offers."""

import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "_build"
NAME = "the-geometry-of-bayes"

# Places within a site.
NOTEBOOKS = "notebooks"
WHEEL = f"bayesgeom-{version('bayesgeom')}-py3-none-any.whl"
PDF = f"{NAME}.pdf"
FIGURES = "figures"
HANDOUTS = "handouts"

# Colab opens only what lies in a GitHub repository. The workflow pushes the notebooks here.
COLAB_BRANCH = "colab-notebooks"


@dataclass(frozen=True)
class Edition:
    student: bool = False
    site: str = ""  # its address, with a final slash, if that is known
    repository: str = ""
    with_downloads: bool = True
    with_pdf: bool = False
    with_figures: bool = False
    with_handouts: bool = False  # the slides and the problem sheets

    @classmethod
    def from_environment(cls) -> "Edition":
        site, repository = _address("BOOK_SITE"), _address("BOOK_REPOSITORY")
        return cls(site=site and f"{site}/", repository=repository)

    @property
    def title(self) -> str:
        return "The Geometry of Bayes" + (": student edition" if self.student else "")

    @property
    def archive(self) -> str:
        return f"{NAME}-{'student-' if self.student else ''}notebooks.zip"

    @property
    def handouts_archive(self) -> str:
        return f"{NAME}-{'student-' if self.student else ''}handouts.zip"

    @property
    def colab(self) -> str:
        """The folder of notebooks in Colab. There the library can come only from the site."""
        repository = urlsplit(self.repository)
        if not self.site or repository.hostname != "github.com":
            return ""
        return f"https://colab.research.google.com/github{repository.path}/blob/{COLAB_BRANCH}/"

    @property
    def links(self) -> dict[str, str]:
        """Where each `site:` link leads, from the site's root; empty if this edition lacks it."""
        return {
            "archive": self.archive,
            "student-archive": Edition(student=True).archive,
            "wheel": f"{NOTEBOOKS}/{WHEEL}",
            "pdf": PDF if self.with_pdf else "",
            "figures": f"{FIGURES}/index.html" if self.with_figures else "",
            "handouts": f"{HANDOUTS}/{self.handouts_archive}" if self.with_handouts else "",
            "repository": self.repository,
            "colab": self.colab and f"{self.colab}00-tour.ipynb",
        }

    @property
    def tags(self) -> set[str]:
        """What an `only` directive can ask about."""
        facts = {**self.links, "student": self.student}
        return {name for name, present in facts.items() if present}

    def link(self, name: str) -> str:
        """One of `links`, or a single handout, as in `handouts/primer.pdf`."""
        if name.startswith(f"{HANDOUTS}/"):
            return name if self.with_handouts else ""
        return self.links[name]

    def public_link(self, name: str) -> str:
        """Where a `site:` link leads from outside the site; empty if that is not known."""
        link = self.link(name)
        return link if urlsplit(link).scheme else link and self.site and self.site + link


def _address(variable: str) -> str:
    address = os.environ.get(variable, "").rstrip("/")
    if address and urlsplit(address).scheme not in ("http", "https"):
        raise SystemExit(f"{variable} must begin with https:// or http://, and is {address!r}")
    return address
