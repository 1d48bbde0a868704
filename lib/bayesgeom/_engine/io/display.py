"""How results behave and show themselves, without importing IPython.

A notebook calls `_repr_markdown_`, and a terminal `repr`. Names come from readers' tables and may
hold anything, so each is escaped for Markdown, and is set as text in TeX unless it is plainly a
letter with indices. A name that is misjudged is only set in the wrong type.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

_GREEK_NAMES = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma
    tau upsilon phi chi psi omega
"""
GREEK_LETTERS = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))

_MOST_PLACES = 12  # a number that needs more is written with an exponent
_FLOAT_DIGITS = 16  # after the point, in a number with an exponent
_LONGEST_INLINE = 80  # characters of TeX among the words of a sentence
_TALL = re.compile(
    r"\\(begin|frac|q?quad|left|right|int|sum)(?![a-z])|[_^]$"
)  # or a script's words
_ACCENTS = {"hat", "bar", "tilde", "check", "dot", "vec", "ell", "prime", "text", "rm"}
_GREEK = {*GREEK_LETTERS, *map(str.capitalize, GREEK_LETTERS)}
_LETTER = rf"(?:[^\W\d_]|(?:var)?(?:{'|'.join(sorted(_GREEK))}))"
_INDEX = rf"(?:\d+|{_LETTER}\d*)"
# A letter with an accent and indices, as SymPy spells it: mu1, sigma_x, thetahat, u^1, p^*, x'.
_SYMBOL = re.compile(rf"{_LETTER}(?:hat|bar|tilde|dot)?\d*(?:_{_INDEX}|\^(?:{_INDEX}|[*+-]))*'*")
_IN_TEX = {
    "\\": r"\backslash ",
    "<": r"\lt ",
    ">": r"\gt ",
    "|": r"\vert ",
    " ": r"\ ",
    "~": r"\sim ",
}


class Result:
    """A result that hands out copies of its arrays, so that no caller can spoil it."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return value.copy() if type(value) is np.ndarray and name[0] != "_" else value

    def _repr_markdown_(self) -> str:
        return escape(repr(self))


def escape(text: str) -> str:
    """Return plain text made safe in Markdown, so that it can open no tag, link or formula."""
    return re.sub(r"([\\`*_{}\[\]<>$|&~#!])", r"\\\1", " ".join(text.split()))


def with_minus(text: str) -> str:
    """Return the text with minus signs for the hyphens that Python puts in numbers."""
    return text.replace("-", "−")


def captioned(formula: str, caption: str) -> str:
    """Return Markdown for a displayed TeX formula with a line of plain text below it."""
    return f"$$\n{formula}\n$$\n\n{escape(caption)}"


def as_sentence(formula: str) -> str | None:
    """Return Markdown for TeX that is mostly words; or None, if it is a formula to be displayed."""
    parts = re.split(r"\\text\{([^{}\\$]*)\}", formula)
    symbols, words = parts[::2], parts[1::2]
    is_nested = any(part.count("{") != part.count("}") for part in symbols)
    is_tall = any(map(_TALL.search, symbols))
    if is_nested or is_tall or len(" ".join(words).split()) < 2:
        return None
    if sum(map(len, symbols)) > _LONGEST_INLINE:
        return None
    pieces = []
    for place, part in enumerate(parts):
        if place % 2:  # `escape` would drop the spaces that part a word from a formula
            pieces.append(re.sub(r"\S+", lambda word: escape(word[0]), part))
        elif part.strip():
            pieces.append(f"${part.strip()}$")
    sentence = "".join(pieces).strip().rstrip(".")
    return f"{sentence[0].upper() if sentence[0].isascii() else sentence[0]}{sentence[1:]}."


class Summary(NamedTuple):
    """A table with a row of `cells` for each parameter. The last heading may cover two."""

    caption: str
    headings: Sequence[str]
    parameters: Sequence[sp.Symbol]
    cells: Sequence[Sequence[str]]

    @staticmethod
    def written(numbers: Iterable[float], unit: float, digits: int) -> list[str]:
        """Return each number to so many places beyond the first digit of `unit`."""
        places = digits - int(np.floor(np.log10(unit))) if unit > 0 else digits
        return [
            f"{x:z.{max(0, places)}f}"
            if places <= _MOST_PLACES and abs(x) < 10**_MOST_PLACES
            else f"{x:z.{int(np.clip(places + np.log10(abs(x) or 1), digits, _FLOAT_DIGITS))}e}"
            for x in numbers
        ]

    def text(self) -> str:
        last = max(0, len(self.headings) - 1)
        ends = _aligned([["", *row[last:]] for row in self.cells])
        rows = zip(self.parameters, self.cells, ends, strict=True)
        body = [[str(u), *row[:last], end[2:]] for u, row, end in rows]
        return "\n".join([self.caption, *_aligned([["", *(self.headings or [""])], *body])])

    def markdown(self) -> str:
        last, headings = max(0, len(self.headings) - 1), self.headings or [""]
        body = [
            [_name(u), *map(with_minus, (*row[:last], " to ".join(row[last:])))]
            for u, row in zip(self.parameters, self.cells, strict=True)
        ]
        lines = [["", *headings], ["---", *["---:"] * len(headings)], *body]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"{table}\n\n{escape(self.caption)}."


class Tabulated(Result, ABC):
    """A result that displays as a table."""

    def __repr__(self) -> str:
        return self._summary.text()

    def _repr_markdown_(self) -> str:
        return self._summary.markdown()

    @property
    @abstractmethod
    def _summary(self) -> Summary: ...


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with the first column flush left and the rest flush right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]


def _name(u: sp.Symbol) -> str:
    """Return a parameter's name in Markdown: a column's as a word, and a letter as TeX."""
    if not u.is_Symbol:  # a formula in the parameters; a bar would end the table's cell
        return f"${tex(u)}$".replace("|", r"\vert ")
    stem = u.name.rstrip("0123456789_")
    letter = (len(stem) == 1 or stem in GREEK_LETTERS) and _is_mathematics(u.name)
    return escape(u.name) if re.fullmatch(r"[\w ]+", u.name) and not letter else f"${tex(u)}$"


def tex(expression: Any, **settings: Any) -> str:
    """Return `sympy.latex` of it, with each name that is not plain mathematics set as text."""
    names = {symbol.name: symbol for symbol in getattr(expression, "free_symbols", ())}
    odd = {symbol: as_text(name) for name, symbol in names.items() if not _is_mathematics(name)}
    return str(sp.latex(expression, symbol_names=odd, **settings))


def tex_number(value: float, form: str = "z.6g") -> str:
    """Return a number in TeX, with a power of ten for any exponent."""
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", format(value, form)).replace(
        "inf", r"\infty"
    )


def numbers(values: Any) -> str:
    """Return an array as short text, whatever print options the reader has set."""
    with np.printoptions(precision=6, threshold=8, suppress=False):
        return str(np.asarray(values))


def _is_mathematics(name: str) -> bool:
    """Return whether a name is one letter with its indices and accents, and not a word.

    It may be typed in TeX, as \\hat{\\theta}_1 is, but with no command that does more.
    """
    if not re.search(r"\\|[_^]\{", name):
        return bool(_SYMBOL.fullmatch(name))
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


def as_text(name: str) -> str:
    """Return TeX that shows a name as it is spelt."""
    parts = (
        _IN_TEX.get(c) or ("\\" + c if c in "$%&#_{}" else c if c.isalnum() else f"{{{c}}}")
        for c in " ".join(name.split())
    )
    return rf"\mathrm{{{''.join(parts)}}}".replace("{^}", r"\hat{}")
