"""Linear symplectic algebra. SymPy matrices get exact answers, and anything else NumPy ones."""

from typing import Any

import numpy as np
import sympy as sp
from scipy.linalg import expm, null_space, orth

from bayesgeom._algebra.field import Field
from bayesgeom._core.reading import finite_array
from bayesgeom._core.symbols import exactly
from bayesgeom.errors import InvalidData, NoClosedForm

_NEGLIGIBLE = 1e-10  # for a product of unit vectors


def standard_form(d: int) -> sp.Matrix:
    """J = [[0, I], [−I, 0]], so that ω(z, w) = zᵀJw."""
    if not isinstance(d, int | np.integer) or d < 1:
        raise InvalidData(f"d must be a positive whole number, not {d!r}")
    return sp.Matrix(sp.BlockMatrix([[sp.zeros(d), sp.eye(d)], [-sp.eye(d), sp.zeros(d)]]))


def defect(matrix: Any) -> Any:
    """SᵀJS − J, which is zero exactly when S is symplectic."""
    s, j = with_form(matrix, "the matrix", square=True)
    residual = s.T @ j @ s - j
    if not isinstance(s, sp.MatrixBase):
        return residual
    field = Field()  # finds the zeros among nested radicals, on which simplify can take minutes
    return residual.applyfunc(lambda entry: sp.simplify(entry) if field(entry) else sp.S.Zero)


def linear_flow(hessian: Any, t: Any = 1) -> Any:
    """exp(tJA), the flow of the Hamiltonian H = zᵀAz/2."""
    a, j = with_form(hessian, "the Hessian", square=True)
    if isinstance(a, sp.MatrixBase):
        if a.is_symmetric():
            return _exact_flow(j @ a, exactly(t, "t"))
    elif np.abs(a - a.T).max() <= _NEGLIGIBLE * np.abs(a).max():
        return expm(finite_array(t, "t")[..., None, None] * (j @ a))
    raise InvalidData("the Hessian is not symmetric")


def complement(vectors: Any) -> Any:
    """Columns that span all z with ω(w, z) = 0 for every column w of `vectors`."""
    w, j = with_form(vectors, "the vectors", square=False)
    if isinstance(w, sp.MatrixBase):
        return sp.Matrix.hstack(sp.zeros(w.rows, 0), *(w.T @ j).nullspace(simplify=True))
    return null_space(_orthonormal(w).T @ j, rcond=_NEGLIGIBLE)


def subspace_kinds(vectors: Any) -> tuple[str, ...]:
    """Which of isotropic, coisotropic, Lagrangian and symplectic the span of the columns is.

    >>> subspace_kinds([[1], [0]])
    ('isotropic', 'coisotropic', 'Lagrangian')
    """
    w, j = with_form(vectors, "the vectors", square=False)
    if isinstance(w, sp.MatrixBase):
        size, rank = w.rank(simplify=True), (w.T @ j @ w).rank(simplify=True)
    else:
        w = _orthonormal(w)
        size, rank = w.shape[1], (np.linalg.svdvals(w.T @ j @ w) > _NEGLIGIBLE).sum()
    shared, other = size - rank, j.shape[0] - size  # the dimensions of W ∩ W^ω and of W^ω
    kinds = {
        "isotropic": shared == size,
        "coisotropic": shared == other,
        "Lagrangian": shared == size == other,
        "symplectic": shared == 0,
    }
    return tuple(kind for kind, holds in kinds.items() if holds)


def with_form(matrix: Any, name: str, *, square: bool) -> tuple[Any, Any]:
    """A matrix with 2d rows, and J of the same kind."""
    exact = isinstance(matrix, sp.MatrixBase)
    read = matrix if exact else finite_array(matrix, name)
    shape = read.shape
    if len(shape) != 2 or shape[0] % 2 or not shape[0] or (square and shape[0] != shape[1]):
        raise InvalidData(f"{name} must have shape (2d, {'2d' if square else 'k'}), not {shape}")
    d = shape[0] // 2
    return read, standard_form(d) if exact else np.eye(2 * d, k=d) - np.eye(2 * d, k=-d)


def has_simple_radicals(polynomial: sp.PurePoly) -> bool:
    """Whether square roots give every root. Beyond that, SymPy's formulas are of no use."""
    factors = sp.factor_list(polynomial.as_expr())[1]
    return all(sp.degree(factor, polynomial.gen) <= 2 for factor, _ in factors)


def _exact_flow(generator: sp.Matrix, t: sp.Expr) -> sp.Matrix:
    if not has_simple_radicals(generator.charpoly()):
        raise NoClosedForm(
            "this flow's frequencies are nested radicals; pass a NumPy array instead"
        )
    return (t * generator).exp().applyfunc(sp.simplify)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=0)
    return np.asarray(orth(vectors[:, lengths > 0] / lengths[lengths > 0], rcond=_NEGLIGIBLE))
