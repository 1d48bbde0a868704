"""The two ingredients of a parallel prior, log √det g and φ, when neither has a formula."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bayesgeom._core.reading import Array
from bayesgeom._numerics.nodes import unit_rule
from bayesgeom._numerics.objectives import Objective
from bayesgeom.geometry.pointwise import TOLERANCE, PointGeometry, Values
from bayesgeom.models.model import Model
from bayesgeom.models.numerical import values_at

_QUADRATURE_COST = 300
_DEEPEST, _MOST_PANELS = 20, 128


def log_volume(model: Model) -> Objective:
    """log √det g."""

    def value(points: Array) -> Array:
        return _geometry(model, points).log_volume

    return _objective(model, value, lambda points: _differences(model, value, points), 1)


def potential(model: Model, origin: Array) -> Objective:
    """φ, as the integral of T_i du^i from `origin`."""

    def trace(points: Array) -> Array:
        return _geometry(model, points).skewness_trace

    def value(points: Array) -> Array:
        region = model.region
        start, shift = region.free(origin), region.free(points) - region.free(origin)

        def curved(rows: NDArray[np.intp], t: Array) -> tuple[Array, Array]:
            free = start + t[..., None] * shift[rows, None]
            return region.point(free), region.stretch(free) * shift[rows, None]

        def straight(rows: NDArray[np.intp], t: Array) -> tuple[Array, Array]:
            run = points[rows, None] - origin
            return origin + t[..., None] * run, run

        # Lines that are straight in the free chart suit scales; the others stay in a convex region.
        totals, every = np.full(len(points), np.nan), np.arange(len(points))
        inside = region.contains(curved(every, unit_rule(64)[0])[0]).all(axis=1)
        for path, rows in ((curved, every[inside]), (straight, every[~inside])):
            totals[rows] = _line_integrals(trace, path, rows)
        return totals

    return _objective(model, value, trace, 20)


def _line_integrals(
    form: Callable[[Array], Array], path: Callable[..., tuple[Array, Array]], rows: NDArray[np.intp]
) -> Array:
    """Integrals over 0 < t < 1, halving each panel until two Gauss rules agree on it."""
    (coarse, coarse_weights), (fine, fine_weights) = unit_rule(6), unit_rule(10)
    totals, owners, starts = np.zeros(len(rows)), np.arange(len(rows)), np.zeros(len(rows))
    for depth in range(_DEEPEST + 1):
        if not len(owners):
            break
        width = 0.5**depth
        places, velocity = path(rows[owners], starts[:, None] + width * np.append(coarse, fine))
        covectors = form(places.reshape(-1, places.shape[-1])).reshape(places.shape)
        rates = width * (covectors * velocity).sum(axis=-1)
        old, new = rates[:, : len(coarse)] @ coarse_weights, rates[:, len(coarse) :] @ fine_weights
        open_ = np.abs(new - old) > TOLERANCE * np.maximum(0.1, np.abs(new))
        hopeless = (np.bincount(owners[open_], minlength=len(rows)) > _MOST_PANELS) | (
            depth == _DEEPEST
        )
        np.add.at(totals, owners, np.where(open_, np.where(hopeless[owners], np.nan, 0), new))
        open_ &= ~np.isnan(totals[owners])
        owners, starts = (
            np.tile(owners[open_], 2),
            np.append(starts[open_], starts[open_] + width / 2),
        )
    return totals


def _geometry(model: Model, points: Array) -> PointGeometry:
    """The numerical geometry, NaN at points where it fails, with no derivatives."""
    d, inside = model.dimension, model.region.contains(points)
    found = values_at(model.law, points[inside])
    sound = np.flatnonzero(inside)[found.error <= TOLERANCE]
    values = Values(*(np.full((len(points), *[d] * rank), np.nan) for rank in (2, 3, 0)))
    for whole, part in zip(values, found, strict=True):
        whole[sound] = part[found.error <= TOLERANCE]
    return PointGeometry((len(points),), values, NotImplemented)


def _differences(model: Model, function: Callable[[Array], Array], points: Array) -> Array:
    """Central differences, with the new index second, in steps that suit the metric and the box."""
    region, (n, d) = model.region, points.shape
    widths = np.einsum("nii->ni", _geometry(model, points).metric) ** -0.5
    bounded = np.array([any(span.bounded) for span in region.spans])
    steps = 1e-4 * np.where(
        bounded, np.minimum(widths, region.stretch(region.free(points))), widths
    )
    ahead, behind = (points[:, None] + side * steps[:, :, None] * np.eye(d) for side in (1, -1))
    rise = function(ahead.reshape(-1, d)) - function(behind.reshape(-1, d))
    run = np.einsum("nii->ni", ahead - behind)
    return (rise.T / run.ravel()).T.reshape(n, d, *rise.shape[1:])


def _objective(
    model: Model, value: Callable[[Array], Array], gradient: Callable[[Array], Array], calls: int
) -> Objective:
    def slopes(points: Array) -> tuple[Array, Array]:
        hessian = _differences(model, gradient, points)
        return gradient(points), (hessian + hessian.mT) / 2

    def with_noise(points: Array) -> tuple[Array, Array]:
        return value(points[:, : model.dimension]), np.full(len(points), 1e-12)

    return Objective(with_noise, slopes, calls * _QUADRATURE_COST)
