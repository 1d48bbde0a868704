"""How results behave and show themselves, without importing IPython."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

_ACCENTS = {"hat", "bar", "tilde", "check", "dot", "vec", "ell", "prime", "text", "rm"}
_IN_TEX = {
    "\\": r"\backslash ",
    "<": r"\lt ",
    ">": r"\gt ",
    "|": r"\vert ",
    " ": r"\ ",
    "~": r"\sim ",
}


class Result:
    """Hands out a copy of each of its arrays, so that no caller can spoil it through one."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return value.copy() if type(value) is np.ndarray and name[0] != "_" else value

    def _repr_markdown_(self) -> str:
        return escape(repr(self))


def escape(text: str) -> str:
    """Make plain text safe in Markdown, so that it can open no tag, link or formula."""
    return re.sub(r"([\\`*_{}\[\]<>$|&~#!])", r"\\\1", " ".join(text.split()))


def captioned(formula: str, caption: str) -> str:
    """Markdown for a displayed TeX formula with a line of plain text below it."""
    return f"$$\n{formula}\n$$\n\n{escape(caption)}"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """With every column but the first set to the right. The cells are Markdown already."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The same in plain text. The last heading stands over any columns that are left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    last = len(header) - 1

    def line(cells: Sequence[str], widths: Sequence[int]) -> str:
        pairs = list(zip(cells, widths, strict=True))
        return "  ".join([cells[0].ljust(widths[0]), *(c.rjust(w) for c, w in pairs[1:])])

    lines = [
        header,
        *([*row[:last], line(["", *row[last:]], [0, *widths[last:]])[2:]] for row in rows),
    ]
    return "\n".join(
        line(cells, [max(map(len, c)) for c in zip(*lines, strict=True)]) for cells in lines
    )


def tex(expression: Any, **settings: Any) -> str:
    """`sympy.latex`, except that a symbol whose name is not plain mathematics is set as text."""
    names = {symbol.name: symbol for symbol in getattr(expression, "free_symbols", ())}
    odd = {symbol: _as_text(name) for name, symbol in names.items() if not _is_mathematics(name)}
    return str(sp.latex(expression, symbol_names=odd, **settings))


def tex_number(value: float, form: str = "z.6g") -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", format(value, form)).replace(
        "inf", r"\infty"
    )


def numbers(values: Any) -> str:
    with np.printoptions(precision=6, threshold=8, suppress=False):
        return str(np.asarray(values))


def _is_mathematics(name: str) -> bool:
    """Letters, indices and accents, as in \\hat{\\theta}_1; but no command that does more."""
    commands = set(re.findall(r"\\([A-Za-z]*)", name))
    known = all(
        sp.latex(sp.Symbol(word)) != word or word.startswith(("math", "var")) or word in _ACCENTS
        for word in commands
    )
    return (
        known
        and name.count("{") == name.count("}")
        and bool(re.fullmatch(r"[\w\\{}^',+*-]+( \\?\w+)?", name))
    )


def _as_text(name: str) -> str:
    parts = (
        _IN_TEX.get(c) or ("\\" + c if c in "$%&#_{}" else c if c.isalnum() else f"{{{c}}}")
        for c in " ".join(name.split())
    )
    return rf"\mathrm{{{''.join(parts)}}}".replace("{^}", r"\hat{}")
