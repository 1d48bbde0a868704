"""Bad models and bad points, each with its cause."""

import numpy as np
import pytest
import sympy as sp

import bayesgeom as bg
from support import POSITIVE, REALS, UNIT, a, b, bell, family, mu, p, q, w, x, y

LINE, v = {x: REALS}, sp.Symbol("v")
STEP = sp.Piecewise((bell(x, mu) / 2, x < mu), (3 * bell(x, mu) / 2, True))


@pytest.mark.parametrize(
    ("density", "variables", "parameters", "cause"),
    [
        (2 * bell(x, mu), LINE, {mu: REALS}, "mass is 2, not 1"),
        (1.0001 * bell(x, mu), LINE, {mu: REALS}, "mass is 1.0001, not 1"),
        (sp.exp(-a * x), {x: POSITIVE}, {a: POSITIVE}, "mass is"),
        (a / x, {x: (1, sp.oo)}, {a: POSITIVE}, "infinite"),
        (a**x / sp.factorial(x), {x: sp.Naturals0}, {a: POSITIVE}, "mass is"),
        (1 / a, {x: (0, a)}, {a: POSITIVE}, "support that moves.* is beyond"),
        (
            sp.Piecewise((1 / a, x < a), (0, True)),
            {x: POSITIVE},
            {a: POSITIVE},
            "support that moves.* is beyond",
        ),
        (
            sp.sqrt(x - a) * sp.exp(a - x) / sp.gamma(1.5),
            {x: POSITIVE},
            {a: POSITIVE},
            "support that moves.* is beyond",
        ),
        (STEP, LINE, {mu: REALS}, "jumps"),
        ((1 + a * x) / 2, {x: (-1, 1)}, {a: REALS}, "not positive"),
        (bell(x, mu, b), LINE, {mu: REALS}, "symbol b is not declared"),
        (bell(x, a * b), LINE, {a: POSITIVE, b: POSITIVE}, "redundant"),
        (bell(x, a), LINE, {a: REALS, b: REALS}, "redundant"),
        (bell(x, a), LINE, {a: REALS, x: REALS}, "twice"),
        (bell(x, a), LINE, {a: (1, 0)}, "no room"),
        (bell(x, a), LINE, {a: sp.Naturals0}, "interval"),
        (bell(x, a), LINE, {a: "real"}, "must be a pair"),
        (bell(x, a), LINE, [a], "dict"),
        (bell(x, a, b), LINE, {a: REALS, b: (0, a)}, "where="),
        ("exp(-x)", LINE, {a: REALS}, "SymPy expression"),
        (sp.Function("f")(x, a), LINE, {a: REALS}, "cannot be evaluated"),
        (bell(x, a), LINE, dict.fromkeys(sp.symbols("a u:10"), REALS), "between 1 and 10"),
        (
            sp.exp(-a * x * y * v),
            dict.fromkeys([x, y, v], POSITIVE),
            {a: POSITIVE},
            "depend on one another",
        ),
    ],
)
def test_bad_densities(density, variables, parameters, cause):
    with pytest.raises(bg.InvalidModel, match=cause):
        bg.Model.from_density(density, variables, parameters)


@pytest.mark.parametrize(
    ("probabilities", "parameters", "cause"),
    [
        ([p, 1.5 - p], {p: UNIT}, "mass is 1.5"),
        ([p, -p, 1], {p: UNIT}, "nowhere all positive"),
        ([p * q, 1 - p * q], {p: UNIT, q: UNIT}, "redundant"),
        ([p, 1 - p, q], {p: UNIT}, "symbol q"),
        ([1], {p: UNIT}, "from 2 to"),
        (p, {p: UNIT}, "must be a list"),
    ],
)
def test_bad_probabilities(probabilities, parameters, cause):
    with pytest.raises(bg.InvalidModel, match=cause):
        bg.Model.from_probabilities(probabilities, parameters)


def test_a_small_or_distant_region_is_found_and_an_empty_one_refused():
    assert (
        bg.Model.from_probabilities([1e4 * p, 1 - 1e4 * p], {p: UNIT}).region.samples.max() < 1e-4
    )
    far = bg.Model.from_density(bell(x, a), LINE, {a: REALS}, where=[a > 1000, a < 1001])
    assert far.geometry_at([1000.5]).metric == pytest.approx(1)
    with pytest.raises(bg.InvalidModel, match="hold nowhere"):
        bg.Model.from_density(bell(x, a), LINE, {a: POSITIVE}, where=a < -1)


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ([0.7, 0.7], "outside the domain"),
        ([0, 0.5], "outside the domain"),
        ([0.2], "shape"),
        ([[0.2, 0.2], [0.1, np.nan]], r"points\[1, 1\] is nan"),
        ([[0.2, 0.2], [0.1]], "rows of equal length"),
        ([0.2, 0.2j], "real numbers"),
    ],
)
def test_bad_points(point, cause):
    with pytest.raises(bg.InvalidData, match=cause):
        family("categorical").geometry_at(point)


def test_a_singular_point():
    model = bg.Model.from_density(w * bell(x, a) + (1 - w) * bell(x), LINE, {w: UNIT, a: REALS})
    with pytest.raises(bg.InvalidData, match="singular"):
        model.geometry_at([0.5, 0])
