"""The member of a model that is nearest to a Bayes predictive density.

Minimising D(predictive ‖ p_u) is maximising the predictive's mean of log p_u. So it is maximum
likelihood, with the predictive density for the data.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import root

from bayesgeom._core.reading import Array
from bayesgeom._numerics.objectives import Objective
from bayesgeom.errors import NotConverged
from bayesgeom.inference.data import Observations
from bayesgeom.inference.likelihood import WeightedColumns, likelihood
from bayesgeom.inference.posteriors import Posterior
from bayesgeom.inference.search import Ending, climb, maxima
from bayesgeom.inference.starts import starting_points
from bayesgeom.models.laws import SEARCHES, Density, Table

MOST_NODES = 30_000_000
_WHAT = "the predictive mean of the log-density"
Nodes = Callable[[int], tuple[Array, Array]]


def project(posterior: Posterior) -> tuple[Array, bool]:
    """The nearest members, and whether they lie on the boundary."""
    law = posterior.model.law
    try:
        return _project(posterior, lambda level: _heaviest(*posterior.nodes(level), level))
    except NotConverged:
        if isinstance(law, Table):
            raise
    # Far members of the model may matter, through their large divergences, or even swamp the rest.
    what = "no member of the model is nearest to the predictive density: the divergence"
    return _project(posterior, posterior.weighted_nodes(_log_surprise(posterior, law), what))


def _heaviest(points: Array, weights: Array, level: int) -> tuple[Array, Array]:
    """Drop the lightest nodes: fewer at each level, so that a tail which matters is noticed."""
    kept = weights > 1e-14 / 1000**level
    return points[kept], weights[kept]


def _project(posterior: Posterior, nodes: Nodes) -> tuple[Array, bool]:
    model, size = posterior.model, posterior.data.size
    found: list[tuple[Array, bool]] = []
    starts = [posterior.peaks]

    def estimate(level: int) -> Array:
        if model.law.has_moving_kink:
            found.append((_solve_scores(posterior, nodes(level), starts[-1][0])[None], False))
            starts.append(found[-1][0])
            return found[-1][0][0]
        # If two levels disagreed, log p_u has features that each member's own nodes pass over.
        others = found[-1][0][: 2 if level > 1 else 0] if found else posterior.peaks[:0]
        objective, rough = _mean_log_density(posterior, nodes(level), level, others)
        if level == 0:
            guesses = np.vstack([posterior.peaks, starting_points(model, rough, None)])
            hills = climb(model, rough, guesses, size)
            peaks = hills.take(hills.endings == Ending.PEAK)
            starts.append(peaks.distinct().points[:4] if len(peaks.points) else guesses[:4])
        found.append(maxima(model, climb(model, objective, starts[-1], size), _WHAT, tie=1e-5))
        return found[-1][0][0]

    posterior.converged(estimate, posterior.spread, "projection on the model")
    return found[-1]


def _mean_log_density(
    posterior: Posterior, nodes: tuple[Array, Array], level: int, others: Array
) -> tuple[Objective, Objective]:
    """N times the predictive mean of log p_u, and a cheaper version for the search."""
    law, compiled, (points, weights) = posterior.model.law, likelihood(posterior.model), nodes
    weights = weights * posterior.data.size
    if isinstance(law, Table):
        predictive = weights @ np.nan_to_num(np.exp(law.log_densities(points, law.outcomes)))
        objective = compiled.of(Observations(law.outcomes, predictive))
        return objective, objective
    if len(points) * law.cost > MOST_NODES:
        raise NotConverged(
            "the predictive density needs too many nodes; mdl is near projected Bayes"
        )
    for peaks in SEARCHES:
        parts, lost = _pseudo_data(law, points, weights, level, peaks, others)
        if lost < 1e-3 / 30**level:
            return compiled.of_blocks(parts), compiled.of_blocks(parts, thin=True)
    raise NotConverged("the model could not be integrated over the whole of the posterior")


def _pseudo_data(
    law: Density, points: Array, weights: Array, level: int, peaks: int, others: Array
) -> tuple[list[WeightedColumns], float]:
    """Every member's quadrature nodes, weighted by the posterior; and the mass that went astray."""
    parts, log_mass = [], law.log_rest(points)
    with np.errstate(all="ignore"):
        for block in law.blocks:
            columns, masses = [], []
            for rows in np.array_split(
                np.arange(len(points)), 1 + len(points) * block.cost // 100_000
            ):
                refine = block.prepare(points[rows], peaks, others)
                found = refine(np.arange(len(rows)), min(level + 1, block.levels - 1))
                log_mass[rows] += found.log_mass
                mass = (weights[rows, None] * found.weights).ravel()
                kept = (found.weights > 1e-17).ravel() & (mass > 0)
                arguments = np.broadcast_arrays(*found.arguments)[law.d :]
                columns.append([argument.ravel()[kept] for argument in arguments])
                masses.append(mass[kept])
            total = np.concatenate(masses)
            joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
            parts.append((joined, total * (weights.sum() / total.sum())))
    return parts, float(weights @ np.fmin(np.abs(log_mass), 1) / weights.sum())


def _solve_scores(posterior: Posterior, nodes: tuple[Array, Array], start: Array) -> Array:
    """With a kink, the nodes must be cut at the answer itself, so solve for a zero mean score."""
    frame = posterior.model.geometry_at(start).frame / np.sqrt(posterior.data.size)

    def score(z: Array) -> Array:
        point = start + frame @ z
        objective = _mean_log_density(posterior, nodes, 0, point[None])[0]
        return objective.slopes(point[None])[0][0] @ frame

    options = {"fatol": 1e-7, "maxiter": 20, "line_search": None, "jac_options": {"alpha": 1}}
    with np.errstate(all="ignore"):
        solution = root(score, np.zeros(len(start)), method="broyden1", options=options)
    if not solution.success:
        raise NotConverged("the projection of the predictive density on the model did not settle")
    return np.asarray(start + frame @ solution.x)


def _log_surprise(posterior: Posterior, law: Density) -> Callable[[Array], Array]:
    """Roughly log(1 + D(p_θ ‖ p_peak)), as a function of θ."""
    peak = posterior.peaks[0]

    def log_surprise(points: Array) -> Array:
        total = np.ones(len(points))
        for block in law.blocks if len(points) else []:
            found = block.prepare(points)(np.arange(len(points)), 0)
            logs = block.evaluate(*peak, *found.arguments[law.d :])[0]
            logs = np.broadcast_arrays(logs, *found.arguments)[0].reshape(found.weights.shape)
            total += np.where(found.weights == 0, 0, found.weights * np.hypot(1, logs)).sum(axis=1)
        return np.log(total)

    return log_surprise
