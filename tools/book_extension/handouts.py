"""The slides and the sheets, as files of the site, and the directives that link to them."""

import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from docutils import nodes
from docutils.statemachine import StringList
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from book_extension.numbering import catalogue
from publishing import handouts
from publishing.edition import HANDOUTS, Edition
from publishing.sheets import weeks
from publishing.slides import BadOutline, outlined_pages
from publishing.typesetting import DoesNotFit

logger = logging.getLogger(__name__)


class _Links(SphinxDirective):
    has_content = True

    def markup(self) -> list[str]:
        raise NotImplementedError

    def run(self) -> list[nodes.Node]:
        links = nodes.container(classes=["handouts"])
        self.state.nested_parse(StringList(self.markup()), self.content_offset, links)
        return [links]


class Decks(_Links):
    """A table with a row for each deck."""

    def markup(self) -> list[str]:
        rows = ["| | Slides for | To show | To edit |", "|---|---|---|---|"]
        for page in outlined_pages():
            number, file = page.partition("-")[0].lstrip("0"), f"site:{HANDOUTS}/{page}"
            cells = number * number.isdigit(), f"[]({page}.ipynb)"
            links = f"[PDF]({file}.pdf)", f"[source]({file}.zip)"
            rows.append(f"| {' | '.join([*cells, *links])} |")
        return rows


class SheetsOfCourse(_Links):
    """A line of links for each kind of sheet. The argument is 1 for the page's first course."""

    required_arguments = 1

    def markup(self) -> list[str]:
        courses = {course: list(run) for course, run in groupby(weeks(), lambda w: w.course)}
        lines = []
        for kind in handouts.kinds_of_sheet(self.config.book_edition):
            links = (
                f"[{week.number}](site:{HANDOUTS}/{week.name(kind)}.pdf)"
                for week in courses[int(self.arguments[0])]
            )
            lines += [f"**{kind.capitalize()}** for week {', '.join(links)}.", ""]
        return lines


class Typesetter:
    """LaTeX runs in processes of its own, while Sphinx writes the pages."""

    files: Future[dict[str, bytes]] | None = None

    def start(self, app: Sphinx, env: BuildEnvironment) -> list[str]:
        edition: Edition = app.config.book_edition
        if edition.with_handouts and app.builder.format == "html":
            try:
                documents = handouts.documents(catalogue(env), edition)
            except BadOutline as error:
                logger.warning("%s", error)
            else:
                self.files = ThreadPoolExecutor(1).submit(handouts.files, documents, edition)
        return []

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        folder = Path(app.outdir, HANDOUTS)
        shutil.rmtree(folder, ignore_errors=True)  # they would be older than the pages
        if error or not self.files:
            return
        try:
            files = self.files.result()
        except DoesNotFit as fault:
            raise SystemExit(str(fault)) from fault
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)


def connect(app: Sphinx) -> None:
    app.add_directive("decks", Decks)
    app.add_directive("sheets", SheetsOfCourse)
    typesetter = Typesetter()
    app.connect("env-get-updated", typesetter.start, priority=950)  # once all has its number
    app.connect("build-finished", typesetter.finish)
