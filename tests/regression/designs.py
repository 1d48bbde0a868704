"""Small designs, and routes to their answers that do not use the library."""

from functools import cache

import numpy as np
import sympy as sp
from scipy import optimize

import bayesgeom as bg

p, q, lam, mu, sigma, k, x, z = sp.symbols("p q lambda mu sigma k x z")
a, b, c, e = sp.symbols("a b c e")
LINE, POSITIVE = sp.Reals, (0, sp.oo)
LINKS = {
    "logit": lambda eta: 1 / (1 + sp.exp(-eta)),
    "other logit": lambda eta: sp.exp(eta) / (1 + sp.exp(eta)),
    "probit": lambda eta: (1 + sp.erf(eta / sp.sqrt(2))) / 2,
    "cloglog": lambda eta: 1 - sp.exp(-sp.exp(eta)),
    "loglog": lambda eta: sp.exp(-sp.exp(-eta)),
    "cauchit": lambda eta: sp.S.Half + sp.atan(eta) / sp.pi,
    "algebraic": lambda eta: (1 + eta / sp.sqrt(1 + eta**2)) / 2,
}


@cache
def family(name):
    return getattr(bg.families, name)()


def lines(*symbols):
    return dict.fromkeys(symbols, LINE)


def binary(link, design, **options):
    eta, coefficients = bg.linear_predictor(design)
    return bg.regression(family("bernoulli"), {p: LINKS[link](eta)}, coefficients, **options)


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def climbed(log_likelihood, start):
    """SciPy's maximum, polished as the zero of a differenced gradient."""
    found = optimize.minimize(lambda u: -log_likelihood(u), start, method="BFGS").x
    return optimize.root(lambda u: gradient(log_likelihood, u), found, tol=1e-12).x


def gradient(function, u, step=1e-3):
    moves = step * np.eye(len(u))
    rise = [[function(u + n * m) - function(u - n * m) for n in (1, 2)] for m in moves]
    return np.tensordot([8, -1], rise, (0, 1)) / (12 * step)


def assert_within(fit, expected, errors=1e-6):
    assert np.abs((fit.value - expected) / fit.standard_error).max() < errors
