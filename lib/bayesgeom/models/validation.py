"""Refusing what is not a regular statistical model, with the cause."""

from collections.abc import Iterable, Sequence

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from bayesgeom._algebra.logarithms import powers
from bayesgeom._core.compiled import vectorised
from bayesgeom._core.reading import Array
from bayesgeom.errors import InvalidModel, NotConverged
from bayesgeom.models.laws import SEARCHES, Density, Law
from bayesgeom.models.numerical import whitened

MOVING_SUPPORT = "a model whose support moves with a parameter is not regular"


def require_declared(expressions: Iterable[sp.Expr], symbols: Sequence[sp.Symbol]) -> None:
    whole = sp.Tuple(*expressions)
    if stray := sorted({s.name for s in whole.free_symbols} - {s.name for s in symbols}):
        raise InvalidModel(
            f"the symbol {stray[0]} is not declared: list it under variables=, parameters= "
            "or constants="
        )
    if unknown := whole.atoms(AppliedUndef, sp.Integral, sp.Sum, sp.Product, sp.Derivative):
        raise InvalidModel(f"{min(map(str, unknown))} cannot be evaluated; write it out")
    if whole.has(sp.nan, sp.zoo, sp.I):
        raise InvalidModel("the model has a value that is not a real number")


def not_positive(density: sp.Expr, symbols: Sequence[sp.Symbol], points: Array) -> str | None:
    """A point where it is not, in words. Going by factors, underflow is not taken for zero."""
    factors = [(base, power) for base, power in powers(density) if not base.is_positive]
    factors = [(base, power) for base, power in factors if not isinstance(base, sp.gamma)]
    signs = [sp.sign(base) ** power for base, power in factors if not power.is_even]
    zeros = [
        sp.Piecewise(*((int(value != 0), when) for value, when in base.args))
        for base, _ in factors
        if isinstance(base, sp.Piecewise)
    ]
    if not signs:
        return None
    function = vectorised(symbols, [*(base for base, _ in factors), sp.Mul(*signs), sp.Mul(*zeros)])
    *bases, sign, present = function(*points.T)
    # (−1) to a fractional power is NaN, and so is the sign of a base that overflowed.
    bad = (present == 0) | (sign < 0) | (np.isnan(sign) & (np.array(bases) < 0).any(axis=0))
    if not bad.any():
        return None
    return ", ".join(f"{u} = {x:.4g}" for u, x in zip(symbols, points[bad][0], strict=True))


def require_regular(law: Law) -> None:
    """At several points: mass 1, scores of mean 0, and a metric that is not always singular."""
    try:
        _require_regular(law, SEARCHES[0])
    except (InvalidModel, NotConverged):
        _require_regular(law, SEARCHES[1])


def _require_regular(law: Law, peaks: int) -> None:
    points = law.region.samples[:: 4 if isinstance(law, Density) else 1]
    rows, settled = np.arange(len(points)), np.zeros(len(points), dtype=bool)
    previous, regular = np.full(len(points), np.nan), False
    with np.errstate(all="ignore"):
        sampler = law.prepare(points, peaks)
        for level in range(law.levels):
            sample = sampler(rows, level, 1)
            mass, change = np.exp(sample.log_mass), np.abs(sample.log_mass - previous[rows])
            right = np.abs(sample.log_mass) < 1e-8
            wrong = ~right & (change < 1e-2 * np.minimum(np.abs(sample.log_mass), 1e-4))
            if wrong.any():
                where = law.region.describe(points[rows][wrong][0])
                raise InvalidModel(
                    f"the total mass is {mass[wrong][0]:.10g}, not 1, at {where}{_over(law)}"
                )
            root, _, novelty = whitened(sample, law.d)
            regular |= bool((novelty[right] > 1e-9).any())
            if isinstance(law, Density) and law.has_moving_kink:
                _require_continuous(law, points[rows][right], sample.means[:, right], root[right])
            previous[rows], settled[rows] = sample.log_mass, right
            if not len(rows := rows[~right]):
                break
    if len(rows) and not (previous[rows] < 5).all():
        where = law.region.describe(points[rows][~(previous[rows] < 5)][0])
        raise InvalidModel(f"the total mass is infinite or undefined, not 1, at {where}")
    if not settled.any():
        raise NotConverged(
            f"the total mass could not be confirmed; it is about {np.exp(previous[0]):.6g}"
            f" at {law.region.describe(points[0])}"
        )
    if not regular:
        raise InvalidModel(
            "the parameters are redundant: some change in them leaves the distribution as it is, "
            "so the metric is singular everywhere. Fix one, or merge those that occur together"
        )


def _over(law: Law) -> str:
    variables = law.variables.items() if isinstance(law, Density) else ()
    return "".join(f", for {x} in {domain}" for x, domain in variables)


def _require_continuous(law: Density, points: Array, means: Array, root: Array) -> None:
    slopes = [law.rest.diff(u) for u in law.region.symbols[: law.d]]
    drift = means + vectorised(law.region.symbols, slopes)(*points.T)
    if (np.abs(drift.T) > 1e-3 * np.linalg.norm(root, axis=2)).any():
        raise InvalidModel(
            "the scores do not have mean zero: the density jumps at a place that moves with a "
            f"parameter, and {MOVING_SUPPORT}"
        )
