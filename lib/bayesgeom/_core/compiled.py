"""Turning expressions into NumPy functions."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import in_symbols


def vectorised(
    symbols: Sequence[sp.Symbol], expressions: Sequence[sp.Basic]
) -> Callable[..., Array]:
    """A function of one array per symbol; entry k of its result holds expression k."""
    function = _lambdify(symbols, expressions, ["scipy", "numpy"])

    def evaluate(*arguments: Array) -> Array:
        values = np.empty((len(expressions), *np.broadcast_shapes(*map(np.shape, arguments))))
        with np.errstate(all="ignore"):
            for index, value in enumerate(function(*arguments)):
                if np.iscomplexobj(value):
                    value = np.where(np.imag(value) == 0, np.real(value), np.nan)
                values[index] = value
        return values

    return evaluate


def at_points(
    symbols: Sequence[sp.Symbol], expressions: Sequence[sp.Basic], watched: Iterable[sp.Expr] = ()
) -> Callable[[Array], Array]:
    """A function from points (n, d) to values (n, k) that survives overflow and cancellation.

    A point is done again with 60 digits if a value is not finite, or if one of the `watched`
    sums loses more than six digits there.
    """
    loss = sp.Add(
        *(magnitude(total) / sp.Abs(total, evaluate=False) for total in watched if total.is_Add)
    )
    quick = vectorised(symbols, [*expressions, loss])
    slow = cache(lambda: _lambdify(symbols, expressions, ["mpmath"]))

    def evaluate(points: Array) -> Array:
        columns = quick(*points.T)
        values = columns[:-1].T
        for row in np.flatnonzero(~(np.isfinite(values).all(axis=1) & (columns[-1] < 1e6))):
            with mpmath.workdps(60):
                try:
                    values[row] = [float(value) for value in slow()(*map(mpmath.mpf, points[row]))]
                except (ZeroDivisionError, TypeError, ValueError, OverflowError):
                    values[row] = np.nan  # a pole, or not real: callers refuse the point
        return values

    return evaluate


def magnitude(total: sp.Expr) -> sp.Expr:
    """The size that a sum would have if none of its terms cancelled."""
    return sp.Add(*(sp.Abs(term, evaluate=False) for term in sp.Add.make_args(total)))


def _lambdify(
    symbols: Sequence[sp.Symbol], expressions: Sequence[sp.Basic], modules: list[str]
) -> Callable[..., list[Any]]:
    terms = in_symbols(sp.Tuple(*expressions), symbols)
    # NumPy takes no logarithm or root of an integer as large as 1000!.
    constants = [term for term in terms.atoms(sp.Function, sp.Pow) if not term.free_symbols]
    large = [term for term in constants if any(n.p**2 + n.q > 1e6 for n in term.atoms(sp.Rational))]
    terms = list(terms.xreplace({term: term.evalf(70) for term in large}))
    # Dummies, since a parameter may be called gamma, like the function.
    return sp.lambdify(symbols, terms, modules, cse=True, dummify=True, docstring_limit=0)
