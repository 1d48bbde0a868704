"""The posterior of one or two parameters, by deterministic quadrature."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import logsumexp, softmax

from bayesgeom._core.reading import Array, finite_array
from bayesgeom._numerics.cubature import FLOAT_DEPTH, LEVELS, Cubature
from bayesgeom._numerics.objectives import Formula
from bayesgeom.errors import InvalidData, NoEstimate, NotConverged
from bayesgeom.inference.data import Observations, read_data, read_rows
from bayesgeom.inference.likelihood import likelihood
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.inference.search import Ending, climb
from bayesgeom.inference.starts import starting_points
from bayesgeom.models.model import Model, require_model

ACCURACY = 1e-6  # in posterior standard deviations
MOST_DISTINCT = {1: 100_000, 2: 2_000}  # observations, where there is no sufficient statistic
MOST_WORK = 30_000_000  # nodes spent on a prior that has no closed form
LogWeight = Callable[[Array], Array]


class Posterior:
    """The prior times the likelihood, normalised. Its summaries are good to 1e-6 of its spread."""

    def __init__(self, model: Model, data: Observations, prior: Prior) -> None:
        d = model.dimension
        if d not in MOST_DISTINCT:
            raise InvalidData(
                f"a posterior is integrated over one or two parameters, not {d}; "
                "mle, mdl and bias_corrected have no such limit"
            )
        self.model, self.data, self.prior = model, data, prior
        self._likelihood = likelihood(model).of(data)
        if self._likelihood.cost > MOST_DISTINCT[d] + 10:
            raise InvalidData(
                f"a posterior of {d} parameters with no sufficient statistic takes at most "
                f"{MOST_DISTINCT[d]} distinct observations; with this many, mdl is very near it"
            )
        self.peaks, self._widths = self._find_peaks()
        self._log_prior = prior.objective(self.peaks[0])
        log_prior = prior.log_formula if prior.has_closed_form else sp.S.Zero
        self._kinks = likelihood(model).kinks(data, log_prior)
        # Kinks go outermost, where they are cut once; then scales, on which locations depend.
        spans = model.region.spans
        self._axes = sorted(
            range(d), key=lambda i: (not len(self._kinks[i]), -sum(spans[i].bounded))
        )
        self._plain = self._cubature(self._axes, None, "the posterior is improper: its mass")
        points, weights = self.nodes(0)
        self._centre = self.peaks[0]
        self.spread = _spread(points, weights, [all(span.bounded) for span in spans])
        # Floats cannot place a point more finely than this, however it is computed.
        self._grain = float(10 * (np.spacing(np.abs(self._centre)) / self.spread).max())
        self._log_mass = float(
            self.converged(lambda level: logsumexp(self._plain.nodes(level)[1]), 1.0, "mass")
        )

    @cached_property
    def mean(self) -> Array:
        """Shape (d,); `NoEstimate` if the tails are too heavy to have one."""

        def log_weight(points: Array) -> Array:
            return np.log(
                np.hypot(1, np.hypot.reduce((points - self._centre) / self.spread, axis=1))
            )

        nodes = self.weighted_nodes(log_weight, "the posterior has no mean: the integral for it")

        def mean(level: int) -> Array:
            points, weights = nodes(level)
            return self._centre + weights @ (points - self._centre)

        return self.converged(mean, self.spread, "mean")

    def interval(self, level: float = 0.95) -> Array:
        """Each parameter's marginal equal-tailed interval, as the rows of an array (d, 2)."""
        mass = finite_array(level, "level")
        if mass.ndim or not 0 < mass < 1:
            raise InvalidData(f"level must be a number between 0 and 1, such as 0.95, not {level}")
        tails, rows = np.array([1 - mass, 1 + mass]) / 2, []
        for axis, spread in enumerate(self.spread):
            axes = [axis, *(other for other in self._axes if other != axis)]
            rule = self._plain if axes == self._axes else self._cubature(axes, None, "its mass")
            scale = float(max(spread, np.ptp(rule.quantiles(tails, 0)) / 8))
            rows.append(self.converged(partial(rule.quantiles, tails), scale, "interval"))
        return np.array(rows)

    def predictive(self, x: Any) -> Array:
        """The density or probability of a further observation, for each row or number of x."""
        array = finite_array(x, "x")
        single = len(self.model.variables) <= 1
        shape = array.shape if single else array.shape[:-1]
        rows = read_rows(self.model, array.reshape(-1, 1 if single else array.shape[-1]), "x")

        def log_predictive(nodes: tuple[Array, Array], some: Array) -> Array:
            logs = self.model.law.log_densities(nodes[0], some)
            return logsumexp(np.where(logs < np.inf, logs, -np.inf), axis=0, b=nodes[1][:, None])

        values = np.empty(len(rows))
        for chunk in np.array_split(np.arange(len(rows)), -(-len(rows) // 100)):
            coarse, values[chunk] = (log_predictive(self.nodes(n), rows[chunk]) for n in (1, 2))
            # A surprising x, or one with a kink, needs a rule of its own.
            for index in chunk[~(np.abs(values[chunk] - coarse) < ACCURACY / 2 + self._grain)]:
                values[index] = self._log_evidence_ratio(rows[index])
        return np.exp(values).reshape(shape)

    def nodes(self, level: int) -> tuple[Array, Array]:
        """Points and weights that stand in for the posterior, finer at a higher level."""
        points, logs = self._plain.nodes(level)
        return points, softmax(logs)

    def weighted_nodes(
        self, log_weight: LogWeight, what: str
    ) -> Callable[[int], tuple[Array, Array]]:
        """The same, reaching far enough to average a function that grows like the weight."""
        rule = self._cubature(self._axes, log_weight, what)

        def nodes(level: int) -> tuple[Array, Array]:
            points, logs = rule.nodes(level)
            return points, softmax(logs - log_weight(points))

        return nodes

    def converged(self, compute: Callable[[int], Any], scale: Array | float, what: str) -> Array:
        """Refine until a result moves by less than half the promised accuracy."""
        previous = compute(0)
        for level in range(1, LEVELS - (self.model.dimension == 2)):
            value = compute(level)
            if (np.abs(value - previous) <= (ACCURACY / 2 + self._grain) * scale).all():
                return np.asarray(value)
            previous = value
        raise NotConverged(f"the posterior's {what} did not settle to {ACCURACY:g} of its spread")

    def __repr__(self) -> str:
        return f"Posterior({', '.join(map(str, self.model.parameters))} | N = {self.data.size:g})"

    def _log_evidence_ratio(self, row: Array) -> float:
        law = self.model.law
        kinks = likelihood(self.model).kinks(Observations(row[None], np.ones(1)))
        rule = self._cubature(
            self._axes,
            lambda points: law.log_densities(points, row[None])[:, 0],
            f"the predictive density at {row.tolist()}",
            [np.union1d(*pair) for pair in zip(self._kinks, kinks, strict=True)],
        )
        mass = self.converged(
            lambda level: logsumexp(rule.nodes(level)[1]), 1.0, "predictive density"
        )
        return float(mass) - self._log_mass

    def _cubature(
        self,
        axes: list[int],
        log_weight: LogWeight | None,
        what: str,
        kinks: list[Array] | None = None,
    ) -> Cubature:
        d, exact = self.model.dimension, self.prior.has_closed_form
        floor, quadratures = self._likelihood.value(self.peaks)[0].max() - 80, 0

        def log_density(points: Array) -> Array:
            nonlocal quadratures
            logs = self._likelihood.trusted(points)[0]
            # A prior that needs quadrature is not worth asking where the data say no.
            asked = np.isfinite(logs) & ((logs > floor) | exact)
            quadratures += 0 if exact else asked.sum() * self._log_prior.cost
            if quadratures > MOST_WORK:
                raise NotConverged(
                    "this posterior needs the prior at too many points, and it has no closed form; "
                    "use mdl, or a Prior with a formula"
                )
            logs[asked] += self._log_prior.trusted(points[asked])[0]
            if log_weight is not None:
                # The weight knows only the coordinates, which are cut off at this depth.
                beyond = np.isfinite(points[:, d:]) & (np.abs(points[:, d:]) > FLOAT_DEPTH)
                logs[asked & beyond.any(axis=1)] = np.nan
                logs[asked] += log_weight(points[asked, :d])
            return logs

        region, corners = self.model.region, kinks or self._kinks
        rule = Cubature(log_density, region, axes, self.peaks, self._widths, corners)
        if rule.rough_log_mass == np.inf and exact:
            raise NoEstimate(f"{what} is infinite. More data, or another prior, may make it finite")
        if not np.isfinite(rule.rough_log_mass):
            raise NotConverged(
                "the posterior's tails could not be followed to their ends: it may be improper, "
                "or reach a hole in the domain or a place where the metric is singular"
            )
        return rule

    def _find_peaks(self) -> tuple[Array, Array]:
        """Peaks of the density in the free chart, where a finite mass has none at an edge."""
        model, region = self.model, self.model.region
        pairs = zip(region.symbols, region.spans, strict=True)
        gaps = [
            gap for u, span in pairs for gap in (u - span.lower, span.upper - u) if gap.is_finite
        ]
        stretch = Formula(sp.Add(*map(sp.log, [*gaps, *region.conditions])), region.symbols).alone()
        objective = likelihood(model).of(self.data, thin=True) + stretch
        if self.prior.has_closed_form:
            objective += self.prior.objective(region.survey[0])
        starts = starting_points(model, objective, self.data.rows if model.variables else None)
        climbs = climb(model, objective, starts, self.data.size)
        if not (climbs.endings == Ending.PEAK).any():
            typical = starts[
                np.abs(region.free(starts) - np.median(region.free(starts), 0)).sum(1).argmin()
            ]
            return typical[None], np.ones((1, model.dimension))
        hills = climbs.take(climbs.endings == Ending.PEAK).distinct()
        near = np.abs(hills.free[:, None] - hills.free) < hills.widths
        apart = ~np.tril(near.all(axis=2), -1).any(axis=1)
        masses = hills.heights + np.log(hills.widths).sum(axis=1)
        hills = hills.take(np.flatnonzero(apart & (masses > masses.max() - 25))[:8])
        return hills.points, hills.widths


def posterior(model: Model, data: Any, prior: Prior) -> Posterior:
    """The posterior of a model with one or two parameters; `NoEstimate` if it is improper.

    >>> from bayesgeom import Counts, families, parallel_prior
    >>> coin = families.bernoulli()
    >>> posterior(coin, Counts([7, 2]), parallel_prior(coin, 0)).mean.round(6)
    array([0.25])
    """
    return Posterior(model, read_data(require_model(model), data), require_prior(prior, model))


def _spread(points: Array, weights: Array, bounded: list[bool]) -> Array:
    """A stand-in for each standard deviation that exists however heavy the tails are."""
    spreads = []
    for values, is_bounded in zip(points.T, bounded, strict=True):
        order = values.argsort()
        quantiles = np.interp([0.001, 0.25, 0.75, 0.999], weights[order].cumsum(), values[order])
        low, lower, upper, high = quantiles
        reach = np.inf if is_bounded else 100 * (upper - lower)
        middle = values.clip(max(low, lower - reach), min(high, upper + reach))
        trimmed = np.hypot.reduce(np.sqrt(weights) * (middle - weights @ middle))
        spreads.append(max(trimmed, (upper - lower) / 2, np.spacing(abs(upper))))
    return np.array(spreads)
