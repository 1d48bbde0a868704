"""A reader's log-prior and log-likelihood, tabulated once as piecewise polynomials.

Logarithms are tabulated, because a narrow peak of a density shows from far away in its logarithm.
A panel's *depth* is how far it lies below the peak of prior × likelihood^t, for the nearest t.
"""

from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from bayesgeom._core.reading import Array
from bayesgeom.errors import InvalidData, NoEstimate, NotConverged
from bayesgeom.symplectic.lines import line

DEPTH = 700  # how far down a log-density is followed
SHALLOW = 23  # above this depth the functions must be usable; below it, the table may end
MOST_CALLS = 100_000
_NAMES = ("log_prior", "log_likelihood")
_NODES = chebyshev.chebpts2(21)
_TIMES = np.union1d(np.linspace(0, 1, 17), 16.0 ** -np.arange(100))


class _Panels(NamedTuple):
    ends: Array  # (n, 2)
    series: Array  # (n, nodes, 2)
    tops: Array  # the greatest height at each of _TIMES
    usable: NDArray[np.bool_]


class Profiles:
    """The two functions on the panels between `edges`, which hold the prior and the posterior."""

    def __init__(self, log_prior: Any, log_likelihood: Any, support: Any) -> None:
        self.line, self._functions = line(support), (log_prior, log_likelihood)
        for name, function in zip(_NAMES, self._functions, strict=True):
            if not callable(function) or isinstance(function, sp.Expr):
                raise InvalidData(f"{name} must be a Python function of one number")
        with np.errstate(all="ignore"):
            low, high = (int(end) for end in self.line.reach())
            for end, inwards in ((low, 1), (high, -1)):
                self._test_tail(end + inwards * np.arange(3.0))
            cuts = np.union1d([low, high], 4.0 * np.arange(-(-low // 4), high // 4 + 1))
            self.edges, self._series = self._trimmed(self._tabulate(cuts))

    def log_density(self, s: Array, t: float) -> Array:
        """Of s under prior × likelihood^t, not normalised."""
        return self._evaluate(self._series @ [1, t], s)[0] + self.line.log_stretch(s)

    def score(self, s: Array, t: float) -> Array:
        """The derivative in q of the logarithm of prior × likelihood^t."""
        slope, half_width = self._evaluate(chebyshev.chebder(self._series @ [1, t], axis=1), s)
        return slope / half_width * np.exp(-self.line.log_stretch(s))

    def _evaluate(self, series: Array, s: Array) -> tuple[Array, Array]:
        panel = (np.searchsorted(self.edges, s) - 1).clip(0, len(series) - 1)
        half_width = np.diff(self.edges)[panel] / 2
        x = ((s - self.edges[panel]) / half_width - 1).clip(-1, 1)
        return chebyshev.chebval(x, np.moveaxis(series[panel], -1, 0), tensor=False), half_width

    def _call(self, q: Array) -> Array:
        """Both functions, with NaN for whatever is not finite."""
        values = np.array([[self._value(which, x) for which in (0, 1)] for x in q.flat], object)
        numbers = [x if isinstance(x, float) and np.isfinite(x) else np.nan for x in values.flat]
        return np.reshape(numbers, (*q.shape, 2))

    def _value(self, which: int, q: np.floating) -> float | Exception:
        """One number at a time: a sum over the data would silently misread an array."""
        try:
            value = np.asarray(self._functions[which](q))
        except (ArithmeticError, ValueError) as error:  # how the math module says inf and nan
            return error
        except (TypeError, IndexError) as error:
            raise InvalidData(f"{_NAMES[which]} must take one number: {error}") from error
        if value.size != 1 or value.dtype.kind not in "fiu":
            raise InvalidData(f"{_NAMES[which]} must return one real number; sum it over the data")
        return float(value.item())

    def _test_tail(self, s: Array) -> None:
        """The hypotheses, from the last three values before floats give out, outermost first."""
        prior, fit = self._call(q := self.line.point(s)).T
        decay = np.diff(prior + self.line.log_stretch(self.line.free(q)))[0]
        outer, inner = np.diff(fit)
        if decay < 1e-6:
            raise InvalidData(
                f"the prior is not proper: its mass is still growing at {q[0]:.3g}. "
                "(log_prior must be the density's logarithm.)"
            )
        if decay + outer < 1e-6:
            raise NoEstimate("the posterior is improper: the likelihood grows too fast at an end")
        if abs(outer) > 1 and np.log(abs(outer / inner)) > np.maximum(0.05, decay - 1e-3):
            raise InvalidData(
                "the log-likelihood has no finite mean under the prior, so the flow would start "
                "at infinite speed; use a prior with lighter tails"
            )

    def _tabulate(self, cuts: Array) -> _Panels:
        """Halve each panel until a Chebyshev series fits both functions, or it proves too deep."""
        ends, finished, calls = np.column_stack([cuts[:-1], cuts[1:]]), [], 0
        peaks, places = np.full(len(_TIMES), -np.inf), np.zeros(len(_TIMES))
        before, stalls = np.full((len(ends), 2), np.inf), np.zeros((len(ends), 2))
        while len(ends):
            if (calls := calls + len(ends) * len(_NODES)) > MOST_CALLS:
                raise NotConverged("log_prior or log_likelihood is too rough or noisy to follow")
            middle, half = ends.mean(axis=1, keepdims=True), np.diff(ends) / 2
            s = middle + half * _NODES
            values, stretch = self._call(q := self.line.point(s)), self.line.log_stretch(s)
            tempered = np.where(_TIMES > 0, _TIMES * values[..., 1:], 0)
            heights = values[..., :1] + stretch[..., None] + tempered
            flat = np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf).reshape(-1, len(_TIMES))
            places = np.where(flat.max(axis=0) > peaks, s.flat[flat.argmax(axis=0)], places)
            peaks = np.maximum(peaks, flat.max(axis=0))
            tops = flat.reshape(heights.shape).max(axis=1)
            # Between two of the times, the peak may be anywhere between those that were seen.
            ridge = (ends[:, 1] >= places.min()) & (ends[:, 0] <= places.max())
            depth = np.where(ridge, 0, _depths(peaks, _ceilings(heights)))

            # Each value belongs to the float that the function saw, so rounding moves its node.
            grain = np.spacing(np.abs(q)) * np.exp(-stretch) + 4 * np.spacing(np.abs(s))
            grain = grain.max(axis=1, keepdims=True) / half
            nodes = np.where(grain < 1e-3, (self.line.free(q) - middle) / half, _NODES)
            series = np.linalg.solve(chebyshev.chebvander(nodes, len(_NODES) - 1), values)
            misfit = np.abs(series[:, -3:]).max(axis=1)
            slopes = np.diff(values, axis=1) / np.diff(_NODES)[:, None]
            allowed = 1e-12 + 2e-14 * _least(values) + grain * _least(slopes)
            # Where halving is no help, what is left is the function's own rounding error.
            stalls = np.where(misfit > before / 1.5, stalls + 1, 0)
            noise = np.select(
                [stalls >= 3, stalls > 0], [np.where(depth > 10, 1e-3, 1e-5)[:, None], 1e-8]
            )
            fits = (misfit <= allowed + noise + (stalls > 0) * 30 * allowed).all(axis=1)

            known = np.asarray(np.isfinite(values).all(axis=2))
            deep, finest = depth > DEPTH, grain[:, 0] > 0.01
            hopeless = (stalls >= 3).any(axis=1) & (depth > SHALLOW)
            hopeless |= ~known.any(axis=1) | (~known.all(axis=1) & (half[:, 0] < 1e-18))
            done = fits | deep | finest | hopeless
            # A panel that is not fitted matters too little to be more than a constant.
            series[~fits] = 0
            series[~fits, 0] = np.nan_to_num(values[~fits]).min(axis=1)
            usable = fits | (known.all(axis=1) & deep)
            finished.append([part[done] for part in (ends, series, tops, usable)])
            halves = np.column_stack([ends[:, 0], middle, middle, ends[:, 1]])[~done]
            ends = halves.reshape(-1, 2)
            history = np.fmin(before, misfit), stalls
            before, stalls = (np.repeat(part[~done], 2, axis=0) for part in history)
        panels = _Panels(*map(np.concatenate, zip(*finished, strict=True)))
        order = panels.ends[:, 0].argsort()
        return _Panels._make(part[order] for part in panels)

    def _trimmed(self, panels: _Panels) -> tuple[Array, Array]:
        """The run of usable panels round the mass. Beyond it a function may overflow unharmed."""
        depths = _depths(panels.tops.max(axis=0), panels.tops)
        core, gaps = np.flatnonzero(depths < SHALLOW), np.flatnonzero(~panels.usable)
        if not len(core):
            raise self._fault(panels.ends[len(depths) // 2])
        if len(inside := gaps[(core[0] <= gaps) & (gaps <= core[-1])]):
            raise self._fault(panels.ends[inside[depths[inside].argmin()]])
        wanted = np.flatnonzero(depths < DEPTH)
        first = max(wanted[0], gaps[gaps < core[0]].max(initial=-1) + 1)
        stop = min(wanted[-1] + 1, gaps[gaps > core[-1]].min(initial=len(depths)))
        return np.unique(panels.ends[first:stop]), panels.series[first:stop]

    def _fault(self, ends: Array) -> InvalidData | NotConverged:
        for q in self.line.point(ends.mean() + np.ptp(ends) / 2 * _NODES):
            for which, name in enumerate(_NAMES):
                value = self._value(which, q)
                if isinstance(value, Exception) or not np.isfinite(value):
                    return InvalidData(
                        f"{name} gives {value!r} at {q:g}. It must be finite throughout the "
                        "support: narrow the support, or compute in logarithms"
                    )
        return NotConverged(f"near {q:g} a peak is too narrow, or a function too rough, to follow")


def _depths(peaks: Array, tops: Array) -> Array:
    return np.nan_to_num(peaks - tops, nan=np.inf).min(axis=1)


def _ceilings(heights: Array) -> Array:
    """A bound on each panel's heights, which may be reached between its nodes."""
    steps = np.abs(np.diff(heights, axis=1))
    steps = np.pad(np.nan_to_num(steps), ((0, 0), (1, 1), (0, 0)))
    ceilings = heights + 2 * np.maximum(steps[:, 1:], steps[:, :-1])
    return np.nan_to_num(ceilings, nan=-np.inf).max(axis=1)


def _least(values: Array) -> Array:
    """A lower bound on each panel's sizes, likewise."""
    return (np.abs(values).min(axis=1) - np.abs(np.diff(values, axis=1)).max(axis=1)).clip(0)
