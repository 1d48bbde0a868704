"""A submanifold, with the geometry it inherits and the way it bends inside the larger space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.field import Field, expressions, gradient
from bayesgeom._core.symbols import distinct_symbols, exactly, in_symbols
from bayesgeom.display import tex
from bayesgeom.errors import InvalidModel
from bayesgeom.geometry.exact import Geometry


class Embedding:
    """`position` gives the ambient coordinates as functions of the submanifold's `coordinates`.

    If it has as many coordinates as the ambient space, this is a change of chart.
    """

    def __init__(
        self, ambient: Geometry, position: Sequence[Any], coordinates: Sequence[sp.Symbol]
    ) -> None:
        self.ambient, self.coordinates = ambient, distinct_symbols(coordinates)
        if len(position) != len(ambient.coordinates):
            raise InvalidModel(f"the position needs {len(ambient.coordinates)} entries")
        self.position = [in_symbols(exactly(x, "the position"), coordinates) for x in position]
        metric, skewness = (self.restricted(t) for t in (ambient.metric, ambient.skewness))
        self.geometry = Geometry(self.coordinates, metric, skewness)

    def __repr__(self) -> str:
        place, metric = tuple(self.position), self.geometry.metric.tolist()
        return f"Embedding({self.coordinates} -> {place}, metric={metric})"

    def _repr_latex_(self) -> str:
        chart, position = (tex(sp.Tuple(*part)) for part in (self.coordinates, self.position))
        return rf"$\displaystyle {chart} \mapsto {position}, \quad g = {tex(self.geometry.metric)}$"

    @property
    def tangents(self) -> sp.Array:
        """B_a^i = ∂u^i/∂w^a at [a, i]."""
        return expressions(self._tangents(Field()))

    def along(self, tensor: Any) -> sp.Array:
        """An ambient array evaluated on the submanifold, with its indices left as they are."""
        at = dict(zip(self.ambient.coordinates, self.position, strict=True))
        return sp.Array(tensor).applyfunc(lambda entry: entry.xreplace(at))

    def restricted(self, tensor: Any) -> sp.Array:
        """The pull-back of an ambient tensor with lower indices: one factor B_a^i on each."""
        field = Field()
        pulled, b = field.array(self.along(tensor)), self._tangents(field)
        for _ in range(pulled.ndim):
            pulled = np.tensordot(pulled, b, (0, 1))
        return expressions(pulled)

    def curvature(self, alpha: Any) -> sp.Array:
        """H_ab^i at [a, b, i]: the ambient α-derivative of ∂_b along ∂_a, less its own."""
        b = self._tangents(field := Field())
        outer = b @ np.tensordot(b, field.array(self.along(self.ambient.connection(alpha))), 1)
        inner = field.array(self.geometry.connection(alpha)) @ b
        return expressions(gradient(b, self.coordinates) + outer - inner)

    def _tangents(self, field: Field) -> np.ndarray:
        return gradient(field.array(self.position), self.coordinates)
