"""A statistical model: what a reader types, and the two routes to its geometry."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import sympy as sp

from bayesgeom._algebra.field import NUMERICAL_ROUTE
from bayesgeom._core.reading import Array
from bayesgeom._core.region import Region
from bayesgeom._core.symbols import in_symbols, numeric_alpha
from bayesgeom._numerics.tolerances import GEOMETRY
from bayesgeom.display import tex
from bayesgeom.errors import InvalidData, InvalidModel, NoClosedForm, NotConverged
from bayesgeom.geometry import paths
from bayesgeom.geometry.exact import Geometry, require_dimension
from bayesgeom.geometry.pointwise import PointGeometry, Slopes, Values
from bayesgeom.models import closed_forms
from bayesgeom.models.declaration import Declaration
from bayesgeom.models.laws import Law
from bayesgeom.models.numerical import slopes_at, values_at
from bayesgeom.models.tables import Table
from bayesgeom.models.validation import require_mass, require_regular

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

    def __init__(self, declared: Declaration, method: Callable[..., Any], *arguments: Any) -> None:
        require_dimension(len(declared.parameters))
        self.parameters = declared.parameters
        self.constants = declared.constants
        self.variables = declared.variables
        self._recipe: tuple[Any, ...] = (declared, method, *arguments)
        self._law = method(declared, *arguments)
        self.law: Law = self._law
        require_regular(self.law)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._recipe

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
        return cls(declared, Declaration.density, declared.read(density, "the density"), False)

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
        return cls(declared, Declaration.density, expression, True)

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
        return cls(declared, Declaration.table, table)

    @property
    def dimension(self) -> int:
        """The number of parameters."""
        return len(self.parameters)

    @property
    def region(self) -> Region:
        """The parameters' domain, for the numerical routes."""
        return self.numerical_law.region

    @property
    def numerical_law(self) -> Law:
        """The law, once every constant is known to be a number."""
        if self.constants:
            name = self.constants[0]
            raise InvalidData(f"this needs a number for {name}, as in constants={{{name}: 5}}")
        return self.law

    @property
    def probabilities(self) -> list[sp.Expr]:
        """The probability of each outcome of a finite model."""
        if not isinstance(self._law, Table):
            raise InvalidData("this model has no short list of outcomes; see model.log_density")
        return [self.in_own_symbols(p) for p in self._law.probabilities]

    @property
    def log_density(self) -> sp.Expr:
        """The log-density, in the variables. A list of probabilities has the variable `x`."""
        return self.in_own_symbols(self.law.log_density)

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
        array = self.validated(points)
        flat = array.reshape(-1, self.dimension)
        values = values_at(self.law, flat, persist=False)
        self._require_accuracy(flat, values.error, "the metric and skewness")
        return PointGeometry(
            self.parameters, array, values, partial(Model._slopes, self, flat, values)
        )

    def quickest_geometry_at(self, points: Any) -> PointGeometry:
        """The same numbers by the cheaper route, for solvers that ask again and again."""
        if isinstance(self._law, Table) or self.dimension > 3 or not self.has_closed_form:
            return self.geometry_at(points)
        return self.geometry.at(self.region.validated(points))

    def geodesic(self, start: Any, end: Any, alpha: Any) -> paths.Geodesic:
        """The α-geodesic that is at `start` at time 0 and at `end` at time 1."""
        ends = [self.validated(start, "start"), self.validated(end, "end")]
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

    def validated(self, points: Any, name: str = "points") -> Array:
        """`points` as an array (..., d) inside the domain, or an error that says why."""
        return self.region.validated(points, name)

    def require_mass(self, points: Array) -> None:
        """The mass is tested again wherever an answer is given."""
        require_mass(self.law, points)

    def free_limit(self, point: Array) -> Array:
        """The free point, or for a point on the edge of the box, the furthest one towards it."""
        spans, reach = self.region.spans, self.law.chart.reach
        with np.errstate(all="ignore"):
            free = self.region.free(
                np.clip(point, [s.lower for s in spans], [s.upper for s in spans])
            )
        return free.clip(-reach, reach)

    def copies(self, size: float) -> float:
        """How many times the model's information is in a sample of this many observations."""
        return size

    @property
    def fingerprint(self) -> str:
        """The same for two models that were typed alike."""
        return repr(self)

    def in_own_symbols(self, expression: sp.Basic) -> sp.Basic:
        """`expression` in the symbols with which the model was declared."""
        return in_symbols(expression, [*self.parameters, *self.constants, *self.variables])

    def __repr__(self) -> str:
        return f"Model({self._formula} on {self.law.region})"

    def _repr_latex_(self) -> str:
        left = "p" if isinstance(self._law, Table) else r"\log p"
        chart = ", ".join(map(tex, self.parameters))
        return rf"$\displaystyle {left}({chart}) = {tex(self._formula)}$"

    @property
    def _formula(self) -> sp.Basic:
        return sp.Tuple(*self.probabilities) if isinstance(self._law, Table) else self.log_density

    @cached_property
    def _closed_form(self) -> Geometry | NoClosedForm:
        law = self._law
        try:
            tensors = (
                closed_forms.of_table(law)
                if isinstance(law, Table)
                else closed_forms.of_density(law)
            )
            return Geometry(self.parameters, *map(self.in_own_symbols, tensors), region=law.region)
        except NoClosedForm as refusal:
            return refusal
        except (
            InvalidModel
        ):  # the formulas are symmetric only through an identity that is not known
            return NoClosedForm(f"no closed form could be confirmed; {NUMERICAL_ROUTE}")

    def _slopes(self, points: Array, values: Values) -> Slopes:
        found = slopes_at(self.law, points, values)
        self._require_accuracy(points, found.error, "the connection and curvature")
        return found

    def _require_accuracy(self, points: Array, errors: Array, what: str) -> None:
        if not (failed := ~(errors <= GEOMETRY)).any():
            return
        self.require_mass(points[failed][:1])
        error, where = errors[failed][0], self.region.describe(points[failed][0])
        if np.isnan(error):
            raise InvalidData(f"the metric is singular at {where}: some direction changes nothing")
        reached = f"the error is about {error:.1g}" if error < 1 else "the integrals did not settle"
        raise NotConverged(
            f"{what} could not be found to {GEOMETRY:g} at {where}"
            f": {reached}. A moment of the scores may be infinite there, the metric nearly "
            "singular, or the density too narrow for its distance from the origin"
        )


def require_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise InvalidData(f"the first argument must be a Model, not {type(model).__name__}")
    return model
