"""Links to what only some editions have: `[words](site:archive)`, and the role `projector`."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import ReferenceRole

from publishing.edition import Edition

logger = logging.getLogger(__name__)


class ProjectorRole(ReferenceRole):
    """Leads to a figure's files if this edition has them, and otherwise to the figure itself."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        link = addnodes.pending_xref(
            "",
            nodes.inline("", self.title),
            refdoc=self.env.docname,
            refdomain="std",
            reftype="ref",
            reftarget=self.target,
            refexplicit=True,
            refwarn=True,
        )
        self.set_source_info(link)
        return [nodes.inline("", "", link, projector=self.target)], []


def resolve_links(app: Sphinx, tree: nodes.document, document: str) -> None:
    edition: Edition = app.config.book_edition
    on_screen = app.builder.format == "html"
    for link in list(tree.findall(nodes.reference)):
        if on_screen and edition.with_figures and (figure := link.parent.get("projector")):
            link["refuri"] = f"{within_site(edition.links['figures'], document)}#{figure}"
            link.attributes.pop("refid", None)
        scheme, _, name = link.get("refuri", "").partition(":")
        if scheme != "site":
            continue
        if name.partition("/")[0] not in edition.links:
            logger.warning("the site has no %r to link to", name, location=link)
        elif on_screen and edition.link(name):
            link["refuri"] = within_site(edition.link(name), document)
        elif address := edition.public_link(name):
            link["refuri"] = address
        else:
            link.parent.replace(link, link.children)


def within_site(link: str, document: str) -> str:
    """A link from the site's root, as it must be written in the document."""
    return link if "://" in link else "../" * document.count("/") + link


def connect(app: Sphinx) -> None:
    app.add_role("projector", ProjectorRole())
    app.connect("doctree-resolved", resolve_links)
