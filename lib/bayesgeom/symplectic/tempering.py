"""Any one-parameter Bayes update as a Hamiltonian flow, along prior × likelihood^t."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesgeom._core.reading import Array, finite_array
from bayesgeom.display import escape
from bayesgeom.errors import InvalidData, NotConverged
from bayesgeom.symplectic import inputs
from bayesgeom.symplectic.profiles import Profiles
from bayesgeom.symplectic.tails import Tempered

_POINTS_AT_ONCE = 5_000


def tempered_update(
    log_prior: Callable[[float], float], log_likelihood: Callable[[float], float], support: Any
) -> "TemperedUpdate":
    """The flow from a proper prior to its posterior, on the interval `support`.

    Each function takes one number and returns one, and may lack its normalising constant. Both
    must be finite and continuous, and the log-likelihood must have a finite prior mean. A spike
    that leaves no trace in the logarithm around it can be missed.

    >>> line = (-np.inf, np.inf)
    >>> update = tempered_update(lambda q: -q**2 / 2, lambda q: -1.5 * (q - 2) ** 2, line)
    >>> update.transport([0, 1]).round(8)  # N(0, 1) to N(1.5, 0.25)
    array([1.5, 2. ])
    """
    return TemperedUpdate(Profiles(log_prior, log_likelihood, support))


class TemperedUpdate:
    """Times t run from 0 to 1, and broadcast against the points.

    `log_evidence` is the logarithm of the likelihood's mean under the normalised prior.
    """

    def __init__(self, profiles: Profiles) -> None:
        self._profiles, self._line = profiles, profiles.line
        self._prior, self._posterior = Tempered(profiles, 0), Tempered(profiles, 1)
        self.log_evidence = self._posterior.log_mass - self._prior.log_mass

    def transport(self, q: Any, t: Any = 1) -> Array:
        """The point with the same quantile at time t as q has under the prior."""
        start, times = self._read(finite_array(q, "q"), t, "q")
        end = np.empty(start.shape)
        for where, path in self._stages(times):
            end.flat[where] = path.place(self._prior.log_odds(start.flat[where]))
        with inputs.in_range("the transported points"):
            return self._line.point(end)

    def flow(self, z: Any, t: Any = 1) -> Array:
        """The flow of H = pv + ∂v/∂q on points z = (q, p) of shape (..., 2).

        Positions move by `transport`, and the graph p = (log prior)′ goes to that of log ρ_t.
        """
        q, p = inputs.phase_points(z, 1)
        starts, times = self._read(q[..., 0], t, "the position")
        momenta, moved = np.broadcast_to(p[..., 0], starts.shape), np.empty((starts.size, 2))
        for where, path in self._stages(times):
            start = starts.flat[where]
            end = path.place(self._prior.log_odds(start))
            # The height above the graph is a covector, so it shrinks as the map stretches.
            height = momenta.flat[where] - self._prior.score(start)
            with np.errstate(over="ignore", invalid="ignore"):
                height *= np.exp(path.log_density(end) - self._prior.log_density(start))
            moved[where] = np.column_stack([self._line.point(end), path.score(end) + height])
        if not np.isfinite(moved).all():
            raise NotConverged("a momentum overflows, because the map squeezes so hard there")
        return moved.reshape(*starts.shape, 2)

    def __repr__(self) -> str:
        lower, median, upper = self._line.point(self._posterior.place(np.log([1 / 3, 1, 3])))
        return f"Tempered update to median {median:z.6g}, quartiles {lower:z.6g} and {upper:z.6g}"

    def _repr_markdown_(self) -> str:
        return escape(repr(self))

    def _read(self, q: Array, t: Any, name: str) -> tuple[Array, Array]:
        outside = (q <= self._line.lower) | (q >= self._line.upper)
        if outside.any():
            raise InvalidData(f"{name} is {q[outside][0]:g}, which is not inside the support")
        s, times = np.broadcast_arrays(self._line.free(q), inputs.fractions(t, q.shape)[..., 0])
        return s, times

    def _stages(self, times: Array) -> Iterator[tuple[NDArray[np.intp], Tempered]]:
        """Flat indices that share a time, with the distribution at that time."""
        for time in np.unique(times):
            path = self._posterior if time == 1 else Tempered(self._profiles, time)
            where = np.flatnonzero(times == time)
            for start in range(0, len(where), _POINTS_AT_ONCE):
                yield where[start : start + _POINTS_AT_ONCE], path
