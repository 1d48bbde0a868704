"""A coordinate s that spreads an interval over the line, so that power laws fall exponentially."""

from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._core.reading import Array
from bayesgeom._core.region import Span
from bayesgeom.errors import InvalidData


class OneSided(Span):
    """For an interval that does not contain 0: the logarithm of the distance to its ends."""

    def log_stretch(self, free: Array) -> Array:
        """log(dq/ds)."""
        return self.log_gaps(free)[2]


class AboutZero(Span):
    """s = asinh(q/(1 − q/end)), for the end on q's side. Small q keep their digits."""

    def point(self, free: Array) -> Array:
        w = self._unit * np.sinh(free)
        return w / (1 + w / self._end(free))

    def free(self, point: Array) -> Array:
        end = self._end(point)
        with np.errstate(invalid="ignore"):
            room = np.where(np.isinf(end), 1, (end - point) / end)
        return np.arcsinh(point / room / self._unit)

    def log_stretch(self, free: Array) -> Array:
        with np.errstate(divide="ignore"):
            log_sinh = np.abs(free) + np.log(-np.expm1(-2 * np.abs(free)) / 2)
        squeeze = np.logaddexp(0, log_sinh + np.log(self._unit) - np.log(np.abs(self._end(free))))
        return np.logaddexp(free, -free) + np.log(self._unit / 2) - 2 * squeeze

    def reach(self) -> tuple[Array, Array]:
        ends = np.abs([self.lower, self.upper])
        low, high = np.minimum(138, np.log(1e12 * ends / self._unit))
        return -low, high

    @property
    def _unit(self) -> float:
        return float(min(1, -self.lower, self.upper))

    def _end(self, signed: Array) -> Array:
        return np.where(signed < 0, self.lower, self.upper)


def line(support: Any) -> OneSided | AboutZero:
    ends = (support.inf, support.sup) if isinstance(support, sp.Interval) else support
    try:
        lower, upper = map(float, () if isinstance(ends, str) else ends)
    except (TypeError, ValueError, OverflowError):
        raise InvalidData(f"support must be a pair such as (0, inf), not {support!r}") from None
    if not lower < upper:
        raise InvalidData(f"support must have its lower end first, not {support!r}")
    if any(0 < abs(end) < 1e-40 or 1e40 < abs(end) < np.inf for end in (lower, upper)):
        raise InvalidData(
            "a finite end of the support must be 0, or between 1e-40 and 1e40 in size"
        )
    return (AboutZero if lower < 0 < upper else OneSided)(lower, upper)
