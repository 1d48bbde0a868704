"""The numerical route: a model's geometry from expectations of its scores."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bayesgeom._algebra.logarithms import symmetric_index
from bayesgeom._core.reading import Array
from bayesgeom.errors import InvalidData, NotConverged
from bayesgeom.geometry.pointwise import (
    TOLERANCE,
    PointGeometry,
    Slopes,
    Values,
    curl,
    discrepancy,
    levi_civita,
    slopes_discrepancy,
    transformed,
)
from bayesgeom.models.laws import SEARCHES, Law, Sample, Table

SINGULAR = 1e-13  # a score this small a part of which is not a mix of the others is such a mix
_NODES_AT_ONCE = 60_000
_OFFSETS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
_STENCIL = np.array([3, -32, 168, -672, 672, -168, 32, -3]) / 840
Result = TypeVar("Result", Values, Slopes)


def geometry_at(law: Law, points: Array) -> PointGeometry:
    flat = points.reshape(-1, law.d)
    values = _accepted(law, flat, values_at(law, flat, persist=False), "the metric and skewness")

    def slopes() -> Slopes:
        found = _differenced(law, flat, values) if law.has_moving_kink else _slopes(law, flat)
        return _accepted(law, flat, found, "the connection and curvature")

    return PointGeometry(points.shape[:-1], values, slopes)


def whitened(sample: Sample, d: int) -> tuple[Array, Array, Array]:
    """Gram-Schmidt on the scores: the root L of g, the orthonormal scores (r, d, n), and the
    least fraction of any score that was new."""
    root, scores = np.zeros((len(sample.weights), d, d)), sample.derivatives[:d].copy()
    for i, score in enumerate(scores):
        for j in range(i):
            root[:, i, j] = np.einsum("rn,rn,rn->r", sample.weights, score, scores[j])
            score -= root[:, i, j, None] * scores[j]
        root[:, i, i] = np.sqrt(np.einsum("rn,rn,rn->r", sample.weights, score, score))
        score /= root[:, i, i, None]
    # A score that is constant leaves only the rounding error of its mean.
    sizes = np.hypot(np.linalg.norm(root, axis=2), sample.means[:d].T)
    novelty = np.nan_to_num(np.einsum("rii->ri", root) / sizes).min(axis=1)
    return root, scores.swapaxes(0, 1), novelty


def _cumulants(sample: Sample, d: int) -> tuple[Values, Slopes | None]:
    """The tensors that one rule gives. An error of NaN marks a singular metric."""
    r = len(sample.weights)
    root, scores, novelty = whitened(sample, d)
    singular = (novelty < SINGULAR) & (np.abs(sample.log_mass) < 1e-3)
    error = np.abs(sample.log_mass) + np.finfo(float).eps / novelty
    error = np.where(singular, np.nan, np.nan_to_num(error, nan=np.inf, posinf=np.inf))
    weighted = scores * sample.weights[:, None]
    pairs = (weighted[:, :, None] * scores[:, None]).reshape(r, d * d, -1)
    skewness = (pairs @ scores.mT).reshape(r, d, d, d)
    if len(sample.derivatives) == d:
        return Values(root, skewness, error), None

    # With h the centred Hessian: Γ⁽¹⁾_ij,k = E[h_ij l_k], and each derivative of a cumulant
    # brings one more score. The fourth cumulant is symmetric, so it drops out of every curl.
    hessian, coframe = np.moveaxis(sample.derivatives[symmetric_index(d)], 2, 0), _inverse(root)
    hessian = (coframe @ hessian.reshape(r, d, -1)).reshape(r, d, d, -1)
    hessian = (coframe[:, None] @ hessian).reshape(r, d * d, -1)
    exponential = (hessian @ weighted.mT).reshape(r, d, d, d)
    hss = (hessian @ pairs.mT).reshape(r, d, d, d, d)
    hh = (hessian @ (hessian * sample.weights[:, None]).mT).reshape(r, d, d, d, d)
    skewness_curl = curl(np.einsum("rikjl->rijkl", hss) + np.einsum("riljk->rijkl", hss))
    exponential_curl = curl(np.einsum("rjkil->rijkl", hh + hss))
    slopes = Slopes(
        exponential + skewness / 2, exponential_curl + skewness_curl / 2, skewness_curl, error
    )
    return Values(root, skewness, error), slopes


def values_at(law: Law, points: Array, goal: float = TOLERANCE, *, persist: bool = True) -> Values:
    """g and T with their errors, refusing nothing. Unless told to persist, stop at a failure."""

    def change(new: Values, old: Values, _: Array) -> Array:
        frames = discrepancy(_inverse(new.root) @ old.root, np.eye(law.d))
        return np.maximum(2 * frames, discrepancy(new.skewness, old.skewness))

    empty = Values(*(np.zeros((len(points), *[law.d] * rank)) for rank in (2, 3, 0)))
    return _refined(law, points, 1, empty, change, goal, persist)


def _slopes(law: Law, points: Array) -> Slopes:
    def change(new: Slopes, old: Slopes, skewness: Array) -> Array:
        return slopes_discrepancy(skewness, new, old)

    empty = Slopes(*(np.zeros((len(points), *[law.d] * rank)) for rank in (3, 4, 4, 0)))
    return _refined(law, points, 2, empty, change, TOLERANCE, persist=False)


def _refined(
    law: Law,
    points: Array,
    order: int,
    result: Result,
    change: Callable[[Result, Result, Array], Array],
    goal: float,
    persist: bool,
) -> Result:
    """Fill `result`, refining each point's rule until two levels agree to within `goal`."""

    complete = np.zeros(len(points), dtype=bool)  # whether all of the mass was found

    def refine(places: NDArray[np.intp], peaks: int) -> None:
        sample, rows = law.prepare(points[places], peaks), np.arange(len(places))
        for level in range(law.levels):
            drawn = sample(rows, level, order)
            stages, complete[places[rows]] = _cumulants(drawn, law.d), np.abs(drawn.log_mass) < 1e-9
            new = type(result)(*(stages[order - 1] or ()))
            old = type(result)(*(part[places[rows]] for part in result))
            first = 0 if isinstance(law, Table) else np.inf  # a finite sum needs no second opinion
            moved = change(new, old, stages[0].skewness) if level else first
            error = new.error + 2 * np.nan_to_num(moved, nan=np.inf, posinf=np.inf)
            for part, value in zip(result, new._replace(error=error), strict=True):
                part[places[rows]] = value
            # More nodes cannot cure an error that is small and has stopped falling.
            noisy = (level >= 4) & (error < 1e-5) & (error > old.error / 2)
            if not len(rows := rows[(error > goal) & ~noisy]):
                break

    chunk = max(1, _NODES_AT_ONCE // law.cost)
    for start in range(0, len(points), chunk):
        batch = places = np.arange(start, min(start + chunk, len(points)))
        for peaks in SEARCHES:
            with np.errstate(all="ignore"):
                refine(places, peaks)
            if not len(places := places[(result.error[places] > TOLERANCE) & ~complete[places]]):
                break
        if not persist and (result.error[batch] > TOLERANCE).any():
            break
    return result


def _differenced(law: Law, points: Array, values: Values) -> Slopes:
    """Slopes from differences of g and T, which are smooth even where the density is not."""
    parts = [
        _differenced_at(law, point, root, skewness)
        for point, root, skewness in zip(points, values.root, values.skewness, strict=True)
    ]
    return Slopes(*map(np.concatenate, zip(*parts, strict=True)))


def _differenced_at(law: Law, point: Array, root: Array, skewness: Array) -> Slopes:
    d, coframe = law.d, np.linalg.inv(root)
    offsets = (np.eye(d)[:, None] * _OFFSETS[:, None]).reshape(-1, d)
    # The stencil applied twice, for second derivatives, preceded by the stencil itself.
    grid = np.vstack([offsets, (offsets[:, None] + offsets).reshape(-1, d)])
    lattice, where = np.unique(grid, axis=0, return_inverse=True)
    best = previous = None
    for step in 0.04 * 0.6 ** np.arange(24):
        nearby = point + step * lattice @ coframe
        if not law.region.contains(nearby).all():
            continue
        found = values_at(law, nearby, 1e-11)
        relative = coframe @ found.root
        g = (relative @ relative.mT)[where]
        t = transformed(found.skewness, relative)[where[: len(offsets)]]
        weights = np.kron(np.eye(d), _STENCIL / step)
        first = np.tensordot(weights, g[: len(offsets)], 1)
        twice = g[len(offsets) :].reshape(len(offsets), len(offsets), d, d)
        second = np.einsum("ia,jb,abkl->ijkl", weights, weights, twice)
        tensors = levi_civita(first), curl(levi_civita(second)), curl(np.tensordot(weights, t, 1))
        new = Slopes(tensors[0][None], tensors[1][None], tensors[2][None], np.array([np.inf]))
        if previous is not None:
            new = new._replace(error=slopes_discrepancy(skewness[None], new, previous))
        if best is None or new.error[0] < best.error[0]:
            best = new
        if best.error[0] <= TOLERANCE or new.error[0] > 4 * best.error[0]:
            return best  # converged, or rounding error has taken over
        previous = new
    if best is None:
        raise NotConverged(f"{law.region.describe(point)} is too near the edge of the domain")
    return best


def _accepted(law: Law, points: Array, result: Result, what: str) -> Result:
    failed = ~(result.error <= TOLERANCE)
    if failed.any():
        error, where = result.error[failed][0], law.region.describe(points[failed][0])
        if np.isnan(error):
            raise InvalidData(f"the metric is singular at {where}: some direction changes nothing")
        reached = f"the error is about {error:.1g}" if error < 1 else "the integrals did not settle"
        raise NotConverged(
            f"{what} could not be found to {TOLERANCE:g} at {where}"
            f": {reached}. A moment of the scores may be infinite there, the metric nearly "
            "singular, or the density too narrow for its distance from the origin"
        )
    return result


def _inverse(roots: Array) -> Array:
    """Inverse of each triangular root; NaN, not an exception, where a rule found no mass."""
    usable = (np.einsum("rii->ri", roots) > 0).all(axis=1) & np.isfinite(roots).all(axis=(1, 2))
    safe = np.where(usable[:, None, None], roots, np.eye(roots.shape[-1]))
    return np.where(usable[:, None, None], np.linalg.inv(safe), np.nan)
