"""Functions of the parameters, to be maximised or integrated: log-likelihoods and log-priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from bayesgeom._algebra.logarithms import corners, derivatives, symmetric_index
from bayesgeom._core.compiled import at_points, magnitude, vectorised
from bayesgeom._core.reading import Array

_AT_ONCE = 200_000


@dataclass(frozen=True)
class Objective:
    """Both functions take points (n, d) and give NaN where they cannot be evaluated.

    `value` also takes points (n, 2d), followed by the logarithms of their coordinates. A scale's
    posterior can have mass beyond 1e-300, where only its logarithm is still a float.
    """

    value: Callable[[Array], tuple[Array, Array]]  # the value and its rounding error
    slopes: Callable[[Array], tuple[Array, Array]]  # the gradient and the Hessian
    cost: int = 1  # evaluations of a formula for one point
    kinked: bool = False

    def __add__(self, other: "Objective") -> "Objective":
        def value(points: Array) -> tuple[Array, Array]:
            return _added(self.value(points), other.value(points))

        def slopes(points: Array) -> tuple[Array, Array]:
            return _added(self.slopes(points), other.slopes(points))

        return Objective(value, slopes, self.cost + other.cost, self.kinked or other.kinked)

    def __mul__(self, factor: float) -> "Objective":
        def value(points: Array) -> tuple[Array, Array]:
            height, noise = self.value(points)
            return factor * height, abs(factor) * noise

        def slopes(points: Array) -> tuple[Array, Array]:
            gradient, hessian = self.slopes(points)
            return factor * gradient, factor * hessian

        return Objective(value, slopes, self.cost, self.kinked)

    def trusted(self, points: Array) -> tuple[Array, Array]:
        """`value`, but NaN where cancellation has left too few digits to believe."""
        height, noise = self.value(points)
        return np.where((noise > 1e-3) & (noise > 1e-9 * np.abs(height)), np.nan, height), noise


def _added(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return first[0] + second[0], first[1] + second[1]


def with_logarithms(points: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.hstack([points, np.log(np.abs(points))])


class Formula:
    """An expression in the parameters and in columns of data, compiled once."""

    def __init__(
        self, expression: sp.Expr, parameters: Sequence[sp.Symbol], data: Sequence[sp.Symbol] = ()
    ) -> None:
        self.expression, self.parameters = expression, parameters
        self.symbols = [*parameters, *data]
        logs = {u: sp.Dummy(real=True) for u in parameters}
        self._value_symbols = [*parameters, *logs.values(), *data]
        powers = [p for p in expression.atoms(sp.Pow) if p.base in logs and not p.exp.is_Integer]
        in_logs = expression.xreplace({p: sp.exp(p.exp * logs[p.base]) for p in powers})
        in_logs = in_logs.xreplace({sp.log(u): log for u, log in logs.items()})
        self._value_terms = [in_logs, magnitude(in_logs)]

    def summed(self, columns: Sequence[Array], weights: Array) -> Objective:
        """The weighted sum of the expression over the rows of the data."""

        def total(function: Callable[..., Array], points: Array) -> Array:
            rows = max(1, _AT_ONCE // len(weights))
            parts = [
                function(*points[start : start + rows].T[:, :, None], *columns) @ weights
                for start in range(0, max(1, len(points)), rows)
            ]
            return np.hstack(parts).T

        return self._objective(
            lambda points: total(self._value, points),
            lambda points: total(self._slopes, points),
            len(weights),
        )

    def alone(self) -> Objective:
        """An expression without data. Being cheap, it can afford more digits where it overflows."""
        heights = at_points(self._value_symbols, self._value_terms)
        return self._objective(heights, lambda points: self._careful_slopes(points), 1)

    def _objective(
        self, heights: Callable[[Array], Array], terms: Callable[[Array], Array], cost: int
    ) -> Objective:
        d = len(self.parameters)

        def value(points: Array) -> tuple[Array, Array]:
            height, size = heights(with_logarithms(points) if points.shape[1] == d else points).T
            return height, np.finfo(float).eps * size

        def slopes(points: Array) -> tuple[Array, Array]:
            values = terms(points)
            return values[:, :d], values[:, symmetric_index(d)]

        return Objective(
            value,
            slopes,
            cost,
            any(corner.has(*self.parameters) for corner in corners(self.expression)),
        )

    @cached_property
    def _value(self) -> Callable[..., Array]:
        return vectorised(self._value_symbols, self._value_terms)

    @cached_property
    def _slopes(self) -> Callable[..., Array]:
        return vectorised(self.symbols, derivatives(self.expression, self.parameters, 2))

    @cached_property
    def _careful_slopes(self) -> Callable[[Array], Array]:
        return at_points(self.symbols, derivatives(self.expression, self.parameters, 2))
