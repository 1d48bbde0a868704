"""Differential forms in a chart, exactly.

A 1-form is the list of its components. A 2-form is the antisymmetric matrix ω_ij = ω(∂_i, ∂_j).
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import sympy as sp

from bayesgeom._core.symbols import distinct_symbols, exactly, in_symbols, real_derivative
from bayesgeom.errors import InvalidData
from bayesgeom.geometry.divergences import read_divergence
from bayesgeom.symplectic.linear import standard_form

Chart = Sequence[sp.Symbol]


def exterior_derivative(form: Any, chart: Chart) -> sp.Matrix | sp.Array:
    """∂_i β_j − ∂_j β_i for a 1-form, and the cyclic sum of ∂_i ω_jk for a 2-form."""
    d, matrix = len(chart), _matrix(form, chart)
    if matrix.shape == (d, 1):
        slope = _jacobian(matrix, chart).T
        return (slope - slope.T).applyfunc(sp.simplify)
    omega = _two_form(matrix, chart)
    sums = [
        omega[j, k].diff(chart[i]) + omega[k, i].diff(chart[j]) + omega[i, j].diff(chart[k])
        for i, j, k in product(range(d), repeat=3)
    ]
    return sp.Array(list(map(sp.simplify, sums)), (d, d, d))


def pull_back(form: Any, target: Chart, mapping: Any, source: Chart) -> sp.Matrix:
    """Mᵀ ω M: the 2-form on `target`, read through the map whose components are `mapping`."""
    image = _matrix(mapping, source)
    if image.shape != (len(target), 1):
        raise InvalidData(f"the map needs {len(target)} components, not shape {image.shape}")
    there = _two_form(form, target).xreplace(dict(zip(target, image, strict=True)))
    jacobian = _jacobian(image, source)
    return (jacobian.T @ there @ jacobian).applyfunc(sp.simplify)


def map_defect(mapping: Any, chart: Chart, form: Any = None) -> sp.Matrix:
    """The pulled-back form less the form, by default Σ dq∧dp: zero for a canonical map."""
    omega = _two_form(form, chart)
    return (pull_back(omega, chart, mapping, chart) - omega).applyfunc(sp.simplify)


def hamiltonian_field(hamiltonian: Any, chart: Chart, form: Any = None) -> sp.Matrix:
    """The field X with ω(X, ·) = dH. For the default form it is J∇H."""
    omega = _two_form(form, chart)
    if sp.simplify(omega.det()) == 0:
        raise InvalidData("the form is degenerate, so it determines no field")
    slope = _jacobian(_matrix([hamiltonian], chart), chart).T
    return (omega.T.inv() @ slope).applyfunc(sp.simplify)


def divergence_form(divergence: Any, first: Chart, second: Chart) -> sp.Matrix:
    """∂_i ∂′_j D du^i∧du′^j, in the chart that lists `first` and then `second`."""
    expression = read_divergence(divergence, first, second)
    momenta = [expression.diff(u) for u in first]
    cotangent = [*first, *second]
    return pull_back(standard_form(len(first)), cotangent, [*first, *momenta], cotangent)


def _jacobian(column: sp.Matrix, chart: Chart) -> sp.Matrix:
    return sp.Matrix([[real_derivative(entry, u) for u in chart] for entry in column])


def _matrix(entries: Any, chart: Chart) -> sp.Matrix:
    nested = entries.tolist() if hasattr(entries, "tolist") else entries
    if not isinstance(nested, list | tuple):
        raise InvalidData(f"a form or a map must be a list or matrix of components, not {entries}")
    exact = [[exactly(x, "a component") for x in sp.flatten([row])] for row in nested]
    return in_symbols(sp.Matrix(exact), distinct_symbols(chart))


def _two_form(form: Any, chart: Chart) -> sp.Matrix:
    omega = standard_form(len(chart) // 2) if form is None else _matrix(form, chart)
    if omega.shape != (len(chart),) * 2:
        raise InvalidData(f"a form of shape {omega.shape} does not fit {len(chart)} coordinates")
    if not omega.is_anti_symmetric():
        raise InvalidData("a 2-form must be antisymmetric")
    return omega
