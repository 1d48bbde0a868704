"""The geometry at a stack of points, as NumPy arrays.

Tensors are held in an orthonormal frame, where the metric is the identity, and turned into the
chart's components only when asked for. An ill-conditioned metric then costs no accuracy.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import numeric_alpha
from bayesgeom._numerics.tolerances import GEOMETRY
from bayesgeom.display import Result, captioned, escape, numbers, tex, tex_number


class Values(NamedTuple):
    """At n points: the lower triangular L with g = L Lᵀ, and T in the frame that L defines."""

    root: Array
    skewness: Array
    error: Array


class Slopes(NamedTuple):
    """In the same frame: Γ⁽⁰⁾_ij,k, then ∂_i A_jkl − ∂_j A_ikl for A = Γ⁽⁰⁾ and for A = T."""

    christoffel: Array
    christoffel_curl: Array
    skewness_curl: Array
    error: Array


def transformed(tensor: Array, *matrices: Array) -> Array:
    """Apply one matrix to each index of a stack of tensors, or the same matrix to all."""
    rank, (n, d) = tensor.ndim - 1, tensor.shape[:2]
    for matrix in matrices * rank if len(matrices) == 1 else matrices:
        flat = matrix @ tensor.reshape(n, d, d ** (rank - 1))
        tensor = flat.swapaxes(1, 2).reshape(tensor.shape)
    return tensor


def levi_civita(metric_slope: np.ndarray) -> np.ndarray:
    """Γ⁽⁰⁾_ij,k from ∂_i g_jk, on the last three axes. Serves floats and exact quotients alike."""
    return (metric_slope + metric_slope.swapaxes(-3, -2) - np.moveaxis(metric_slope, -3, -1)) / 2


def curl(slope: np.ndarray) -> np.ndarray:
    """Antisymmetrise a four-index array in its first two indices."""
    return slope - slope.swapaxes(-4, -3)


def orthonormal_curvature(skewness: Array, slopes: Slopes, alpha: float) -> Array:
    """R_ijkl = ∂_i Γ_jk,l + Γ_ik,m Γ*_jl,m − (i ↔ j), where Γ* belongs to −α."""
    shift = alpha / 2 * skewness
    products = np.einsum("nikm,njlm->nijkl", slopes.christoffel - shift, slopes.christoffel + shift)
    return slopes.christoffel_curl - alpha / 2 * slopes.skewness_curl + curl(products)


def discrepancy(new: Array, old: Array) -> Array:
    """For each point, the largest change of a component, relative to the largest or to 1."""
    axes = tuple(range(1, new.ndim))
    return np.abs(new - old).max(axes) / np.maximum(1, np.abs(new).max(axes))


def slopes_discrepancy(skewness: Array, new: Slopes, old: Slopes) -> Array:
    """The change in what readers get, since a curvature is a difference of large terms."""
    changes = [discrepancy(new.christoffel, old.christoffel)]
    for alpha in (-1, 0, 1):
        curvatures = [orthonormal_curvature(skewness, slopes, alpha) for slopes in (new, old)]
        changes.append(discrepancy(*curvatures))
    return np.max(changes, axis=0)


def rounded(metrics: Array) -> Array:
    """For display: without the entries that are rounding error beside the diagonal."""
    scale = np.sqrt(np.einsum("...ii->...i", metrics))
    return np.where(np.abs(metrics) < GEOMETRY * scale[..., None] * scale[..., None, :], 0, metrics)


class PointGeometry(Result):
    """The names of `Geometry`, as arrays whose leading axes are those of the `points`.

    The metric and the skewness are computed at once; what needs derivatives, on first use.
    """

    def __init__(
        self,
        coordinates: Sequence[sp.Symbol],
        points: Array,
        values: Values,
        slopes: Callable[[], Slopes],
    ) -> None:
        self.coordinates, self.points = tuple(coordinates), points
        self._shape, self._compute_slopes = points.shape[:-1], slopes
        self._root, self._skewness, self._error = values

    def __repr__(self) -> str:
        place = f"{self._chart(str)} = {numbers(self.points)}"
        return f"PointGeometry at {place}, with the metric\n{numbers(rounded(self.metric))}"

    def _repr_markdown_(self) -> str:
        if not self.points.size:
            return escape(repr(self))
        first, d = self.points.reshape(-1, len(self.coordinates))[0], len(self.coordinates)
        rows = [
            " & ".join(map(tex_number, row)) for row in rounded(self.metric.reshape(-1, d, d)[0])
        ]
        matrix = r"\begin{pmatrix}" + r" \\ ".join(rows) + r"\end{pmatrix}"
        place = ", ".join(map(tex_number, first))
        which = f" at the first of {self.points.size // d} points" if self._shape else ""
        return captioned(
            rf"g = {matrix} \quad\text{{at}}\quad {self._chart(tex)} = ({place})",
            f"The metric{which}.",
        )

    def _chart(self, name: Callable[[sp.Symbol], str]) -> str:
        return f"({', '.join(map(name, self.coordinates))})"

    @property
    def metric(self) -> Array:
        """g_ij."""
        return self._shaped(self._root @ self._root.mT)

    @property
    def skewness(self) -> Array:
        """T_ijk."""
        return self._shaped(transformed(self._skewness, self._root))

    @property
    def inverse_metric(self) -> Array:
        """g^ij."""
        return self._shaped(self._frame @ self._frame.mT)

    @property
    def skewness_trace(self) -> Array:
        """T_i = T_ijk g^jk."""
        return self._shaped(transformed(self._skewness_trace, self._root))

    @property
    def log_volume(self) -> Array:
        """log √det g."""
        return self._shaped(np.log(np.einsum("nii->ni", self._root)).sum(axis=1))

    @property
    def frame(self) -> Array:
        """A matrix whose columns are an orthonormal basis."""
        return self._shaped(self._frame)

    @property
    def error(self) -> Array:
        """The estimated error of g and T in an orthonormal frame, relative to their size or 1."""
        return self._shaped(self._error)

    @property
    def derivative_error(self) -> Array:
        """The same for the connections and curvatures with −1 ≤ α ≤ 1."""
        return self._shaped(self._slopes.error)

    def connection(self, alpha: Any) -> Array:
        """Γ_ij^k."""
        lowered = self._christoffel - numeric_alpha(alpha) / 2 * self._skewness
        root = self._root
        return self._shaped(transformed(lowered, root, root, self._frame))

    def curvature(self, alpha: Any) -> Array:
        """R_ijk^l."""
        root = self._root
        return self._shaped(transformed(self._curvature(alpha), root, root, root, self._frame))

    def ricci(self, alpha: Any) -> Array:
        """R_jk = R_ijk^i."""
        trace = np.einsum("nijki->njk", self._curvature(alpha))
        return self._shaped(transformed(trace, self._root))

    def scalar_curvature(self, alpha: Any) -> Array:
        """g^jk R_ijk^i."""
        return self._shaped(np.einsum("nijji->n", self._curvature(alpha)))

    @property
    def obstruction(self) -> Array:
        """∂_i T_j − ∂_j T_i, which is −2 R_ijk^k at α = 1."""
        trace = np.einsum("nijkk->nij", self._curvature(1))
        return self._shaped(transformed(-2 * trace, self._root))

    @property
    def _christoffel(self) -> Array:
        return self._slopes.christoffel

    @property
    def _skewness_trace(self) -> Array:
        return np.asarray(np.einsum("nijj->ni", self._skewness))

    def _curvature(self, alpha: Any) -> Array:
        return orthonormal_curvature(self._skewness, self._slopes, numeric_alpha(alpha))

    @cached_property
    def _slopes(self) -> Slopes:
        return self._compute_slopes()

    @cached_property
    def _frame(self) -> Array:
        return np.linalg.inv(self._root).mT

    def _shaped(self, stack: Array) -> Array:
        return stack.reshape(self._shape + stack.shape[1:])
