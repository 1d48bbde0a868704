"""Maximum likelihood and the three estimators of Takeuchi and Amari, with their expansions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import numeric_alpha
from bayesgeom.display import captioned
from bayesgeom.errors import Error, NoEstimate
from bayesgeom.geometry.pointwise import PointGeometry
from bayesgeom.inference.data import Observations, read_data
from bayesgeom.inference.likelihood import likelihood
from bayesgeom.inference.posteriors import posterior
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.inference.projection import project
from bayesgeom.inference.search import Ending, climb, maxima
from bayesgeom.inference.starts import starting_points
from bayesgeom.models.model import Model, require_model


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """`value` has shape (d,). `ties` (k, d) holds any other points that do exactly as well.

    `on_boundary` says whether the estimate lies on the edge of the domain.
    """

    method: str
    model: Model
    size: float
    value: Array
    ties: Array
    on_boundary: bool

    @cached_property
    def covariance(self) -> Array:
        """The inverse Fisher information of the sample, g⁻¹/N, at the estimate."""
        if self.on_boundary:
            raise NoEstimate("an estimate on the boundary has no standard error")
        return self.model.geometry_at(self.value).inverse_metric / self.size

    @property
    def standard_error(self) -> Array:
        """The roots of the covariance's diagonal."""
        return np.sqrt(np.diag(self.covariance))

    def __repr__(self) -> str:
        return f"{', '.join(self._entries(str, '±'))}  ({self._remarks})"

    def _repr_markdown_(self) -> str:
        return captioned(r",\quad ".join(self._entries(sp.latex, r"\pm")), f"{self._remarks}.")

    def _entries(self, name: Any, plus_minus: str) -> list[str]:
        """Each value to a thousandth of its standard error, whatever the units."""
        try:
            errors = self.standard_error
        except Error:
            pairs = zip(self.model.parameters, self.value, strict=True)
            return [f"{name(u)} = {value:z.6g}" for u, value in pairs]
        places = np.maximum(0, 3 - np.floor(np.log10(errors)).astype(int))
        rows = zip(self.model.parameters, self.value, errors, places, strict=True)
        return [f"{name(u)} = {x:z.{n}f} {plus_minus} {error:.{n}f}" for u, x, error, n in rows]

    @property
    def _remarks(self) -> str:
        remarks = [f"{self.method}, N = {self.size:.0f}"]
        remarks += ["on the boundary"] if self.on_boundary else []
        remarks += [f"tied with {len(self.ties)} more"] if len(self.ties) else []
        return "; ".join(remarks)


def mle(model: Model, data: Any) -> Estimate:
    """Maximise the likelihood. `data` is observations, one a row, or `Counts`.

    >>> from bayesgeom import Counts, families
    >>> mle(families.linkage(), Counts([125, 18, 20, 34]))
    t = 0.62682 ± 0.05261  (Maximum likelihood, N = 197)
    """
    return _maximised("Maximum likelihood", model, read_data(require_model(model), data), None)


def mdl(model: Model, data: Any, prior: Prior) -> Estimate:
    """Minimise the description length −log likelihood − log(ρ/√det g)."""
    observations = read_data(require_model(model), data)
    return _maximised("MDL", model, observations, require_prior(prior, model))


def projected_bayes(model: Model, data: Any, prior: Prior) -> Estimate:
    """Minimise D(predictive ‖ p_u) over the model, for one or two parameters."""
    belief = posterior(model, data, prior)
    points, on_boundary = project(belief)
    return Estimate("Projected Bayes", model, belief.data.size, points[0], points[1:], on_boundary)


def bias_corrected(model: Model, data: Any, alpha: Any) -> Estimate:
    """û + (1 + α) T^i/(4N), whose α-affine coordinates have no bias of order 1/N along the model.

    This is Lemma 3 of Takeuchi and Amari. It needs no prior to exist.
    """
    factor = (1 + numeric_alpha(alpha)) / 4
    return _shifted("Bias-corrected MLE", model, data, lambda at, _: factor * at.skewness_trace)


def mdl_expansion(model: Model, data: Any, prior: Prior) -> Estimate:
    """MDL to first order, û + g^ij (∂_j log ρ − Γ⁽⁰⁾_jk^k)/N: their Lemma 1."""
    return _expansion("MDL to first order", model, data, prior, 0)


def projected_bayes_expansion(model: Model, data: Any, prior: Prior) -> Estimate:
    """Projected Bayes to first order, û + g^ij (∂_j log ρ − Γ⁽¹⁾_jk^k)/N: their equation (1)."""
    return _expansion("Projected Bayes to first order", model, data, prior, 1)


def _expansion(method: str, model: Model, data: Any, prior: Prior, alpha: int) -> Estimate:
    require_prior(prior, require_model(model))

    def pull(at: PointGeometry, points: Array) -> Array:
        gradient = prior.objective(points[0]).slopes(points)[0]
        return np.asarray(gradient - np.einsum("nijj->ni", at.connection(alpha)))

    return _shifted(method, model, data, pull)


def _shifted(
    method: str, model: Model, data: Any, pull: Callable[[PointGeometry, Array], Array]
) -> Estimate:
    """The MLE moved by g⁻¹ pull/N."""
    first = mle(model, data)
    if first.on_boundary:
        raise NoEstimate(
            f"the MLE is on the boundary, at {model.region.describe(first.value)}, where an "
            "expansion about it does not hold; mdl and projected_bayes need no expansion"
        )
    points = np.vstack([first.value, first.ties])
    at = model.geometry_at(points)
    moved = points + np.einsum("nij,nj->ni", at.inverse_metric, pull(at, points)) / first.size
    if not (inside := model.region.contains(moved)).all():
        raise NoEstimate(
            f"the correction leaves the domain, for {model.region.describe(moved[~inside][0])}: "
            f"N = {first.size:.0f} is too small for an expansion"
        )
    return Estimate(method, model, first.size, moved[0], moved[1:], False)


def _maximised(method: str, model: Model, data: Observations, prior: Prior | None) -> Estimate:
    """Search on a cheap stand-in for the objective, then climb the real one from each hill."""
    objective, rough = (likelihood(model).of(data, thin=thin) for thin in (False, True))
    complete = objective.cost == rough.cost
    penalty = prior and prior.penalty(model.region.survey[0])
    if penalty and penalty.cost <= 2:
        rough += penalty
    elif penalty:
        complete = False
    starts = starting_points(model, rough, data.rows if model.variables else None)
    climbs = climb(model, rough, starts, data.size)
    if not complete:
        peaks = climbs.endings == Ending.PEAK
        hills = climbs.take(peaks).distinct().points[:4] if peaks.any() else starts[:0]
        others = starts[: len(peaks)][~peaks]
        starts = np.vstack([hills, others[[0, -1]] if len(others) else others])
        objective = objective + prior.penalty(starts[0]) if prior else objective
        climbs = climb(model, objective, starts, data.size)
    what = "the likelihood" + (" times ρ/√det g" if prior else "")
    points, on_boundary = maxima(model, climbs, what)
    return Estimate(method, model, data.size, points[0], points[1:], on_boundary)
