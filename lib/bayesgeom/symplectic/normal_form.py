"""What a symplectic map cannot change about a covariance."""

from typing import Any

import numpy as np
import sympy as sp
from scipy.linalg import eigh

from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import exactly
from bayesgeom.errors import NoClosedForm
from bayesgeom.symplectic.inputs import covariance_root
from bayesgeom.symplectic.linear import has_simple_radicals, with_form


def williamson(covariance: Any) -> tuple[Array, Array]:
    """Ascending values ν and a symplectic S with Σ = S diag(ν, ν) Sᵀ.

    >>> williamson([[4, 0], [0, 9]])[0].round(12)
    array([6.])
    """
    root = covariance_root(covariance, "the covariance")
    j, d = with_form(root, "the covariance", square=True)[1], len(root) // 2
    # LᵀJL is antisymmetric, so i times it is Hermitian, with eigenvalues ±ν. The real and
    # imaginary parts of an eigenvector span a plane on which it acts as ν times J.
    values, vectors = eigh(1j * (root.T @ j @ root), subset_by_index=(d, 2 * d - 1))
    rotation = np.sqrt(2) * np.hstack([vectors.imag, vectors.real])
    return values, root @ rotation / np.sqrt(np.tile(values, 2))


def capacity(covariance: Any) -> Any:
    """The symplectic capacity of the ellipsoid zᵀΣ⁻¹z ≤ 1: π times the least Williamson value."""
    if not isinstance(covariance, sp.MatrixBase):
        return np.pi * williamson(covariance)[0][0]
    if not covariance.free_symbols:
        covariance_root(covariance, "the covariance")
    exact = covariance.applyfunc(lambda entry: exactly(entry, "the covariance"))
    sigma, j = with_form(exact, "the covariance", square=True)
    squares = (-((j @ sigma) ** 2)).charpoly()
    if squares.domain.is_QQ or squares.domain.is_ZZ:
        return sp.pi * sp.sqrt(squares.real_roots()[0])
    if not has_simple_radicals(squares):
        raise NoClosedForm("the Williamson values have no usable formula; pass a NumPy array")
    return sp.pi * sp.sqrt(sp.Min(*sp.roots(squares)))
