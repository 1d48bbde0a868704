"""Adaptive Gauss-Legendre quadrature of many positive integrands on the line at once.

An integrand is given by its logarithm, with an error, and may be NaN where it cannot be evaluated.

    layout.py         finds where its mass lies, and has `tails.py` judge its two tails
    panels.py         covers that with panels, and gives the sum and the error on each
    this module       halves the panels whose error is too large, until none is or a budget is spent
    distribution.py   turns the finished panels into a distribution function and its inverse

Nothing is raised. A spent budget or a noisy integrand shows as an `error` above the tolerance,
which the caller must read. An integrand with no anchor, no mass or a tail that is divergent or
unknown has no integral at all: `has_integral` is false, and the error is infinite.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesgeom._engine.integrate.distribution import Distribution, sums_either_side
from bayesgeom._engine.integrate.layout import Layout
from bayesgeom._engine.integrate.panels import (
    NULL_RULES,
    ORDER,
    WEIGHTS,
    Panels,
    Sums,
    ceilings,
    first_panels,
    panel_sums,
)
from bayesgeom._engine.io.reading import Array, Mask, Rows
from bayesgeom._engine.optimise.line_search import LogIntegrand

__all__ = ["MOST_PANELS", "ORDER", "Layout", "Nodes", "Rule"]

MOST_PANELS = 2_000  # for one integrand, unless the caller sets another budget
# The most that a panel of a relative rule may hold, against the tail beyond it. The series is good
# only relative to the whole panel, so this bounds the digits that are lost at its light end.
_STEEPEST = 1e3
# Panels within this much of the layout's depth are counted again, as the error of what lies beyond.
_FRINGE = 4
# Slight ripples look like noise until the panels are short enough, so one halving is no proof.
_STALLS_OF_NOISE = 2


class Nodes(NamedTuple):
    """A quadrature rule for each of r normalised integrands, as arrays (r, n).

    Σ weights·h(places) is the mean of h, and |Σ error_weights·h(places)| estimates its error.
    """

    places: Array
    weights: Array
    error_weights: Array


class _Shares(NamedTuple):
    """Each integrand's `log_mass` (r,), and each panel's sums as fractions of that mass."""

    log_mass: Array  # NaN where no panel has any mass
    factor: Array  # from the units of a panel's `Sums` to these fractions
    mass: Array
    truncation: Array
    noise: Array


class Rule:
    """The integrals of r integrands: `log_mass`, its `error`, and whether each `has_integral`.

    With `relative`, which is for a single integrand, the distribution function is also good to the
    `tolerance` relative to each tail. The first panels are halved `halvings` times before any is
    judged, and an integrand's panels are no longer halved once it has the `most` allowed.
    """

    def __init__(
        self,
        log_f: LogIntegrand,
        layout: Layout,
        tolerance: float,
        halvings: int = 0,
        *,
        relative: bool = False,
        most: int = MOST_PANELS,
    ) -> None:
        self.layout, self._tolerance, self._relative = layout, tolerance, relative
        self._negligible, r = np.exp(-layout.depth), len(layout.ends)

        panels = first_panels(layout)
        for _ in range(halvings):
            panels = panels.halved()
        sums = panel_sums(log_f, layout, panels)
        shares = _shares(panels.owner, sums, r)
        while True:  # each round spends some of the budget
            is_within_budget = np.bincount(panels.owner, minlength=r)[panels.owner] < most
            to_halve = self._is_too_coarse(panels, shares) & is_within_budget
            if not to_halve.any():
                break
            panels, sums = _refined(log_f, layout, panels, sums, to_halve)
            shares = _shares(panels.owner, sums, r)

        self._panels, self._logs, self._places = panels, sums.logs, sums.places
        self._heights, self._masses = sums.heights * shares.factor[:, None], shares.mass
        self._errors = shares.truncation + shares.noise
        self.log_mass = shares.log_mass
        self.has_integral = np.isfinite(self.log_mass) & layout.is_integrable
        error = np.bincount(panels.owner, self._errors, r) + self._negligible
        self.error = np.where(self.has_integral, error, np.inf)

    def _is_too_coarse(self, panels: Panels, shares: _Shares) -> Mask:
        """Return which panels are to be halved.

        A panel's truncation error may be the tolerance times a scale. That is the square root of
        its share of the mass, so that the shares' allowances add in squares to the tolerance; or,
        in a relative rule, the smaller of the masses on its two sides. No panel is halved for an
        error that is negligible, or that is less than its noise.
        """
        if self._relative:
            lighter_side = np.minimum(*sums_either_side(shares.mass))
            scale = lighter_side + self._negligible / self._tolerance
        else:
            scale = np.sqrt(shares.mass)
        allowed = np.maximum(self._tolerance * scale, shares.noise + self._negligible)
        is_coarse = (shares.truncation > allowed) & (panels.stalls < _STALLS_OF_NOISE)
        if self._relative:
            is_coarse |= shares.mass > _STEEPEST * scale
        return np.asarray(is_coarse)

    @property
    def worst(self) -> Array:
        """The nodes of the panel that has the largest error; empty if there are no panels."""
        return self._places[np.argsort(self._errors)[-1:]].ravel()

    def nodes(self, *, growing: bool = False) -> Nodes:
        """Return nodes for the means of bounded functions, or of `growing` ones.

        The nodes of a continued tail all stay at its end, and say nothing of how a function grows
        beyond it, so for a growing one their whole weight is counted as error too. A row with
        fewer panels than the others is padded with weights of 0.
        """
        layout, weights = self.layout, self._heights * WEIGHTS
        is_in_doubt = weights < np.exp(_FRINGE - layout.depth) / ORDER
        if growing:
            is_continued = np.ptp(self._places, axis=1) == 0
            is_in_doubt |= is_continued[:, None]
        error_weights = self._heights * NULL_RULES.sum(axis=1) + weights * is_in_doubt

        counts = np.bincount(self._panels.owner, minlength=len(layout.ends))
        has_panel = np.arange(max(1, counts.max(initial=0))) < counts[:, None]
        padded = np.zeros((3, *has_panel.shape, ORDER))
        padded[0] = layout.centres[:, :1, None]  # a place at which any function can be evaluated
        for whole, part in zip(padded, (self._places, weights, error_weights), strict=True):
            whole[has_panel] = part
        return Nodes(*padded.reshape(3, len(has_panel), -1))

    def log_odds(self, y: Array) -> tuple[Array, Array]:
        """Return log(mass below y / mass above y) for a single integrand, and its error."""
        return self._distribution.log_odds(y)

    def place(self, log_odds: Array) -> tuple[Array, Array]:
        """Return the quantiles that have these log-odds, and the error of the log-odds there."""
        return self._distribution.quantile(log_odds)

    def log_density(self, y: Array) -> tuple[Array, Array]:
        """Return the normalised log f of a single integrand, and its derivative."""
        return self._distribution.log_density(y)

    @cached_property
    def _distribution(self) -> Distribution:
        before, after = sums_either_side(self._masses)
        return Distribution(
            panels=self._panels,
            places=self._places,
            logs=self._logs - self.log_mass,
            heights=self._heights,
            mass_before=before,
            mass_after=after,
            errors=self._errors,
            neglected=self._negligible,
        )


def _shares(owner: Rows, sums: Sums, r: int) -> _Shares:
    """Return the totals of the r integrands, and each panel's share of its own."""
    log_unit = np.full(r, -np.inf)
    np.maximum.at(log_unit, owner, sums.log_unit)
    to_common_unit = np.exp(sums.log_unit - log_unit[owner])
    total = np.bincount(owner, sums.mass * to_common_unit, r)
    log_mass = np.where(total > 0, log_unit + np.log(total), np.nan)
    factor = to_common_unit / total[owner]
    return _Shares(
        log_mass, factor, sums.mass * factor, sums.truncation * factor, sums.noise * factor
    )


def _refined(
    log_f: LogIntegrand, layout: Layout, panels: Panels, sums: Sums, to_halve: Mask
) -> tuple[Panels, Sums]:
    """Return the panels and their sums, with those `to_halve` replaced by their halves."""
    parents = panels.take(to_halve)
    halves = parents._replace(ceiling=ceilings(parents, sums.logs[to_halve])).halved()
    new_sums = panel_sums(log_f, layout, halves)
    has_stalled = _is_noise(
        of_parents=(sums.truncation / sums.mass)[to_halve],
        of_halves=(new_sums.truncation / new_sums.mass).reshape(-1, 2),
    ).repeat(2)
    halves.stalls[:] = np.where(has_stalled, halves.stalls + 1, 0)

    old_places = np.append(np.flatnonzero(~to_halve), np.flatnonzero(to_halve).repeat(2))
    order = np.argsort(old_places, kind="stable")

    def merged(old: Any, new: Any) -> Any:
        return old._make(
            np.concatenate([x[~to_halve], y])[order] for x, y in zip(old, new, strict=True)
        )

    return merged(panels, halves), merged(sums, new_sums)


_LEAST_GAIN = 8  # halving cuts a true truncation error by far more than this, in one half at least
_LOUDEST_NOISE = 1e-4  # a larger relative error is taken for structure that is not yet resolved


def _is_noise(of_parents: Array, of_halves: Array) -> Mask:
    """Return which relative truncation errors are noise: small, and as large in both halves.

    A kink or a jump lies in one half only, and so the other half improves.
    """
    neither_gained = of_halves.min(axis=1) > of_parents / _LEAST_GAIN
    return np.asarray(neither_gained & (of_halves.max(axis=1) < _LOUDEST_NOISE))
