"""Tables and expected refusals."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sympy as sp
from IPython.display import Markdown

from bayesgeom.display import escape
from bayesgeom.errors import CheckFailed, Error


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], digits: int = 6) -> Markdown:
    """Text stays text, floats get `digits` decimals, and SymPy objects are typeset."""

    def cell(entry: Any) -> str:
        if isinstance(entry, sp.Basic | sp.MatrixBase):
            return "$" + sp.latex(entry).replace("|", r"\vert ") + "$"
        if isinstance(entry, float):
            return f"{entry:z.{digits}f}".replace("-", "−")
        return escape(str(entry))

    lines = [
        list(map(cell, header)),
        ["---"] * len(header),
        *(list(map(cell, row)) for row in rows),
    ]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))


@contextmanager
def refusal(kind: type[Error]) -> Iterator[None]:
    """Print the error that the block is expected to raise, and fail if it does not."""
    try:
        yield
    except kind as error:
        print(textwrap.fill(f"{type(error).__name__}: {error}", 84))
    else:
        raise CheckFailed(f"{kind.__name__} was expected, but nothing was refused")
