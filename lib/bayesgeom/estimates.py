"""What an estimator returns."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtri

from bayesgeom._engine.evaluate.interval_transform import IntervalTransform
from bayesgeom._engine.inference.predictions import FromEstimate
from bayesgeom._engine.inference.profiles import profile_interval
from bayesgeom._engine.inference.solutions import Solution
from bayesgeom._engine.io.display import Summary, Tabulated, with_minus
from bayesgeom._engine.io.reading import Array, probability
from bayesgeom.errors import Error, InvalidData, NoEstimate
from bayesgeom.model import Model
from bayesgeom.predictions import Prediction


class Fit(Tabulated):
    """Named values with a covariance. ``fit["b1"]`` gives one, by its name or its symbol."""

    value: Array
    covariance: Any
    log_likelihood: Any
    parameters: Any
    _solution: Any

    @property
    def standard_error(self) -> Array:
        """The square roots of the diagonal of the covariance.

        Returns
        -------
        ndarray
            Shape (d,).

        Raises
        ------
        NoEstimate
            If there is no covariance, as for an estimate on the boundary.
        """
        return np.sqrt(np.diag(self.covariance))

    def interval(self, level: float = 0.95) -> Array:
        """Wald's confidence interval for each parameter.

        It is the estimate plus or minus :math:`z` standard errors, for a normal quantile :math:`z`.
        For a parameter that is bounded on one side it is formed on the log scale, and for two sides
        on the logit scale, so that it stays in range.

        See section 1.5 of the book.

        Parameters
        ----------
        level : float, default 0.95
            The coverage, strictly between 0 and 1.

        Returns
        -------
        ndarray
            Shape (d, 2): a row of lower and upper ends for each parameter.

        Raises
        ------
        InvalidData
            If the level is not between 0 and 1.
        NoEstimate
            If there is no covariance, as for an estimate on the boundary.

        Examples
        --------
        >>> import bayesgeom as bg
        >>> fit = bg.mle(bg.families.bernoulli(), bg.Counts([7, 2]))
        >>> fit.interval(0.9).round(4)
        array([[0.071 , 0.5165]])
        """
        reach = ndtri((1 + probability(level, "level")) / 2) * np.array([-1, 1])
        frees = (span.free(x) for span, x in zip(self._spans, self.value, strict=True))
        rows = zip(self._spans, frees, self.standard_error, strict=True)
        return np.array(
            [s.point(y + reach * error * np.exp(-s.log_gaps(y)[2])) for s, y, error in rows]
        )

    def profile_interval(self, name: str | sp.Symbol, level: float = 0.95) -> Array:
        r"""The profile-likelihood confidence interval for one parameter.

        Let :math:`Q` be what the estimator maximises: the log-likelihood, with any penalty. The
        interval is the values :math:`t` about the estimate for which

        .. math::

            2\Bigl(\max_u Q(u) - \max_{u^i = t} Q(u)\Bigr) \le \chi^2_1(\text{level}).

        Unlike Wald's, it is the same in every chart and need not be symmetric.

        See section 19.2 of the book.

        Parameters
        ----------
        name : str or sympy.Symbol
            The parameter, or its name.
        level : float, default 0.95
            The coverage, strictly between 0 and 1.

        Returns
        -------
        ndarray
            Shape (2,). On a side where :math:`Q` never falls so far, the end is that of the domain,
            and may be infinite.

        Raises
        ------
        InvalidData
            If there is no such parameter, the level is not between 0 and 1, or the estimate
            maximises no such :math:`Q`. Those of `mle`, `mdl`, `posterior_mode` and `logistic_mdl`
            do, and so does Firth's for a regression with its canonical link.
        NotConverged
            If the profile cannot be followed as far as an end.

        Examples
        --------
        >>> import bayesgeom as bg
        >>> fit = bg.mle(bg.families.bernoulli(), bg.Counts([12, 0]))
        >>> fit.profile_interval("p").round(4)
        array([0.    , 0.1479])
        """
        return profile_interval(self._solution, self._axis(name), probability(level, "level"))

    def predict(self, table: Any = None) -> Prediction:
        """A regression's row parameters at new rows, such as a chance or a mean.

        See section 19.2 of the book.

        Parameters
        ----------
        table : DataFrame, dict or array_like, optional
            The new rows, with the columns named as at the fit. Spare ones are ignored, and a
            design's constant column may be left out. A design that had no labels takes a matrix. By
            default they are the rows of the fit.

        Returns
        -------
        Prediction
            Its values are the predictors at the estimate, and its intervals are Wald's.

        Raises
        ------
        InvalidData
            If the model is not a regression, a column is missing or not finite, or a predictor is
            outside the row's domain.

        Examples
        --------
        >>> import bayesgeom as bg
        >>> fit = bg.logistic_mdl({"one": 1, "dose": [0, 1]}, [1, 4], trials=5)
        >>> fit.predict({"dose": [0.5, 2]}).value.round(4)
        array([[0.5   ],
               [0.9643]])
        """
        return Prediction(FromEstimate(self._solution, self._solution.problem.law.rows_of(table)))

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The table of estimates, as columns for ``pandas.DataFrame``.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of Wald's intervals.

        Returns
        -------
        dict
            The columns "parameter" and "estimate", with a row for each parameter; and if there are
            standard errors, "standard_error", "lower" and "upper".

        Raises
        ------
        InvalidData
            If the level is not between 0 and 1.

        Examples
        --------
        >>> import bayesgeom as bg
        >>> columns = bg.mle(bg.families.normal(), [1, 2, 3, 6]).to_dict()
        >>> columns["parameter"], columns["standard_error"].round(4)
        (['mu', 'sigma'], array([0.9354, 0.6614]))
        """
        columns = {"parameter": list(map(str, self.parameters)), "estimate": self.value}
        with suppress(NoEstimate):
            lower, upper = self.interval(level).T
            columns |= {"standard_error": self.standard_error, "lower": lower, "upper": upper}
        return columns

    def __getitem__(self, name: str | sp.Symbol) -> float:
        """The estimate of one parameter, as in ``fit["mu"]``.

        Parameters
        ----------
        name : str or sympy.Symbol
            The parameter, or its name. A position will not do.

        Returns
        -------
        float
            Its entry of the value.

        Raises
        ------
        InvalidData
            If there is no such parameter.

        Examples
        --------
        >>> import bayesgeom as bg
        >>> fit = bg.mle(bg.families.normal(), [1, 2, 3, 6])
        >>> round(fit["mu"], 6)
        3.0
        """
        return float(self.value[self._axis(name)])

    __iter__ = None  # or Python would try to iterate by position

    def _axis(self, name: str | sp.Symbol) -> int:
        if str(name) not in (names := list(map(str, self.parameters))):
            raise InvalidData(f"there is no parameter {name}; there are {', '.join(names)}")
        return names.index(str(name))

    @property
    def _summary(self) -> Summary:
        likelihood = with_minus(f"{self.log_likelihood:z.3f}")
        headings, cells = ["estimate", "standard error", "95% Wald interval"], self._cells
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
    def _spans(self) -> tuple[IntervalTransform, ...]:
        return (IntervalTransform(-np.inf, np.inf),) * len(self.value)


class Estimate(Fit):
    """What an estimator returns: a point of the model, with its uncertainty.

    See section 4.2 of the book.

    Attributes
    ----------
    value : ndarray
        Shape (d,), in the order of `parameters`.
    ties : ndarray
        Shape (k, d): any other points that were found to do as well, to within about 1e-7 in the
        logarithm of what is maximised.
    on_boundary : bool
        Whether the estimate lies on the edge of the domain. It then has no standard error.
    local : bool
        Whether other points may score higher: because the objective is unbounded, a start was
        given, or there are too many coefficients to search and more than one peak is possible.
    method : str
        The estimator, in words.
    remark : str
        Anything that the display adds to that name.
    model : Model
        The model that was fitted.

    Examples
    --------
    >>> import bayesgeom as bg
    >>> fit = bg.mle(bg.families.normal(), [1, 2, 3, 6])
    >>> fit.parameters, fit.value.round(4), fit.size
    ((mu, sigma), array([3.    , 1.8708]), 4.0)
    >>> fit.standard_error.round(4), fit.covariance.diagonal().round(4)
    (array([0.9354, 0.6614]), array([0.875 , 0.4375]))
    >>> round(fit.log_likelihood, 4)
    -8.1813
    >>> bg.mle(bg.families.bernoulli(), [1, 1, 1]).on_boundary
    True
    """

    def __init__(self, method: str, model: Model, solution: Solution, remark: str = "") -> None:
        found = solution.found
        self.method, self.model, self.remark, self._solution = method, model, remark, solution
        self.value, self.ties = found.points[0], found.points[1:]
        self.on_boundary, self.local = found.on_boundary, found.local

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The model's parameters, as symbols in the order of `value`."""
        return self.model.parameters

    @property
    def size(self) -> float:
        """The number of observations, N, which for `Counts` is their total."""
        return self._solution.problem.data.size

    @cached_property
    def covariance(self) -> Array:
        """The inverse of the information, at the estimate.

        The information is Fisher's, in which no prior has a part. It is the observed one for
        `Censored` data, and for a regression whose geometry would need over 20,000 quadratures.
        For a `posterior_mode` it is the curvature of the log-posterior. The display says which.

        Returns
        -------
        ndarray
            Shape (d, d), good to four digits.

        Raises
        ------
        NoEstimate
            If the estimate is on the boundary, or on a ridge of points that do as well; or if a
            curvature is needed, and the peak is a corner or is flat.
        InvalidData
            If the metric is singular at the estimate.
        NotConverged
            If the metric cannot be found there.
        """
        return self._solution.covariance()

    @cached_property
    def log_likelihood(self) -> float:
        """The value of `Model.log_likelihood` at the estimate, with no penalty."""
        return self._solution.log_likelihood()

    def __repr__(self) -> str:
        if self.model._fits_are_tables:
            return super().__repr__()
        pairs = zip(self.parameters, self._cells, strict=True)
        return (
            ", ".join(f"{u} = {' ± '.join(row[:2])}" for u, row in pairs) + f"  ({self._remarks})"
        )

    @property
    def _spans(self) -> tuple[IntervalTransform, ...]:
        return self.model.region.spans

    @property
    def _remarks(self) -> str:
        data, has_errors = self._solution.problem.data, len(self._cells[0]) > 1
        remarks = [f"{self.method}, N = {self.size:.0f}"]
        remarks += [] if data.censored is None else [f"{data.weights @ data.censored:.0f} censored"]
        remarks += [self.remark] if self.remark else []
        return "; ".join(remarks + self._solution.remarks(has_errors))
