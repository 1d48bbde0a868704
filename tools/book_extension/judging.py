"""A keyboard exercise is judged in a notebook. On a page, that machinery is only noise."""

from docutils import nodes

from publishing.judging import judge_of, without_judging, without_verdict


def drop_judging(tree: nodes.document) -> None:
    """The cell that sets up a judge, the blanks, each use of the judge, and its verdicts."""
    for cell in _cells(tree, "self-check"):
        cell.parent.remove(cell)
    judges = set()
    for cell in _cells(tree, "answer"):
        cell[:] = [part for part in cell if "cell_output" not in part["classes"]]
        judges.add(judge_of(cell.next_node(nodes.literal_block).astext()))
    for cell in _cells(tree, "answer"):
        listing = cell.next_node(nodes.literal_block)
        _rewrite(listing, without_judging(listing.astext(), judges, blanks=True))
    for cell in _cells(tree, "solution"):
        for listing in list(cell.findall(nodes.literal_block)):
            text = listing.astext()
            if "stream" in listing["classes"]:
                _rewrite(listing, without_verdict(text))
            elif "output" not in listing["classes"]:
                _rewrite(listing, without_judging(text, judges))


def _cells(tree: nodes.document, tag: str) -> list[nodes.container]:
    return [cell for cell in tree.findall(nodes.container) if f"tag_{tag}" in cell["classes"]]


def _rewrite(listing: nodes.literal_block, text: str) -> None:
    if text := text.strip("\n"):
        listing[:], listing.rawsource = [nodes.Text(text)], text
        return
    # An empty box would still leave its space.
    emptied = listing
    while isinstance(emptied.parent, nodes.container) and len(emptied.parent) == 1:
        emptied = emptied.parent
    emptied.parent.remove(emptied)
