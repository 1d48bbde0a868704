"""The log-likelihood of weighted data, reduced to sufficient statistics where there are any."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from math import factorial, prod
from operator import add
from weakref import WeakKeyDictionary

import numpy as np
import sympy as sp

from bayesgeom._core.compiled import vectorised
from bayesgeom._core.reading import Array
from bayesgeom._numerics.objectives import Formula, Objective
from bayesgeom.inference.data import Observations
from bayesgeom.models.axes import landmarks
from bayesgeom.models.blocks import Block
from bayesgeom.models.laws import Table
from bayesgeom.models.model import Model

THINNED = 500  # rows enough to find the hills of a likelihood
HIGHEST_MOMENT = 4
WeightedColumns = tuple[list[Array], Array]


class Likelihood:
    """A model's log-likelihood, up to terms without parameters, compiled once."""

    def __init__(self, model: Model) -> None:
        self.law, self.parameters = model.law, model.region.symbols
        if isinstance(self.law, Table):
            counts = [sp.Dummy() for _ in self.law.logarithms]
            pairs = zip(counts, self.law.logarithms, strict=True)
            terms = [n * term for n, log in pairs for term in sp.Add.make_args(log)]
            self.table = Formula(sp.Add(*terms), self.parameters, counts)
        else:
            self.blocks = [_BlockLikelihood(block) for block in self.law.blocks]
            self.rest = Formula(self.law.rest, self.parameters).alone()

    def of(self, data: Observations, *, thin: bool = False) -> Objective:
        if isinstance(self.law, Table):
            return self.table.summed(list(data.weights[:, None]), np.ones(1))
        values = dict(zip(self.law.variables, data.rows.T, strict=True))
        parts = [(block.observed(values), data.weights) for block in self.law.blocks]
        return self.of_blocks(parts, thin=thin)

    def of_blocks(self, parts: Sequence[WeightedColumns], *, thin: bool = False) -> Objective:
        """From separate data for each independent block, all of one total weight."""
        terms = [block.of(*part, thin) for block, part in zip(self.blocks, parts, strict=True)]
        return reduce(add, terms, self.rest * parts[0][1].sum())

    def kinks(self, data: Observations, log_prior: sp.Expr = sp.S.Zero) -> list[Array]:
        """For each parameter, the values at which the log-likelihood or the prior has a corner."""
        if isinstance(self.law, Table):
            total, variables, columns = sp.Tuple(*self.law.logarithms, log_prior), [], []
        else:
            total = sp.Tuple(self.law.log_density, log_prior)
            variables, columns = list(self.law.variables), list(data.rows.T)
        found = []
        for u in self.parameters:
            places = [at for at in landmarks(total, u)[1] if not at.has(*self.parameters)]
            found.append(np.unique(vectorised(variables, places)(*columns)))
        return found


_COMPILED: WeakKeyDictionary[Model, Likelihood] = WeakKeyDictionary()


def likelihood(model: Model) -> Likelihood:
    if model not in _COMPILED:
        _COMPILED[model] = Likelihood(model)
    return _COMPILED[model]


class _BlockLikelihood:
    """If the log-density is a polynomial in some functions of x, its sum over the data is a Taylor
    series about their means. Central moments, unlike raw sums, keep their digits far from 0."""

    def __init__(self, block: Block) -> None:
        parameters, data = block.symbols, block.arguments[len(block.symbols) :]
        expression = block.log_density.as_independent(*parameters, as_Add=True)[1]
        self.raw = Formula(expression, parameters, data)
        features: dict[sp.Expr, sp.Symbol] = {}
        polynomial = _in_features(expression, data, features)
        self.powers: list[tuple[int, ...]] | None = None
        if any(f.has(*parameters) for f in features) or len(features) > 6:
            return
        means = list(features.values())
        slopes = {
            power: slope
            for order in range(HIGHEST_MOMENT + 2)
            for power in combinations_with_replacement(range(len(means)), order)
            if (slope := reduce(sp.diff, [means[i] for i in power], polynomial)) != 0
        }
        if all(len(power) <= HIGHEST_MOMENT for power in slopes):
            self.powers, moments = list(slopes), [sp.Dummy() for _ in slopes]
            terms = [
                moment * term / prod(factorial(power.count(i)) for i in set(power))
                for moment, (power, slope) in zip(moments, slopes.items(), strict=True)
                for term in sp.Add.make_args(slope)
            ]
            self.reduced = Formula(sp.Add(*terms), parameters, means + moments)
            self.features = vectorised(data, list(features))

    def of(self, columns: list[Array], weights: Array, thin: bool) -> Objective:
        if self.powers is not None:
            values = self.features(*columns)
            means = values @ weights / weights.sum()
            centred = values - means[:, None]
            moments = [centred[list(power)].prod(axis=0) @ weights for power in self.powers]
            return self.reduced.summed(list(np.array([*means, *moments])[:, None]), np.ones(1))
        order = np.lexsort(columns)
        table = np.array(columns)[:, order]
        firsts = np.flatnonzero(np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0)))
        table, weights = table[:, firsts], np.add.reduceat(weights[order], firsts)
        if thin and len(weights) > THINNED:
            share = weights.sum() / THINNED
            picks = np.searchsorted(weights.cumsum(), share * (np.arange(THINNED) + 0.5))
            table, weights = table[:, picks], np.full(THINNED, share)
        return self.raw.summed(list(table), weights)


def _in_features(
    term: sp.Expr, data: Sequence[sp.Symbol], features: dict[sp.Expr, sp.Symbol]
) -> sp.Expr:
    """`term` as a polynomial in new symbols, which stand for the data and other functions of it."""
    if not term.has(*data):
        return term
    if term.is_Add or term.is_Mul or (term.is_Pow and term.exp.is_Integer and term.exp > 0):
        return term.func(*(_in_features(part, data, features) for part in term.args))
    if isinstance(term, sp.sin | sp.cos | sp.exp) and not term.free_symbols <= set(data):
        opened = sp.expand(term, trig=True)
        if opened.is_Add or opened.is_Mul:
            return _in_features(opened, data, features)
    return features.setdefault(term, sp.Dummy())
