"""Groups of dependent variables, each turned into a weighted sample that stands in for its law."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from bayesgeom._algebra.logarithms import Sign, derivatives, logarithm
from bayesgeom._algebra.stability import log_sum_exp
from bayesgeom._core.compiled import vectorised
from bayesgeom._core.reading import Array
from bayesgeom._numerics.nodes import ORDERS, Bump, Layout, locate, summits
from bayesgeom.errors import InvalidModel
from bayesgeom.models.axes import Continuous, Count, landmarks
from bayesgeom.models.domains import Domain

MOST_LISTED = 4096
MOST_GAUSSIAN = 6


class Nodes(NamedTuple):
    """For each of r points: the arguments of the block's functions at n nodes, and their masses."""

    arguments: list[Array]
    weights: Array  # (r, n), summing to 1
    log_mass: Array


# Nodes for some of the prepared points, at a level of refinement.
Refinement = Callable[[NDArray[np.intp], int], Nodes]


def normalised(arguments: list[Array], logs: Array, sizes: Array | float) -> Nodes:
    """Nodes from log-integrand and cell size. A node that overflowed counts as empty."""
    logs = np.where((logs < np.inf) & (np.asarray(sizes) > 0), logs, -np.inf)
    peak = logs.max(axis=1, keepdims=True)
    weights = np.exp(logs - peak) * sizes
    mass = weights.sum(axis=1, keepdims=True)
    return Nodes(arguments, weights / mass, (peak + np.log(mass))[:, 0])


class Block:
    """Nested one-dimensional rules: the inner variable is located afresh at each outer node."""

    def __init__(
        self,
        log_density: sp.Expr,
        variables: Mapping[sp.Symbol, Domain],
        symbols: Sequence[sp.Symbol],
        sign: Sign,
    ) -> None:
        self.typed, self.variables, self.symbols, self.sign = log_density, variables, symbols, sign
        self.listed = {x: domain.values for x, domain in variables.items() if domain.values}
        self.axes = [
            (Count if domain.discrete else Continuous)(x, domain)
            for x, domain in variables.items()
            if not domain.values
        ]
        self.arguments = [*symbols, *self.listed, *(s for a in self.axes for s in a.symbols)]
        self.log_density = self._stabilised(log_sum_exp(log_density, sign))
        self.derivatives = cache(self._derivatives)
        self._require_within_limits()

    def _require_within_limits(self) -> None:
        if len(self.axes) > 2 or prod(map(len, self.listed.values())) > MOST_LISTED:
            raise InvalidModel(
                f"the variables {', '.join(map(str, self.variables))} depend on one another. Such "
                f"a group may have two unbounded or continuous variables ({MOST_GAUSSIAN} if they "
                f"are jointly normal), and {MOST_LISTED} combinations of listed values"
            )

    @property
    def levels(self) -> int:
        return len(ORDERS) if len(self.axes) < 2 else 5

    @property
    def cost(self) -> int:
        """About how many nodes one point needs."""
        each = [1000 if isinstance(axis, Count) else 100 * len(self._parts) for axis in self.axes]
        return prod(each) * prod(map(len, self.listed.values()))

    def observed(self, values: Mapping[sp.Symbol, Array]) -> list[Array]:
        """The arguments, after the parameters, that the block's functions take at observations."""
        listed = [values[x] for x in self.listed]
        return listed + [a for axis in self.axes for a in axis.observed(values[axis.symbols[0]])]

    def prepare(self, points: Array, peaks: int = 1, others: Iterable[Array] = ()) -> Refinement:
        """Search for so many `peaks`. Resolve the peaks and kinks of the members `others` too."""
        table = np.array(list(product(*self.listed.values())), dtype=float)
        columns = [*np.repeat(points, len(table), axis=0).T, *np.tile(table, (len(points), 1)).T]
        outermost = self._layout(0, columns, peaks, others) if self.axes else None

        def refine(rows: NDArray[np.intp], level: int) -> Nodes:
            cells = (rows[:, None] * len(table) + np.arange(len(table))).ravel()
            current = [column[cells, None] for column in columns]
            stretch, sizes = np.zeros((len(cells), 1)), np.ones((len(cells), 1))
            for depth, axis in enumerate(self.axes):
                if depth == 0 and outermost is not None:
                    layout = outermost.take(cells)
                else:
                    *current, stretch, sizes = (
                        part.reshape(-1, 1)
                        for part in np.broadcast_arrays(*current, stretch, sizes)
                    )
                    layout = self._layout(depth, [c[:, 0] for c in current], peaks, others)
                arguments, more, weights = axis.rule(layout, level)
                current, stretch, sizes = current + arguments, stretch + more, sizes * weights
            logs = self.evaluate(*current)[0] + stretch
            # An inner integral that could not be laid out lies where the outer variable is absurd.
            sizes = np.nan_to_num(sizes, posinf=0) if len(self.axes) == 2 else sizes
            return normalised(current, logs.reshape(len(rows), -1), sizes.reshape(len(rows), -1))

        return refine

    @property
    def evaluate(self) -> Callable[..., Array]:
        """The block's share of the log-density, as a function of `arguments`."""
        return self._parts[0]

    def _derivatives(self, d: int, order: int) -> Callable[..., Array]:
        return vectorised(self.arguments, derivatives(self.log_density, self.symbols[:d], order))

    def _layout(
        self, depth: int, columns: list[Array], peaks: int, others: Iterable[Array]
    ) -> Layout:
        bumps = [bump for part in self._parts for bump in self._bumps(part, depth, columns, peaks)]
        kinks = [self._landmarks[depth][1](*columns)]
        for point in others:
            theirs = list(np.broadcast_arrays(*point, *columns[len(point) :], columns[0])[:-1])
            bumps += self._bumps(self.evaluate, depth, theirs, 1)
            kinks.append(self._landmarks[depth][1](*theirs))
        return self.axes[depth].layout(bumps, self.axes[depth].coordinate(np.vstack(kinks).T))

    def _bumps(
        self, part: Callable[..., Array], depth: int, columns: list[Array], peaks: int
    ) -> list[Bump]:
        axis = self.axes[depth]

        def log_marginal(y: Array, rows: NDArray[np.intp]) -> Array:
            arguments, stretch = axis.arguments(y)
            extended = [column[rows, None] for column in columns] + arguments
            if depth + 1 == len(self.axes):
                values = part(*extended)[0] + stretch
            else:
                flat = [column.ravel() for column in np.broadcast_arrays(*extended)]
                values = (
                    self._bumps(part, depth + 1, flat, 1)[0].log_mass.reshape(y.shape) + stretch
                )
            # The total mass will tell if an overflow mattered.
            return np.where(values < np.inf, values, -np.inf)

        hints = axis.coordinate(self._landmarks[depth][0](*columns).T)
        starts = summits(log_marginal, hints, peaks)
        return [locate(log_marginal, start, step, axis.finest) for start, step in starts]

    @cached_property
    def _landmarks(self) -> list[list[Callable[..., Array]]]:
        functions, known = [], [*self.symbols, *self.listed]
        for axis in self.axes:
            found = landmarks(self.typed, axis.symbols[0])
            usable = [[at for at in places if at.free_symbols <= set(known)] for places in found]
            functions.append([vectorised(known, places) for places in usable])
            known = known + list(axis.symbols)
        return functions

    @cached_property
    def _parts(self) -> list[Callable[..., Array]]:
        """The log-density, then that of each component of a mixture, which may peak elsewhere."""
        parts = [self.log_density, *map(self._stabilised, self._components())]
        return [vectorised(self.arguments, [part]) for part in parts]

    def _components(self) -> Iterator[sp.Expr]:
        for term in sp.Add.make_args(self.typed):
            coefficient, inner = term.as_coeff_Mul()
            if isinstance(inner, sp.log) and inner.args[0].is_Add and coefficient > 0:
                summands = sp.Add.make_args(sp.expand_mul(inner.args[0], deep=False))
                options = [logarithm(summand, self.sign) for summand in summands]
            elif isinstance(inner, sp.Piecewise) and isinstance(self.axes[-1], Count):
                options = [value for value, _ in inner.args]
            else:
                continue
            for option in options[:8]:
                if option.has(*self.variables):
                    yield self.typed - term + coefficient * option

    def _stabilised(self, expression: sp.Expr) -> sp.Expr:
        for axis in self.axes:
            expression = axis.stabilised(expression)
        return expression


class GaussianBlock(Block):
    """Jointly normal variables. The integrands are polynomials, so Gauss-Hermite is exact."""

    levels, cost = 2, 1000

    def _require_within_limits(self) -> None:
        if len(self.axes) > MOST_GAUSSIAN:
            super()._require_within_limits()

    def prepare(self, points: Array, peaks: int = 1, others: Iterable[Array] = ()) -> Refinement:
        k = len(self.axes)
        coefficients = self._coefficients(*points.T).T
        precision, linear = coefficients[:, :-k].reshape(-1, k, k), coefficients[:, -k:, None]
        sharpness, directions = np.linalg.eigh(np.nan_to_num(precision))
        spread = directions / np.sqrt(sharpness)[:, None]
        mean = spread @ (spread.mT @ linear)

        def refine(rows: NDArray[np.intp], level: int) -> Nodes:
            abscissae, weights = np.polynomial.hermite_e.hermegauss(4 + level)
            grid = np.array(list(product(range(len(weights)), repeat=k))).T
            xs = (mean[rows] + spread[rows] @ abscissae[grid]).swapaxes(0, 1)
            arguments = [*points[rows].T[:, :, None], *np.repeat(xs, 3, axis=0)]
            log_determinant = np.log(sharpness[rows]).sum(axis=1, keepdims=True)
            stretch = (abscissae[grid] ** 2).sum(0) / 2 - log_determinant / 2
            logs = self.evaluate(*arguments)[0] + stretch
            return normalised(arguments, logs, weights[grid].prod(axis=0))

        return refine

    @cached_property
    def _coefficients(self) -> Callable[..., Array]:
        form = quadratic_form(self.typed, self.variables)
        assert form is not None
        return vectorised(self.symbols, [*form[0], *form[1]])


def quadratic_form(
    log_density: sp.Expr, variables: Mapping[sp.Symbol, Domain]
) -> tuple[sp.Matrix, sp.Matrix] | None:
    """P and b, if the log-density is −xᵀPx/2 + bᵀx + constant on the whole space."""
    whole = all(domain == Domain(-sp.oo, sp.oo) for domain in variables.values())
    if not whole or not log_density.is_polynomial(*variables):
        return None
    slope = sp.Matrix([log_density.diff(x) for x in variables])
    precision = -slope.jacobian(list(variables))
    return (
        None if precision.has(*variables) else (precision, slope.subs(dict.fromkeys(variables, 0)))
    )


def independent_blocks(
    log_density: sp.Expr,
    variables: Mapping[sp.Symbol, Domain],
    symbols: Sequence[sp.Symbol],
    sign: Sign,
) -> tuple[list[Block], sp.Expr]:
    """The blocks, and the terms of the log-density in which no variable occurs."""
    groups = {frozenset([x]): sp.S.Zero for x in variables}
    rest = sp.S.Zero
    for term in _separated(log_density, set(variables)):
        touched = [group for group in groups if group & term.free_symbols]
        if touched:
            groups[frozenset().union(*touched)] = sp.Add(term, *map(groups.pop, touched))
        else:
            rest += term
    blocks = []
    for group, part in groups.items():
        domains = {x: domain for x, domain in variables.items() if x in group}
        gaussian = len(group) > 1 and quadratic_form(part, domains) is not None
        blocks.append((GaussianBlock if gaussian else Block)(part, domains, symbols, sign))
    return blocks, rest


def _separated(total: sp.Expr, variables: set[sp.Symbol]) -> Iterator[sp.Expr]:
    """The terms of a sum, opening a bracket only where that may part two variables."""
    for term in sp.Add.make_args(total):
        outside, inside = term.as_independent(*variables, as_Add=False)
        if inside.is_Add and len(inside.free_symbols & variables) > 1:
            for inner in inside.args:
                yield from _separated(outside * inner, variables)
        else:
            yield term
