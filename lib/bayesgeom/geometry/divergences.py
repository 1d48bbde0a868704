"""The geometry that a divergence leaves on its diagonal."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import sympy as sp

from bayesgeom._core.symbols import distinct_symbols, exactly, in_symbols
from bayesgeom.errors import InvalidModel
from bayesgeom.geometry.exact import Geometry


def read_divergence(
    divergence: Any, first: Sequence[sp.Symbol], second: Sequence[sp.Symbol]
) -> sp.Expr:
    if len(first) != len(second):
        raise InvalidModel("a divergence needs as many symbols for its second point as its first")
    return in_symbols(exactly(divergence, "the divergence"), distinct_symbols([*first, *second]))


def divergence_geometry(
    divergence: Any, first: Sequence[sp.Symbol], second: Sequence[sp.Symbol]
) -> Geometry:
    """g_ij = −∂_i ∂′_j D and T_ijk = ∂′_i ∂′_j ∂_k D − ∂_i ∂_j ∂′_k D, where the two points meet.

    With this sign, −∂_i ∂_j ∂′_k D is the connection with α = −1, and relative entropy gives the
    model's own skewness.
    """
    expression, d = read_divergence(divergence, first, second), len(first)

    def on_diagonal(*symbols: sp.Symbol) -> sp.Expr:
        derivative = expression.diff(*symbols) if symbols else expression
        return sp.simplify(derivative.subs(zip(second, first, strict=True)))

    if on_diagonal() != 0 or any(on_diagonal(u) != 0 for u in first):
        raise InvalidModel("a divergence and its gradient must vanish where the two points meet")
    metric = sp.Matrix(d, d, lambda i, j: -on_diagonal(first[i], second[j]))
    skewness = [
        on_diagonal(second[i], second[j], first[k]) - on_diagonal(first[i], first[j], second[k])
        for i, j, k in product(range(d), repeat=3)
    ]
    return Geometry(first, metric, sp.Array(skewness, (d, d, d)))
