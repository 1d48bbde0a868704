"""The increasing map from one gamma distribution to another, accurate far into both tails."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesgeom._core.reading import Array
from bayesgeom.errors import NotConverged

_NODES, _WEIGHTS = special.roots_laguerre(48)


def quantile_map(x: Array, shape: Array, larger_shape: Array) -> Array:
    """The y that is as far out in Gamma(larger_shape) as x is in Gamma(shape)."""
    x, a, b = np.broadcast_arrays(x, shape, larger_shape)
    upper = x > a
    target = _log_tail(x, a, upper)[0]
    tail = np.exp(target.clip(-600))
    y = np.maximum(x, np.where(upper, special.gammainccinv(b, tail), special.gammaincinv(b, tail)))
    for _ in range(60):
        value, ratio = _log_tail(y, b, upper)
        # Newton's method, in y above and in log y below: there each log-tail is straightest.
        step = (value - target) * ratio
        y = np.maximum(x, y * np.where(upper, 1 + step, np.exp(-step.clip(-700))))
        if (np.abs(step) < 1e-10).all():
            return y
    raise NotConverged("the chi-squared quantiles did not settle")


def _log_tail(x: Array, a: Array, upper: NDArray[np.bool_]) -> tuple[Array, Array]:
    """The logarithm of a tail's probability, and that probability over the density of log x."""
    log_density, slope = a * np.log(x) - x - special.gammaln(a), x - a
    far = ((np.abs(slope) > 4 * np.sqrt(np.maximum(a, x))) | (x < 1e-17 * a)) & (upper == (x > a))
    # Far out, SciPy's tail underflows. There log x has nearly an exponential tail.
    s = _NODES / slope[far, None]
    bend = np.exp(-x[far, None] * (np.expm1(s) - s))
    log_tail, ratio = np.empty(x.shape), np.empty(x.shape)
    ratio[far] = bend @ _WEIGHTS / np.abs(slope[far])
    log_tail[far] = log_density[far] + np.log(ratio[far])
    near = np.where(upper, special.gammaincc(a, x), special.gammainc(a, x))[~far]
    log_tail[~far] = np.log(near)
    ratio[~far] = np.exp(log_tail[~far] - log_density[~far])
    return log_tail, ratio
