"""The last test of a maximum, which trusts nothing that the search concluded on its way there.

At a smooth point the slope must be finite and Newton's step negligible. Where the objective is not
a plain quadratic, as at a corner, a saddle or an edge, it is also evaluated a little way off in
several directions, and must not rise in any. At a corner these include the steepest ascent, which
is the shortest vector in the convex hull of the gradients nearby, as in gradient sampling (Burke,
Lewis and Overton, 2005).

The test is local. It can find a higher point next to the estimate, but not a higher peak elsewhere.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from bayesgeom._engine.io.reading import Array, Mask
from bayesgeom._engine.objectives.free_chart import FreeChart
from bayesgeom._engine.optimise.newton import LocalOptimiser, Status
from bayesgeom._engine.optimise.termination import Ending, Optima
from bayesgeom._engine.tolerances import SIGNIFICANT, TIE

# In widths of the peak. The longest stays on the same mode, and the shortest gains about TIE.
_PROBES = np.geomspace(1e-1, 1e-7, 7)
_AROUND_A_CORNER = np.array([1e-3, 1e-6])  # in widths: near enough to see only its own faces
_GRADIENTS_FOR_EACH_AXIS = 8  # the hull needs one on each face that meets at the corner
_FEWEST_FLOATS = 4  # across a width; a residual of rounding is a float or two


class Finding(Enum):
    """What the neighbourhood of a supposed maximum shows."""

    MAXIMUM = auto()  # no point that was tried is higher
    RIDGE = auto()  # a whole curve of points is as high
    RISES = auto()  # a point nearby is higher
    NO_SLOPE = auto()  # the derivatives could not be evaluated
    NO_NEIGHBOUR = auto()  # in some direction, no point nearby could be evaluated


class Verification(NamedTuple):
    """What was found at a point, and a `higher` one if the objective rises there."""

    finding: Finding
    higher: Array | None = None


def verify(optimiser: LocalOptimiser, end: Optima) -> Verification:
    """Return the verdict on the end of one run, which is the only row of `end`.

    | The run ended                     | It is probed both ways along                     |
    |-----------------------------------|--------------------------------------------------|
    | on the boundary                   | the axes that have not reached their edge        |
    | on an objective with corners      | the axes, and the steepest ascents               |
    | where the slope is unknown        | nothing: the finding is NO_SLOPE                 |
    | at a PEAK, with a negligible step | nothing: the finding is MAXIMUM                  |
    | anywhere else                     | the axes, the principal axes, and Newton's step; |
    |                                   | and if it ended FLAT, the profile of each axis   |
    """
    free, ending, widths = end.free[0], end.endings[0], end.capped_widths[0]
    axes = np.eye(len(free))
    if ending == Ending.BOUNDARY:
        return _probed(optimiser, end, axes)
    if optimiser.objective.kinks:
        return _probed(
            optimiser, end, np.vstack([axes, _steepest_ascents(optimiser, free, widths)])
        )

    step, (gain,), (inverse_hessian,) = shape = optimiser.shape(end.free)
    if not shape.has_slope[0]:
        return Verification(Finding.NO_SLOPE)
    if ending == Ending.PEAK and gain < _slack(end):
        return Verification(Finding.MAXIMUM)
    principal_axes = np.linalg.eigh(inverse_hessian / np.outer(widths, widths))[1].T
    directions = np.vstack([axes, principal_axes, _unit(step / widths)])
    profile = _along_ridges(optimiser, free) if ending == Ending.FLAT else None
    return _probed(optimiser, end, directions, profile)


def is_made_by_rounding(chart: FreeChart, end: Optima, size: float) -> bool:
    """Return whether even one observation's share of this peak is too narrow for floats to show.

    If a model can fit every datum exactly, the likelihood rises until rounding leaves a residual,
    and then has a peak at the size of that residual which the true likelihood lacks.
    """
    free, point = end.free[0], chart.region.point(end.free[0])
    # A large sample may truly narrow a peak below the floats' spacing, but one datum cannot.
    widths = end.widths[0] * np.sqrt(size)
    moves = np.diag(np.minimum(widths, 1 + np.abs(free)))
    above, below = (np.diagonal(chart.region.point(free + way * moves)) for way in (1, -1))
    # Either chart may be the one whose floats are too coarse.
    is_lost_in_region = np.abs(above - below) / 2 < _FEWEST_FLOATS * np.spacing(np.abs(point))
    is_lost_in_free_chart = widths < _FEWEST_FLOATS * np.spacing(np.abs(free))
    return bool((is_lost_in_region | is_lost_in_free_chart).any())


def _probed(
    optimiser: LocalOptimiser, end: Optima, directions: Array, profile: Array | None = None
) -> Verification:
    """Return the first finding that fits. The `directions` are unit vectors, in widths.

    It is RISES if any probe is higher; NO_NEIGHBOUR if along some direction all are unknown; RIDGE
    if a point of the `profile` is as high; and otherwise MAXIMUM.
    """
    free, height = end.free[0], end.heights[0]
    profile = np.zeros((0, len(free))) if profile is None else profile
    is_inside = _inside_the_box(optimiser, end.points[0])
    moves = np.vstack([directions, -directions]) * end.capped_widths[0] * is_inside
    probes = np.vstack([profile, *(free + distance * moves for distance in _PROBES)])
    _, heights, errors, status = optimiser.probe(probes)
    best = (heights - errors).argmax()
    if heights[best] - errors[best] > height + _slack(end):
        return Verification(Finding.RISES, probes[best])
    if (status[len(profile) :] == Status.UNKNOWN).reshape(len(_PROBES), -1).all(axis=0).any():
        return Verification(Finding.NO_NEIGHBOUR)
    on_ridge = (heights[: len(profile)] >= height - _slack(end)).any()
    return Verification(Finding.RIDGE if on_ridge else Finding.MAXIMUM)


def _slack(end: Optima) -> float:
    """Return the least difference from this run's height that is believed."""
    return float(TIE + SIGNIFICANT * end.noise[0])


def _inside_the_box(optimiser: LocalOptimiser, point: Array) -> Mask:
    """Return which coordinates of a point have not reached an end of their interval."""
    spans = optimiser.chart.region.spans
    return np.array([span.lower < x < span.upper for span, x in zip(spans, point, strict=True)])


def _steepest_ascents(optimiser: LocalOptimiser, free: Array, widths: Array) -> Array:
    """Return a unit vector, in widths, for each distance at which gradients are sampled."""
    d, found = len(free), []
    offsets = np.random.default_rng(8).normal(size=(_GRADIENTS_FOR_EACH_AXIS * d, d)) * widths
    for distance in _AROUND_A_CORNER:
        gradients = optimiser.objective.gradient_hessian(free + distance * offsets)[0] * widths
        gradients = gradients[np.isfinite(gradients).all(axis=1)]
        if len(gradients):
            # Least squares with weights from 0 up, whose sum the last equation draws towards 1.
            system = np.vstack([gradients.T, np.ones(len(gradients))])
            weights = nnls(system, np.append(np.zeros(d), 1))[0]
            found.append(weights @ gradients)
    return _unit(np.reshape(found, (-1, d)))


def _along_ridges(optimiser: LocalOptimiser, free: Array) -> Array:
    """Return the points where one coordinate has moved by its width, and the rest are maximised."""
    widths = np.minimum(optimiser.widths(free[None])[0], 1 + np.abs(free))
    moves = np.vstack([np.diag(widths), -np.diag(widths)])
    return optimiser.ascend(free + moves, moves != 0)


def _unit(vectors: Array) -> Array:
    """Return the vectors that are not 0, scaled to unit length."""
    lengths = np.linalg.norm(vectors, axis=1)
    return vectors[lengths > 0] / lengths[lengths > 0, None]
