"""The exact geometry of a metric and a skewness tensor."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.elimination import inverse
from bayesgeom._algebra.field import Field, Quotient, expressions, gradient
from bayesgeom._core.compiled import at_points
from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region
from bayesgeom._core.symbols import distinct_symbols, exact_alpha, exactly, in_symbols
from bayesgeom.errors import InvalidData, InvalidModel, NotConverged
from bayesgeom.geometry.pointwise import (
    TOLERANCE,
    PointGeometry,
    Slopes,
    Values,
    curl,
    levi_civita,
    transformed,
)
from bayesgeom.geometry.volumes import PowerProduct, parallel_volume

MAX_DIMENSION = 10


def require_dimension(d: int) -> None:
    if not 1 <= d <= MAX_DIMENSION:
        raise InvalidModel(f"there must be between 1 and {MAX_DIMENSION} parameters, not {d}")


class Geometry:
    """A chart with a metric g_ij and a symmetric tensor T_ijk, which is zero if left out.

    Symbols are matched to the coordinates by name; any others are constants. `region`, if given,
    covers the coordinates and then the constants.

    >>> x, y = sp.symbols("x y")
    >>> Geometry([x, y], sp.eye(2) / y**2).scalar_curvature(0)
    -2
    """

    def __init__(
        self,
        coordinates: Sequence[sp.Symbol],
        metric: Any,
        skewness: Any = None,
        *,
        region: Region | None = None,
    ) -> None:
        self.coordinates = distinct_symbols(coordinates)
        d = len(self.coordinates)
        require_dimension(d)
        self.metric = sp.ImmutableMatrix(self._tensor(metric, "the metric", 2).tolist())
        zero = np.zeros((d, d, d), dtype=int)
        self.skewness = self._tensor(zero if skewness is None else skewness, "the skewness", 3)
        self.region = region or Region(self.coordinates)
        self._field = Field(region.centre if region else None)
        self._g, self._t = self._field.array(self.metric), self._field.array(self.skewness)
        if any((self._g - self._g.T).flat):
            raise InvalidModel("the metric is not symmetric")
        if any((self._t - self._t.swapaxes(0, 1)).flat) or any((self._t - self._t.T).flat):
            raise InvalidModel("the skewness is not symmetric in its three indices")

    def __repr__(self) -> str:
        return f"Geometry({list(self.coordinates)}, metric={self.metric.tolist()})"

    def _repr_latex_(self) -> str:
        chart = ", ".join(map(sp.latex, self.coordinates))
        return rf"$\displaystyle g({chart}) = {sp.latex(self.metric)}$"

    @cached_property
    def inverse_metric(self) -> sp.ImmutableMatrix:
        """g^ij."""
        return self._answer(lambda: self._inverse[0]).tomatrix().as_immutable()

    @cached_property
    def skewness_trace(self) -> sp.Array:
        """T_i = T_ijk g^jk."""
        return self._answer(lambda: self._trace)

    @cached_property
    def obstruction(self) -> sp.ImmutableMatrix:
        """∂_i T_j − ∂_j T_i. It vanishes exactly when every α has a parallel volume locally."""

        def trace_curl() -> np.ndarray:
            slope = gradient(self._trace, self.coordinates)
            return slope - slope.T

        return self._answer(trace_curl).tomatrix().as_immutable()

    def connection(self, alpha: Any) -> sp.Array:
        """Γ_ij^k at [i, j, k], where Γ_ij,k = Γ⁽⁰⁾_ij,k − (α/2) T_ijk."""
        return self._answer(lambda: self._connection(alpha))

    def curvature(self, alpha: Any) -> sp.Array:
        """R_ijk^l = ∂_i Γ_jk^l − ∂_j Γ_ik^l + Γ_im^l Γ_jk^m − Γ_jm^l Γ_ik^m at [i, j, k, l]."""

        def tensor() -> np.ndarray:
            gamma, d = self._connection(alpha), len(self.coordinates)
            entries = np.full((d, d, d, d), self._field.zero)
            for i, j, k, last in np.ndindex(entries.shape):
                if i < j:
                    entries[i, j, k, last] = self._curvature(gamma, i, j, k, last)
            return curl(entries)

        return self._answer(tensor)

    def ricci(self, alpha: Any) -> sp.ImmutableMatrix:
        """R_jk = R_ijk^i."""
        return self._answer(lambda: self._ricci(alpha)).tomatrix().as_immutable()

    def scalar_curvature(self, alpha: Any) -> sp.Expr:
        """g^jk R_jk. In two dimensions at α = 0, twice the Gaussian curvature."""
        self._field.renew()
        return (self._ricci(alpha) * self._inverse[0]).sum().expression()

    def parallel_volume(self, alpha: Any) -> PowerProduct:
        """√det g · exp(−αφ/2) with dφ = T_i du^i; `NoClosedForm` if no formula for φ is found."""
        self._field.renew()
        alpha = exact_alpha(alpha, self._symbols)
        trace = self._trace if alpha != 0 else None
        return parallel_volume(self._inverse[1], trace, alpha, self.coordinates, self.region)

    def at(self, points: Any) -> PointGeometry:
        """These formulas evaluated at points of shape (..., d)."""
        if constants := sorted(map(str, set(self._symbols) - set(self.coordinates))):
            raise InvalidData(f"numerical values need a number for {', '.join(constants)}")
        array = self.region.validated(points)
        flat = array.reshape(-1, len(self.coordinates))
        metric, skewness = self._numeric_values(flat)
        root, error = self._root(flat, metric)
        coframe = np.linalg.inv(root)

        def slopes() -> Slopes:
            christoffel, *curls = (transformed(t, coframe) for t in self._numeric_slopes(flat))
            return Slopes(christoffel, curls[0], curls[1], error)

        values = Values(root, transformed(skewness, coframe), error)
        return PointGeometry(array.shape[:-1], values, slopes)

    def _root(self, points: Array, metric: Array) -> tuple[Array, Array]:
        """The Cholesky factor, and how far it magnifies the rounding of the components."""
        with np.errstate(all="ignore"):
            scale = np.sqrt(np.einsum("nii->ni", metric))
            unit = np.nan_to_num(metric / scale[:, :, None] / scale[:, None, :])
        least = np.linalg.eigvalsh(unit)[:, 0]
        if (least < 1e-14).any():
            where = self.region.describe(points[least.argmin()])
            raise InvalidData(f"the metric is singular, or not positive definite, at {where}")
        error = np.finfo(float).eps / least**1.5
        if (error > TOLERANCE).any():
            where = self.region.describe(points[least.argmin()])
            raise NotConverged(f"the metric is too close to singular for rounding error at {where}")
        return np.linalg.cholesky(metric), error

    @cached_property
    def _numeric_values(self) -> Callable[[Array], list[Array]]:
        return self._numeric(sp.Array(self.metric), self.skewness)

    @cached_property
    def _numeric_slopes(self) -> Callable[[Array], list[Array]]:
        self._field.renew()
        curls = [curl(gradient(t, self.coordinates)) for t in (self._levi_civita, self._t)]
        return self._numeric(*map(expressions, [self._levi_civita, *curls]))

    def _numeric(self, *tensors: sp.Array) -> Callable[[Array], list[Array]]:
        function = at_points(self.coordinates, [entry for t in tensors for entry in sp.flatten(t)])
        cuts = np.cumsum([np.prod(t.shape) for t in tensors[:-1]])

        def evaluate(points: Array) -> list[Array]:
            values = function(points)
            if not np.isfinite(values).all():
                where = self.region.describe(points[~np.isfinite(values).all(axis=1)][0])
                raise InvalidData(f"the geometry is singular at {where}")
            parts = zip(np.split(values, cuts, axis=1), tensors, strict=True)
            return [part.reshape(len(points), *tensor.shape) for part, tensor in parts]

        return evaluate

    def _tensor(self, components: Any, name: str, rank: int) -> sp.Array:
        nested = components.tolist() if hasattr(components, "tolist") else components
        entries, shape = np.array(nested, dtype=object), (len(self.coordinates),) * rank
        if entries.shape != shape:
            raise InvalidModel(f"{name} must have shape {shape}, not {entries.shape}")
        exact = [in_symbols(exactly(entry, name), self.coordinates) for entry in entries.flat]
        return sp.Array(exact, shape)

    def _answer(self, compute: Callable[[], np.ndarray]) -> sp.Array:
        self._field.renew()
        return expressions(compute())

    @cached_property
    def _symbols(self) -> set[sp.Symbol]:
        return {*self.coordinates, *self.metric.free_symbols, *self.skewness.free_symbols}

    @cached_property
    def _inverse(self) -> tuple[np.ndarray, Quotient]:
        try:
            return inverse(self._g)
        except ZeroDivisionError:
            raise InvalidModel("the metric is singular everywhere") from None

    @cached_property
    def _trace(self) -> np.ndarray:
        return (self._t * self._inverse[0]).sum(axis=(1, 2))

    @cached_property
    def _levi_civita(self) -> np.ndarray:
        return levi_civita(gradient(self._g, self.coordinates))

    def _connection(self, alpha: Any) -> np.ndarray:
        half = self._field(exact_alpha(alpha, self._symbols)) / 2
        lowered = self._levi_civita - self._t * half
        gamma = np.empty_like(lowered)
        for i, j in zip(*np.triu_indices(len(gamma)), strict=True):
            gamma[i, j] = gamma[j, i] = lowered[i, j] @ self._inverse[0]
        return gamma

    def _curvature(self, gamma: np.ndarray, i: int, j: int, k: int, last: int) -> Quotient:
        u = self.coordinates
        slopes = gamma[j, k, last].diff(u[i]) - gamma[i, k, last].diff(u[j])
        return slopes + gamma[i, :, last] @ gamma[j, k] - gamma[j, :, last] @ gamma[i, k]

    def _ricci(self, alpha: Any) -> np.ndarray:
        gamma, d = self._connection(alpha), len(self.coordinates)
        ricci = np.full((d, d), self._field.zero)
        for i, j, k in np.ndindex(d, d, d):
            if i != j:
                ricci[j, k] += self._curvature(gamma, i, j, k, i)
        return ricci
