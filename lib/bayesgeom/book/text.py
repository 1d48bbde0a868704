"""Tables, expected refusals, and the check of a bound on an error."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sympy as sp
from IPython.display import Markdown

from bayesgeom import check
from bayesgeom.display import escape, tex, with_minus
from bayesgeom.errors import CheckFailed, Error

ROUNDING = 1e-13  # what floating point may leave of a difference between numbers near 1


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], digits: int = 6) -> Markdown:
    """Text stays text, floats get `digits` decimals, and SymPy objects are typeset."""

    def cell(entry: Any) -> str:
        if isinstance(entry, sp.Basic | sp.MatrixBase):
            return "$" + tex(entry).replace("|", r"\vert ") + "$"
        if isinstance(entry, float):
            return with_minus(f"{entry:z.{digits}f}")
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


def bound(
    claim: str, sizes: Any, errors: Any, order: float, *, within: float, on: str
) -> check.Verified:
    """`check.slope` for a claim that an error is O(N^order), which an error of zero meets too.

    For some α two estimators are the same, and rounding error has no slope to fit.
    """
    if np.abs(errors).max() < ROUNDING:
        return check.numerical(claim, errors, 0, within=ROUNDING, on=f"{on}, where it is zero")
    return check.slope(claim, sizes, errors, order, within=within, on=on)
