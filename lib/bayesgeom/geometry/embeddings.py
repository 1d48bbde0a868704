"""A submanifold, with the geometry it inherits and the way it bends inside the larger space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.field import Field, expressions, gradient
from bayesgeom._core.symbols import distinct_symbols, exactly, in_symbols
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
        self._field = Field()
        self._tangents = gradient(self._field.array(self.position), self.coordinates)
        metric, skewness = (self.restricted(t) for t in (ambient.metric, ambient.skewness))
        self.geometry = Geometry(self.coordinates, metric, skewness)

    @property
    def tangents(self) -> sp.Array:
        """B_a^i = ∂u^i/∂w^a at [a, i]."""
        return expressions(self._tangents)

    def along(self, tensor: Any) -> sp.Array:
        """An ambient array evaluated on the submanifold, with its indices left as they are."""
        at = dict(zip(self.ambient.coordinates, self.position, strict=True))
        return sp.Array(tensor).applyfunc(lambda entry: entry.xreplace(at))

    def restricted(self, tensor: Any) -> sp.Array:
        """The pull-back of an ambient tensor with lower indices: one factor B_a^i on each."""
        self._field.renew()
        pulled = self._field.array(self.along(tensor))
        for _ in range(pulled.ndim):
            pulled = np.tensordot(pulled, self._tangents, (0, 1))
        return expressions(pulled)

    def curvature(self, alpha: Any) -> sp.Array:
        """H_ab^i at [a, b, i]: the ambient α-derivative of ∂_b along ∂_a, less its own."""
        self._field.renew()
        b = self._tangents
        outer = b @ np.tensordot(
            b, self._field.array(self.along(self.ambient.connection(alpha))), 1
        )
        inner = self._field.array(self.geometry.connection(alpha)) @ b
        return expressions(gradient(b, self.coordinates) + outer - inner)
