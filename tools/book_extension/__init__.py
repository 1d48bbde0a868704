"""The book's Sphinx extension: its numbers, its look on a screen and on paper, its downloads."""

from sphinx.application import Sphinx
from sphinx.config import Config

from book_extension import (
    assets,
    bibliography,
    downloads,
    figure_index,
    formulas,
    handouts,
    links,
    numbering,
    paper,
    places,
    previews,
    screen,
    search,
    statements,
    term_index,
)
from publishing.edition import Edition


def announce_edition(app: Sphinx, config: Config) -> None:
    config.html_title = config.book_edition.title
    for tag in config.book_edition.tags:
        app.tags.add(tag)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("book_edition", Edition.from_environment(), "env", Edition)
    app.connect("config-inited", announce_edition)
    # Handlers of one event run in this order.
    pages = (bibliography, numbering, statements, places, search, screen, links, paper, term_index)
    for module in (*pages, formulas, previews, assets, figure_index, handouts, downloads):
        module.connect(app)
    return {"parallel_read_safe": False}
