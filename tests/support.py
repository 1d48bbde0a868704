"""Symbols, typed densities and reference values that several tests share."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import sympy as sp

import bayesgeom as bg

x, y, a, b, k, p, q, t, w, mu, sigma, lam, nu, alpha = sp.symbols(
    "x y a b k p q t w mu sigma lam nu alpha"
)
POSITIVE, UNIT, REALS = (0, sp.oo), (0, 1), sp.Reals
LOCATION_SCALE = {mu: REALS, sigma: POSITIVE}
z = (x - mu) / sigma

# Computed independently, in mpmath at 30 to 60 digits.
PRIORS, UPDATES = (
    json.loads((Path(__file__).parent / "reference" / name).read_text(encoding="utf-8"))
    for name in ("priors.json", "updates.json")
)


def bell(value, mean=0, deviation=1):
    return sp.exp(-((value - mean) ** 2) / (2 * deviation**2)) / (deviation * sp.sqrt(2 * sp.pi))


@cache
def family(name, *arguments):
    return getattr(bg.families, name)(*arguments)


def numbers(expression, values):
    """A SymPy array, matrix or expression at a point, as floats."""
    entries = np.array(expression.tolist() if hasattr(expression, "tolist") else expression)
    return np.vectorize(lambda entry: float(sp.sympify(entry).subs(values)))(entries)


def assert_same_geometry(found, expected, tolerance=1e-8):
    """Compare two geometries at one point in an orthonormal frame, as the accuracy is promised."""
    frame = expected.frame
    pairs = [
        [frame.T @ at.metric @ frame for at in (found, expected)],
        [np.einsum("ijk,ia,jb,kc", at.skewness, frame, frame, frame) for at in (found, expected)],
        [at.scalar_curvature(0.5) for at in (found, expected)],
    ]
    for mine, theirs in pairs:
        assert np.abs(mine - theirs).max() <= tolerance * max(1, np.abs(theirs).max())


m, s = sp.symbols("m s")
typed = bg.Model.from_density


@cache
def location():
    return typed(bell(x, m, 1), {x: REALS}, {m: REALS})


def pair(**options):
    return typed(
        bell(x, a, 1) * bell(y, b, 1), {x: REALS, y: REALS}, {a: REALS, b: REALS}, **options
    )


@cache
def negative_binomial():
    """Mean m, and variance m + a m²."""
    ways = sp.gamma(x + 1 / a) / (sp.gamma(1 / a) * sp.factorial(x))
    density = ways * (a * m) ** x / (1 + a * m) ** (x + 1 / a)
    return typed(density, {x: sp.Naturals0}, {m: POSITIVE, a: POSITIVE})


def jeffreys_posterior(model, data):
    return bg.posterior(model, data, bg.parallel_prior(model, 0))
