"""The two ingredients of a parallel prior, log √det g and φ, when neither has a formula."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesgeom._core.reading import Array, Rows
from bayesgeom._numerics.objectives import Objective
from bayesgeom._numerics.rule import Layout, Rule
from bayesgeom._numerics.tolerances import DIFFERENCE, GEOMETRY
from bayesgeom.geometry.pointwise import Values
from bayesgeom.models.laws import Law
from bayesgeom.models.numerical import values_at

MOST_HALVINGS = 10
_ALONG = np.linspace(0, 1, 65)


def log_volume(law: Law) -> Objective:
    """log √det g."""

    def value(free: Array, within: Any) -> tuple[Array, Array]:
        root, _, error = _geometry(law, law.region.point(free), within)
        return np.log(np.einsum("nii->ni", root)).sum(axis=1), error

    def gradient(free: Array) -> Array:
        return _differences(law, lambda nearby: value(nearby, GEOMETRY)[0], free)

    return _objective(law, value, gradient, 1)


def potential(law: Law, origin: Array) -> Objective:
    """φ, as the integral of T_i du^i from the free point `origin`."""
    region = law.region

    def trace(points: Array, within: Any = GEOMETRY) -> tuple[Array, Array]:
        root, skewness, error = _geometry(law, points, within)
        return np.einsum("nia,najj->ni", root, skewness), error

    def value(free: Array, within: Any) -> tuple[Array, Array]:
        # Lines that are straight in the free chart suit scales; the others stay in a convex region.
        shift, start = free - origin, region.point(origin)
        curved = np.all(law.chart.inside(origin + _ALONG[:, None, None] * shift), axis=0).reshape(
            -1, 1, 1
        )
        run, goals = (
            region.point(free) - start,
            np.broadcast_to(np.maximum(within, GEOMETRY), len(free)),
        )

        def rates(t: Array, rows: Rows) -> tuple[Array, Array]:
            along = origin + t[..., None] * shift[rows, None]
            points = np.where(
                curved[rows], region.point(along), start + t[..., None] * run[rows, None]
            )
            velocity = np.where(
                curved[rows], region.stretch(along) * shift[rows, None], run[rows, None]
            )
            form, error = trace(points.reshape(-1, law.d), goals[rows].repeat(t.shape[1]))
            return (form.reshape(points.shape) * velocity).sum(axis=-1), error.reshape(t.shape)

        totals, errors, rows = np.full(len(free), np.nan), np.zeros(len(free)), np.arange(len(free))
        for halvings in range(MOST_HALVINGS):
            if not len(rows):
                break
            t, weights, null = Rule(
                lambda y, _: (0 * y, 0.0), Layout.unit(len(rows)), GEOMETRY, halvings
            ).nodes()
            found, error = rates(t, rows)
            totals[rows] = (weights * found).sum(axis=1)
            misfit = np.abs((null * found).sum(axis=1))
            noise = (weights * error * np.abs(found)).sum(axis=1)
            errors[rows] = misfit + noise
            rows = rows[misfit > goals[rows] + noise]
        return totals, errors

    return _objective(
        law, value, lambda free: trace(region.point(free))[0] * region.stretch(free), 24
    )


def _geometry(law: Law, points: Array, within: Any) -> Values:
    """NaN at points where it fails."""
    inside = law.region.contains(points)
    found = values_at(
        law, points[inside], np.broadcast_to(np.maximum(within, GEOMETRY), len(points))[inside]
    )
    values = Values(*(np.full((len(points), *[law.d] * rank), np.nan) for rank in (2, 3, 0)))
    for whole, part in zip(values, found, strict=True):
        whole[np.flatnonzero(inside)[found.error < 1]] = part[found.error < 1]
    return values


def _differences(law: Law, function: Callable[[Array], Array], free: Array) -> Array:
    """Central differences, with the new index second, in steps that suit the metric and the box."""
    (n, d), root = free.shape, _geometry(law, law.region.point(free), GEOMETRY).root
    widths = 1 / (np.linalg.norm(root, axis=2) * law.region.stretch(free))
    steps = DIFFERENCE * np.where(law.chart.logarithmic, np.minimum(widths, 1), widths)
    ahead, behind = (free[:, None] + side * steps[:, :, None] * np.eye(d) for side in (1, -1))
    rise = function(ahead.reshape(-1, d)) - function(behind.reshape(-1, d))
    run = np.einsum("nii->ni", ahead - behind)
    return (rise.T / run.ravel()).T.reshape(n, d, *rise.shape[1:])


def _objective(
    law: Law,
    value: Callable[[Array, Any], tuple[Array, Array]],
    gradient: Callable[[Array], Array],
    calls: int,
) -> Objective:
    def slopes(free: Array) -> tuple[Array, Array]:
        hessian = _differences(law, gradient, free)
        return gradient(free), (hessian + hessian.mT) / 2

    return Objective(value, slopes, calls * law.cost, is_formula=False)
