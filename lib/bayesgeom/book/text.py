"""Tables, expected refusals, the check of a bound on an error, and reasons not to check."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sympy as sp
from IPython.display import Markdown

from bayesgeom import check
from bayesgeom._engine.io.display import escape, tex, with_minus
from bayesgeom.errors import CheckFailed, Error

ROUNDING = 1e-13  # what floating point may leave of a difference between numbers near 1


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], digits: int = 6) -> Markdown:
    r"""A table for a notebook to display.

    Parameters
    ----------
    header : sequence
        The heading of each column.
    rows : iterable of sequence
        The entries of each row. SymPy objects are typeset, floats are rounded, and anything else is
        plain text.
    digits : int, default 6
        The number of decimal places for a float.

    Returns
    -------
    Markdown
        As the last line of a notebook's cell, it displays as the table.

    Examples
    --------
    >>> import sympy as sp
    >>> from bayesgeom import book
    >>> rows = [["a third", sp.Rational(1, 3), 1 / 3]]
    >>> print(book.table(["name", "exact", "rounded"], rows, digits=2).data)
    | name | exact | rounded |
    | --- | --- | --- |
    | a third | $\frac{1}{3}$ | 0.33 |
    """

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
    """Print the error that a ``with`` block is expected to raise.

    Parameters
    ----------
    kind : type
        The class of `Error` that is expected. An error of any other class passes through.

    Returns
    -------
    context manager
        It prints the error's name and message, and lets the notebook go on.

    Raises
    ------
    CheckFailed
        If the block raises nothing.

    Examples
    --------
    >>> import bayesgeom as bg
    >>> from bayesgeom import book
    >>> with book.refusal(bg.InvalidData):
    ...     bg.Counts([0, 0])
    InvalidData: the counts hold no observation
    """
    try:
        yield
    except kind as error:
        print(textwrap.fill(f"{type(error).__name__}: {error}", 84))
    else:
        raise CheckFailed(f"{kind.__name__} was expected, but nothing was refused")


def bound(
    claim: str, sizes: Any, errors: Any, order: float, *, within: float, on: str
) -> check.Verified:
    """Check that an error has a given order in N, or else is zero.

    For some α two estimators are the same, and rounding error has no slope to fit. So errors that
    are all below 1e-13 pass. Any others go to `check.slope`, which also refuses an error that falls
    faster than claimed.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs.
    sizes : array_like
        Four or more positive values of N, rising or falling.
    errors : array_like
        The error at each size.
    order : float
        The claimed power of N, such as −2.
    within : float
        How far the fitted slope may be from that.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If the errors are not zero, and `check.slope` fails.

    Examples
    --------
    >>> from bayesgeom import book
    >>> book.bound("O(N^{-2})", [1, 2, 4, 8], [0] * 4, -2, within=0.1, on="a coin").manner
    'numerically, within 1e-13: a coin, where it is zero'
    """
    if np.abs(errors).max() < ROUNDING:
        return check.numerical(claim, errors, 0, within=ROUNDING, on=f"{on}, where it is zero")
    return check.slope(claim, sizes, errors, order, within=within, on=on)


def outside(condition: Any, reason: str) -> Markdown | None:
    """A note that the reader's inputs have left the range in which a claim is made.

    Put it before a check, as ``book.outside(...) or check.numerical(...)``, and the check runs only
    if there is no note. The condition must not depend on whether the check would pass.

    Parameters
    ----------
    condition : bool
        True if a hypothesis fails, or an expansion is not accurate for these inputs.
    reason : str
        Sentences of plain text, which say what has happened and what to try.

    Returns
    -------
    Markdown or None
        The note, which a notebook displays, or None if the condition is false.

    Examples
    --------
    >>> from bayesgeom import book, check
    >>> def checked(x):
    ...     note = book.outside(x > 0.1, "The expansion needs a small x. Try one below 0.1.")
    ...     return note or check.numerical("e", 1 / (1 - x), 1 + x, within=2 * x**2, on="a series")
    >>> checked(0.01)
    e   [numerically, within 0.0002: a series]
    >>> print(checked(1).data)
    **Not checked.** The expansion needs a small x. Try one below 0.1.
    """
    return Markdown(f"**Not checked.** {escape(reason)}") if condition else None
