"""The directive `entries`, which has autodoc and numpydoc describe the names that it lists."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.statemachine import StringList
from numpydoc.xref import make_xref  # type: ignore[import-untyped]
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.docutils import SphinxDirective

from publishing import reference
from publishing.reference import Entry
from reference_pages.names import link_names, type_aliases
from reference_pages.sources import point_to_definition


def parse_rst(directive: SphinxDirective, lines: list[str]) -> list[nodes.Element]:
    """Docstrings are in reStructuredText, although the page round them is in MyST."""
    holder = nodes.container()
    block = StringList(["```{eval-rst}", *lines, "```"])
    directive.state.nested_parse(block, directive.content_offset, holder)
    # MyST parsed them in a document of their own, and Sphinx would save all that it refers to.
    for node in holder.findall():
        node.document = directive.state.document
    return holder.children


class Entries(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        entries = [reference.entries()[e.name] for e in reference.named(" ".join(self.content))]
        parsed = parse_rst(self, [line for entry in entries for line in _request(entry)])
        for node in parsed:
            if isinstance(node, addnodes.desc):
                _finish(node, None)
        return list(parsed)


def _request(entry: Entry) -> Iterator[str]:
    """What asks autodoc for the entry."""
    yield f".. auto{entry.kind}:: {entry.name}"
    if entry.members:
        yield f"   :members: {', '.join(m.name.rpartition('.')[2] for m in entry.members)}"
    if inspect.isclass(entry.thing) and entry.target(entry.thing.__bases__[0].__name__):
        yield "   :show-inheritance:"
    yield ""
    # numpydoc would list the attributes with no anchors.
    for names, kind, text in entry.doc["Attributes"]:
        linked = make_xref(re.sub(r'"[^"]*"', r"``\g<0>``", kind), type_aliases(), "all")
        for name in names.split(", "):
            yield from (f"   .. attribute:: {name}", "", f"      ({linked})")
            yield from (f"      {line}" for line in [*text, ""])


def _finish(description: addnodes.desc, owner: Entry | None) -> None:
    """Links its names and its source. An attribute is described by its owner's docstring."""
    signature, content = description
    entry = reference.entries().get(signature["ids"][0]) or owner
    assert entry
    if entry is not owner:
        point_to_definition(signature, entry)
    # Whatever a reader is handed has the member, so "abstract" would only mislead.
    for prefix in list(signature.findall(addnodes.desc_annotation)):
        if prefix.astext().startswith("abstract"):
            del prefix[:2]
    for kind in content.findall(nodes.classifier):
        kind["support_smartquotes"] = False  # its strings are Python's
    for part in content:
        if isinstance(part, addnodes.desc):
            _finish(part, entry)
        else:
            link_names(part, entry)


def hide_signature(app: Sphinx, what: str, name: str, *_: Any) -> tuple[str, str] | None:
    return None if reference.entries()[name].is_called else ("", "")


def first_base(app: Sphinx, name: str, thing: type, options: Any, bases: list[type]) -> None:
    """The others are Python's own, and have no entry to link to."""
    del bases[1:]


def configure(app: Sphinx, config: Config) -> None:
    config.default_role = "py:obj"
    config.autodoc_typehints = "none"  # the docstrings give the types, in a reader's words
    config.autodoc_member_order = "bysource"
    config.autosummary_generate = False
    config.numpydoc_show_class_members = False
    config.numpydoc_xref_param_type = True
    config.numpydoc_xref_aliases = type_aliases()
    config.numpydoc_xref_ignore = "all"
    config.templates_path.append(str(Path(__file__).with_name("templates")))


def connect(app: Sphinx) -> None:
    app.setup_extension("sphinx.ext.autodoc")
    app.setup_extension("numpydoc")
    app.add_directive("entries", Entries)
    app.connect("config-inited", configure, priority=400)  # before numpydoc reads it
    app.connect("autodoc-process-signature", hide_signature, priority=400)
    app.connect("autodoc-process-bases", first_base)
