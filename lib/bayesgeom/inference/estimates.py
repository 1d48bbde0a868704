"""What an estimator returns."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtri

from bayesgeom._core.compiled import quietly
from bayesgeom._core.reading import Array, probability
from bayesgeom._core.spans import Span
from bayesgeom.display import Summary, Tabulated, with_minus
from bayesgeom.errors import Error, InvalidData, NoEstimate
from bayesgeom.models.laws import Observations
from bayesgeom.models.model import Model
from bayesgeom.models.regression.model import Regression, likelihood_of


class Fit(Tabulated):
    """Named values with a covariance. ``fit["b1"]`` gives one, by its name or its symbol."""

    value: Array
    covariance: Any
    log_likelihood: Any
    parameters: Any

    @property
    def standard_error(self) -> Array:
        """The roots of the covariance's diagonal."""
        return np.sqrt(np.diag(self.covariance))

    def interval(self, level: float = 0.95) -> Array:
        """Wald's intervals (d, 2), on the log or logit scale for a parameter that is bounded."""
        reach = ndtri((1 + probability(level, "level")) / 2) * np.array([-1, 1])
        frees = (span.free(x) for span, x in zip(self._spans, self.value, strict=True))
        rows = zip(self._spans, frees, self.standard_error, strict=True)
        return np.array(
            [s.point(y + reach * error * np.exp(-s.log_gaps(y)[2])) for s, y, error in rows]
        )

    def __getitem__(self, name: str | sp.Symbol) -> float:
        if str(name) not in (names := list(map(str, self.parameters))):
            raise InvalidData(f"there is no parameter {name}; there are {', '.join(names)}")
        return float(self.value[names.index(str(name))])

    __iter__ = None  # or Python would try to iterate by position

    @property
    def _summary(self) -> Summary:
        likelihood = with_minus(f"{self.log_likelihood:z.3f}")
        headings, cells = ["estimate", "standard error", "95% interval"], self._cells
        caption = f"{self._remarks}; log-likelihood {likelihood}"
        return Summary(caption, headings[: len(cells[0])], self.parameters, cells)

    @property
    def _cells(self) -> list[list[str]]:
        """Each to a thousandth of its standard error."""
        try:
            table = np.column_stack([self.value, self.standard_error, self.interval()])
        except Error:
            return [[f"{value:z.6g}"] for value in self.value]
        return [Summary.written(row, row[1], 3) for row in table]

    @property
    @abstractmethod
    def _remarks(self) -> str: ...

    @property
    def _spans(self) -> tuple[Span, ...]:
        return (Span(-np.inf, np.inf),) * len(self.value)


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Fit):
    """`value` has shape (d,). `ties` (k, d) holds any other points that do exactly as well.

    `on_boundary` says whether the estimate lies on the edge of the domain. It is `local` if the
    objective is unbounded, or a `start` was given, so that other points may score higher.
    """

    method: str
    model: Model
    _data: Observations
    value: Array
    ties: Array
    on_boundary: bool
    local: bool = False
    remark: str = ""

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The symbols, in the order of `value`."""
        return self.model.parameters

    @property
    def size(self) -> float:
        """The number of observations."""
        return self._data.size

    @cached_property
    @quietly
    def covariance(self) -> Array:
        """The inverse of the sample's information: Fisher's, or if censored, the observed one."""
        if self.on_boundary:
            raise NoEstimate("an estimate on the boundary has no standard error")
        if self._data.censored is None:
            return self.model.geometry_at(self.value).inverse_metric / self.model.copies(self.size)
        region = self.model.region
        free = region.free(self.value[None])
        gradient, hessian = likelihood_of(self.model, self._data, guessing=False).exact.slopes(free)
        information = np.diag(gradient[0] * region.bend(free)[0]) - hessian[0]
        scale = np.sqrt(np.outer(*[np.diag(information)] * 2))
        if not np.isfinite(scale).all() or np.linalg.eigvalsh(information / scale)[0] <= 0:
            raise NoEstimate(
                "the observed information is not positive, so there is no standard error"
            )
        jacobian = region.jacobian(free[0])
        return np.asarray(jacobian @ (np.linalg.inv(information / scale) / scale) @ jacobian.T)

    @cached_property
    @quietly
    def log_likelihood(self) -> float:
        """The sum of the log-densities, with their constants; for counts, in one fixed order."""
        law, data = self.model.law, self._data
        free = self.model.free_limit(self.value)[None]
        if data.censored is None and data.owners is None:
            return float(law.log_densities(free, data.rows)[0] @ data.weights)
        return float(likelihood_of(self.model, data, guessing=False).exact.value(free, 0)[0][0])

    def __repr__(self) -> str:
        if isinstance(self.model, Regression):
            return super().__repr__()
        pairs = zip(self.parameters, self._cells, strict=True)
        return (
            ", ".join(f"{u} = {' ± '.join(row[:2])}" for u, row in pairs) + f"  ({self._remarks})"
        )

    @property
    def _spans(self) -> tuple[Span, ...]:
        return self.model.region.spans

    @property
    def _remarks(self) -> str:
        remarks, censored = [f"{self.method}, N = {self.size:.0f}"], self._data.censored
        remarks += [f"{self._data.weights @ censored:.0f} censored"] if censored is not None else []
        remarks += [self.remark] if self.remark else []
        remarks += ["local"] if self.local else []
        remarks += ["on the boundary"] if self.on_boundary else []
        remarks += [f"tied with {len(self.ties)} more"] if len(self.ties) else []
        return "; ".join(remarks)
