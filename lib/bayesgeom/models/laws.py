"""The two forms that a model takes inside: a table of probabilities, and a log-density."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from bayesgeom._algebra.logarithms import (
    Sign,
    corners,
    derivatives,
    logarithm,
    powers,
    sampled_sign,
)
from bayesgeom._core.compiled import at_points, vectorised
from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region
from bayesgeom.models.blocks import independent_blocks
from bayesgeom.models.domains import Domain


class Sample(NamedTuple):
    """For each of r points, weighted nodes whose second and third moments are the model's.

    Cumulants add over independent variables, so independent blocks are centred one by one and
    laid side by side.
    """

    weights: Array  # (r, n)
    derivatives: Array  # (k, r, n): the scores, then the Hessian's upper triangle; centred
    means: Array  # (k, r): what centring took away
    log_mass: Array  # (r,)


SEARCHES = (1, 4)  # look for one peak, and if the mass does not add up, for several

# A sample for some of the prepared points, at a level, with derivatives up to an order.
Sampler = Callable[[NDArray[np.intp], int, int], Sample]


def _centred(weights: Array, values: Array, log_mass: Array) -> Sample:
    if not np.isfinite(values).all():
        # Far in a tail the scores overflow. The mass lost with those nodes shows in the error.
        usable = np.isfinite(values).all(axis=0)
        kept = np.where(usable, weights, 0).sum(axis=1)
        weights, values = weights * usable / kept[:, None], np.where(usable, values, 0)
        log_mass = log_mass + np.log(kept)
    means = np.einsum("krn,rn->kr", values, weights)
    values -= means[:, :, None]
    return Sample(weights, values, means, log_mass)


class Table:
    """Finitely many outcomes. `outcomes` has one row for each, in the order of `probabilities`."""

    levels, has_moving_kink = 2, False

    def __init__(
        self, probabilities: Sequence[sp.Expr], outcomes: Array, region: Region, d: int
    ) -> None:
        self.probabilities, self.outcomes, self.region, self.d = probabilities, outcomes, region, d
        self.cost = len(probabilities)
        sign = cache(sampled_sign(region.symbols, region.survey))
        self.logarithms = [logarithm(p, sign) for p in probabilities]
        self.watched = {base for p in probabilities for base, _ in powers(p)}
        self._functions = cache(self._function)

    def prepare(self, points: Array, peaks: int) -> Sampler:
        def sample(rows: NDArray[np.intp], level: int, order: int) -> Sample:
            values = self._functions(order)(points[rows]).reshape(len(rows), self.cost, -1)
            weights = np.exp(values[:, :, 0])
            mass = weights.sum(axis=1)
            slopes = np.moveaxis(values[:, :, 1:], -1, 0)
            return _centred(weights / mass[:, None], slopes, np.log(mass))

        return sample

    def log_densities(self, points: Array, rows: Array) -> Array:
        """log p for each point (n, d) and each observation (m, k), with shape (n, m)."""
        return self._logarithms(*points.T).T[:, self.numbers(rows)]

    def numbers(self, rows: Array) -> NDArray[np.intp]:
        """The place of each row among the outcomes, or −1."""
        numbers = np.full(len(rows), -1)
        for number, outcome in enumerate(self.outcomes):
            numbers[(rows == outcome).all(axis=1)] = number
        return numbers

    @cached_property
    def _logarithms(self) -> Callable[..., Array]:
        return vectorised(self.region.symbols, self.logarithms)

    def _function(self, order: int) -> Callable[[Array], Array]:
        parameters = self.region.symbols[: self.d]
        terms = [t for log in self.logarithms for t in (log, *derivatives(log, parameters, order))]
        return at_points(self.region.symbols, terms, self.watched)


class Density:
    """A log-density in one or more variables."""

    def __init__(
        self,
        log_density: sp.Expr,
        variables: Mapping[sp.Symbol, Domain],
        region: Region,
        d: int,
        sign: Sign,
    ) -> None:
        self.log_density, self.variables, self.region = log_density, variables, region
        self.d, self.sign = d, sign
        self.blocks, self.rest = independent_blocks(log_density, variables, region.symbols, sign)
        self.levels = min((block.levels for block in self.blocks if block.levels > 2), default=2)
        self.cost = sum(block.cost for block in self.blocks)
        self._rest = at_points(region.symbols, [self.rest])

    @cached_property
    def has_moving_kink(self) -> bool:
        """Whether the second derivatives hide a delta function, which no quadrature can see."""
        parameters = self.region.symbols[: self.d]
        continuous = [x for x, domain in self.variables.items() if not domain.discrete]
        return any(at.has(*continuous) and at.has(*parameters) for at in corners(self.log_density))

    def log_rest(self, points: Array) -> Array:
        """The terms without a variable, such as the normalising constant."""
        return self._rest(points)[:, 0]

    def log_densities(self, points: Array, rows: Array) -> Array:
        """log p for each point (n, d) and each observation (m, k), with shape (n, m)."""
        values, columns = dict(zip(self.variables, rows.T, strict=True)), points.T[:, :, None]
        with np.errstate(all="ignore"):
            parts = [block.evaluate(*columns, *block.observed(values))[0] for block in self.blocks]
            return np.asarray(sum(parts) + self.log_rest(points)[:, None])

    def prepare(self, points: Array, peaks: int) -> Sampler:
        refinements = [block.prepare(points, peaks) for block in self.blocks]
        rest = self.log_rest(points)

        def sample(rows: NDArray[np.intp], level: int, order: int) -> Sample:
            parts = []
            for block, refine in zip(self.blocks, refinements, strict=True):
                nodes = refine(rows, min(level, block.levels - 1))
                values = block.derivatives(self.d, order)(*nodes.arguments)
                values = values.reshape(len(values), *nodes.weights.shape)
                parts.append(_centred(nodes.weights, values, nodes.log_mass))
            if len(parts) == 1:
                return parts[0]._replace(log_mass=parts[0].log_mass + rest[rows])
            weights, slopes, means, masses = zip(*parts, strict=True)
            joined = np.concatenate(weights, axis=-1), np.concatenate(slopes, axis=-1)
            return Sample(*joined, np.sum(means, 0), np.sum(masses, 0) + rest[rows])

        return sample


Law = Table | Density
