"""Plain Markdown as LaTeX that a lecturer can read and edit.

`plain_markdown` has by then turned every reference into the book's number. Sphinx has a writer of
LaTeX, but what it writes needs Sphinx's packages, and is not meant for people.
"""

import re
from textwrap import indent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin

from publishing.plain_markdown import UnknownMarkup

_PARSER = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, allow_labels=False)
_SPELT_OUT = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
_NUMBER = re.compile(r" \\tag\{([^}]*)\}$")
_SHORT_ENDING = re.compile(
    r" ((?:\$[^$ ]{1,12}\$|\w{1,3})[.,]?)$"
)  # it must not have a line to itself
_NESTING = re.compile(r"\\qquad|\\begin|\\end|\\left(?![a-z])|\\right(?![a-z])|\\.|[{}]")


def escape(text: str) -> str:
    text = re.sub(r"[\\~^{}$&#%_]", lambda c: _SPELT_OUT.get(c[0], f"\\{c[0]}"), text)
    return re.sub(r'(?<![^\s(])"(?=\w)', "“", text).replace('"', "”")


def from_markdown(text: str) -> str:
    return _blocks(SyntaxTreeNode(_PARSER.parse(text)))


def environment(name: str, body: str, *arguments: str) -> str:
    opening = "".join(f"{{{argument}}}" for argument in (name, *arguments))
    return f"\\begin{opening}\n{indent(body, '  ')}\n\\end{{{name}}}"


def listing(code: str, style: str = "code") -> str:
    return f"\\begin{{{style}}}\n{code.rstrip()}\n\\end{{{style}}}"


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(filter(None, map(_node, parent.children)))


def _inline(parent: SyntaxTreeNode) -> str:
    return "".join(map(_node, parent.children))


def _node(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            return _SHORT_ENDING.sub(r"~\1", _inline(node))
        case "link":  # paper cannot follow it, but should not part Theorem from 9.1
            return re.sub(r" (?=\w+\.\d+$)", "~", _inline(node))
        case "inline" | "th" | "td":
            return _inline(node)
        case "text":
            return escape(node.content)
        case "softbreak":
            return "\n"
        case "em":
            return f"\\emph{{{_inline(node)}}}"
        case "strong":
            return f"\\textbf{{{_inline(node)}}}"
        case "code_inline":
            return f"\\texttt{{{escape(node.content)}}}"
        case "math_inline":
            return f"${node.content}$"
        case "math_block":
            return _display(node.content.strip())
        case "bullet_list":
            return environment("itemize", "\n".join(f"\\item {_blocks(x)}" for x in node.children))
        case "ordered_list":  # it may have begun on an earlier slide
            items = enumerate(node.children, int(node.attrs.get("start", 1)))
            lines = (f"\\item[{number}.] {_blocks(item)}" for number, item in items)
            return environment("enumerate", "\n".join(lines))
        case "table":
            return _table(node)
        case "html_inline" if re.fullmatch(r'<a id="[^"]*">|</a>', node.content):
            return ""
    raise UnknownMarkup(f"a slide or a sheet cannot show this {node.type}")


def _table(table: SyntaxTreeNode) -> str:
    head, *rows = (row for part in table.children for row in part.children)
    lines = [" & ".join(map(_node, row.children)) + r" \\" for row in (head, *rows)]
    body = "\n".join([lines[0], r"\midrule", *lines[1:]])
    return environment("booktable", body, "l" * len(head.children))


def _display(tex: str) -> str:
    tex, *number = _NUMBER.split(tex)
    lines = (f"\\formula{{{_in_lines(piece)}}}" for piece in _side_by_side(tex))
    return environment("display", "\n".join(lines), "".join(number))


def _side_by_side(tex: str) -> list[str]:
    r"""The formulas that \qquad sets apart, between which a narrow page may break the line."""
    pieces, start, depth = [], 0, 0
    for token in _NESTING.finditer(tex):
        depth += token[0] in (r"\begin", r"\left", "{")
        depth -= token[0] in (r"\end", r"\right", "}")
        if token[0] == r"\qquad" and not depth:
            pieces.append(tex[start : token.start()].strip())
            start = token.end()
    return [*pieces, tex[start:].strip()]


def _in_lines(tex: str) -> str:
    return re.sub(r"(\\\\|\\begin\{(?:aligned|gathered)\}) ", "\\1\n  ", tex)
