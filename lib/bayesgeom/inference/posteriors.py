"""The posterior of one or two parameters, by deterministic quadrature."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit, logsumexp

from bayesgeom._core.compiled import quietly
from bayesgeom._core.reading import Array, labelled_array, labels, probability
from bayesgeom._numerics.cubature import Cubature, Hills
from bayesgeom._numerics.hills import survey_hills
from bayesgeom._numerics.rule import Nodes
from bayesgeom._numerics.tolerances import POSTERIOR, POSTERIOR_DEPTH, posterior_tolerance
from bayesgeom.display import Result, captioned, tex, tex_number
from bayesgeom.errors import Error, InvalidData, NoEstimate, NotConverged
from bayesgeom.inference.data import read_data, read_rows
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.models.laws import Observations
from bayesgeom.models.model import Model, require_model
from bayesgeom.models.regression.charts import MixedChart
from bayesgeom.models.regression.model import Regression, likelihood_of

MOST_DISTINCT = {1: 100_000, 2: 2_000}  # observations, where there is no sufficient statistic
LEVELS = 3
HOPELESS = 30 * POSTERIOR  # a larger error is from a tail that is not known, and no level mends it
LogWeight = Callable[[Array], Array]
REMEDY = "More data, or another prior, may make it finite"


class Posterior(Result):
    """The prior times the likelihood, normalised. Its summaries are good to 1e-6 of its spread.

    It displays each parameter's median and 95% interval, which exist even if the mean does not.
    """

    @quietly
    def __init__(self, model: Model, data: Observations, prior: Prior) -> None:
        if (d := model.dimension) not in MOST_DISTINCT:
            raise InvalidData(
                f"a posterior is integrated over one or two parameters, not {d}; "
                "mle, mdl and bias_corrected have no such limit"
            )
        self.model, self.data, self.prior = model, data, prior
        (exact, rough, starts, clues), law = likelihood_of(model, data), model.law
        if exact.cost > (1 if exact.is_formula else 2) * MOST_DISTINCT[d] + len(law.variables):
            raise InvalidData(
                f"a posterior of {d} parameters with no sufficient statistic takes at most "
                f"{MOST_DISTINCT[d]} distinct observations, and a hundredth as many censored ones "
                "that need a quadrature each; with this many, posterior_mode is very near it"
            )
        hints = prior.landmarks, data.rows if clues is None else clues, starts
        self.hills = survey_hills(
            exact, rough, prior.objective, prior.parts, law.chart, data.size, *hints
        )
        if isinstance(law.chart, MixedChart):  # each marginal needs an axis of its own
            self.hills = law.chart.unmixed(self.hills)
        # Kinks go outermost, where they are cut once; then scales, on which locations depend.
        kinks, spans = self.hills.kinks or np.zeros((d, 0)), law.region.spans
        self._outer = min(range(d), key=lambda i: (not len(kinks[i]), -sum(spans[i].bounded)))
        self._marginals: dict[tuple[int, int], Cubature] = {}
        plain = next(
            self.integrals(self.hills, self._outer, "the posterior is improper: its mass", "mass")
        )
        self._marginals[self._outer, 0], self._log_mass = plain, float(plain.rule.log_mass[0])
        edges = np.repeat(self.hills.peaks[:1], 2, axis=0)
        edges[:, self._outer] = plain.span.point(plain.rule.place(logit([0.01, 0.99]))[0][None])[0]
        points = self.hills.chart.region.point(np.vstack([self.hills.peaks, edges]))
        model.require_mass(points := points[law.region.contains(points)])
        prior.require_valid(points)

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self.model, self.data, self.prior)

    @cached_property
    @quietly
    def mean(self) -> Array:
        """Shape (d,); `NoEstimate` if the tails are too heavy to have one."""
        return np.array([self._mean(axis) for axis in range(self.model.dimension)])

    @cached_property
    def median(self) -> Array:
        """Each parameter's marginal median, with shape (d,)."""
        return self._points(np.array([0.5]))[:, 0]

    def interval(self, level: float = 0.95) -> Array:
        """Each parameter's marginal equal-tailed interval, as the rows of an array (d, 2)."""
        mass = probability(level, "level")
        return self._points(np.array([1 - mass, 1 + mass]) / 2)

    @quietly
    def predictive(self, x: Any) -> Array:
        """The density or probability of a further observation, for each row or number of x."""
        if isinstance(self.model, Regression):
            raise InvalidData("a regression has no predictive density without further covariates")
        law, k = self.model.law, len(self.model.law.variables)
        named = bool(labels(x)) and (k > 1 or np.ndim(x) != 1)
        array = labelled_array(x, "x", list(law.variables) if named or k > 1 else ())
        shape = array.shape[:-1] if named or k > 1 else array.shape
        rows = read_rows(
            law, array.reshape(-1, array.shape[-1] if array.ndim and (named or k > 1) else 1), "x"
        )
        (points, weights, null), values = self._nodes, np.empty(len(rows))
        for chunk in np.array_split(np.arange(len(rows)), -(-len(rows) // 100)):
            logs = law.log_densities(points, rows[chunk])
            values[chunk] = logsumexp(logs, axis=0, b=weights[:, None])
            error = np.abs(null @ np.exp(logs - values[chunk]))
            # A surprising x, or one with a kink, needs a rule of its own.
            for index in chunk[~(error < POSTERIOR)]:
                values[index] = self._log_predictive(rows[index, None])
        return np.exp(values).reshape(shape)

    def integrals(
        self,
        hills: Hills,
        axis: int,
        infinite: str | None,
        what: str,
        depth: float = POSTERIOR_DEPTH,
    ) -> Iterator[Cubature]:
        """Ever finer rules that have reached the promised accuracy, and then `NotConverged`.

        If the integral may be `infinite`, as those words go on to say, its edges are searched.
        """
        for level in range(LEVELS):
            thorough = infinite is not None
            found = Cubature(
                hills,
                axis,
                posterior_tolerance(level),
                depth + 4 * level,
                level // 2,
                thorough=thorough,
            )
            if found.diverges:
                raise NoEstimate(f"{infinite} is infinite. {REMEDY}")
            if found.error == np.inf:
                raise NotConverged(
                    f"the tails of the posterior's {what} could not be followed to their ends: it "
                    "may be infinite, or reach a place where the metric is singular"
                )
            if found.error < POSTERIOR:
                yield found
            elif found.error > HOPELESS:
                break
        raise NotConverged(f"the posterior's {what} did not settle to {POSTERIOR:g} of its spread")

    def weighted(self, log_weight: LogWeight, kinks: tuple[Array, ...] = ()) -> Hills:
        """The posterior times a weight, with any kinks that the weight has."""

        def log_density(free: Array) -> tuple[Array, Array]:
            logs, errors = self.hills.log_density(free)
            known = np.isfinite(logs)
            logs[known] += log_weight(free[known])
            return logs, errors

        joined = tuple(map(np.union1d, self.hills.kinks, kinks)) or self.hills.kinks or kinks
        return replace(self.hills, log_density=log_density, kinks=joined)

    @property
    def outer(self) -> int:
        return self._outer

    def __repr__(self) -> str:
        return f"Posterior({', '.join(self._entries(str, format, 'in'))} | N = {self.data.size:g})"

    def _repr_markdown_(self) -> str:
        rows = r",\quad ".join(self._entries(tex, tex_number, r"\in"))
        return captioned(rows, f"Posterior medians and 95% intervals, N = {self.data.size:g}.")

    def _entries(self, name: Any, number: Any, within: str) -> list[str]:
        try:
            table = np.column_stack([self.median, self.interval()])
        except Error:
            return list(map(name, self.model.parameters))
        # Enough digits to tell the ends apart, whatever the origin.
        digits = 4 + np.log10(np.abs(table[:, 0]) / np.ptp(table, axis=1)).clip(0).astype(int)
        shown = ([number(x, f"z.{n}g") for x in row] for row, n in zip(table, digits, strict=True))
        return [
            f"{name(u)} = {mid} {within} [{low}, {high}]"
            for u, (mid, low, high) in zip(self.model.parameters, shown, strict=True)
        ]

    @cached_property
    @quietly
    def _nodes(self) -> Nodes:
        return self._marginals[self._outer, 0].nodes()

    @quietly
    def _points(self, probabilities: Array) -> Array:
        free = np.array(
            [self._quantiles(axis, probabilities) for axis in range(self.model.dimension)]
        )
        if not np.isfinite(points := self.hills.chart.region.point(free.T).T).all():
            raise NotConverged(
                "an end of the interval lies beyond the range of floating-point numbers"
            )
        return points

    def _quantiles(self, axis: int, probabilities: Array) -> Array:
        """In the free chart."""
        before = np.inf
        for level in range(LEVELS):
            if (axis, level) not in self._marginals:
                self._marginals[axis, level] = Cubature(
                    self.hills,
                    axis,
                    posterior_tolerance(level),
                    POSTERIOR_DEPTH + 6 * level,
                    level // 2,
                )
            # The other order of integration must have found the same mass.
            if (
                (found := self._marginals[axis, level]).error
                < POSTERIOR
                > abs(found.rule.log_mass[0] - self._log_mass) / 2
            ):
                places, errors = found.rule.place(logit(probabilities))
                if (errors < 4 * POSTERIOR).all():
                    return found.span.point(places[None])[0]
            if not found.error < min(HOPELESS, before / 2):
                break
            before = found.error
        raise NotConverged(
            f"the posterior's interval did not settle to {POSTERIOR:g} of its spread"
        )

    def _mean(self, axis: int) -> float:
        """From the posterior times a weight that grows as the parameter does."""
        span, centre = self.model.region.spans[axis], self.hills.peaks[0, axis]
        side, width = span.bounded[0] - span.bounded[1], np.sqrt(self.hills.spreads[0, axis, axis])

        def parts(y: Array) -> tuple[Array, Array]:
            """log w, and (u − u₀)/w, which is bounded."""
            if all(span.bounded):
                return 0 * y, span.point(y) - span.point(centre)
            if side:
                return np.logaddexp(0, side * (y - centre)), np.exp(
                    span.log_gaps(centre)[2]
                ) * np.tanh((y - centre) / 2)
            return np.log(size := np.hypot(1, (y - centre) / width)), (y - centre) / size

        hills = self.weighted(lambda free: parts(free[:, axis])[0])
        infinite = None if all(span.bounded) else "the posterior has no mean: the integral for it"
        for found in self.integrals(hills, axis, infinite, "mean"):
            places, weights, null = found.marginal()
            shift = weights @ (values := parts(places)[1])
            if abs(null @ (values - shift)) <= POSTERIOR * np.sqrt(weights @ values**2):
                break
        scale = np.exp(found.rule.log_mass[0] - self._log_mass) if infinite else 1
        return float(span.point(centre) + shift * scale)

    def _log_predictive(self, row: Array) -> float:
        law = self.model.law
        kinks = law.likelihood(Observations(row, np.ones(1))).exact.kinks
        hills = self.weighted(lambda free: law.log_densities(free, row)[:, 0], kinks)
        found = next(
            self.integrals(
                hills, self._outer, f"the predictive density at {row[0].tolist()}", "prediction"
            )
        )
        return float(found.rule.log_mass[0]) - self._log_mass


def posterior(model: Model, data: Any, prior: Prior) -> Posterior:
    """The posterior of a model with one or two parameters; `NoEstimate` if it is improper.

    >>> from bayesgeom import Counts, families, parallel_prior
    >>> coin = families.bernoulli()
    >>> belief = posterior(coin, Counts([7, 2]), parallel_prior(coin, 0))
    >>> belief
    Posterior(p = 0.2329 in [0.0493, 0.5438] | N = 9)
    >>> belief.mean.round(6)
    array([0.25])
    """
    return Posterior(model, read_data(require_model(model), data), require_prior(prior, model))
