"""Priors: the α-parallel ones, and any that a reader writes down."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.logarithms import as_branches, logarithm, sampled_sign
from bayesgeom._core.compiled import at_points
from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import exact_alpha, exactly, in_symbols, numeric_alpha
from bayesgeom._numerics.objectives import Formula, Objective
from bayesgeom.display import captioned
from bayesgeom.errors import InvalidData, InvalidModel, NoClosedForm, NoParallelPrior, NotConverged
from bayesgeom.geometry.volumes import PowerProduct
from bayesgeom.inference import potentials
from bayesgeom.inference.existence import Existence, prior_existence
from bayesgeom.models.model import Model, require_model
from bayesgeom.models.validation import not_positive, require_declared


class Prior:
    """A positive density in the model's parameters, up to a constant. It need not be proper."""

    def __init__(self, model: Model, density: Any) -> None:
        self.model, region = require_model(model), model.law.region
        typed = exactly(density, "the prior's density")
        require_declared([typed], region.symbols)
        self._typed = as_branches(in_symbols(typed, region.symbols))
        if self._typed == 0:
            raise InvalidModel("the prior's density is zero")
        if where := not_positive(self._typed, region.symbols, region.survey[:200]):
            raise InvalidModel(
                f"the prior is not positive at {where}. To confine it, narrow the model's domain"
            )

    @property
    def density(self) -> sp.Expr:
        """The density in the reader's symbols."""
        return self.model.in_own_symbols(self._typed)

    def log_density(self, points: Any) -> Array:
        """The logarithm at points of shape (..., d), up to one constant for all calls."""
        region = self.model.region
        array = region.validated(points)
        flat = array.reshape(-1, self.model.dimension)
        with np.errstate(all="ignore"):
            values = self._evaluate(flat)
        if not np.isfinite(values).all():
            point = flat[~np.isfinite(values)][0]
            self.model.geometry_at(point)  # says so if the point is singular
            raise NotConverged(
                f"the prior could not be evaluated at {region.describe(point)}. With no formula, "
                f"it is integrated along a line from {region.describe(region.survey[0])}, and "
                "the model must be regular all along that line"
            )
        return values.reshape(array.shape[:-1])

    def objective(self, near: Array) -> Objective:
        """log ρ, for the estimators. Any numerical integration starts from `near`."""
        return self._formula_objective

    def penalty(self, near: Array) -> Objective:
        """log ρ − log √det g, which is the same function in every chart."""
        return self.objective(near) + self._jeffreys.objective(near) * -1

    @property
    def has_closed_form(self) -> bool:
        """Whether `density` will answer."""
        return True

    def __repr__(self) -> str:
        return f"Prior({self.density})"

    def _repr_markdown_(self) -> str:
        return captioned(rf"\rho \propto {sp.latex(self.density)}", "A prior density.")

    @cached_property
    def log_formula(self) -> sp.Expr:
        """log ρ, in the symbols of the model's region."""
        region = self.model.region
        return logarithm(self._typed, sampled_sign(region.symbols, region.survey[:200]))

    @cached_property
    def _evaluate(self) -> Callable[[Array], Array]:
        sums = [log.args[0] for log in self.log_formula.atoms(sp.log)]
        function = at_points(self.model.region.symbols, [self.log_formula], watched=sums)
        return lambda points: function(points)[:, 0]

    @cached_property
    def _formula_objective(self) -> Objective:
        return Formula(self.log_formula, self.model.region.symbols).alone()

    @cached_property
    def _jeffreys(self) -> "ParallelPrior":
        return parallel_prior(self.model, 0)


class ParallelPrior(Prior):
    """The volume that the α-connection keeps constant: ρ = √det g · exp(−αφ/2), dφ = T_i du^i."""

    def __init__(self, model: Model, alpha: sp.Expr, existence: Existence) -> None:
        self.model, self.alpha, self.existence = model, alpha, existence

    @property
    def density(self) -> sp.Expr:
        """The density in the reader's symbols, up to a constant; or `NoClosedForm`."""
        return self._product.expression()

    @cached_property
    def has_closed_form(self) -> bool:
        """Whether `density` will answer."""
        with suppress(NoClosedForm):
            return self._product is not None
        return False

    def objective(self, near: Array) -> Objective:
        if self.has_closed_form:
            return self._formula_objective
        if self.alpha == 0:
            return potentials.log_volume(self.model)
        return self._jeffreys.objective(near) + self.penalty(near)

    def penalty(self, near: Array) -> Objective:
        symbols = self.model.region.symbols
        if self.alpha == 0:
            return Formula(sp.S.Zero, symbols).alone()
        if self.has_closed_form:
            return Formula(self.log_formula - self._jeffreys.log_formula, symbols).alone()
        return potentials.potential(self.model, near) * (-numeric_alpha(self.alpha) / 2)

    def __repr__(self) -> str:
        formula = self.density if self.has_closed_form else "no closed form"
        return f"ParallelPrior(alpha={self.alpha}, {formula}; exists {self.existence.settled})"

    def _repr_markdown_(self) -> str:
        name, settled = rf"\rho^{{({sp.latex(self.alpha)})}}", self.existence.settled
        if self.has_closed_form:
            formula = sp.latex(self.density, order="ilex")
            return captioned(rf"{name} \propto {formula}", f"Its existence was settled {settled}.")
        caption = f"No closed form; log_density gives its values. Existence was settled {settled}."
        return captioned(rf"{name} \propto \sqrt{{\det g}}\, e^{{-\alpha\phi/2}}", caption)

    @cached_property
    def _product(self) -> PowerProduct:
        return self.model.geometry.parallel_volume(self.alpha)

    @cached_property
    def log_formula(self) -> sp.Expr:
        numeric_alpha(self.alpha)
        return in_symbols(self._product.logarithm(), self.model.region.symbols)

    @cached_property
    def _evaluate(self) -> Callable[[Array], Array]:
        if self.has_closed_form:
            return super()._evaluate
        objective = self.objective(self.model.region.survey[0])
        return lambda points: objective.value(points)[0]


def parallel_prior(model: Model, alpha: Any) -> ParallelPrior:
    """The α-parallel prior, for a number or a symbol α; α = 0 is Jeffreys' prior.

    >>> from bayesgeom import families
    >>> parallel_prior(families.normal(), sp.Symbol("alpha")).density
    sigma**(-3*alpha - 2)
    """
    value = exact_alpha(alpha, require_model(model).law.region.symbols)
    if value == 0:
        return ParallelPrior(model, value, Existence(True, "exactly", "α = 0 always has one"))
    existence = prior_existence(model)
    if not existence:
        raise NoParallelPrior(
            f"this model has no parallel prior for α = {alpha}: {existence.reason} (settled "
            f"{existence.settled}). Jeffreys' prior, α = 0, exists; bias_corrected needs no prior",
            existence.obstruction,
        )
    return ParallelPrior(model, value, existence)


def require_prior(prior: Any, model: Model) -> Prior:
    if not isinstance(prior, Prior):
        raise InvalidData(
            f"the prior must come from parallel_prior(model, alpha) or Prior(model, density), "
            f"not be {prior!r}"
        )
    if prior.model is not model and repr(prior.model) != repr(model):
        raise InvalidData("the prior was made for another model")
    return prior
