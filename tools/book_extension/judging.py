"""A keyboard exercise is judged in a notebook. On a page, that machinery is only noise."""

import ast
from collections.abc import Callable

from docutils import nodes


def drop_judges(tree: nodes.document) -> None:
    """For any page: the cell that sets up a check, and the "No answer yet." under a blank."""
    for cell in _cells(tree, "self-check"):
        cell.parent.remove(cell)
    for cell in _cells(tree, "answer"):
        cell[:] = [part for part in cell if "cell_output" not in part["classes"]]


def drop_judging(tree: nodes.document) -> None:
    """For paper: those, and the blanks, the calls of the judge, and its "Right."."""
    drop_judges(tree)
    judges = set()
    for cell in _cells(tree, "answer"):
        call = ast.parse(cell.next_node(nodes.literal_block).astext()).body[-1]
        judges.add(ast.unparse(call).partition("(")[0])

    def judging(statement: ast.stmt) -> bool:
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        match statement:
            # A call that works out its own argument is part of the solution, and stays.
            case ast.Assert() | ast.Expr(ast.Call(args=[ast.Name()])):
                return not judges.isdisjoint(names)
        return False

    for cell in _cells(tree, "answer"):
        _drop_statements(cell, lambda statement: judging(statement) or _is_blank(statement))
    for cell in _cells(tree, "solution"):
        for output in list(cell.findall(nodes.literal_block)):
            if "stream" in output["classes"]:
                _rewrite(output, [x for x in output.astext().splitlines() if x != "Right."])
        _drop_statements(cell, judging)


def _cells(tree: nodes.document, tag: str) -> list[nodes.container]:
    return [cell for cell in tree.findall(nodes.container) if f"tag_{tag}" in cell["classes"]]


def _is_blank(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and ast.unparse(statement.value) == "None"


def _drop_statements(cell: nodes.container, unwanted: Callable[[ast.stmt], bool]) -> None:
    listing = cell.next_node(nodes.literal_block)
    lines = listing.astext().splitlines()
    for statement in reversed(ast.parse(listing.astext()).body):
        if unwanted(statement):
            del lines[statement.lineno - 1 : statement.end_lineno]
    _rewrite(listing, lines)


def _rewrite(listing: nodes.literal_block, lines: list[str]) -> None:
    if text := "\n".join(lines).strip("\n"):
        listing[:], listing.rawsource = [nodes.Text(text)], text
        return
    # An empty box would still leave its space.
    emptied = listing
    while isinstance(emptied.parent, nodes.container) and len(emptied.parent) == 1:
        emptied = emptied.parent
    emptied.parent.remove(emptied)
