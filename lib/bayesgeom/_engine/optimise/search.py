"""The global search: the highest maximum that it can find, or the reason that there is none.

The method is multistart. `Search.maximum` takes four steps.

1. It runs a local optimisation from each start (`starts.py`), and `termination.py` says how each
   run ended. If the objective is costly, the runs are on a cheap *surrogate*, and only the best
   are repeated on the objective itself. A regression's waves and bumps are then scanned, with all
   its rows (`feature_scan.py`), and of its runs only those that end high are judged.
2. It asks whether the objective is unbounded. It is if some run ended so, or if it rises at an
   undiminished rate along a ray from the best mode to an edge of the box (`unboundedness.py`).
3. If not, it scans the lines through the best point, and runs again from any other modes on them.
4. The highest runs decide, and a maximum is verified (`verification.py`) before it is returned.

| What the runs show                                     | Outcome                           |
|--------------------------------------------------------|-----------------------------------|
| unbounded, but some run ended at a PEAK                | a `Maximum` that is `local`       |
| the same, but the `fallback` leads to no peak          | its refusal                       |
| unbounded, with no PEAK, and some run ended UNBOUNDED  | `NoEstimate`                      |
| unbounded, with no PEAK, on the word of a ray alone    | `NotConverged`                    |
| otherwise, among the highest runs and those that tie:  |                                   |
| one ended at INFINITY                                  | `NoEstimate`                      |
| or else one ended at a PEAK, or FLAT                   | a `Maximum`, perhaps `on_ridge`   |
| or else one ended at the BOUNDARY                      | a `Maximum` that is `on_boundary` |
| or else all STALLED                                    | `NotConverged`                    |
| no start has a value, or the winner fails verification | `NotConverged`                    |

So "there is no maximum" always rests on a run that was seen to go on rising, and doubt is
`NotConverged`. A run that goes to infinity below a finite peak counts for nothing. A `Maximum` is
also `local` if the scan of waves and bumps was not complete, or a line was too rugged to resolve.
The search fails silently in one way: a higher mode to which no start or scan leads is missed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesgeom._engine.io.reading import Array, Mask, Rows
from bayesgeom._engine.objectives.free_chart import FreeChart
from bayesgeom._engine.objectives.objective import Objective
from bayesgeom._engine.optimise.feature_scan import FeatureScan
from bayesgeom._engine.optimise.newton import LocalOptimiser
from bayesgeom._engine.optimise.starts import Clues
from bayesgeom._engine.optimise.termination import MOST_CRAWLS, Ending, Optima, optimise
from bayesgeom._engine.optimise.unboundedness import diverges_along_a_ray
from bayesgeom._engine.optimise.verification import Finding, is_made_by_rounding, verify
from bayesgeom._engine.tolerances import SIGNIFICANT, TIE
from bayesgeom.errors import NoEstimate, NotConverged

PLENTY = 20  # an objective that costs this many times its surrogate is optimised sparingly
_FINALISTS = 4  # modes of a surrogate that are tried on the objective, whose order may differ
_MODES_ON_A_LINE = 12  # the highest that a scan finds, from which to run again
_MOST_SWEEPS = 3  # of scans; one more is made only if the last found a higher point
_MOST_RESTARTS = 8  # from a higher point that the verification found
_TERM_WEIGHTS = (1, 1 / 30)  # the full prior, and one that only just keeps a separated fit finite
_STEEPER = np.array([1, 2, 4])  # multiples of a fit's coefficients, from which to start again


class Maximum(NamedTuple):
    """The result of a search."""

    points: Array  # (k, d): all that tie, in the region's own chart, the largest first
    on_boundary: bool
    local: bool  # other points may be higher
    on_ridge: bool = False  # a whole curve of points is as high
    approach: Array | None = None  # a free point next to the boundary, where a formula has a value


class Runs(NamedTuple):
    """The ends of some runs, and whether the scans that gave their starts were `complete`."""

    optima: Optima
    complete: bool


class Hints(NamedTuple):
    """Where to look for modes.

    In many dimensions guessing every coordinate is hopeless. Then only the axes that are `scanned`
    are guessed, and the others begin at the `starts`.
    """

    landmarks: Sequence[Array]  # for each axis, the values that the formula singles out
    rows: Array  # the data
    starts: Array | None = None  # free points, the best first
    scanned: Mask | None = None  # by default, every axis


class Search:
    """The search for the maximum of an `objective` that sums over `size` observations.

    The `surrogate` is a cheap approximation, such as the likelihood of a subsample. If there is
    none, it is the objective itself.
    """

    def __init__(
        self,
        objective: Objective,
        surrogate: Objective,
        chart: FreeChart,
        size: float,
        hints: Hints,
    ) -> None:
        self.objective, self.surrogate, self.chart, self.size = objective, surrogate, chart, size
        d = len(chart.symbols)
        self.given = np.zeros((0, d)) if hints.starts is None else hints.starts
        self._hints = hints
        self._scanned = np.ones(d, bool) if hints.scanned is None else hints.scanned
        self._extra_starts: Array = np.zeros((0, d))  # those that `plus` adds

    # The decision

    def maximum(
        self,
        what: str,
        fallback: "Search | None" = None,
        tie: float = TIE,
        also: Array | None = None,
        features: FeatureScan | None = None,
    ) -> Maximum:
        """Return the highest maximum, or raise, by the table at the top of this module.

        `what` names the objective in messages. Heights within `tie` of each other are equal, and
        `also` has more free points to start from. The `fallback` is the search over the likelihood
        alone, which chooses the peak if this objective is unbounded.
        """
        optima, is_complete = self.first_runs(features, also)
        if not self._is_unbounded(optima):
            axes = self._scanned.copy()
            if features is not None:
                axes[features.axes] = False
            optima, is_resolved = self._line_scans(optima, _MODES_ON_A_LINE, axes)
            if not optima.ended(Ending.UNBOUNDED).any():
                return self.highest(optima, what, tie)._replace(
                    local=not (is_complete and is_resolved)
                )
        peaks = _regular_peaks(optima, self.chart, what)
        # The highest peak is often a spurious one beside the singularity, which few runs reach.
        # But few reach that of a narrow feature either, so there the count is no guide.
        candidates = _commonly_reached(peaks) if features is None else peaks
        return self._local_maximum(candidates, what, fallback)

    def _is_unbounded(self, optima: Optima) -> bool:
        """Return whether a run diverged, or the surrogate diverges along a ray from a mode."""
        if optima.ended(Ending.UNBOUNDED).any():
            return True
        modes = optima.modes()
        if not len(modes.free) or not self._scanned.all():
            return False
        mode = _commonly_reached(modes).distinct().free[0]
        return diverges_along_a_ray(self.clues.optimiser, mode, self.clues.data)

    def _local_maximum(self, candidates: Optima, what: str, fallback: "Search | None") -> Maximum:
        """Return the peak that serves for an unbounded objective.

        It is the one that is reached from the fallback's maximum, or else the highest candidate.
        """
        if fallback is not None:
            start = self.chart.region.free(fallback.maximum("the likelihood").points)
            if np.isfinite(start).all():
                candidates = self.optimise(start)
        return self.highest(candidates, what)._replace(local=True)

    def highest(self, optima: Optima, what: str, tie: float = TIE) -> Maximum:
        """Return the ends of the runs that are within `tie` of the highest, or raise.

        Every maximum leaves the search through here, and none before it has been verified. If the
        verification finds a higher point nearby, the optimisation goes on from there.
        """
        optimiser, region = LocalOptimiser(self.objective, self.chart), self.chart.region
        for _ in range(_MOST_RESTARTS):
            top = _winners(optima, self.chart, what, tie)
            if top.endings[0] != Ending.BOUNDARY and is_made_by_rounding(
                self.chart, top, self.size
            ):
                raise NotConverged(
                    f"{what} rises until only rounding error stops it, at "
                    f"{region.describe(top.points[0])}; it probably has no maximum, as when the "
                    "model can fit every observation exactly"
                )
            verdicts = [verify(optimiser, top.take(slice(k, k + 1))) for k in range(len(top.free))]
            findings = {verdict.finding for verdict in verdicts}
            if Finding.NO_SLOPE in findings:
                raise NotConverged(
                    f"the slope of {what} could not be evaluated at "
                    f"{region.describe(top.points[0])}, so it is not known to be a maximum"
                )
            if Finding.NO_NEIGHBOUR in findings:
                raise NotConverged(
                    f"{what} could not be evaluated on every side of "
                    f"{region.describe(top.points[0])}, so it is not known to be a maximum"
                )
            if Finding.RISES not in findings:
                return _as_maximum(top, on_ridge=Finding.RIDGE in findings)
            higher = [verdict.higher for verdict in verdicts if verdict.higher is not None]
            optima = self.optimise(np.array(higher))
        raise NotConverged(f"{what} still rises next to {region.describe(top.points[0])}")

    # The runs

    def optimise(self, starts: Array) -> Optima:
        """Return the runs on the objective from these starts."""
        return optimise(self.objective, self.chart, starts, self.size)

    def _optimise_surrogate(self, starts: Array) -> Optima:
        return optimise(self.surrogate, self.chart, starts, self.size)

    def first_runs(self, features: FeatureScan | None, also: Array | None = None) -> Runs:
        """Return the runs of step 1, and whether any scan of `features` was complete.

        A complete scan has seen every place, and is made once. Any other depends on the point from
        which it is made, as when a second bump shows only once the first is fitted. So it is made
        again for as long as it leads higher.
        """
        if features is None:
            return Runs(self.ordinary(also), complete=True)
        if self.chart.has_constraints or self.objective.kinks or not self.objective.is_formula:
            runs = self._with_a_scan(self.ordinary(also), features)
        else:
            runs = self._high_runs_with_a_scan(features, also)
        for _ in range(_MOST_SWEEPS):
            if runs.complete:
                break
            before, runs = runs, self._with_a_scan(runs.optima, features)
            if not _is_higher(runs.optima, before.optima):
                break
        return runs

    def ordinary(self, also: Array | None = None) -> Optima:
        """Return the runs from the ordinary starts, by way of the surrogate if there is one."""
        starts = self._starts_with(also)
        optima = self._optimise_surrogate(starts)
        if self.surrogate is self.objective:
            return optima
        modes = optima.modes()
        highest = modes.distinct().take(slice(_FINALISTS))
        finalists = _commonly_reached(modes).distinct().joined(highest).distinct().free
        has_left = optima.ended(Ending.BOUNDARY, Ending.INFINITY, Ending.UNBOUNDED).any()
        if has_left or not len(modes.free):
            # A subsample may lack a maximum that the whole sample has, so the objective decides.
            afresh = self.given[:1] if len(self.given) else starts[[0, -1]]
            finalists = np.vstack([finalists, afresh])
        return self.optimise(finalists)

    def _with_a_scan(self, optima: Optima, features: FeatureScan) -> Runs:
        """Return these runs, and the highest from a scan of the features if that is higher."""
        neutral = self.given[0]
        best = optima.free[optima.heights.argmax()] if len(optima.free) else neutral
        scan = features.scan(best, neutral)
        found = self.optimise(scan.starts)
        if _is_higher(found, optima):
            optima = optima.joined(found.take(np.array([found.heights.argmax()])))
        return Runs(optima, scan.complete)

    def _high_runs_with_a_scan(self, features: FeatureScan, also: Array | None) -> Runs:
        """Return the ordinary runs and those from a scan, without the ones that end low.

        Most guesses miss a narrow feature, and drift far out on the plateau around it. To judge how
        such a run ends takes many digits and much time, and decides nothing. So the runs are
        first made with no verdict, which needs a smooth formula with no constraints.
        """
        exact = LocalOptimiser(self.objective, self.chart)
        ends = LocalOptimiser(self.surrogate, self.chart).approach(self._starts_with(also))
        scan = features.scan(ends[exact.height(ends)[0].argmax()], self.given[0])
        ends = np.vstack([ends, scan.starts])
        high = _above_the_plateau(exact.height(ends)[0])
        if self.surrogate is not self.objective:  # the scan's starts are few, and used every row
            is_from_scan = high >= len(ends) - len(scan.starts)
            high = high[is_from_scan | (np.arange(len(high)) < _FINALISTS)]
        return Runs(self.optimise(ends[high]), scan.complete)

    def optimise_each(self, starts: Array) -> Optima:
        """Return the runs from all of many starts: on the surrogate, then once for each mode."""

        def from_each(objective: Objective, starts: Array) -> Optima:
            found = Optima.none(len(self.chart.symbols))
            at_once = MOST_CRAWLS if objective.kinks else max(1, len(starts))
            for first in range(0, len(starts), at_once):
                some = starts[first : first + at_once]
                found = found.joined(optimise(objective, self.chart, some, self.size))
            return found

        optima = from_each(self.surrogate, starts)
        if self.surrogate is self.objective:
            return optima
        return from_each(self.objective, optima.modes().distinct().free)

    def with_line_scans(self, optima: Optima, count: int) -> Optima:
        """Return these runs, and more from up to `count` modes on each axis through the best."""
        return self._line_scans(optima, count, self._scanned).optima

    def _line_scans(self, optima: Optima, count: int, axes: Mask) -> Runs:
        """Return the same for these `axes`, and whether every line was resolved."""
        if not len(optima.free) or not axes.any():
            return Runs(optima, complete=True)
        scanned = self.objective if self.objective.is_formula else self.surrogate
        optimiser, is_complete = LocalOptimiser(scanned, self.chart), True
        for _ in range(_MOST_SWEEPS):
            before, best = optima, optima.free[optima.heights.argmax()]
            scan = self.clues.along_lines(optimiser, best, axes, count)
            is_complete &= scan.complete
            starts = scan.starts[~_is_near(scan.starts, optima.free, optima.capped_widths)]
            starts = self._leading_elsewhere(best, starts)
            if len(starts):
                optima = optima.joined(self.optimise(starts))
            if not _is_higher(optima, before):
                break
        return Runs(optima, is_complete)

    def _leading_elsewhere(self, mode: Array, starts: Array) -> Array:
        """Return the starts; or for a costly objective, the surrogate's other optima from them."""
        if not len(starts) or self.objective.cost < PLENTY * self.surrogate.cost:
            return starts
        own, found = self._optimise_surrogate(mode[None]), self._optimise_surrogate(starts)
        found = found.take(~found.ended(Ending.STALLED)).distinct()
        return found.free[~_is_near(found.free, own.free, own.widths)]

    # The starts

    @cached_property
    def clues(self) -> Clues:
        """The source of guesses, which ranks them by the surrogate."""
        optimiser = LocalOptimiser(self.surrogate, self.chart)
        return Clues(optimiser, self._hints.landmarks, self._hints.rows)

    @cached_property
    def starts(self) -> Array:
        """The ordinary starts: those that were given, and guesses in the scanned coordinates."""
        if self._scanned.all():
            return np.vstack([self.given, self.clues.starts()])
        if self._scanned.sum() < 2:  # the scan along one axis needs no guesses
            return self.given
        fitted = self._optimise_surrogate(self.given).distinct().free
        base = fitted[0] if len(fitted) else self.given[0]
        return np.vstack([self.given, self.clues.starts(self._scanned, base)])

    def _starts_with(self, also: Array | None) -> Array:
        """Return the ordinary starts, after the caller's own or else those that `plus` added."""
        return np.vstack([self._extra_starts if also is None else also, self.starts])

    def plus(
        self, term_near: Callable[[Array], Objective], parts: Sequence[Objective] = ()
    ) -> "Search":
        """Return the search over this objective plus a term, such as a log-prior.

        `term_near` gives the term, and is told a free point near which it will be needed. If the
        term is a mixture, the search also starts from the modes that each of its `parts` gives.
        """
        region = self.chart.region
        term = term_near(region.free(region.survey[0]))
        if not term.is_formula:  # only then is it worth finding a better point
            term = term_near(self.starts[0])
        search = self._with_term(term)
        for part in parts:
            modes = self._with_term(part).ordinary().distinct().free[:_FINALISTS]
            search._extra_starts = np.vstack([search._extra_starts, modes])
        return search

    def _with_term(self, term: Objective) -> "Search":
        """Return the search with the term added. One that is no formula is not in the surrogate."""
        objective = self.objective + term
        if not term.is_formula:
            return Search(objective, self.surrogate, self.chart, self.size, self._hints)
        surrogate = objective if self.surrogate is self.objective else self.surrogate + term
        search = Search(objective, surrogate, self.chart, self.size, self._hints)
        if len(self.given):
            search._extra_starts = self._steeper_starts(term)
        return search

    def _steeper_starts(self, term: Objective) -> Array:
        """Return multiples of a regression's coefficients, as fitted with the term and with less.

        A prior such as Jeffreys' can make a second mode at a steeper fit, which gives up a few rows
        of high leverage. With many coefficients no guess or line scan would come near it.
        """
        factors = np.where(self.chart.logarithmic, 1, _STEEPER[:, None])
        fits = [
            optimise(self.surrogate + term * weight, self.chart, self.given[:1], self.size).free
            for weight in _TERM_WEIGHTS
        ]
        return (np.vstack(fits)[:, None] * factors).reshape(-1, len(self.chart.symbols))


def _is_higher(optima: Optima, others: Optima) -> bool:
    """Return whether one of these runs ends above all the others."""
    return bool(optima.heights.max(initial=-np.inf) > others.heights.max(initial=-np.inf) + TIE)


def _above_the_plateau(heights: Array) -> Rows:
    """Return the runs that are at least halfway from the median to the top, the highest first."""
    plateau = np.median(heights[heights > -np.inf])
    order = np.argsort(-heights, kind="stable")
    return order[heights[order] >= (heights.max() + plateau) / 2 - TIE]


def _tied_for_highest(optima: Optima, tie: float) -> Optima:
    """Return the runs whose heights cannot be told from the greatest."""
    best = optima.heights.argmax()
    lowest = optima.heights[best] - tie - SIGNIFICANT * optima.noise[best]
    return optima.take(optima.heights >= lowest)


def _regular_peaks(optima: Optima, chart: FreeChart, what: str) -> Optima:
    """Return the runs on an unbounded objective that ended at a PEAK, or raise if none did."""
    peaks = optima.take(optima.ended(Ending.PEAK))
    if len(peaks.free):
        return peaks
    diverging = optima.take(optima.ended(Ending.UNBOUNDED))
    if not len(diverging.free):  # only a ray showed it, from a mode that is FLAT
        raise NotConverged(f"{what} seems to be unbounded, and has no regular peak")
    raise _no_maximum(_tied_for_highest(diverging, TIE), chart, what)


def _no_maximum(escaped: Optima, chart: FreeChart, what: str) -> NoEstimate:
    """Return the refusal, which names the limit to which the first of these runs tends."""
    where = chart.region.describe(escaped.points[0])
    return NoEstimate(f"{what} has no maximum: it goes on rising towards {where}")


def _winners(optima: Optima, chart: FreeChart, what: str, tie: float) -> Optima:
    """Return one run for each of the highest maxima, or raise an error that says why none is."""
    if not len(optima.free):
        raise NotConverged(f"{what} could not be evaluated where the search was to start")
    top = _tied_for_highest(optima, tie)
    escaped = top.take(top.ended(Ending.INFINITY, Ending.UNBOUNDED))
    if len(escaped.free):
        raise _no_maximum(escaped, chart, what)
    for maxima in (top.modes(), top.take(top.ended(Ending.BOUNDARY))):
        if len(maxima.free):
            return maxima.distinct()
    where = chart.region.describe(top.points[0])
    raise NotConverged(f"the search for the maximum of {what} stalled at {where}")


def _as_maximum(top: Optima, on_ridge: bool) -> Maximum:
    """Return the result for winners that have been verified."""
    points = largest_first(top.points)
    if top.endings[0] != Ending.BOUNDARY:
        return Maximum(points, on_boundary=False, local=False, on_ridge=on_ridge)
    approach = top.free[(top.points == points[0]).all(axis=1).argmax()]
    return Maximum(points, on_boundary=True, local=False, on_ridge=on_ridge, approach=approach)


def largest_first(points: Array) -> Array:
    """Return tied points in descending order of the first coordinate, then of the next."""
    return points[np.lexsort(-points.T[::-1])]


_SAME_HEIGHT = 1e-4  # runs that end this close in height are taken to share a mode, or its twin
_COMMON = 0.2  # the share of the runs that must reach a mode; one that fewer reach may be spurious


def _commonly_reached(modes: Optima) -> Optima:
    """Return the runs that end at a height which many reach, or else which the most reach."""
    company = (np.abs(modes.heights[:, None] - modes.heights) < _SAME_HEIGHT).sum(axis=1)
    return modes.take(company >= min(_COMMON * len(company), company.max(initial=0)))


def _is_near(points: Array, centres: Array, widths: Array) -> Mask:
    """Return whether each point is within the widths of some centre, in every coordinate."""
    is_inside = np.asarray((np.abs(points[:, None] - centres) < widths).all(axis=2))
    return np.asarray(is_inside.any(axis=1))
