"""Whether a model has α-parallel priors other than Jeffreys'."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy as sp

from bayesgeom._core.compiled import Compiled
from bayesgeom._core.reading import Array
from bayesgeom._numerics.tolerances import SIGNIFICANT
from bayesgeom.display import Result
from bayesgeom.errors import InvalidData, NoClosedForm, NotConverged
from bayesgeom.models.model import Model, require_model

FEWEST_POINTS = 8


@dataclass(frozen=True, repr=False)
class Existence(Result):
    """The verdict on ∂_i T_j − ∂_j T_i = 0, which is true in a condition when the priors exist.

    `obstruction` is that matrix: a formula if the verdict is exact, else its value at one point.
    """

    holds: bool
    settled: Literal["exactly", "numerically"]
    reason: str
    obstruction: sp.ImmutableMatrix | Array | None = None

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        verdict = (
            "Every α has a parallel prior" if self.holds else "Only α = 0 has a parallel prior"
        )
        return f"{verdict}: {self.reason} (settled {self.settled})."


def prior_existence(model: Model) -> Existence:
    """Test the obstruction: exactly if it has a closed form, else at scattered points, among
    them some where the formula's own numbers point.

    The test is local. It decides the global question on a domain without holes.
    """
    if require_model(model).dimension == 1:
        return Existence(True, "exactly", "with one parameter there is no obstruction")
    with suppress(NoClosedForm):
        return _from_formula(model, model.geometry.obstruction)
    return _from_quadrature(model)


def _points(model: Model) -> Array:
    region = model.law.region
    return np.vstack(
        [region.survey[:12], region.near(model.law.landmarks, 24), region.survey[12:300:24]]
    )


def _from_formula(model: Model, obstruction: sp.ImmutableMatrix) -> Existence:
    if all(entry == 0 for entry in obstruction):
        return Existence(True, "exactly", "the obstruction vanishes identically", obstruction)
    # A formula can be zero through an identity that the engine does not know: find a witness.
    symbols, points = (*model.parameters, *model.constants), _points(model)
    for i, j in zip(*np.triu_indices(model.dimension, 1), strict=True):
        if (np.abs(Compiled(symbols, [obstruction[i, j]]).precise(points)) > 0).any():
            formula = str(obstruction[i, j])
            shown = formula if len(formula) < 200 else "a long formula"
            return Existence(
                False, "exactly", f"{_entry(model, i, j)} is {shown}, not 0", obstruction
            )
    reason = f"the obstruction's formula vanishes at {len(points)} scattered points"
    return Existence(True, "numerically", reason, obstruction)


def obstruction_among(model: Model, points: Array) -> tuple[Existence | None, int]:
    """The verdict of the first point at which it is not 0, if any; and how many were tested."""
    region, tested = model.region, 0
    for point in points:
        try:
            geometry = model.geometry_at(point)
            obstruction, frame = geometry.obstruction, geometry.frame
        except (InvalidData, NotConverged):
            continue
        tested += 1
        curvature = np.einsum(
            "ijkl,ia,jb,kc,dl",
            geometry.curvature(1),
            *[frame] * 3,
            np.linalg.inv(frame),
            optimize=True,
        )
        noise = float(geometry.derivative_error) * max(1, np.abs(curvature).max())
        if np.abs(frame.T @ obstruction @ frame).max() > SIGNIFICANT * noise:
            i, j = np.unravel_index(np.abs(np.triu(obstruction)).argmax(), obstruction.shape)
            reason = f"{_entry(model, i, j)} is {obstruction[i, j]:.4g} at {region.describe(point)}"
            return Existence(False, "numerically", reason, obstruction), tested
    return None, tested


def _from_quadrature(model: Model) -> Existence:
    verdict, tested = obstruction_among(model, _points(model))
    if verdict is not None:
        return verdict
    if tested < FEWEST_POINTS:
        raise NotConverged(
            f"the obstruction could be computed at only {tested} points, too few to decide on"
        )
    reason = f"the obstruction is within its error of 0 at {tested} scattered points"
    return Existence(True, "numerically", reason)


def _entry(model: Model, i: int | np.intp, j: int | np.intp) -> str:
    first, second = model.parameters[i], model.parameters[j]
    return f"∂T_{second}/∂{first} − ∂T_{first}/∂{second}"
