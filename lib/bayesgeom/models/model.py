"""A statistical model: what a reader types, and the two routes to its geometry."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import sympy as sp

from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region
from bayesgeom._core.symbols import in_symbols, numeric_alpha
from bayesgeom.errors import InvalidData, InvalidModel, NoClosedForm
from bayesgeom.geometry import paths
from bayesgeom.geometry.exact import Geometry
from bayesgeom.geometry.pointwise import PointGeometry
from bayesgeom.models import closed_forms, numerical
from bayesgeom.models.declaration import Declaration
from bayesgeom.models.laws import Law, Table

Domains = Mapping[sp.Symbol, Any]


class Model:
    """A regular parametric family. Build one with a ``from_`` constructor.

    A domain is a SymPy set or a pair (a, b), the open interval. `where` cuts the box of the
    parameters by inequalities. `constants` gives each other symbol a domain or a number; the
    numerical routes need numbers.

    >>> p = sp.Symbol("p")
    >>> Model.from_probabilities([1 - p, p], parameters={p: (0, 1)}).geometry.metric
    Matrix([[1/(p*(1 - p))]])
    """

    def __init__(self, declaration: Declaration, law: Law) -> None:
        self.parameters = declaration.parameters
        self.constants = declaration.constants
        self.variables = declaration.variables
        self.law = law

    @classmethod
    def from_density(
        cls,
        density: Any,
        variables: Domains,
        parameters: Domains,
        *,
        where: Any = None,
        constants: Domains | None = None,
    ) -> Self:
        """The model with this density, or this probability function if the variables are counts."""
        declared = Declaration(variables, parameters, constants, where)
        return cls(declared, declared.density(declared.read(density, "the density"), logged=False))

    @classmethod
    def from_log_density(
        cls,
        log_density: Any,
        variables: Domains,
        parameters: Domains,
        *,
        where: Any = None,
        constants: Domains | None = None,
    ) -> Self:
        """The same from the logarithm, with its normalising constant."""
        declared = Declaration(variables, parameters, constants, where)
        expression = declared.read(log_density, "the log-density")
        return cls(declared, declared.density(expression, logged=True))

    @classmethod
    def from_probabilities(
        cls,
        probabilities: Any,
        parameters: Domains,
        *,
        where: Any = None,
        constants: Domains | None = None,
    ) -> Self:
        """The model on the outcomes 0, 1, …, on the part of the box where all are possible."""
        declared = Declaration({}, parameters, constants, where)
        if not np.iterable(probabilities) and not isinstance(probabilities, sp.MatrixBase):
            raise InvalidModel("the probabilities must be a list, with one for each outcome")
        table = [declared.read(p, "a probability") for p in probabilities]
        return cls(declared, declared.table(table, np.arange(len(table))[:, None]))

    @property
    def dimension(self) -> int:
        """The number of parameters."""
        return len(self.parameters)

    @property
    def region(self) -> Region:
        """The parameters' domain, for the numerical routes."""
        if self.constants:
            name = self.constants[0]
            raise InvalidData(f"this needs a number for {name}, as in constants={{{name}: 5}}")
        return self.law.region

    @property
    def probabilities(self) -> list[sp.Expr]:
        """The probability of each outcome of a finite model."""
        if not isinstance(self.law, Table):
            raise InvalidData("this model has no short list of outcomes; see model.log_density")
        return [self.in_own_symbols(p) for p in self.law.probabilities]

    @property
    def log_density(self) -> sp.Expr:
        """The log-density, in the variables. A list of probabilities has the variable `x`."""
        if not isinstance(self.law, Table):
            return self.in_own_symbols(self.law.log_density)
        variables = list(self.variables) or [sp.Symbol("x")]
        cases = [
            (log, sp.And(*map(sp.Eq, variables, map(sp.nsimplify, outcome))))
            for log, outcome in zip(self.law.logarithms, self.law.outcomes, strict=True)
        ]
        return self.in_own_symbols(sp.Piecewise(*cases))

    @property
    def geometry(self) -> Geometry:
        """The exact geometry, in the reader's symbols; or `NoClosedForm`."""
        if isinstance(self._closed_form, NoClosedForm):
            raise NoClosedForm(*self._closed_form.args)
        return self._closed_form

    @property
    def has_closed_form(self) -> bool:
        """Whether `geometry` will answer."""
        return isinstance(self._closed_form, Geometry)

    def geometry_at(self, points: Any) -> PointGeometry:
        """The geometry at points of shape (..., d), by sums or quadrature, never from a formula.

        It is good to 1e-8 in an orthonormal frame, or `NotConverged` is raised.
        """
        return numerical.geometry_at(self.law, self.region.validated(points))

    def quickest_geometry_at(self, points: Any) -> PointGeometry:
        """The same numbers by the cheaper route, for solvers that ask again and again."""
        if isinstance(self.law, Table) or self.dimension > 3 or not self.has_closed_form:
            return self.geometry_at(points)
        return self.geometry.at(self.region.validated(points))

    def geodesic(self, start: Any, end: Any, alpha: Any) -> paths.Geodesic:
        """The α-geodesic that is at `start` at time 0 and at `end` at time 1."""
        ends = [self.region.validated(start, "start"), self.region.validated(end, "end")]
        if any(point.ndim > 1 for point in ends):
            raise InvalidData("start and end must each be one point")
        at = self.quickest_geometry_at
        return paths.geodesic(at, self.region, ends[0], ends[1], numeric_alpha(alpha))

    def transport(self, vectors: Any, path: Any, alpha: Any, t: Any = 1) -> Array:
        """Carry `vectors` (..., d) from the start of `path` to time t, keeping them α-parallel.

        A path is a geodesic, or a list of corners joined by lines that are straight in the chart
        and share the time equally. The axes of t come first in the result.
        """
        at = self.quickest_geometry_at
        return paths.transport(at, self.region, vectors, path, numeric_alpha(alpha), t)

    def in_own_symbols(self, expression: sp.Basic) -> sp.Basic:
        """`expression` in the symbols with which the model was declared."""
        return in_symbols(expression, [*self.parameters, *self.constants, *self.variables])

    def __repr__(self) -> str:
        return f"Model({self._formula} on {self.law.region})"

    def _repr_latex_(self) -> str:
        left = "p" if isinstance(self.law, Table) else r"\log p"
        chart = ", ".join(map(sp.latex, self.parameters))
        return rf"$\displaystyle {left}({chart}) = {sp.latex(self._formula)}$"

    @property
    def _formula(self) -> sp.Basic:
        return sp.Tuple(*self.probabilities) if isinstance(self.law, Table) else self.log_density

    @cached_property
    def _closed_form(self) -> Geometry | NoClosedForm:
        try:
            tensors = map(self.in_own_symbols, closed_forms.metric_and_skewness(self.law))
            return Geometry(self.parameters, *tensors, region=self.law.region)
        except NoClosedForm as refusal:
            return refusal


def require_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise InvalidData(f"the first argument must be a Model, not {type(model).__name__}")
    return model
