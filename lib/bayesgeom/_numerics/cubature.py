"""Integrating a density over one or two parameters, by nested rules that follow its mass."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logsumexp

from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region, Span
from bayesgeom._numerics.nodes import (
    ORDERS,
    Bump,
    Layout,
    extents,
    lay_out,
    locate,
    rule,
    unit_rule,
)
from bayesgeom._numerics.objectives import with_logarithms
from bayesgeom.errors import NotConverged

LEVELS = 6
FLOAT_DEPTH = 650  # a positive parameter is held within exp(±650); its logarithm is not
MOST_KINKS = 200
_SHORT_ORDERS = (5, 7, 10, 14, 20, 28)  # for the many short pieces between kinks
_SCAN = np.sinh(np.linspace(-5, 5, 201))
_ROUNDING = 2e-15
_REMOTE = 130  # in the logarithm of a parameter
_FLAT = 3e-4  # a tail exp(−κy) with κ below this cannot be told from a flat one


class Slab(NamedTuple):
    """For r values of the outer parameters: points (r, n, m, 2d) and their log-masses (r, n, m).

    n counts the nodes of this axis, and m those of the axes within it.
    """

    points: Array
    logs: Array
    layout: Layout
    span: Span


class Cubature:
    """`axes` orders the parameters from the outside in. Each of `peaks` (k, d) starts a search,
    with steps `widths` in the free chart. `kinks` lists the corners along each parameter.
    `log_density` takes points followed by their logarithms, as an `Objective` does."""

    def __init__(
        self,
        log_density: Callable[[Array], Array],
        region: Region,
        axes: Sequence[int],
        peaks: Array,
        widths: Array,
        kinks: Sequence[Array],
    ) -> None:
        self.log_density, self.region, self.axes = log_density, region, axes
        self.peaks, self.widths, self.kinks = with_logarithms(peaks), widths, kinks
        self.d = len(axes)
        self._slabs: dict[int, Slab] = {}
        with np.errstate(all="ignore"):
            self.summit = np.nanmax(log_density(self.peaks), initial=-np.inf)
            self._outer = self._laid_out(0, self.peaks[:1])
        self.rough_log_mass = float(self._outer[2][0])

    def slab(self, level: int) -> Slab:
        if level not in self._slabs:
            with np.errstate(all="ignore"):
                slab = self._slab(0, self.peaks[:1], level)
            # Huge logarithms cancel in the density. Their rounding error must not pass for mass.
            depths = np.abs(np.nan_to_num(slab.points[..., self.d :], neginf=0)).sum(axis=-1)
            self._slabs[level] = slab._replace(logs=slab.logs - _ROUNDING * depths)
        return self._slabs[level]

    def nodes(self, level: int) -> tuple[Array, Array]:
        """Points (n, d) and the logarithms of their masses."""
        points, logs = self.slab(level)[:2]
        return points[logs > -np.inf, : self.d], logs[logs > -np.inf]

    def quantiles(self, probabilities: Array, level: int) -> Array:
        """Of the outermost parameter, from the polynomial through each piece's nodes."""
        _, logs, layout, span = self.slab(level)
        extent = extents(layout, level).ravel()
        masses = np.exp(logsumexp(logs, axis=2) - logsumexp(logs)).reshape(len(extent), -1)
        t = unit_rule(masses.shape[1])[0]
        legendre = np.polynomial.legendre.legvander(2 * t - 1, len(t) - 1)
        series = masses @ legendre * (2 * np.arange(len(t)) + 1)
        totals, found = masses.sum(axis=1), []
        for probability in probabilities:
            piece = min(np.searchsorted(totals.cumsum(), probability), np.flatnonzero(totals)[-1])
            share = probability - totals[:piece].sum()
            # Pieces run outwards from their centres, so every other one runs leftwards.
            share = np.clip(share if piece % 2 else totals[piece] - share, 0, totals[piece])
            mass = np.polynomial.Legendre(series[piece], domain=[0, 1]).integ(lbnd=0)
            target = np.clip(share, mass(0), mass(1))
            along = (
                brentq(mass - target, 0, 1, xtol=1e-14)
                if mass(0) < target < mass(1)
                else float(target >= mass(1))
            )
            centre, width = layout.centres[0, piece // 2], layout.widths[0, piece // 2]
            found.append(centre + width * np.sinh(extent[piece] * along))
        return span.point(np.array([found])).ravel()

    def _slab(self, depth: int, fixed: Array, level: int) -> Slab:
        span, layout, rough = self._outer if depth == 0 else self._laid_out(depth, fixed)
        kinked = len(self.kinks[self.axes[depth]]) > 0
        y, sizes = rule(layout, level, _SHORT_ORDERS if kinked else ORDERS)
        sound = np.isfinite(rough)[:, None]
        points, logs = self._integrand(depth, fixed, span, np.where(sound, y, 0), level)
        logs = logs + np.log(sizes)[:, :, None]
        logs = np.where(
            sound[:, :, None], np.where(logs < np.inf, logs, -np.inf), rough[:, None, None]
        )
        return Slab(points, logs, layout, span)

    def _laid_out(self, depth: int, fixed: Array) -> tuple[Span, Layout, Array]:
        axis, span = self.axes[depth], self._slice(depth, fixed)

        def log_marginal(y: Array, rows: NDArray[np.intp]) -> Array:
            part = Span(span.lower[rows], span.upper[rows])
            return logsumexp(self._integrand(depth, fixed[rows], part, y, 0)[1], axis=2)

        box, bumps = self.region.spans[axis], []
        for peak, width in zip(self.peaks[:, axis], self.widths[:, axis], strict=True):
            start = np.nan_to_num(span.free(np.full((len(fixed), 1), peak)), posinf=0, neginf=0)
            step = min(float(width), 1.0) if any(span.bounded) or any(box.bounded) else width
            bumps.append(locate(log_marginal, start[:, 0], np.full(len(fixed), step)))
        rough = np.max([bump.log_mass for bump in bumps], axis=0)
        if depth:
            # Where the density is absurdly small, rounding error can pass for a flat tail.
            height = log_marginal(bumps[0].centre[:, None], np.arange(len(fixed)))[:, 0]
            remote = np.abs(np.nan_to_num(fixed[:, self.d + self.axes[0]], neginf=0))
            rough[~np.isfinite(rough) & (height < self.summit - 1e4 - 10 * remote)] = -np.inf
            # At such a scale the search for this axis's peak overflows, which proves nothing.
            rough[(rough == np.inf) & (remote > _REMOTE)] = np.nan
        elif rough[0] == np.inf and any(span.bounded):
            probes = _REMOTE * np.array([[-1, 1, -0.8, 0.8]])
            outer, inner = log_marginal(probes, np.arange(1)).reshape(2, 2)
            if (outer <= inner - _FLAT * _REMOTE / 5).all() and (inner < np.inf).all():
                rough[0] = np.nan  # both tails fall, though too slowly to be followed
        marks = self._marks(span.free(np.tile(self.kinks[axis], (len(fixed), 1))), bumps)
        return span, lay_out(bumps, marks, bumps[0].width[:, None]), rough

    def _marks(self, kinks: Array, bumps: list[Bump]) -> Array:
        """The kinks that lie under the mass, and further cuts that keep every piece short."""
        if not kinks.size:
            return kinks
        centre, width, lower, upper = (part[:, None] for part in bumps[0][:4])
        kinks = kinks[:, ((lower < kinks) & (kinks < upper)).any(axis=0)]
        if kinks.shape[1] > MOST_KINKS:
            raise NotConverged(f"the posterior has more than {MOST_KINKS} corners under its mass")
        steps = np.linspace(
            np.arcsinh((lower - centre) / width), np.arcsinh((upper - centre) / width), 14
        )
        return np.hstack([kinks, centre + width * np.sinh(steps[1:-1, :, 0].T)])

    def _integrand(
        self, depth: int, fixed: Array, span: Span, y: Array, level: int
    ) -> tuple[Array, Array]:
        """Points (r, k, m, 2d) and log-masses per unit of y, for the free values y (r, k).

        Nearer to a finite end than floats can tell, the power law seen just before is continued.
        """
        axis, k = self.axes[depth], y.shape[1]
        ends = [np.broadcast_to(end * (1 - 0.01 * level), span.lower.shape) for end in span.reach()]
        # Logarithms carry a parameter all the way to 0, and on a half-line to infinity as well.
        from_zero = bool((span.lower == 0).all())
        endless = from_zero and not span.bounded[1]
        held = y.clip(-np.inf if from_zero else ends[0], np.inf if endless else ends[1])
        sides = [side for side in (0, 1) if (y > held if side else y < held).any()]
        free = np.hstack([held, *(ends[side] * [1, 0.9, 0.8] for side in sides)])
        values = span.point(free.clip(-FLOAT_DEPTH, FLOAT_DEPTH) if from_zero else free)
        free = np.where(from_zero & (np.abs(free) > FLOAT_DEPTH), free, span.free(values))
        below, _, stretch = span.log_gaps(free)
        points = np.repeat(fixed[:, None], values.shape[1], axis=1)
        points[:, :, axis] = values
        points[:, :, self.d + axis] = below if from_zero else np.log(np.abs(values))
        flat = points.reshape(-1, 2 * self.d)
        if depth + 1 < self.d:
            points, logs = self._slab(depth + 1, flat, level)[:2]
        else:
            logs, inside = np.full(len(flat), -np.inf), self.region.contains(flat[:, : self.d])
            logs[inside] = self.log_density(flat[inside])
        points = points.reshape(*values.shape, -1, 2 * self.d)
        logs = logs.reshape(*values.shape, -1) + stretch[:, :, None]
        for number, side in enumerate(sides):
            anchors = slice(k + 3 * number, k + 3 * number + 3)
            slope = _steady_slope(
                free[:, anchors], logsumexp(logs[:, anchors], axis=2), 2 * side - 1
            )
            further = slope * (y - free[:, :k]) if span.bounded[side] else np.nan
            logs[:, :k] += np.where(y > held if side else y < held, further, 0)[:, :, None]
        return points[:, :k], logs[:, :k]

    def _slice(self, depth: int, fixed: Array) -> Span:
        """The least interval of this axis that holds the region, for each row of outer values."""
        axis = self.axes[depth]
        box = self.region.spans[axis]
        ends = np.tile([box.lower, box.upper], (len(fixed), 1))
        if self.region.conditions:
            grid = self._grid(axis)
            inside = self._reaches(depth, fixed, np.tile(grid, (len(fixed), 1)))
            places = np.column_stack([inside.argmax(1), len(grid) - 1 - inside[:, ::-1].argmax(1)])
            cut = (places != [0, len(grid) - 1]) & inside.any(axis=1, keepdims=True)
            good, bad = grid[places], grid[np.clip(places + np.array([-1, 1]), 0, len(grid) - 1)]
            for _ in range(54):
                middle = (good + bad) / 2
                within = self._reaches(depth, fixed, middle)
                good, bad = np.where(within, middle, good), np.where(within, bad, middle)
            ends = np.where(cut, bad, ends)
            # One kind of interval for all rows: a cut far out, in some rows only, is left to fall.
            ends = np.where(np.isinf(ends).any(axis=0), [box.lower, box.upper], ends)
        return Span(ends[:, :1], ends[:, 1:])

    def _reaches(self, depth: int, fixed: Array, values: Array) -> NDArray[np.bool_]:
        """Whether the region has a point with these values (r, k) of the axis."""
        points = np.repeat(fixed[:, None], values.shape[1], axis=1)
        points[:, :, self.axes[depth]] = values
        if depth + 1 == len(self.axes):
            return self.region.contains(points[..., : self.d])
        flat, grid = points.reshape(-1, fixed.shape[1]), self._grid(self.axes[depth + 1])
        found = self._reaches(depth + 1, flat, np.tile(grid, (len(flat), 1)))
        return np.asarray(found.any(axis=1)).reshape(values.shape)

    def _grid(self, axis: int) -> Array:
        box = self.region.spans[axis]
        known = [self.peaks[:, axis], self.region.samples[:, axis]]
        grid = np.unique(np.concatenate([box.point(_SCAN), *known]))
        return grid[(box.lower < grid) & (grid < box.upper)]


def _steady_slope(y: Array, heights: Array, outwards: int) -> Array:
    """The slope at the outermost of three anchors; NaN if it neither falls nor has settled."""
    outer, inner = (np.diff(heights) / np.diff(y)).T[:, :, None]
    steady = np.abs(outer - inner) < 0.05 * np.maximum(1, np.abs(outer))
    slope = np.where(steady | (outer * outwards < 0), outer, np.nan)
    return np.where((np.abs(outer) < _FLAT) | (heights[:, :1] == -np.inf), 0, slope)
