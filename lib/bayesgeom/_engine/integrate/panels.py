"""The panels of the quadrature: where the first ones lie, and the sum and the error on each.

About each anchor the line is stretched as y = centre + width·sinh(s), so that panels of moderate
length in s serve both normal and algebraic tails. Each panel has one Gauss-Legendre rule, whose
values also give the Legendre series of the integrand there. The last two coefficients of that
series are null rules (Berntsen and Espelid, 1991): they vanish for any lower polynomial, and their
size is the estimate of the truncation error. It is a cautious one, since the rule is exact to twice
their degree. A feature that falls between the nodes escapes both the sum and the estimate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from bayesgeom._engine.integrate.layout import Layout
from bayesgeom._engine.io.reading import Array, Mask, Rows
from bayesgeom._engine.optimise.line_search import LogIntegrand

ORDER = 24  # nodes in a panel
NODES, WEIGHTS = legendre.leggauss(ORDER)
# Values at the nodes, times this matrix, are the coefficients of their Legendre series.
TO_SERIES = legendre.legvander(NODES, ORDER - 1) * WEIGHTS[:, None] * (np.arange(ORDER) + 0.5)
# One is odd and one even, so that no symmetry hides an error. They are scaled like the weights.
NULL_RULES = TO_SERIES[:, -2:] / np.sqrt(ORDER)


class Panels(NamedTuple):
    """Panels in order of integrand and then of place. Each field has one entry for each.

    A panel is y = centre + width·sinh(middle + half·t), for −1 ≤ t ≤ 1.
    """

    owner: Rows  # the integrand to which it belongs
    centre: Array
    width: Array
    middle: Array
    half: Array
    ceiling: Array  # what log f is taken to be at most, if it is unknown at every node
    stalls: Rows  # how many halvings in a row did not help, as if its error were noise in log f

    def take(self, rows: Rows | Mask) -> "Panels":
        """Return some of the panels."""
        return Panels._make(part[rows] for part in self)

    def at(self, t: Array) -> tuple[Array, Array]:
        """Return y and log(dy/dt), with a row for each panel."""
        grow = np.exp(self.middle[:, None] + self.half[:, None] * t)
        size, shrink = self.width[:, None] / 2, 1 / grow
        y = self.centre[:, None] + size * (grow - shrink)
        return y, np.log(size * self.half[:, None] * (grow + shrink))

    def halved(self) -> "Panels":
        """Return the two halves of each panel, in order."""
        twice = self.take(np.arange(len(self.owner)).repeat(2))
        shifts = np.tile([-0.5, 0.5], len(self.owner)) * twice.half
        return twice._replace(middle=twice.middle + shifts, half=twice.half / 2)


# The first edges about an anchor, in widths. A normal density needs no more than the inner two on
# each side, and a power is smooth in s, so that the outer panels can be long.
_DISTANCES = np.sinh([1.6, 4.2, 10, 22, 46, 110])
_FIRST_EDGES = np.concatenate([-_DISTANCES, [0], _DISTANCES])


def first_panels(layout: Layout) -> Panels:
    """Return the panels from which refinement starts, each stretched about its nearest anchor."""
    order = layout.centres.argsort(axis=1)
    centres, widths = (np.take_along_axis(x, order, 1) for x in (layout.centres, layout.widths))
    # A narrow neighbour has structure that reaches here, on the scale of its distance.
    widths = (np.abs(centres[:, :, None] - centres[:, None]) + widths[:, None]).min(axis=2)
    borders = (centres[:, 1:] + centres[:, :-1]) / 2
    edges = _first_edges(layout, centres, widths, borders)

    has_room_for_nodes = np.diff(edges) > ORDER * np.spacing(np.abs(edges[:, 1:]))
    owner, place = np.nonzero(has_room_for_nodes & layout.has_anchor[:, None])
    left, right = edges[owner, place], edges[owner, place + 1]
    anchor = (left[:, None] >= borders[owner]).sum(axis=1)
    centre, width = centres[owner, anchor], widths[owner, anchor]
    low, high = np.arcsinh((left - centre) / width), np.arcsinh((right - centre) / width)
    return Panels(
        owner=owner,
        centre=centre,
        width=width,
        middle=(low + high) / 2,
        half=(high - low) / 2,
        ceiling=layout.log_mass[owner] - np.log(width),
        stalls=np.zeros(len(owner), int),
    )


def _first_edges(layout: Layout, centres: Array, widths: Array, borders: Array) -> Array:
    """Return sorted edges (r, k), with repeats: about each anchor, at each kink and at the ends.

    An anchor's edges stop at the `borders` with its neighbours. A tail that is continued gets one
    more panel, over which it falls by the layout's depth.
    """
    limits = layout.ends + [-1, 1] * (np.nan_to_num(layout.depth) / layout.decay)
    lowest = np.column_stack([limits[:, 0], borders])
    highest = np.column_stack([borders, limits[:, 1]])
    about = centres[..., None] + widths[..., None] * _FIRST_EDGES
    about = about.clip(lowest[..., None], highest[..., None]).reshape(len(centres), -1)
    edges = np.hstack([about, np.nan_to_num(layout.cuts, nan=np.inf), layout.ends, limits])
    return np.sort(edges.clip(limits[:, :1], limits[:, 1:]), axis=1)


class Sums(NamedTuple):
    """What the rule finds on each of p panels. The last four are in units of exp(log_unit)."""

    logs: Array  # (p, ORDER); log f at the nodes, NaN where it could not be evaluated
    places: Array  # (p, ORDER); the nodes, except that those of a continued tail stay at its end
    log_unit: Array
    heights: Array  # (p, ORDER); f·dy/dt, and 0 where f is unknown
    mass: Array
    truncation: Array  # the error that halving the panel may reduce
    noise: Array  # the error that it cannot


def panel_sums(log_f: LogIntegrand, layout: Layout, panels: Panels) -> Sums:
    """Return the mass and the errors of each panel, from one call of `log_f`.

    source of error                                 counts as
    ----------------------------------------------  ----------
    the last coefficients of the series             truncation
    f unknown at some nodes, which halving narrows  truncation
    f unknown at every node                         noise
    the error that `log_f` reports                  noise
    the rounding of the nodes themselves            noise
    the error of a continued tail                   noise
    """
    y, log_jacobian = panels.at(NODES)
    places, logs, errors, continuation_error = _evaluate(log_f, layout, panels.owner, y)

    # An unknown value adds nothing to the mass, and adds the most that it may be to the error.
    log_heights, is_unknown = logs + log_jacobian, ~(logs < np.inf)
    if is_unknown.any():
        logs = np.where(is_unknown, np.nan, logs)
        bounds = ceilings(panels, logs)[:, None] + log_jacobian
        log_heights = np.where(is_unknown, bounds, log_heights)
    log_unit = log_heights.max(axis=1).clip(-np.finfo(float).max)
    heights = np.exp(log_heights - log_unit[:, None])
    unknown_mass, is_all_unknown = (heights * is_unknown) @ WEIGHTS, is_unknown.all(axis=1)
    heights = heights * ~is_unknown
    mass = heights @ WEIGHTS

    truncation = np.abs(heights @ NULL_RULES).sum(axis=1) + ~is_all_unknown * unknown_mass
    noise = np.nan_to_num(heights * errors) @ WEIGHTS if np.ndim(errors) else mass * errors
    # A node is only as exact as a float, so f is off by its slope times that, at random.
    middle = ORDER // 2
    jitter = np.spacing(np.abs(y[:, middle])) * np.exp(-log_jacobian[:, middle]) / ORDER
    noise += jitter * (heights.max(axis=1) - heights.min(axis=1)) + is_all_unknown * unknown_mass
    noise += mass * np.minimum(1, ORDER * jitter) ** 2  # in the end, all nodes are the same float
    noise += mass * continuation_error
    return Sums(logs, places, log_unit, heights, mass, truncation, noise)


def _evaluate(
    log_f: LogIntegrand, layout: Layout, owner: Rows, y: Array
) -> tuple[Array, Array, Any, Array]:
    """Return where log f was read, its values at y, their errors, and each continuation's error.

    On a panel beyond an end of the layout, log f is read at that end and continued as a line.
    """
    places = y.clip(layout.ends[owner, :1], layout.ends[owner, 1:])
    logs, errors = log_f(places, owner) if len(y) else (y, 0)
    is_continued = (y != places).all(axis=1)
    if not is_continued.any():
        return places, logs, errors, np.zeros(len(y))
    side = (y[:, 0] > places[:, 0]).astype(int)
    decay = np.where(is_continued, layout.decay[owner, side], 0)
    logs = logs - decay[:, None] * np.abs(y - places)
    return places, logs, errors, np.where(is_continued, layout.drift[owner, side], 0)


def ceilings(panels: Panels, logs: Array) -> Array:
    """Return the largest known log f on each panel, or its inherited ceiling if none is known."""
    largest = np.fmax.reduce(logs, axis=1)
    return np.where(np.isnan(largest), panels.ceiling, largest)
