"""Reading the two sides of a claim, and deciding whether they are identical, for `check`.

A residual is tried as a quotient of polynomials, then multiplied out, and last simplified by SymPy.
Each step can prove that it is zero and none that it is not, so a true identity may be refused,
with its residual shown. Every refusal is a `CheckFailed` that begins with the `claim`, in plain
text.
"""

from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.evalf import PrecisionExhausted

from bayesgeom._engine.io.plain_text import plain_text
from bayesgeom.errors import CheckFailed

DIGITS = 40  # of an exact number that is compared numerically; far more than any float has
MOST_CANCELLED = 1000  # digits; a sum that cancels more is taken for a zero in disguise


def failure(claim: str, reason: str) -> CheckFailed:
    """Return the error for a claim in TeX. A traceback shows only plain text."""
    words = plain_text(str(claim))
    return CheckFailed(f"{words} …: {reason}" if words.endswith("=") else f"{words}: {reason}")


def require_identical(claim: str, computed: Any, claimed: Any) -> None:
    """Refuse two sides unless every entry of their difference is proved to be zero."""
    left, right = paired_sides(claim, computed, claimed)
    for index in np.ndindex(left.shape):
        sides = require_exact(claim, left[index], right[index])
        residual = sides[0] - sides[1]
        # Multiplying out settles radicals, on which simplify can take minutes.
        if not _cancels(residual) and sp.expand(sp.numer(sp.together(residual))) != 0:
            residual = sp.simplify(residual)
            if residual != 0:
                place = f" at entry {list(index)}" if index else ""
                raise failure(claim, f"the residual{place} is {residual}, not 0")


def require_exact(claim: str, *entries: Any) -> sp.Tuple:
    """Return the entries as SymPy expressions, refusing a float or anything else."""
    if not all(
        isinstance(entry, sp.Expr | Number) and not isinstance(entry, bool) for entry in entries
    ):
        raise failure(claim, "only numbers and SymPy expressions can be compared")
    if (sides := sp.Tuple(*entries)).has(sp.Float) or any(isinstance(x, float) for x in entries):
        raise failure(claim, "a floating-point number is not exact; use check.numerical")
    return sides


def require_tolerance(claim: str, within: Any) -> None:
    """Refuse a tolerance that is negative or is not a finite number."""
    if not as_fraction(claim, within) >= 0:
        raise failure(claim, "the tolerance must be a finite number from 0 up")


def as_fraction(claim: str, entry: Any) -> Fraction:
    """Return a finite real number as a fraction, exactly if it is an integer or a float."""
    if isinstance(entry, complex | np.complexfloating) and entry.imag == 0:
        entry = entry.real
    if isinstance(entry, np.generic):
        entry = entry.item()
    if isinstance(entry, int) or (isinstance(entry, float) and np.isfinite(entry)):
        return Fraction(entry)
    return Fraction(str(sp.Rational(real_numbers(claim, [entry])[0])))


def _cancels(residual: sp.Expr) -> bool:
    """Return whether it is 0 as a quotient of polynomials, which is quick to decide."""
    if not all(part.is_commutative for part in sp.preorder_traversal(residual) if part.is_Symbol):
        return False
    parts = residual.atoms(sp.Symbol, sp.NumberSymbol, sp.Function, sp.Derivative)
    parts |= {power for power in residual.atoms(sp.Pow) if not power.exp.is_Integer}
    plain = residual.xreplace({part: sp.Dummy() for part in parts})
    if not plain.free_symbols or plain.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo):
        return bool(plain == 0)
    return not sp.QQ.frac_field(*plain.free_symbols).from_sympy(plain)


def entries_of(claim: str, side: Any) -> np.ndarray:
    """Return one side as an array of objects, refusing one that is empty."""
    entries = np.array(side.tolist() if hasattr(side, "tolist") else side, dtype=object)
    if entries.size == 0:
        raise failure(claim, "there is nothing to compare")
    return entries


def paired_sides(claim: str, computed: Any, claimed: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the two sides as arrays of one shape. A lone claimed value fills its array."""
    left, right = entries_of(claim, computed), entries_of(claim, claimed)
    if right.ndim and left.shape != right.shape:
        raise failure(claim, f"the sides have shapes {left.shape} and {right.shape}")
    return left, np.broadcast_to(right, left.shape)


def real_numbers(claim: str, values: Any) -> list[sp.Expr]:
    """Return each entry to DIGITS digits, refusing one that is not finite and real."""
    numbers = []
    for entry in entries_of(claim, values).flat:
        try:
            number = sp.sympify(entry, strict=True).evalf(DIGITS, maxn=MOST_CANCELLED, strict=True)
        except PrecisionExhausted:
            number = sp.S.Zero
        except (sp.SympifyError, AttributeError):
            number = sp.nan
        if not (number.is_Number and number.is_finite):
            raise failure(claim, f"{entry} is not a finite real number")
        numbers.append(number)
    return numbers
