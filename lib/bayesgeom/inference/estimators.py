"""Maximum likelihood and the three estimators of Takeuchi and Amari, with their expansions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import numeric_alpha
from bayesgeom._numerics.search import Maximum, Search, highest
from bayesgeom.errors import InvalidData, NoEstimate
from bayesgeom.geometry.pointwise import PointGeometry
from bayesgeom.inference.data import read_data
from bayesgeom.inference.estimates import Estimate
from bayesgeom.inference.posteriors import posterior
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.inference.projection import project
from bayesgeom.models.model import Model, require_model
from bayesgeom.models.validation import require_mass


def mle(model: Model, data: Any, start: Any = None) -> Estimate:
    """Maximise the likelihood. `data` is observations, one a row, or `Counts`.

    No `start` is needed. One that is given asks for the peak near that point.

    >>> from bayesgeom import Counts, families
    >>> mle(families.linkage(), Counts([125, 18, 20, 34]))
    t = 0.62682 ± 0.05261  (Maximum likelihood, N = 197)
    """
    return _maximised("Maximum likelihood", model, data, None, start)


def mdl(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """Minimise the description length −log likelihood − log(ρ/√det g).

    If it has no lower bound, as for the gamma family with α < 0, the estimate is the local minimum
    that is reached from the MLE.
    """
    return _maximised("MDL", model, data, require_prior(prior, require_model(model)), start)


def projected_bayes(model: Model, data: Any, prior: Prior) -> Estimate:
    """Minimise D(predictive ‖ p_u) over the model, for one or two parameters."""
    belief = posterior(model, data, prior)
    with np.errstate(all="ignore"):
        return _estimate("Projected Bayes", model, belief.data.size, project(belief))


def bias_corrected(model: Model, data: Any, alpha: Any, start: Any = None) -> Estimate:
    """û + (1 + α) T^i/(4N), whose α-affine coordinates have no bias of order 1/N along the model.

    This is Lemma 3 of Takeuchi and Amari. It needs no prior to exist.
    """
    factor = (1 + numeric_alpha(alpha)) / 4
    found = _shifted(
        "Bias-corrected MLE", mle(model, data, start), lambda at, _: factor * at.skewness_trace
    )
    kind = {1: " (natural)", -1: " (expectation)"}.get(numeric_alpha(alpha), "")  # type: ignore[call-overload]
    return replace(
        found,
        remark=f"corrects the {numeric_alpha(alpha):z.4g}-affine{kind} coordinates".replace(
            "the -", "the −"
        ),
    )


def mdl_expansion(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """MDL to first order, û + g^ij (∂_j log ρ − Γ⁽⁰⁾_jk^k)/N: their Lemma 1."""
    return _expansion("MDL to first order", model, data, prior, start, 0)


def projected_bayes_expansion(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """Projected Bayes to first order, û + g^ij (∂_j log ρ − Γ⁽¹⁾_jk^k)/N: their equation (1)."""
    return _expansion("Projected Bayes to first order", model, data, prior, start, 1)


def _expansion(
    method: str, model: Model, data: Any, prior: Prior, start: Any, alpha: int
) -> Estimate:
    require_prior(prior, require_model(model))

    def pull(at: PointGeometry, points: Array) -> Array:
        prior.require_valid(points)
        free = model.region.free(points)
        gradient = prior.objective(free[0]).slopes(free)[0] / model.region.stretch(free)
        return np.asarray(gradient - np.einsum("nijj->ni", at.connection(alpha)))

    return _shifted(method, mle(model, data, start), pull)


def _shifted(
    method: str, first: Estimate, pull: Callable[[PointGeometry, Array], Array]
) -> Estimate:
    """The MLE moved by g⁻¹ pull/N."""
    model = first.model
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
    return _estimate(method, model, first.size, Maximum(moved, False, first.local))


def _maximised(method: str, model: Model, data: Any, prior: Prior | None, start: Any) -> Estimate:
    law = require_model(model).numerical_law
    seen, what = read_data(law, data), "the likelihood" + (" times ρ/√det g" if prior else "")
    with np.errstate(all="ignore"):
        plain = search = Search(
            *law.likelihood(seen), law.chart, seen.size, (prior or law).landmarks, seen.rows
        )
        if prior:
            search = plain.plus(prior.penalty, prior.parts[1:])
        if start is None:
            found = search.maximum(what, plain if prior else None)
        else:
            if (point := law.region.validated(start, "start")).ndim > 1:
                raise InvalidData("start must be one point")
            found = highest(search.climb(law.region.free(point)[None]), law.chart, what)._replace(
                local=True
            )
    if prior and not found.on_boundary:
        prior.require_valid(found.points[:1])
    return _estimate(method, model, seen.size, found)


def _estimate(method: str, model: Model, size: float, found: Maximum) -> Estimate:
    require_mass(model.law, found.points[model.region.contains(found.points)][:2])
    return Estimate(
        method, model, size, found.points[0], found.points[1:], found.on_boundary, found.local
    )
