"""Quadrature nodes that follow the mass, for many integrands on the line at once.

Fixed nodes are silently wrong for a density that is narrow or far away. So each integrand is
first searched for its peak, its width and the ends of its tails. Gauss-Legendre rules are then
laid outwards from each peak and each kink, stretched by sinh so that one rule serves Gaussian
and algebraic tails alike.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesgeom._core.reading import Array

# log f at the abscissae (r, k), for the r integrands that the index array picks.
LogIntegrand = Callable[[Array, NDArray[np.intp]], Array]

ORDERS = (32, 44, 64, 96, 144, 216, 324, 486)
DEPTH = 33  # a tail ends where it holds exp(−DEPTH) of the mass
_COARSE = 4.0 ** np.arange(26)
_FINE = np.concatenate([np.arange(1, 32) / 8, 2 ** np.arange(2, 24, 0.25), _COARSE[12:]])
_ZOOM = np.linspace(-1, 1, 9)
_RUNGS = 2.0 ** np.arange(8)


class Bump(NamedTuple):
    """Where each integrand's mass lies.

    `log_mass` is rough. It is +inf if a tail is seen not to die away, and NaN if the integrand
    becomes NaN, meaning unknown, while it still matters. Such a tail has an infinite end.
    """

    centre: Array
    width: Array
    lower: Array
    upper: Array
    log_mass: Array


def summits(log_f: LogIntegrand, hints: Array, count: int) -> list[tuple[Array, Array]]:
    """Starts and steps for `locate`: the highest local maxima among the hints and many probes."""
    rows, ladder = np.arange(len(hints)), _COARSE if count == 1 else _FINE
    grid = np.broadcast_to(np.concatenate([-ladder, [0], ladder]), (len(rows), 2 * len(ladder) + 1))
    probes = np.hstack([np.nan_to_num(hints, posinf=0, neginf=0), grid])
    if count == 1:
        start = probes[rows, log_f(probes, rows).argmax(axis=1)]
        return [(start, np.maximum(3 * np.abs(start), 1))]
    probes = np.sort(probes, axis=1)
    values = log_f(probes, rows)
    padded = np.pad(values, ((0, 0), (1, 1)), constant_values=-np.inf)
    peaks = np.where((values > padded[:, :-2]) & (values >= padded[:, 2:]), values, -np.inf)
    order = np.argsort(-peaks, axis=1)[:, :count]
    order = np.where(np.take_along_axis(peaks, order, 1) > -np.inf, order, order[:, :1])
    starts = np.take_along_axis(probes, order, 1).T
    return [(start, np.maximum(np.abs(start) / 8, 0.1)) for start in starts]


def locate(log_f: LogIntegrand, start: Array, step: Array, finest: float = 0) -> Bump:
    """Climb from `start` to the nearest peak, then walk down both of its sides."""
    centre, peak, fine = _climb(log_f, start.copy(), np.maximum(step, 4.0 * finest), finest)
    (lower, left, below), (upper, right, above) = (
        _descend(log_f, centre, peak, side * fine, start, 25 * step) for side in (-1, 1)
    )
    mass = np.where(np.isinf(below) | np.isinf(above), np.inf, np.log(2) * (below + above))
    log_mass = peak + np.log(mass + 1.5 * fine)
    return Bump(centre, np.minimum(left, right), centre - lower, centre + upper, log_mass)


def _climb(
    log_f: LogIntegrand, centre: Array, step: Array, finest: float
) -> tuple[Array, Array, Array]:
    """The peak's place and height, and a step over which the height drops by less than 1.

    The height is NaN if the peak is too narrow for floats to resolve.
    """
    rows, peak = np.arange(len(centre)), np.full(len(centre), np.nan)
    for _ in range(200):
        probes = centre[rows, None] + step[rows, None] * _ZOOM
        values = log_f(probes, rows)
        unknown, values = np.isnan(values), np.where(np.isnan(values), -np.inf, values)
        # Ties go to the middle, so that a plateau is not walked.
        index = np.arange(len(rows))
        best = np.where(values[:, 4] >= values.max(axis=1), 4, values.argmax(axis=1))
        top, at_edge = values[index, best], best % 8 == 0
        centre[rows], peak[rows] = probes[index, best], np.where(unknown.all(axis=1), np.nan, top)
        step[rows] *= np.where(at_edge, 4, 0.25)
        sides = np.where(unknown, top[:, None], values)[
            index[:, None], (best[:, None] + [-1, 1]) % 9
        ]
        steep = (top - sides.min(axis=1) > 1) & ~at_edge & (step[rows] > finest)
        unresolved = steep & (step[rows] < np.maximum(1e-100, 2e-16 * np.abs(centre[rows])))
        escaped = np.abs(centre[rows]) > 1e100
        peak[rows[unresolved]], peak[rows[escaped]] = np.nan, np.inf
        if not len(rows := rows[(steep | at_edge) & np.isfinite(peak[rows])]):
            break
    return centre, peak, np.maximum(step, finest)


def _descend(
    log_f: LogIntegrand, centre: Array, peak: Array, step: Array, start: Array, far: Array
) -> tuple[Array, Array, Array]:
    """On one side: the distance to the tail's end, the shoulder's width and the relative mass.

    A tail counts as not dying away only if it has been followed `far` from the `start`.
    """
    width, mass = np.abs(step), np.zeros(len(centre))
    reach, rows = np.where(np.isfinite(peak), np.inf, width), np.flatnonzero(np.isfinite(peak))
    recent = np.column_stack([width / 2, width])  # the last two rungs' shares of the mass
    walked = np.zeros(len(centre))
    for batch in range(45):
        if not len(rows):
            break
        offsets = step[rows, None] * (_RUNGS * 256.0**batch)
        distance = np.abs(offsets)
        drop = peak[rows, None] - log_f(centre[rows, None] + offsets, rows)
        shoulder = np.logical_and.accumulate(drop < 1, axis=1)
        shoulder &= (2 * width[rows] >= distance[:, 0])[:, None]
        width[rows] = np.maximum(width[rows], (distance * shoulder).max(axis=1))
        share = distance * np.exp(-drop.clip(-300))
        alive = np.logical_and.accumulate(share > np.exp(-DEPTH) * width[rows, None], axis=1)
        mass[rows] += np.where(alive, share, 0).sum(axis=1)
        index, count = np.arange(len(rows)), alive.sum(axis=1)
        recent[rows] = np.hstack([recent[rows], share])[index[:, None], count[:, None] + [0, 1]]
        stopped, last = count < len(_RUNGS), count.clip(max=len(_RUNGS) - 1)
        walked[rows] = offsets[index, last] / 2
        # Beyond a share of 1e-9 it no longer matters that the integrand is unknown.
        ended = stopped & (~np.isnan(share[index, last]) | (recent[rows, 1] < 1e-9 * mass[rows]))
        reach[rows[ended]] = distance[index, last][ended]
        rows = rows[~stopped]
    growing = (recent[:, 1] > (1 - 1e-6) * recent[:, 0]) & (np.abs(centre + walked - start) > far)
    endless = np.where(growing, np.inf, np.nan)
    return reach, width, np.where(np.isinf(reach) & np.isfinite(mass), endless, mass)


class Layout(NamedTuple):
    """Sorted centres (r, m), the width of the finest cell at each, and the ends (r,)."""

    centres: Array
    widths: Array
    lower: Array
    upper: Array

    def take(self, rows: NDArray[np.intp]) -> "Layout":
        return Layout(*(part[rows] for part in self))


def lay_out(bumps: Sequence[Bump], marks: Array, mark_width: Array | float) -> Layout:
    """Merge the whole integrand's bump (first), its components' and the `marks` (r, k)."""
    whole = bumps[0]
    sound = [np.isfinite(bump.upper - bump.lower + bump.log_mass) for bump in bumps]
    parts = np.stack([np.where(ok, bump, whole) for ok, bump in zip(sound, bumps, strict=True)], -1)
    lower, upper = parts[2].min(axis=1), parts[3].max(axis=1)
    marks = np.where((lower[:, None] < marks) & (marks < upper[:, None]), marks, parts[0][:, :1])
    centres = np.hstack([parts[0], marks])
    widths = np.hstack([parts[1], np.broadcast_to(mark_width, marks.shape)])
    # A narrow neighbour has structure that reaches here, on the scale of its distance.
    widths = (np.abs(centres[:, :, None] - centres[:, None]) + widths[:, None]).min(axis=2)
    order = centres.argsort(axis=1)
    centres, widths = (np.take_along_axis(part, order, 1) for part in (centres, widths))
    return Layout(centres, widths, lower, upper)


def extents(layout: Layout, level: int) -> Array:
    """For the pieces (r, m, 2) to the left and right of each centre, asinh(length / width)."""
    middles = (layout.centres[:, 1:] + layout.centres[:, :-1]) / 2
    ends = [np.column_stack([layout.lower, middles]), np.column_stack([middles, layout.upper])]
    lengths = np.stack(ends, axis=-1) - layout.centres[:, :, None]
    extent = np.arcsinh(lengths / layout.widths[:, :, None])
    extent[:, 0, 0] *= 1 + 0.04 * level
    extent[:, -1, 1] *= 1 + 0.04 * level
    return extent


def rule(layout: Layout, level: int, orders: Sequence[int] = ORDERS) -> tuple[Array, Array]:
    """Nodes and weights (r, n). A higher level has more, and reaches further into the tails."""
    centres, widths, extent = layout.centres, layout.widths[:, :, None], extents(layout, level)
    abscissae, weights = unit_rule(orders[level])
    grow = np.exp(extent[..., None] * abscissae)
    half, shrink = widths[..., None] / 2, 1 / grow
    nodes = centres[:, :, None, None] + half * (grow - shrink)
    sizes = half * np.abs(extent)[..., None] * weights * (grow + shrink)
    return nodes.reshape(len(nodes), -1), sizes.reshape(len(nodes), -1)


@cache
def unit_rule(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre on (0, 1)."""
    abscissae, weights = np.polynomial.legendre.leggauss(order)
    return (abscissae + 1) / 2, weights / 2
