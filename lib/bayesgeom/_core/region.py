"""Where a chart is valid: an open box, cut by inequalities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from bayesgeom._core.compiled import vectorised
from bayesgeom._core.reading import Array, finite_array
from bayesgeom.errors import InvalidData

SAMPLES = 24


@dataclass(frozen=True)
class Span:
    """An open interval, with a smooth map onto it from a *free* coordinate on the whole line."""

    lower: Any  # a float, or an array of them for many intervals of one kind
    upper: Any

    @property
    def bounded(self) -> tuple[bool, bool]:
        return bool(np.isfinite(self.lower).all()), bool(np.isfinite(self.upper).all())

    def point(self, free: Array) -> Array:
        match self.bounded:
            case True, True:
                gap = (self.upper - self.lower) * expit(-np.abs(free))
                return np.where(free < 0, self.lower + gap, self.upper - gap)
            case True, False:
                return self.lower + np.exp(free)
            case False, True:
                return self.upper - np.exp(-free)
        return free

    def free(self, point: Array) -> Array:
        if not any(self.bounded):
            return point
        below = np.log(point - self.lower) if self.bounded[0] else 0.0
        above = np.log(self.upper - point) if self.bounded[1] else 0.0
        return np.asarray(below - above)

    def log_gaps(self, free: Array) -> tuple[Array, Array, Array]:
        """log(x − lower), log(upper − x) and log(dx/dy), right even where x rounds to an end."""
        if all(self.bounded):
            width = np.log(self.upper - self.lower)
            below, above = width - np.logaddexp(0, -free), width - np.logaddexp(0, free)
            return below, above, below + above - width
        return free, -free, (self.bounded[0] - self.bounded[1]) * free

    def bend(self, free: Array) -> Array:
        """The derivative of log(dx/dy)."""
        if all(self.bounded):
            return -np.tanh(free / 2)
        return np.full_like(free, self.bounded[0] - self.bounded[1])

    def reach(self) -> tuple[Array, Array]:
        """The free values between which a float still tells the gap to an end well."""
        if not any(self.bounded):
            return np.asarray(-1e100), np.asarray(1e100)
        width = self.upper - self.lower if all(self.bounded) else 1.0
        depths = [
            np.log(width / np.maximum(1e-12 * np.abs(end), 1e-60 * width)) if finite else 138.0
            for end, finite in zip((self.lower, self.upper), self.bounded, strict=True)
        ]
        return -np.maximum(depths[0], 1), np.maximum(depths[1], 1)


class Region:
    """The points of a box at which every one of `conditions` is positive."""

    def __init__(
        self,
        symbols: Sequence[sp.Symbol],
        spans: Sequence[Span] | None = None,
        conditions: Sequence[sp.Expr] = (),
    ) -> None:
        self.symbols = tuple(symbols)
        self.spans = tuple(spans or [Span(-np.inf, np.inf)] * len(self.symbols))
        self.conditions = tuple(conditions)

    def contains(self, points: Array) -> NDArray[np.bool_]:
        lower, upper = np.array([(span.lower, span.upper) for span in self.spans]).T
        inside = ((lower < points) & (points < upper)).all(axis=-1)
        return inside & (self._margin(points) > 0) if self.conditions else inside

    def validated(self, points: Any, name: str = "points") -> Array:
        """`points` as an array of shape (..., d) inside the region, or an error that says why."""
        array = np.atleast_1d(finite_array(points, name))
        d = len(self.symbols)
        if array.shape[-1] != d:
            hint = "; write a list of values as values[:, None]" if d == 1 else ""
            raise InvalidData(f"{name} must have shape (..., {d}), not {array.shape}{hint}")
        outside = ~self.contains(array)
        if outside.any():
            raise InvalidData(f"{self.describe(array[outside][0])} is outside the domain, {self}")
        return array

    def describe(self, point: Array) -> str:
        pairs = zip(self.symbols, point, strict=True)
        return "the point " + ", ".join(f"{symbol} = {value:.6g}" for symbol, value in pairs)

    def __str__(self) -> str:
        pairs = zip(self.symbols, self.spans, strict=True)
        box = [f"{span.lower:g} < {symbol} < {span.upper:g}" for symbol, span in pairs]
        return ", ".join(box + [f"{condition} > 0" for condition in self.conditions])

    def point(self, free: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._by_axis(Span.point, free)

    def free(self, points: Array) -> Array:
        return self._by_axis(Span.free, points)

    def stretch(self, free: Array) -> Array:
        """The derivative of each coordinate in its free coordinate."""
        return np.exp(self._by_axis(lambda span, y: span.log_gaps(y)[2], free))

    def bend(self, free: Array) -> Array:
        return self._by_axis(Span.bend, free)

    @cached_property
    def survey(self) -> Array:
        """Seeded points in general position, from the centre outwards; empty if none is found.

        They avoid the symmetric points at which a curvature or a curl vanishes by accident.
        """
        draws = np.random.default_rng(1).normal(size=(4096, len(self.symbols)))
        spread = draws * 0.5 * (1 + np.arange(len(draws))[:, None] / 8) ** 0.55
        found = self._inside(self.point(spread))
        if len(found) >= SAMPLES:
            return found
        # A small or distant region: walk to its deepest point and draw ever closer to that.
        centre = self.free(found[0]) if len(found) else self._deepest(spread)
        shrinking = np.geomspace(1, 1e-12, len(draws))[:, None]
        return self._inside(self.point(centre + draws * shrinking))

    @property
    def samples(self) -> Array:
        """The most central points of the survey."""
        return self.survey[:SAMPLES]

    @property
    def centre(self) -> dict[str, float]:
        """The first sample, by the names of the symbols."""
        return {symbol.name: x for symbol, x in zip(self.symbols, self.survey[0], strict=True)}

    def _deepest(self, starts: Array) -> Array:
        def depth(free: Array) -> Array:
            return np.clip(np.nan_to_num(self._margin(self.point(free)), nan=-1e300), -1e300, 1e-3)

        start = starts[np.argmax(depth(starts))]
        return minimize(lambda free: -depth(free), start, method="Nelder-Mead").x

    def _inside(self, points: Array) -> Array:
        return points[self.contains(points)]

    def _margin(self, points: Array) -> Array:
        return self._conditions(*np.moveaxis(points, -1, 0)).min(axis=0)

    @cached_property
    def _conditions(self) -> Callable[..., Array]:
        return vectorised(self.symbols, self.conditions)

    def _by_axis(self, method: Callable[[Span, Array], Array], values: Array) -> Array:
        columns = [method(span, values[..., axis]) for axis, span in enumerate(self.spans)]
        return np.stack(columns, axis=-1)
