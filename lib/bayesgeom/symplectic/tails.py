"""The distribution function of a tempered posterior and its inverse, as log-odds."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root
from scipy.special import logsumexp

from bayesgeom._core.reading import Array
from bayesgeom._numerics.nodes import unit_rule
from bayesgeom.errors import InvalidData, NotConverged
from bayesgeom.symplectic.profiles import DEPTH, Profiles

_NODES, _WEIGHTS = unit_rule(20)
_OUTWARDS = np.array([-1, 1])


class Tempered:
    """prior × likelihood^t, in the coordinate s of the profiles.

    Past an end of the table where the log-density is straight, it is continued as a line.
    """

    def __init__(self, profiles: Profiles, t: float) -> None:
        self._profiles, self._t = profiles, t
        self._edges = self._refined(profiles.edges)
        self._ends = self._edges[[0, -1]]
        inward = profiles.log_density(self._ends - np.outer([0, 0.5, 1], _OUTWARDS), t)
        self._decay = np.maximum(2 * (inward[1] - inward[0]), 1e-7)
        straight = np.abs(np.diff(inward, 2, axis=0)[0]) < 1e-4 * np.minimum(self._decay, 1e3)
        beyond = inward[0] - np.log(self._decay)
        masses = self._log_mass(self._edges[:-1], self._edges[1:])
        self._below = np.logaddexp.accumulate([beyond[0], *masses])
        self._above = np.logaddexp.accumulate([beyond[1], *masses[::-1]])[::-1]
        self.log_mass = float(np.logaddexp(self._below[0], self._above[0]))
        # The least log-probability of each tail that is known well.
        self._floors = np.where(straight, -np.inf, beyond - self.log_mass + 16).clip(50 - DEPTH)
        if (self._floors > -3).any():
            raise NotConverged("a tail holds mass beyond the range of floating-point numbers")

    def log_density(self, s: Array) -> Array:
        """Normalised, and with respect to q."""
        held = s.clip(*self._ends)
        height = self._profiles.log_density(held, self._t) - self._fall(s).sum(axis=0)
        return height - self._profiles.line.log_stretch(s) - self.log_mass

    def score(self, s: Array) -> Array:
        if (s != s.clip(*self._ends)).any():
            raise InvalidData("a position is too near an end of the support to have a momentum")
        return self._profiles.score(s, self._t)

    def log_odds(self, s: Array) -> Array:
        """log(mass below s / mass above s)."""
        panel = self._panel(self._edges, s)
        fall = self._fall(s)
        below, above = self._tails(s.clip(*self._ends), panel) - fall
        # What one tail loses past an end, the other gains.
        below = np.where(fall[1] > 0, self._rest(above), below)
        above = np.where(fall[0] > 0, self._rest(below), above)
        return self._known(below - above)

    def place(self, log_odds: Array) -> Array:
        """The s at which these odds are reached."""
        table = self._below - self._above
        held = self._known(log_odds).clip(table[0], table[-1])
        panel = self._panel(table, held)

        def excess(s: Array, panel: Array, target: Array) -> Array:
            below, above = self._tails(s, panel.astype(int))
            return below - above - target

        left, right = self._edges[panel], self._edges[panel + 1]
        found = find_root(excess, (left, right), args=(panel, held))
        # Rounding can hide a root that lies on an edge.
        nearer = np.where(held - table[panel] < table[panel + 1] - held, left, right)
        s = np.where(found.success, found.x, nearer)
        for sign, decay in zip(_OUTWARDS, self._decay, strict=True):
            further = np.logaddexp(0, sign * log_odds) - np.logaddexp(0, sign * held)
            s = s + sign * further.clip(0) / decay
        return s

    def _refined(self, edges: Array) -> Array:
        """Halve the panels that matter until the density changes little across each."""
        for _ in range(200):
            s = edges[:-1, None] + np.diff(edges)[:, None] * np.linspace(0, 1, 9)
            heights = self._profiles.log_density(s, self._t)
            tops, spreads = heights.max(axis=1), np.ptp(heights, axis=1)
            split = (spreads > 8) & (tops + spreads / 8 > tops.max() - DEPTH)
            finer = np.union1d(edges, s[split, 4])
            if len(finer) == len(edges):
                if not (split & (tops > tops.max() - 20)).any():
                    return edges
                break
            edges = finer
        raise NotConverged("a peak is too narrow for floating-point numbers; shift or rescale q")

    def _log_mass(self, left: Array, right: Array) -> Array:
        width = (right - left)[..., None]
        heights = self._profiles.log_density(left[..., None] + width * _NODES, self._t)
        with np.errstate(divide="ignore"):
            return logsumexp(heights + np.log(width * _WEIGHTS), axis=-1)

    def _tails(self, s: Array, panel: NDArray[np.intp]) -> Array:
        below = np.logaddexp(self._below[panel], self._log_mass(self._edges[panel], s))
        above = np.logaddexp(self._above[panel + 1], self._log_mass(s, self._edges[panel + 1]))
        return np.array([below, above])

    def _fall(self, s: Array) -> Array:
        """How far the continued log-density has dropped past each end."""
        return (((s[:, None] - self._ends) * _OUTWARDS).clip(0) * self._decay).T

    def _rest(self, log_tail: Array) -> Array:
        return self.log_mass + np.log1p(-np.exp(log_tail - self.log_mass).clip(max=1 - 1e-16))

    def _known(self, log_odds: Array) -> Array:
        if ((log_odds < self._floors[0]) | (-log_odds < self._floors[1])).any():
            raise InvalidData("a position is so far out that its tail probability cannot be found")
        return log_odds

    @staticmethod
    def _panel(table: Array, values: Array) -> NDArray[np.intp]:
        return (np.searchsorted(table, values) - 1).clip(0, len(table) - 2)
