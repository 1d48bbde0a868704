"""Finding the maxima of an objective with no starting point, and telling when there is none.

Many starts climb at once by damped Newton steps in the free chart, where no step can leave the
box. A logarithmic barrier keeps them inside any cuts.
"""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy.optimize import minimize

from bayesgeom._core.reading import Array
from bayesgeom._numerics.objectives import Formula, Objective
from bayesgeom.errors import InvalidData, NoEstimate, NotConverged
from bayesgeom.models.model import Model

_STRIDES = (np.array([1.0, 4.0]), 2.0 ** -np.arange(1, 5), 4.0 ** -np.arange(3, 26))


class Ending(IntEnum):
    PEAK = 0
    BOUNDARY = 1  # the supremum is at a finite edge of the domain
    ESCAPES = 2  # the objective grows without bound, or towards an infinite edge
    STALLED = 3


@dataclass(frozen=True)
class Climbs:
    """Where each climb ended, how high, how, and the width of its hill in the free chart."""

    points: Array
    heights: Array
    noise: Array
    endings: NDArray[np.int_]
    widths: Array
    free: Array

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Climbs":
        return Climbs(*(getattr(self, field.name)[rows] for field in fields(self)))

    def distinct(self) -> "Climbs":
        """Highest first, with one climb for each hill."""
        kept: list[int] = []
        reach = np.minimum(self.widths, 1 + np.abs(self.free))  # a plateau has no width
        for row in np.argsort(-self.heights, kind="stable"):
            near = np.abs(self.free[row] - self.free[kept]) <= 1e-3 * reach[row]
            same = near | (self.points[row] == self.points[kept])
            if not same.all(axis=1).any():
                kept.append(row)
        return self.take(np.array(kept))


def maxima(model: Model, climbs: Climbs, what: str, tie: float = 1e-7) -> tuple[Array, bool]:
    """The points within `tie` of the highest, largest first, and if they are on the boundary."""
    best = np.argmax(climbs.heights)
    top = climbs.take(climbs.heights >= climbs.heights[best] - tie - 1e3 * climbs.noise[best])
    if (top.endings == Ending.ESCAPES).any():
        where = model.region.describe(top.points[top.endings == Ending.ESCAPES][0])
        raise NoEstimate(f"{what} has no maximum: it goes on rising towards {where}")
    for ending in (Ending.BOUNDARY, Ending.PEAK):
        if (top.endings == ending).any():
            points = top.take(top.endings == ending).distinct().points
            return points[np.lexsort(-points.T[::-1])], ending == Ending.BOUNDARY
    where = model.region.describe(top.points[0])
    raise NotConverged(f"the search for the maximum of {what} stalled at {where}")


def climb(model: Model, objective: Objective, starts: Array, size: float) -> Climbs:
    """Climb from each start. `size`, the number of observations, sets the objective's scale."""
    region = model.region
    with np.errstate(all="ignore"):
        free = region.free(starts)
        if objective.kinked:
            return _Terrain(model, objective).crawl(free[:4], size)
        if not region.conditions:
            return _Terrain(model, objective).ascend(free)
        return _inside_cuts(model, objective, free, size)


def _inside_cuts(model: Model, objective: Objective, free: Array, size: float) -> Climbs:
    """Weaken a barrier step by step. A maximum on a cut is the one that follows it to the wall."""
    region = model.region
    barrier = Formula(sp.Add(*map(sp.log, region.conditions)), region.symbols).alone()
    stages = []
    for strength in (1e-4, 1e-7, 1e-10):
        stages.append(_Terrain(model, objective + barrier * (strength * size)).ascend(free))
        free = stages[-1].free
    before, after = (region.point(stage.free) for stage in stages[1:])
    on_cut = barrier.value(after)[0] < barrier.value(before)[0] - 2
    result = _Terrain(model, objective).ascend(free)
    inward = objective.value(after + 1e-9 * (region.survey[0] - after))[0]
    heights = objective.value(after)[0]
    stuck = on_cut | (stages[-1].endings != Ending.PEAK)
    unbounded = stuck & (heights - inward > 1e-2 + 1e-7 * size) & (barrier.value(after)[0] < -25)
    on_cut &= stages[-1].endings <= Ending.BOUNDARY
    receding = np.abs(after - before).max(axis=1) > 1e-2 * np.maximum(1, np.abs(after).max(axis=1))
    snapped = stages[-1].points != after
    limit = np.where(snapped, stages[-1].points, after + (after - before) / 999)
    result.points[on_cut], result.endings[on_cut] = limit[on_cut], Ending.BOUNDARY
    result.free[on_cut], result.widths[on_cut] = free[on_cut], size**-0.5
    result.heights[on_cut] = heights[on_cut] + 1e-10 * size * len(region.conditions)
    result.endings[unbounded | (on_cut & receding)] = Ending.ESCAPES
    return result


class _Terrain:
    """An objective in the free chart, held to where floats can still resolve the box's ends."""

    def __init__(self, model: Model, objective: Objective) -> None:
        self.model, self.region, self.objective = model, model.region, objective
        spans = self.region.spans
        self.lowest, self.highest = np.array([span.reach() for span in spans]).T
        self.ends = np.array([(span.lower, span.upper) for span in spans]).T
        self.logarithmic = np.array([any(span.bounded) for span in spans])

    def height(self, free: Array) -> tuple[Array, Array]:
        points = self.region.point(free)
        inside = self.region.contains(points)
        height, noise = np.full(len(free), -np.inf), np.zeros(len(free))
        height[inside], noise[inside] = self.objective.trusted(points[inside])
        return np.where(height < np.inf, height, -np.inf), np.nan_to_num(noise, posinf=0)

    def newton(self, free: Array) -> tuple[Array, Array, Array]:
        """The gradient, a step that goes uphill whatever the Hessian, and the widths."""
        gradient, hessian = self.objective.slopes(self.region.point(free))
        stretch, eye = self.region.stretch(free), np.eye(free.shape[1])
        gradient = gradient * stretch
        bowl = -hessian * stretch[:, :, None] * stretch[:, None]
        bowl -= eye * (gradient * self.region.bend(free))[:, None]
        moving = np.where(gradient > 0, free < self.highest, free > self.lowest)
        bowl = np.where(moving[:, :, None] & moving[:, None], bowl, eye)
        # A logarithmic coordinate moves by at most about 8, however flat the objective is.
        damping = self.logarithmic * np.abs(gradient) / 8
        scale = np.sqrt(np.abs(np.einsum("nii->ni", bowl)) + damping) + 1e-150
        unit = np.nan_to_num(bowl / scale[:, :, None] / scale[:, None], posinf=0, neginf=0)
        sharpness, axes = np.linalg.eigh(unit)
        convex = (axes * np.maximum(np.abs(sharpness), 1e-14)[:, None]) @ axes.mT
        damped = convex + eye * (np.nan_to_num(damping / scale**2) + 1e-15)[:, None]
        step = np.linalg.solve(damped, (moving * gradient / scale)[:, :, None])[:, :, 0] / scale
        return gradient, step * moving, 1 / scale

    def ascend(self, free: Array) -> Climbs:
        free = free.clip(self.lowest, self.highest)
        (heights, noise), rows = self.height(free), np.arange(len(free))
        for _ in range(200):
            gradient, step, _ = self.newton(free[rows])
            worthwhile = (gradient * step).sum(axis=1) > 1e-9 + 1e4 * noise[rows]
            rows, step = rows[worthwhile], step[worthwhile]
            waiting = np.arange(len(rows))
            for strides in _STRIDES:
                if not len(waiting):
                    break
                trials = free[rows[waiting], None] + strides[:, None] * step[waiting, None]
                trials = trials.clip(self.lowest, self.highest).reshape(-1, free.shape[1])
                tried, rounding = self.height(trials)
                best = tried.reshape(len(waiting), -1).argmax(axis=1)
                best += len(strides) * np.arange(len(waiting))
                higher = tried[best] > heights[rows[waiting]]
                moved, best = rows[waiting[higher]], best[higher]
                free[moved], heights[moved], noise[moved] = (
                    trials[best],
                    tried[best],
                    rounding[best],
                )
                waiting = waiting[~higher]
            if not len(rows := np.delete(rows, waiting)):
                break
        # The last digits are beyond what heights can show, so take whole steps on trust.
        for _ in range(3):
            trials = (free + self.newton(free)[1]).clip(self.lowest, self.highest)
            tried = self.height(trials)[0]
            fine = tried >= heights - 1e-10 - 10 * noise
            free[fine], heights[fine] = trials[fine], tried[fine]
        gradient, step, widths = self.newton(free)
        # Along a ridge of maxima the step is long too, but there it soon leads off the ridge.
        length = (np.abs(step) / (1 + np.abs(free))).max(axis=1, keepdims=True)
        stride = step * np.clip(2 * length, 0.2, 1) / length
        beyond = self.height((free + stride).clip(self.lowest, self.highest))[0]
        flat = (gradient * step).sum(axis=1) < 1e-6
        step[flat & (beyond > -np.inf) & (beyond < heights - 1e-6 - 1e3 * noise)] = 0
        return self._judged(free, heights, noise, gradient, step, widths)

    def crawl(self, free: Array, size: float) -> Climbs:
        """For a likelihood with corners: climb without derivatives, restarting twice."""
        d, widths = free.shape[1], np.ones_like(free)
        for row, _ in np.ndindex(len(free), 3):
            try:
                spread = np.diag(
                    self.model.geometry_at(self.region.point(free[row])).inverse_metric
                )
            except (InvalidData, NotConverged):
                continue
            widths[row] = np.sqrt(spread / size) / self.region.stretch(free[row])

            free[row] = self._nelder_mead(free[row], widths[row] * (-1) ** row)
        heights, noise = self.height(free)
        # Along a logarithmic coordinate, a true peak is higher than both neighbours a unit away.
        ahead, behind = (
            self.height((free[:, None] + side * np.eye(d)).reshape(-1, d))[0].reshape(-1, d)
            - heights[:, None]
            for side in (1, -1)
        )
        rising = self.logarithmic & (np.maximum(ahead, behind) > -1e-9)
        step = rising * np.where(ahead > behind, 1.0, -1.0)
        gradient = step * np.where(rising, np.maximum(ahead, behind).clip(1e-12), 0)
        climbs = self._judged(free, heights, noise, gradient, step, widths)
        around = free[:, None] + 1e-7 * widths[:, None] * np.vstack([np.eye(d), -np.eye(d)])
        on_cut = ~self.region.contains(self.region.point(around)).all(axis=1)
        climbs.endings[on_cut & (climbs.endings == Ending.PEAK)] = Ending.BOUNDARY
        return climbs

    def _turns_back(self, free: Array, heights: Array) -> NDArray[np.bool_]:
        """Whether the objective falls again somewhere beyond the reach of the search."""
        outwards = (free >= self.highest).astype(float) - (free <= self.lowest)
        probes = self.region.point(free + np.array([10, 100, 500])[:, None, None] * outwards)
        fallen = self.objective.trusted(probes.reshape(-1, free.shape[1]))[0].reshape(3, -1)
        return np.asarray((self.region.contains(probes) & (fallen < heights - 1)).any(axis=0))

    def _nelder_mead(self, origin: Array, unit: Array) -> Array:
        def place(z: Array) -> Array:
            return (origin + unit * z).clip(self.lowest, self.highest)

        d = len(origin)
        simplex = np.vstack([np.zeros(d), np.eye(d)])
        options = {"initial_simplex": simplex, "xatol": 1e-9, "fatol": np.inf, "maxfev": 600 * d}
        found = minimize(
            lambda z: -self.height(place(z)[None])[0][0],
            simplex[0],
            method="Nelder-Mead",
            options=options,
        )
        return place(found.x)

    def _judged(
        self, free: Array, heights: Array, noise: Array, gradient: Array, step: Array, widths: Array
    ) -> Climbs:
        """At a peak Newton's step has died away. On the way to an edge it keeps its length."""
        outward = (step * free > 0) & (
            np.abs(step) > np.maximum(1e-3 * np.abs(free), 1e-8 * widths)
        )
        running = np.where(self.logarithmic, np.abs(step) > 0.02, outward)
        running |= (free <= self.lowest) | (free >= self.highest)
        ends = np.where(np.where(step == 0, free, step) > 0, self.ends[1], self.ends[0])
        steep = running & self.logarithmic & (np.abs(gradient) > 1e-3)
        grain = (np.spacing(free) / widths) ** 2
        level = (gradient * step).sum(axis=1) < 1e-6 + 1e5 * noise + 10 * grain.sum(axis=1)
        endings = np.select(
            [
                (steep & (np.abs(free) > 18) & (gradient * free > 0)).any(axis=1),
                ~level | steep.any(axis=1),
                (running & np.isinf(ends)).any(axis=1),
                running.any(axis=1),
            ],
            [Ending.ESCAPES, Ending.STALLED, Ending.ESCAPES, Ending.BOUNDARY],
            Ending.PEAK,
        )
        endings[self._turns_back(free, heights) & steep.any(axis=1)] = Ending.STALLED
        snapped = running & (endings != Ending.STALLED)[:, None]
        points = np.where(snapped, ends, self.region.point(free))
        return Climbs(points, heights, noise, endings, widths, free)
