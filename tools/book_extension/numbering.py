"""One numbering for every edition, and the catalogue that tells the others of it."""

import pickle
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError

from book_extension.bibliography import sources
from publishing.catalogue import CATALOGUE, Catalogue, Heading, Page, Target


def stem(document: str) -> str:
    return document.rpartition("/")[2]


def prefix(document: str) -> str:
    """14 for 14-canonical-update, 0 for the tour, and M for your-own-model."""
    words = stem(document).split("-")
    return str(int(words[0])) if words[0].isdigit() else words[-1][0].upper()


def renumber(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Sphinx would count through all the unnumbered pages together, and by section in LaTeX."""
    numbered = {document: kinds for document, kinds in env.toc_fignumbers.items() if kinds}
    owners: dict[str, str] = {}
    for document, kinds in numbered.items():
        if (owner := owners.setdefault(prefix(document), document)) != document:
            raise ExtensionError(f"{owner} and {document} would number their figures alike")
        for kind, numbers in kinds.items():
            counted = {name: (prefix(document), k) for k, name in enumerate(numbers, 1)}
            kinds[kind] = counted  # type: ignore[assignment]
    return list(numbered)


def catalogue(env: BuildEnvironment) -> Catalogue:
    contents = env.config.external_site_map.root
    parts = {contents.docname: ""}
    parts |= {str(item): part.caption for part in contents.subtrees for item in part.items}
    pages = {stem(document): _page(env, document, part) for document, part in parts.items()}
    return Catalogue(pages, _targets(env), sources(env))


def _page(env: BuildEnvironment, document: str, part: str) -> Page:
    slugs = env.metadata[document]["myst_slugs"]
    anchors = {slug: anchor for slug, (_, anchor, _) in slugs.items()}
    headings = [
        Heading(
            ".".join(map(str, entry.get("secnumber") or ())),
            entry["anchorname"].removeprefix("#") or next(iter(anchors.values())),
        )
        for entry in env.tocs[document].findall(nodes.reference)
    ]
    title = env.titles[document].astext()
    return Page(document, Path(env.doc2path(document)), title, part, headings, anchors)


def _targets(env: BuildEnvironment) -> dict[str, Target]:
    targets = {}
    for document, kinds in env.toc_fignumbers.items():
        for kind, numbers in kinds.items():
            for anchor, number in numbers.items():
                equation = kind == "displaymath"
                label = anchor.removeprefix("equation-") if equation else anchor
                name = "" if equation else kind.capitalize()
                targets[label] = Target(stem(document), anchor, name, ".".join(map(str, number)))
    return targets


def leave_catalogue(app: Sphinx, error: Exception | None) -> None:
    """For `building.read_catalogue`, which builds nothing else."""
    if not error and app.builder.name == "dummy":
        Path(app.outdir, CATALOGUE).write_bytes(pickle.dumps(catalogue(app.env)))


def connect(app: Sphinx) -> None:
    app.connect("build-finished", leave_catalogue)
    app.connect("env-get-updated", renumber, priority=900)
