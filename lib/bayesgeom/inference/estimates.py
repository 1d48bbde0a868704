"""What an estimator returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesgeom._core.reading import Array
from bayesgeom.display import Result, captioned, tex
from bayesgeom.errors import Error, NoEstimate
from bayesgeom.models.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Result):
    """`value` has shape (d,). `ties` (k, d) holds any other points that do exactly as well.

    `on_boundary` says whether the estimate lies on the edge of the domain. It is `local` if the
    objective is unbounded, or a `start` was given, so that other points may score higher.
    """

    method: str
    model: Model
    size: float
    value: Array
    ties: Array
    on_boundary: bool
    local: bool = False
    remark: str = ""

    @cached_property
    def covariance(self) -> Array:
        """The inverse Fisher information of the sample, g⁻¹/N, at the estimate."""
        if self.on_boundary:
            raise NoEstimate("an estimate on the boundary has no standard error")
        return self.model.geometry_at(self.value).inverse_metric / self.size

    @property
    def standard_error(self) -> Array:
        """The roots of the covariance's diagonal."""
        return np.sqrt(np.diag(self.covariance))

    def __repr__(self) -> str:
        return f"{', '.join(self._entries(str, '±'))}  ({self._remarks})"

    def _repr_markdown_(self) -> str:
        return captioned(r",\quad ".join(self._entries(tex, r"\pm")), f"{self._remarks}.")

    def _entries(self, name: Any, plus_minus: str) -> list[str]:
        """Each value to a thousandth of its standard error, whatever the units."""
        try:
            errors = self.standard_error
        except Error:
            pairs = zip(self.model.parameters, self.value, strict=True)
            return [f"{name(u)} = {value:z.6g}" for u, value in pairs]
        places = np.maximum(0, 3 - np.floor(np.log10(errors)).astype(int))
        rows = zip(self.model.parameters, self.value, errors, places, strict=True)
        return [f"{name(u)} = {x:z.{n}f} {plus_minus} {error:.{n}f}" for u, x, error, n in rows]

    @property
    def _remarks(self) -> str:
        remarks = [f"{self.method}, N = {self.size:.0f}"]
        remarks += [self.remark] if self.remark else []
        remarks += ["local"] if self.local else []
        remarks += ["on the boundary"] if self.on_boundary else []
        remarks += [f"tied with {len(self.ties)} more"] if len(self.ties) else []
        return "; ".join(remarks)
