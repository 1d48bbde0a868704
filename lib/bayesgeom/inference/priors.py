"""Priors: the α-parallel ones, and any that a reader writes down."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom._algebra.landmarks import components, own_numbers
from bayesgeom._algebra.logarithms import as_branches, derivatives, logarithm
from bayesgeom._algebra.stability import stabilised
from bayesgeom._core.compiled import Compiled
from bayesgeom._core.reading import Array
from bayesgeom._core.symbols import exact_alpha, exactly, in_symbols, numeric_alpha
from bayesgeom._numerics.objectives import Objective
from bayesgeom._numerics.tolerances import GEOMETRY, NEGLIGIBLE
from bayesgeom.display import captioned, tex
from bayesgeom.errors import InvalidData, InvalidModel, NoClosedForm, NoParallelPrior, NotConverged
from bayesgeom.geometry.volumes import PowerProduct
from bayesgeom.inference import potentials
from bayesgeom.inference.existence import Existence, obstruction_among, prior_existence
from bayesgeom.inference.stan import stan_function
from bayesgeom.models.model import Model, require_model
from bayesgeom.models.regression.model import Regression
from bayesgeom.models.validation import not_positive, require_declared

TRIALS = 100  # points about its own numbers at which a prior may be caught being negative


class Prior:
    """A positive density in the model's parameters, up to a constant. It need not be proper."""

    def __init__(self, model: Model, density: Any) -> None:
        self.model, region = require_model(model), model.law.region
        typed = exactly(density, "the prior's density")
        require_declared([typed], region.symbols)
        self._typed = as_branches(in_symbols(typed, region.symbols))
        if self._typed == 0:
            raise InvalidModel("the prior's density is zero")
        Compiled(region.symbols, [self._typed])  # names a function that cannot be evaluated
        near = region.near(own_numbers([self._typed], region.symbols), TRIALS)
        self.require_valid(np.vstack([region.survey[: 2 * TRIALS], near]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Prior, (self.model, self._typed)

    @property
    def density(self) -> sp.Expr:
        """The density in the reader's symbols."""
        return self.model.in_own_symbols(self._typed)

    @property
    def has_closed_form(self) -> bool:
        """Whether `density` will answer."""
        return True

    def log_density(self, points: Any) -> Array:
        """The logarithm at points of shape (..., d), up to one constant for all calls.

        It is a density of the model's own parameters, and is −∞ outside their domain.
        """
        array = self.model.region.shaped(points)
        flat = array.reshape(-1, self.model.dimension)
        values, inside = np.full(len(flat), -np.inf), self.model.region.contains(flat)
        with np.errstate(all="ignore"):
            values[inside] = self._finite(self._evaluate(flat[inside]), flat[inside])
        return values.reshape(array.shape[:-1])

    def gradient(self, points: Any) -> Array:
        """The gradient of `log_density`, at points of shape (..., d) inside the domain."""
        array = self.model.validated(points)
        flat = array.reshape(-1, self.model.dimension)
        with np.errstate(all="ignore"):
            return self._finite(self._slopes(flat), flat).reshape(array.shape)

    def to_stan(self, name: str = "log_prior") -> str:
        """A Stan function that returns the logarithm of the formula; or `NoClosedForm`.

        Its arguments are the parameters, then any symbolic constants and α. It has no Jacobian.
        """
        formula, own = self._logarithm, self.model.law.region.symbols
        others = sorted(formula.free_symbols - set(own), key=str)
        return stan_function(name, [*own, *others], formula)

    def _finite(self, values: Array, points: Array) -> Array:
        if (
            failed := ~np.isfinite(values)
            .reshape(len(points), -1 if len(points) else 1)
            .all(axis=1)
        ).any():
            region, point = self.model.region, points[failed][0]
            self.model.geometry_at(point)  # says so if the point is singular
            along = (
                ". With no formula, it is integrated along a line from "
                f"{region.describe(region.survey[0])}, and the model must be regular all along it"
            )
            raise NotConverged(
                f"the prior could not be evaluated at {region.describe(point)}"
                + (": it is zero or infinite there" if self._by_formula else along)
            )
        return values

    def require_valid(self, points: Array) -> None:
        """What was tested when the prior was made is tested again wherever it gives an answer."""
        law = self.model.law
        if where := not_positive(self._typed, law.region.symbols, points, law.chart.sign):
            raise InvalidModel(
                f"the prior is not positive at {where}. To confine it, narrow the model's domain"
            )

    def objective(self, near: Array) -> Objective:
        """log ρ at free points. Any numerical integration starts from `near`."""
        return self.parts[0]

    def penalty(self, near: Array) -> Objective:
        """log ρ − log √det g, which is the same function in every chart."""
        return self.objective(near) + self._jeffreys.objective(near) * -1

    @cached_property
    def parts(self) -> list[Objective]:
        """log ρ if it has a formula, followed by each component that it mixes."""
        chart = self.model.numerical_law.chart
        logs = [self.log_formula, *self._components] if self._by_formula else []
        return list(map(chart.objective, logs))

    @cached_property
    def landmarks(self) -> list[Array]:
        """The model's, and those of the prior's formula."""
        own = own_numbers([self.log_formula] if self._by_formula else [], self.model.region.symbols)
        return list(map(np.append, self.model.law.landmarks, own))

    def __repr__(self) -> str:
        return f"Prior({self.density})"

    def _repr_markdown_(self) -> str:
        return captioned(rf"\rho \propto {tex(self.density)}", "A prior density.")

    @cached_property
    def log_formula(self) -> sp.Expr:
        """log ρ, in the symbols of the model's region."""
        return self._logarithm

    @property
    def _logarithm(self) -> sp.Expr:
        return logarithm(self._typed, self.model.law.chart.sign)

    def _slopes(self, points: Array) -> Array:
        self.require_valid(points)
        return self._compiled_slopes.precise(points, scale=NEGLIGIBLE)

    @cached_property
    def _compiled_slopes(self) -> Compiled:
        symbols = self.model.region.symbols
        stable = stabilised(self.log_formula, self.model.law.chart.sign)
        return Compiled(symbols, derivatives(stable, symbols, 1))

    @property
    def _by_formula(self) -> bool:
        return True

    @property
    def _components(self) -> list[sp.Expr]:
        return list(components(self.log_formula, self.model.law.chart.sign))

    def _evaluate(self, points: Array) -> Array:
        self.require_valid(points)
        return self._compiled.precise(points, scale=1)[:, 0]

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(
            self.model.region.symbols, [stabilised(self.log_formula, self.model.law.chart.sign)]
        )

    @cached_property
    def _jeffreys(self) -> "ParallelPrior":
        return parallel_prior(self.model, 0)


class ParallelPrior(Prior):
    """The volume that the α-connection keeps constant: ρ = √det g · exp(−αφ/2), dφ = T_i du^i."""

    def __init__(self, model: Model, alpha: sp.Expr, existence: Existence) -> None:
        self.model, self.alpha, self.existence = model, alpha, existence

    def __reduce__(self) -> tuple[Any, ...]:
        return ParallelPrior, (self.model, self.alpha, self.existence)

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

    def require_valid(self, points: Array) -> None:
        if (
            self.existence.settled == "numerically"
            and (found := obstruction_among(self.model, points)[0]) is not None
        ):
            raise _refusal(self.alpha, found)

    def objective(self, near: Array) -> Objective:
        if self._by_formula:
            return self.parts[0]
        if self.alpha == 0:
            return potentials.log_volume(self.model.law)
        return self._jeffreys.objective(near) + self.penalty(near)

    def penalty(self, near: Array) -> Objective:
        if self.alpha == 0 or self._by_formula:
            return self._penalty
        return potentials.potential(self.model.law, near) * (-numeric_alpha(self.alpha) / 2)

    def __repr__(self) -> str:
        formula = self.density if self.has_closed_form else "no closed form"
        return f"ParallelPrior(alpha={self.alpha}, {formula}; exists {self.existence.settled})"

    def _repr_markdown_(self) -> str:
        name, settled = rf"\rho^{{({tex(self.alpha)})}}", self.existence.settled
        if self.has_closed_form:
            formula = tex(self.density, order="ilex")
            return captioned(rf"{name} \propto {formula}", f"Its existence was settled {settled}.")
        caption = f"No closed form; log_density gives its values. Existence was settled {settled}."
        return captioned(rf"{name} \propto \sqrt{{\det g}}\, e^{{-\alpha\phi/2}}", caption)

    @cached_property
    def _product(self) -> PowerProduct:
        return self.model.geometry.parallel_volume(self.alpha)

    @cached_property
    def log_formula(self) -> sp.Expr:
        numeric_alpha(self.alpha)
        return self._logarithm

    @property
    def _logarithm(self) -> sp.Expr:
        return in_symbols(self._product.logarithm(), self.model.law.region.symbols)

    def _slopes(self, points: Array) -> Array:
        if self._by_formula:
            return self._compiled_slopes.precise(points, scale=NEGLIGIBLE)
        return potentials.connection_trace(self.model.law, points, numeric_alpha(self.alpha))

    @cached_property
    def _penalty(self) -> Objective:
        log_ratio = self.log_formula - self._jeffreys.log_formula if self.alpha != 0 else sp.S.Zero
        return self.model.law.chart.objective(log_ratio)

    @property
    def _by_formula(self) -> bool:
        """A design's formulas, if it has any, are long sums, and the pull-back is quicker."""
        return not isinstance(self.model, Regression) and self.has_closed_form

    @property
    def _components(self) -> list[sp.Expr]:
        return []

    def _evaluate(self, points: Array) -> Array:
        if self._by_formula:
            return self._compiled.precise(points, scale=1)[:, 0]
        if not len(points):
            return np.zeros(0)
        region = self.model.region
        values, errors = self.objective(region.free(region.survey[0])).value(
            region.free(points), GEOMETRY
        )
        self.require_valid(points[[values.argmin(), values.argmax()]])
        return np.where(errors <= 10 * GEOMETRY * np.maximum(1, np.abs(values)), values, np.nan)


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
        raise _refusal(alpha, existence)
    return ParallelPrior(model, value, existence)


def _refusal(alpha: Any, existence: Existence) -> NoParallelPrior:
    return NoParallelPrior(
        f"this model has no parallel prior for α = {alpha}: {existence.reason} (settled "
        f"{existence.settled}). Jeffreys' prior, α = 0, exists; bias_corrected needs no prior",
        existence.obstruction,
    )


def require_prior(prior: Any, model: Model) -> Prior:
    if not isinstance(prior, Prior):
        raise InvalidData(
            f"the prior must come from parallel_prior(model, alpha) or Prior(model, density), "
            f"not be {prior!r}"
        )
    if prior.model is not model and prior.model.fingerprint != model.fingerprint:
        raise InvalidData("the prior was made for another model")
    return prior
