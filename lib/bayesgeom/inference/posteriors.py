"""The posterior: by quadrature for one or two parameters, and by sampling for more."""

from functools import cached_property
from typing import Any

import numpy as np

from bayesgeom._core.compiled import quietly
from bayesgeom._core.reading import Array, labelled_array, labels, probability, whole_numbers
from bayesgeom.display import Summary, Tabulated
from bayesgeom.errors import Error, InvalidData
from bayesgeom.inference.data import read_data, read_rows
from bayesgeom.inference.integration import MOST_DISTINCT, Integrated
from bayesgeom.inference.priors import Prior, require_prior
from bayesgeom.inference.sampling import Sampled
from bayesgeom.models.laws import Observations
from bayesgeom.models.model import Model, require_model
from bayesgeom.models.regression.model import Regression

MOST_SAMPLED = 1_000_000


class Posterior(Tabulated):
    """The prior times the likelihood, normalised.

    With one or two parameters its summaries are good to 1e-6 of its spread. With more they come
    from weighted draws, and each mean has a standard error of at most 2% of a standard deviation.
    It displays each parameter's median and 95% interval, which exist even if the mean does not.
    """

    @quietly
    def __init__(self, model: Model, data: Observations, prior: Prior, seed: int) -> None:
        self.model, self.prior, self._data, self._seed = model, prior, data, seed
        self._method: Integrated | Sampled = (
            Integrated(model, data, prior)
            if model.dimension in MOST_DISTINCT
            else Sampled(model, data, prior, seed)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self.model, self._data, self.prior, self._seed)

    @cached_property
    @quietly
    def mean(self) -> Array:
        """Shape (d,). An infinite one is `NoEstimate`, or if it is sampled, `NotConverged`."""
        return self._method.mean

    @cached_property
    @quietly
    def covariance(self) -> Array:
        """Shape (d, d); refused in the same way."""
        return self._method.covariance

    @property
    @quietly
    def error(self) -> Array:
        """Each mean's standard error, in posterior standard deviations; for quadrature, a bound.

        Without a variance, the unit is the deviation of a normal law with the same quartiles.
        """
        return self._method.error

    @cached_property
    @quietly
    def median(self) -> Array:
        """Each parameter's marginal median, with shape (d,)."""
        return self._method.quantiles(np.array([0.5]))[:, 0]

    @quietly
    def interval(self, level: float = 0.95) -> Array:
        """Each parameter's marginal equal-tailed interval, as the rows of an array (d, 2)."""
        mass = probability(level, "level")
        return self._method.quantiles(np.array([1 - mass, 1 + mass]) / 2)

    @quietly
    def sample(self, n: int, seed: int = 0) -> Array:
        """n draws, with shape (n, d), in random order."""
        count = whole_numbers(n, "n")
        if count.ndim or not 1 <= count <= MOST_SAMPLED:
            raise InvalidData(f"n must be a number of draws from 1 to {MOST_SAMPLED:,}, not {n}")
        return self._method.sample(int(count), np.random.default_rng(_read_seed(seed)))

    def draws(self, n: int = 4000, seed: int = 0) -> dict[str, Array]:
        """The same by name, as one chain of shape (1, n), which is how ArviZ takes them."""
        columns = self.sample(n, seed).T[:, None]
        return dict(zip(map(str, self.model.parameters), columns, strict=True))

    @quietly
    def predictive(self, x: Any) -> Array:
        """The density or probability of a further observation, for each row or number of x."""
        if isinstance(self.model, Regression):
            raise InvalidData("a regression has no predictive density without further covariates")
        law, k = self.model.law, len(self.model.law.variables)
        by_rows = k > 1 or (bool(labels(x)) and np.ndim(x) != 1)
        array = labelled_array(x, "x", list(law.variables) if by_rows else ())
        rows = read_rows(
            law, array.reshape(-1, array.shape[-1] if array.ndim and by_rows else 1), "x"
        )
        return np.exp(self._method.log_predictive(rows)).reshape(
            array.shape[: array.ndim - by_rows]
        )

    @property
    def _summary(self) -> Summary:
        caption = f"Posterior, N = {self._data.size:g}"
        try:
            table = np.column_stack([self.median, self.interval()])
        except Error as error:
            return Summary(
                f"{caption}; {error}", [], self.model.parameters, [[]] * self.model.dimension
            )
        # As many digits as are sound, counted from the width of the interval.
        digits = 2 if (sampled := isinstance(self._method, Sampled)) else 3
        units = np.minimum(*np.diff(table[:, [1, 0, 2]]).T)
        cells = [Summary.written(row, unit, digits) for row, unit in zip(table, units, strict=True)]
        caption += "; by importance sampling" if sampled else ""
        return Summary(caption, ["median", "95% interval"], self.model.parameters, cells)


def _read_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InvalidData(f"seed must be a whole number from 0 up, not {seed!r}")
    return int(seed)


def posterior(model: Model, data: Any, prior: Prior, seed: int = 0) -> Posterior:
    """The posterior. With one or two parameters, an improper one is `NoEstimate`.

    With more it is sampled, in a way that depends only on the `seed`; then a posterior that is
    improper, or too far from normal, is `NotConverged`.

    >>> from bayesgeom import Counts, families, parallel_prior
    >>> coin = families.bernoulli()
    >>> belief = posterior(coin, Counts([7, 2]), parallel_prior(coin, 0))
    >>> belief
    Posterior, N = 9
       median    95% interval
    p  0.2329  0.0493  0.5438
    >>> belief.mean.round(6)
    array([0.25])
    """
    seen = read_data(require_model(model), data)
    return Posterior(model, seen, require_prior(prior, model), _read_seed(seed))
