"""Verified formulas.

Each function takes a claim in TeX and the two sides of it, computed by independent routes. It
raises `CheckFailed`, with the claim in plain text and the residual, or returns an object that
displays the claim and how it was checked. A claim that ends in ``=`` is completed with the
second side.
"""

from dataclasses import dataclass
from decimal import ROUND_UP, Context
from typing import Any

import numpy as np

from bayesgeom._engine.algebra.comparison import (
    as_fraction,
    entries_of,
    failure,
    paired_sides,
    real_numbers,
    require_exact,
    require_identical,
    require_tolerance,
)
from bayesgeom._engine.io.display import as_sentence, captioned, escape, tex

__all__ = ["Verified", "exact", "general", "nonzero", "numerical", "positive", "slope"]

STRAY = 4  # how many times its tolerance the slope between two neighbouring sizes may be out
LEAST_STRAY = 0.25  # and how far it may be out in any case


@dataclass(frozen=True, repr=False)
class Verified:
    """A claim that passed a check. In a notebook it displays as a formula with a tick.

    A claim that is mostly in words shares one line with its tick.

    Attributes
    ----------
    claim : str
        The claim in TeX, completed with its second side if it ended in ``=``.
    manner : str
        How it was checked, and on what.

    Examples
    --------
    >>> from bayesgeom import check
    >>> passed = check.exact("1 + 1 =", 1 + 1, 2, on="one")
    >>> passed.claim, passed.manner
    ('1 + 1 = 2', 'exactly, on an example: one')
    """

    claim: str
    manner: str

    def __repr__(self) -> str:
        return f"{self.claim}   [{self.manner}]"

    def _repr_markdown_(self) -> str:
        tick, sentence = f"✓ Checked {self.manner}.", as_sentence(self.claim)
        return f"{sentence} {escape(tick)}" if sentence else captioned(self.claim, tick)


def general(claim: str, computed: Any, claimed: Any, *, given: str) -> Verified:
    """Check an identity in undetermined symbols or functions.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs. If it ends in ``=``, the second side is written
        after it.
    computed, claimed : sympy.Expr or array_like
        The two sides, in exact numbers and symbols, with the same shape. A lone `claimed` value
        stands for every entry.
    given : str
        Words that say what the symbols range over.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If the difference does not simplify to zero, the shapes differ, or a side is empty or holds
        a float.

    Examples
    --------
    >>> import sympy as sp
    >>> from bayesgeom import check
    >>> x, y = sp.symbols("x y")
    >>> check.general("(x+y)(x-y) =", (x + y) * (x - y), x**2 - y**2, given="all x, y")
    (x+y)(x-y) = x^{2} - y^{2}   [exactly, in general: for all x, y]
    """
    require_identical(claim, computed, claimed)
    return Verified(_completed(claim, claimed), f"exactly, in general: for {given}")


def exact(claim: str, computed: Any, claimed: Any, *, on: str) -> Verified:
    """Check an identity in exact arithmetic, on one example.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs. If it ends in ``=``, the second side is written
        after it.
    computed, claimed : sympy.Expr or array_like
        The two sides, in exact numbers and symbols, with the same shape. A lone `claimed` value
        stands for every entry.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If the difference does not simplify to zero, the shapes differ, or a side is empty or holds
        a float.

    Examples
    --------
    >>> import bayesgeom as bg
    >>> from bayesgeom import check
    >>> curvature = bg.families.normal().geometry.scalar_curvature(0)
    >>> check.exact("R =", curvature, -1, on="the normal family")
    R = -1   [exactly, on an example: the normal family]
    >>> check.exact("R =", curvature, 1, on="the normal family")
    Traceback (most recent call last):
    bayesgeom.errors.CheckFailed: R = …: the residual is -2, not 0
    """
    require_identical(claim, computed, claimed)
    return Verified(_completed(claim, claimed), f"exactly, on an example: {on}")


def numerical(claim: str, computed: Any, claimed: Any, *, within: float, on: str) -> Verified:
    """Check that no entry of two sides differs by more than a tolerance.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs. If it ends in ``=``, the second side is written
        after it.
    computed, claimed : float or array_like
        The two sides, as finite real numbers with the same shape. A lone `claimed` value stands for
        every entry.
    within : float
        The greatest absolute difference allowed, from 0 up.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If a difference is larger, the shapes differ, a side is empty or not finite and real, or the
        tolerance is negative or infinite.

    Examples
    --------
    >>> import bayesgeom as bg
    >>> from bayesgeom import check
    >>> metric = bg.families.poisson().geometry_at([4]).metric
    >>> check.numerical("g =", metric, 0.25, within=1e-8, on="Poisson, mean 4")
    g = 0.25   [numerically, within 1e-08: Poisson, mean 4]
    """
    require_tolerance(claim, within)
    left, right = paired_sides(claim, computed, claimed)
    # Integers and fractions are subtracted as they are, since floats might round them together.
    residual = max(
        abs(as_fraction(claim, a) - as_fraction(claim, b))
        for a, b in zip(left.flat, right.flat, strict=True)
    )
    if not residual <= within:
        raise failure(
            claim, f"the sides differ by {float(residual):.3g}, more than {_shown(within)}"
        )
    return Verified(_completed(claim, claimed), f"numerically, within {_shown(within)}: {on}")


def slope(
    claim: str, sizes: Any, errors: Any, predicted: float, *, within: float, on: str
) -> Verified:
    """Check the order of an error, from the slope of its logarithm against log N.

    A line is fitted to the last four sizes. Points that are nowhere near a line have a fitted slope
    too, so each step between neighbours must also be within four times the tolerance, or 0.25 if
    that is more.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs.
    sizes : array_like
        Four or more positive values of N, rising or falling.
    errors : array_like
        The error at each size. Its sign is ignored, and the last four must not be zero.
    predicted : float
        The claimed slope, such as −2 for an error of order 1/N².
    within : float
        How far the fitted slope may be from that.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, with the fitted slope.

    Raises
    ------
    CheckFailed
        If the slope is not the predicted one, the errors follow no power of N, or the sizes and
        errors are not as described.

    See Also
    --------
    book.bound : The same for an error that may be zero.

    Examples
    --------
    >>> import numpy as np
    >>> from bayesgeom import check
    >>> sizes = np.array([10, 20, 40, 80])
    >>> errors = np.sin(1 / sizes) - 1 / sizes
    >>> check.slope("O(N^{-3})", sizes, errors, -3, within=0.01, on="sine").manner
    'numerically, fitted slope −3.00 against −3 ± 0.01: sine'
    """
    require_tolerance(claim, within)
    n, size = (
        np.array([float(as_fraction(claim, x)) for x in side.flat][-4:])
        for side in paired_sides(claim, sizes, errors)
    )
    if len(n) < 4 or np.ndim(errors) != 1 or not size.all():
        raise failure(claim, "a slope needs a list of four finite errors that are not zero")
    if n.min() <= 0 or len(set(np.sign(np.diff(n))) - {0}) != 1 or not np.diff(n).all():
        raise failure(claim, "the sizes must be positive, and must rise or fall throughout")
    fitted = np.polyfit(np.log(n), np.log(np.abs(size)), 1)[0]
    if not abs(fitted - predicted) <= within:
        raise failure(claim, f"the fitted slope is {fitted:.3f}, not {predicted:g}")
    # Points that are nowhere near a line have a fitted slope too.
    steps = np.diff(np.log(np.abs(size))) / np.diff(np.log(n))
    if np.abs(steps - predicted).max() > max(STRAY * within, LEAST_STRAY):
        raise failure(claim, f"the errors follow no power of N; the slopes are {steps.round(2)}")
    manner = (
        f"numerically, fitted slope {fitted:z.2f} against {predicted:g} ± {_shown(within)}: {on}"
    )
    return Verified(claim, manner.replace(" -", " −"))


def nonzero(claim: str, value: Any, *, on: str) -> Verified:
    """Check that an exact number, or some entry of an array of them, is not zero.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs. If it ends in ``=``, the value is written after it.
    value : sympy.Expr or array_like
        Exact real numbers, with no symbols. One that cancels beyond a thousand digits is taken for
        zero.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If every entry is zero, or one is a float or is not a finite real number.

    Examples
    --------
    >>> import sympy as sp
    >>> from bayesgeom import check
    >>> check.nonzero("gap", sp.pi - sp.Rational(22, 7), on="22/7")
    gap   [exactly not to vanish, on an example: 22/7]
    """
    require_exact(claim, *entries_of(claim, value).flat)
    if not any(real_numbers(claim, value)):
        raise failure(claim, "the value is zero")
    return Verified(_completed(claim, value), f"exactly not to vanish, on an example: {on}")


def positive(claim: str, values: Any, *, on: str) -> Verified:
    """Check an inequality at finitely many places.

    Parameters
    ----------
    claim : str
        The claim in TeX, with no dollar signs.
    values : float or array_like
        Numbers that must all be above zero, such as the greater side less the smaller.
    on : str
        Words that name the example, to be displayed with the claim.

    Returns
    -------
    Verified
        It displays the claim, and how it was checked.

    Raises
    ------
    CheckFailed
        If an entry is not positive or is not a finite real number, or there is none.

    Examples
    --------
    >>> import numpy as np
    >>> from bayesgeom import check
    >>> x = np.array([0.5, 2, 10])
    >>> check.positive("x - 1 > log x", x - 1 - np.log(x), on="three points")
    x - 1 > log x   [numerically, as an inequality: three points]
    """
    least = min(real_numbers(claim, values))
    if not least > 0:
        raise failure(claim, f"an entry is {float(least):.3g}, not positive")
    return Verified(claim, f"numerically, as an inequality: {on}")


def _shown(within: float) -> str:
    """Return a tolerance as it was typed, or rounded up to two digits if it was computed."""
    typed = Context(prec=12).create_decimal(float(within)).normalize()
    if len(typed.as_tuple().digits) > 3:
        typed = Context(prec=2, rounding=ROUND_UP).create_decimal(typed)
    return f"{float(typed):g}"


def _completed(claim: str, value: Any) -> str:
    """Return the claim, with the value after it if it ends in an equals sign."""
    if not claim.rstrip().endswith("="):
        return claim
    return f"{claim.rstrip()} {tex(value)}"
