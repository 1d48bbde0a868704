"""The exact geometry of a metric and a skewness tensor."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.elimination import inverse
from bayesgeom._algebra.field import Field, expressions, gradient
from bayesgeom._algebra.signs import Signs
from bayesgeom._core.compiled import Compiled
from bayesgeom._core.operations import EPSILON
from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region
from bayesgeom._core.symbols import distinct_symbols, exact_alpha, exactly, in_symbols
from bayesgeom._numerics.tolerances import GEOMETRY, ROUNDING, SINGULAR
from bayesgeom.display import tex
from bayesgeom.errors import InvalidData, InvalidModel, NotConverged
from bayesgeom.geometry.pointwise import (
    PointGeometry,
    Slopes,
    Values,
    curl,
    transformed,
)
from bayesgeom.geometry.tensors import Tensors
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

    error = derivative_error = 0  # as for a `PointGeometry`, but these are formulas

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
        self._signs_at = region.centre if region else None
        exact = self._exact()
        if any((exact.g - exact.g.T).flat):
            raise InvalidModel("the metric is not symmetric")
        if any((exact.t - exact.t.swapaxes(0, 1)).flat) or any((exact.t - exact.t.T).flat):
            raise InvalidModel("the skewness is not symmetric in its three indices")

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if not isinstance(value, Compiled)
        }

    def __repr__(self) -> str:
        return f"Geometry({list(self.coordinates)}, metric={self.metric.tolist()})"

    def _repr_latex_(self) -> str:
        chart = ", ".join(map(tex, self.coordinates))
        return rf"$\displaystyle g({chart}) = {tex(self.metric)}$"

    @cached_property
    def inverse_metric(self) -> sp.ImmutableMatrix:
        """g^ij."""
        return _matrix(self._exact().inverse[0])

    @cached_property
    def skewness_trace(self) -> sp.Array:
        """T_i = T_ijk g^jk."""
        return expressions(self._exact().trace)

    @cached_property
    def log_volume(self) -> sp.Expr:
        """log √det g."""
        return sp.log(self._exact().inverse[1].expression()) / 2

    @cached_property
    def frame(self) -> sp.ImmutableMatrix:
        """A matrix whose columns are an orthonormal basis."""
        lower, diagonal = self.metric.LDLdecomposition(hermitian=False)
        columns = _matrix(inverse(self._exact().field.array(lower))[0]).T
        return columns @ sp.diag(*(1 / sp.sqrt(sp.factor(size)) for size in diagonal.diagonal()))

    @cached_property
    def obstruction(self) -> sp.ImmutableMatrix:
        """∂_i T_j − ∂_j T_i. It vanishes exactly when every α has a parallel volume locally."""
        slope = gradient(self._exact().trace, self.coordinates)
        return _matrix(slope - slope.T)

    def connection(self, alpha: Any) -> sp.Array:
        """Γ_ij^k at [i, j, k], where Γ_ij,k = Γ⁽⁰⁾_ij,k − (α/2) T_ijk."""
        return expressions(self._exact().connection(self._alpha(alpha)))

    def curvature(self, alpha: Any) -> sp.Array:
        """R_ijk^l = ∂_i Γ_jk^l − ∂_j Γ_ik^l + Γ_im^l Γ_jk^m − Γ_jm^l Γ_ik^m at [i, j, k, l]."""
        return expressions(self._exact().curvature(self._alpha(alpha)))

    def ricci(self, alpha: Any) -> sp.ImmutableMatrix:
        """R_jk = R_ijk^i."""
        return _matrix(self._exact().ricci(self._alpha(alpha)))

    def scalar_curvature(self, alpha: Any) -> sp.Expr:
        """g^jk R_jk. In two dimensions at α = 0, twice the Gaussian curvature."""
        exact = self._exact()
        return (exact.ricci(self._alpha(alpha)) * exact.inverse[0]).sum().expression()

    def parallel_volume(self, alpha: Any) -> PowerProduct:
        """√det g · exp(−αφ/2) with dφ = T_i du^i; `NoClosedForm` if no formula for φ is found."""
        alpha, exact = self._alpha(alpha), self._exact()
        trace = exact.trace if alpha != 0 else None
        return parallel_volume(exact.inverse[1], trace, alpha, self.coordinates, Signs(self.region))

    def at(self, points: Any) -> PointGeometry:
        """These formulas evaluated at points of shape (..., d)."""
        if constants := sorted(map(str, self._symbols - set(self.coordinates))):
            raise InvalidData(f"numerical values need a number for {', '.join(constants)}")
        array = self.region.validated(points)
        flat = array.reshape(-1, len(self.coordinates))
        for within in (ROUNDING, 2 * EPSILON):  # a nearly singular metric needs every digit
            metric, skewness = self._evaluated(self._compiled_values, flat, (2, 3), within)
            if ((error := within * self._magnification(flat, metric)) <= GEOMETRY).all():
                break
        else:
            where = self.region.describe(flat[error.argmax()])
            raise NotConverged(f"the metric is too close to singular for rounding error at {where}")
        root = np.linalg.cholesky(metric)
        values = Values(root, transformed(skewness, np.linalg.inv(root)), error)
        return PointGeometry(
            self.coordinates, array, values, partial(Geometry._slopes, self, flat, values)
        )

    def _slopes(self, points: Array, values: Values) -> Slopes:
        tensors = self._evaluated(self._compiled_slopes, points, (3, 4, 4), ROUNDING)
        coframe = np.linalg.inv(values.root)
        return Slopes._make([*(transformed(tensor, coframe) for tensor in tensors), values.error])

    def _magnification(self, points: Array, metric: Array) -> Array:
        """How far an orthonormal frame magnifies the rounding of the components."""
        with np.errstate(all="ignore"):
            scale = np.sqrt(np.einsum("nii->ni", metric))
            unit = np.nan_to_num(metric / scale[:, :, None] / scale[:, None, :])
        least = np.linalg.eigvalsh(unit)[:, 0]
        if (least < SINGULAR).any():
            where = self.region.describe(points[least.argmin()])
            raise InvalidData(f"the metric is singular, or not positive definite, at {where}")
        return np.asarray(least**-1.5)

    @cached_property
    def _compiled_values(self) -> Compiled:
        return Compiled(self.coordinates, [*self.metric, *sp.flatten(self.skewness)])

    @cached_property
    def _compiled_slopes(self) -> Compiled:
        exact = self._exact()
        curls = [curl(gradient(t, self.coordinates)) for t in (exact.levi_civita, exact.t)]
        return Compiled(
            self.coordinates,
            [x for t in (exact.levi_civita, *curls) for x in sp.flatten(expressions(t))],
        )

    def _evaluated(
        self, function: Compiled, points: Array, ranks: Sequence[int], within: float
    ) -> list[Array]:
        values, d = function.precise(points, within=within), len(self.coordinates)
        if (singular := np.isnan(values).any(axis=1)).any():
            raise InvalidData(
                f"the geometry is singular at {self.region.describe(points[singular][0])}"
            )
        parts = np.split(values, np.cumsum([d**rank for rank in ranks[:-1]]), axis=1)
        return [
            part.reshape(len(points), *[d] * rank) for part, rank in zip(parts, ranks, strict=True)
        ]

    def _tensor(self, components: Any, name: str, rank: int) -> sp.Array:
        nested = components.tolist() if hasattr(components, "tolist") else components
        entries, shape = np.array(nested, dtype=object), (len(self.coordinates),) * rank
        if entries.shape != shape:
            raise InvalidModel(f"{name} must have shape {shape}, not {entries.shape}")
        exact = [in_symbols(exactly(entry, name), self.coordinates) for entry in entries.flat]
        return sp.Array(exact, shape)

    def _alpha(self, alpha: Any) -> sp.Expr:
        return exact_alpha(alpha, self._symbols)

    def _exact(self) -> Tensors:
        """Each request has a field of its own, so none can use up or disturb another's."""
        return Tensors(Field(self._signs_at), self.coordinates, self.metric, self.skewness)

    @cached_property
    def _symbols(self) -> set[sp.Symbol]:
        return {*self.coordinates, *self.metric.free_symbols, *self.skewness.free_symbols}


def _matrix(quotients: np.ndarray) -> sp.ImmutableMatrix:
    return expressions(quotients).tomatrix().as_immutable()
