"""Maximum likelihood and the three estimators of Takeuchi and Amari, with their expansions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesgeom._core.compiled import quietly
from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import numeric_alpha
from bayesgeom._numerics.search import Maximum
from bayesgeom.display import with_minus
from bayesgeom.errors import InvalidData, NoEstimate
from bayesgeom.geometry.pullbacks import PullBack
from bayesgeom.inference.estimates import Estimate
from bayesgeom.inference.integration import MOST_DISTINCT, Integrated
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.inference.problems import Problem
from bayesgeom.inference.projection import project
from bayesgeom.models.model import Model
from bayesgeom.models.regression.model import Regression


def mle(model: Model, data: Any, start: Any = None) -> Estimate:
    """Maximise the likelihood. `data` is observations, one a row, `Counts`, or `Censored`.

    No `start` is needed. One that is given asks for the peak near that point.

    >>> from bayesgeom import Counts, families
    >>> mle(families.linkage(), Counts([125, 18, 20, 34]))
    t = 0.62682 ± 0.05261  (Maximum likelihood, N = 197)
    """
    problem = Problem(model, data)
    return problem.estimate("Maximum likelihood", problem.maximum(start=start))


def posterior_mode(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """Maximise the likelihood times the prior's density. The answer depends on the chart.

    >>> from bayesgeom import Counts, families, parallel_prior
    >>> coin = families.bernoulli()
    >>> posterior_mode(coin, Counts([7, 3]), parallel_prior(coin, 0)).value.round(6)  # 2.5/9
    array([0.277778])
    """
    problem = Problem(model, data)
    found = problem.maximum(require_prior(prior, model).objective, prior, start, "the prior")
    return problem.estimate("Posterior mode", found)


def mdl(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """Minimise the description length −log likelihood − log(ρ/√det g).

    If it has no lower bound, as for the gamma family with α < 0, the estimate is the local minimum
    that is reached from the MLE.
    """
    problem = Problem(model, data)
    problem.require_uncensored("the description length")
    found = problem.maximum(require_prior(prior, model).penalty, prior, start, "ρ/√det g")
    return problem.estimate("MDL", found)


def projected_bayes(model: Model, data: Any, prior: Prior) -> Estimate:
    """Minimise D(predictive ‖ p_u) over the model, for one or two parameters."""
    problem = Problem(model, data)
    problem.require_uncensored("the projection")
    if isinstance(model, Regression):
        raise InvalidData("for a regression, projected Bayes has only projected_bayes_expansion")
    if model.dimension not in MOST_DISTINCT:
        raise InvalidData(
            f"projected Bayes takes one or two parameters, not {model.dimension}; its expansion, "
            "mdl and bias_corrected have no such limit"
        )
    with np.errstate(all="ignore"):
        found = project(Integrated(model, problem.data, require_prior(prior, model)))
    return problem.estimate("Projected Bayes", found)


def bias_corrected(model: Model, data: Any, alpha: Any, start: Any = None) -> Estimate:
    """û + (1 + α) T^i/(4N), whose α-affine coordinates have no bias of order 1/N along the model.

    This is Lemma 3 of Takeuchi and Amari. It needs no prior to exist.
    """
    value, problem = numeric_alpha(alpha), Problem(model, data)
    problem.require_uncensored("a bias")
    found = shifted(
        "Bias-corrected MLE", problem, start, lambda at, _: (1 + value) / 4 * at.skewness_trace[0]
    )
    kind = {1.0: " (natural)", -1.0: " (expectation)"}.get(value, "")
    number = with_minus(f"{value:z.4g}")
    return replace(found, remark=f"corrects the {number}-affine{kind} coordinates")


def mdl_expansion(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """MDL to first order, û + g^ij (∂_j log ρ − Γ⁽⁰⁾_jk^k)/N: their Lemma 1."""
    return _expansion("MDL to first order", model, data, prior, start, 0)


def projected_bayes_expansion(model: Model, data: Any, prior: Prior, start: Any = None) -> Estimate:
    """Projected Bayes to first order, û + g^ij (∂_j log ρ − Γ⁽¹⁾_jk^k)/N: their equation (1)."""
    return _expansion("Projected Bayes to first order", model, data, prior, start, 1)


def _expansion(
    method: str, model: Model, data: Any, prior: Prior, start: Any, alpha: int
) -> Estimate:
    problem = Problem(model, data)
    problem.require_uncensored("an expansion")
    require_prior(prior, model)

    def pull(at: PullBack, free: Array) -> Array:
        prior.require_valid(model.region.point(free[None]))
        return np.asarray(prior.objective(free).slopes(free[None])[0] - at.connection_trace(alpha))[
            0
        ]

    return shifted(method, problem, start, pull)


@quietly
def shifted(
    method: str, problem: Problem, start: Any, pull: Callable[[PullBack, Array], Array]
) -> Estimate:
    """The MLE moved by g⁻¹ pull, where g is the metric of the whole sample."""
    region, first = problem.model.region, problem.maximum(start=start)
    if first.on_boundary:
        raise NoEstimate(
            f"the MLE is on the boundary, at {region.describe(first.points[0])}, where an "
            "expansion about it does not hold; mdl and projected_bayes need no expansion"
        )
    moved = first.points.copy()
    for point, free in zip(moved, region.free(first.points), strict=True):
        frame = (at := problem.geometry(free)).frame[0]
        point += region.jacobian(free) @ frame @ (pull(at, free) @ frame)
    if not (inside := region.contains(moved)).all():
        raise NoEstimate(
            f"the correction leaves the domain, for {region.describe(moved[~inside][0])}: "
            f"N = {problem.data.size:.0f} is too small for an expansion"
        )
    return problem.estimate(method, Maximum(moved, False, first.local))
