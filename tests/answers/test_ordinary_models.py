"""Every special function works, and what cannot is named."""

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import special

import bayesgeom as bg
from support import POSITIVE, REALS, UNIT, a, b, bell, location, m, s, typed, w, x


@pytest.mark.parametrize("n", [64, 100, 998])
def test_a_binomial(n):
    model = typed(sp.binomial(n, x) * w**x * (1 - w) ** (n - x), {x: sp.Range(n + 1)}, {w: (0, 1)})
    assert_allclose(bg.mle(model, [28, 35, 27]).value, [30 / n])


def test_a_zeta_law():
    model = typed(x**-a / sp.zeta(a), {x: sp.Naturals}, {a: (1, sp.oo)})
    assert_allclose(
        bg.mle(model, [1] * 30 + [2] * 7 + [3] * 3 + [4, 4, 6, 9, 23]).value, [2.24325307148]
    )


def test_a_truncated_gamma():
    density = b**a * x ** (a - 1) * sp.exp(-b * x) / sp.uppergamma(a, 5 * b)
    model = typed(density, {x: (5, sp.oo)}, {a: POSITIVE, b: POSITIVE})
    data = [
        5.181,
        5.309,
        5.247,
        5.776,
        7.537,
        5.077,
        5.973,
        5.331,
        5.606,
        7.334,
        5.666,
        5.232,
        5.955,
    ]
    data += [5.871, 6.065, 5.516, 5.627, 5.291, 7.025, 5.117, 5.281, 5.063, 6.307, 6.995, 5.046]
    assert_allclose(bg.mle(model, data).value, [6.74087067699, 2.19259334907], 1e-6)
    assert np.isfinite(bg.parallel_prior(model, 0).log_density([6, 2]))


@pytest.mark.slow
def test_a_geodesic_inside_a_cone():
    """For equal means the length is √(½ Σ log² of the generalised eigenvalues)."""
    path = bg.families.multivariate_normal(2).geodesic(
        [1, 2, 1, 0.9, 1], [1, 2, 40, -5.5, 0.8], alpha=0
    )
    assert_allclose(path.length, 4.6119662288, 1e-6)


def test_a_missing_reading():
    reading = np.ma.array([5.0, 99.0], mask=[False, True])
    assert_allclose(bg.gaussian_update([0, 0], [[4, 2], [2, 3]], reading, 1).mean, [4, 2])


def test_awkward_input_that_has_an_answer():
    prior = bg.Prior(location(), sp.exp(m**2 / 2) * sp.expint(1, m**2 / 2))
    assert prior.log_density([2]) == pytest.approx(2 + np.log(special.exp1(2)))
    assert_allclose(bg.mle(location(), pd.DataFrame({x: [1, 2]})).value, [1.5])
    line = typed(bell(x, m, 1), {x: np.array([-np.inf, np.inf])}, {m: REALS})
    assert line.geometry.metric[0] == 1


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (
            lambda: typed(
                bell(x, m, s), {x: REALS}, {m: REALS}, constants={s: np.array([1, 2, 3])}
            ),
            "domain of s",
        ),
        (
            lambda: typed(w * sp.DiracDelta(x) + (1 - w) * bell(x), {x: REALS}, {w: UNIT}),
            "DiracDelta",
        ),
        (lambda: bg.Geometry(x, [[1]]), "in a list"),
    ],
)
def test_awkward_input_that_has_none(attempt, cause):
    with pytest.raises(bg.InvalidModel, match=cause):
        attempt()


SPECIAL = {
    "Bessel K": (x ** (a - 1) * sp.exp(-(x + 1 / x) / 2) / (2 * sp.besselk(a, 1)), POSITIVE, REALS),
    "lower gamma": (x ** (a - 1) * sp.exp(-x) / sp.lowergamma(a, 3), (0, 3), POSITIVE),
    "Hurwitz zeta": (1 / ((x + 2) ** a * sp.zeta(a, 2)), sp.Naturals0, (1, sp.oo)),
    "polylogarithm": (a**x / (x**2 * sp.polylog(2, a)), sp.Naturals, UNIT),
    "exponential integral": (sp.exp(-a * x) / (x * sp.expint(1, a)), (1, sp.oo), POSITIVE),
    "hypergeometric": (a**x / (sp.rf(3, x) * sp.hyper([1], [3], a)), sp.Naturals0, POSITIVE),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions_against_mpmath(name):
    density, support, domain = SPECIAL[name]
    data = [0.5, 1, 2.5] if name == "lower gamma" else [2, 2, 5]
    found = bg.mle(typed(density, {x: support}, {a: domain}), data).value[0]
    likelihood = sp.lambdify(a, sum(sp.log(density.subs(x, datum)) for datum in data), "mpmath")
    with mpmath.workdps(30):
        slope, bend = (mpmath.diff(likelihood, found, n) for n in (1, 2))
    assert bend < 0
    assert abs(slope / bend) < 1e-9


@pytest.mark.parametrize(
    ("factor", "name"), [(sp.DiracDelta(x), "DiracDelta"), (sp.mathieuc(1, 2, x), "mathieuc")]
)
def test_a_function_that_cannot_be_evaluated_is_named(factor, name):
    with pytest.raises(bg.InvalidModel, match=name):
        typed(bell(x, m) * (1 + factor), {x: REALS}, {m: REALS})


def test_a_removable_singularity():
    model = typed(a * sp.exp(a * x) / (sp.exp(a) - 1), {x: UNIT}, {a: REALS})
    assert model.geometry_at([1e-9]).metric == pytest.approx(1 / 12, rel=1e-8)


def test_the_extreme_value_family_is_beyond_the_library_but_is_not_called_irregular():
    t = (1 + a * x) ** (-1 / a)
    with pytest.raises(bg.InvalidModel, match="beyond this library") as refusal:
        typed(t ** (a + 1) * sp.exp(-t), {x: REALS}, {a: POSITIVE})
    assert "regular" not in str(refusal.value)


@pytest.mark.slow
def test_the_longest_table():
    chances = [sp.binomial(255, k) * w**k * (1 - w) ** (255 - k) for k in range(256)]
    assert_allclose(
        bg.mle(bg.Model.from_probabilities(chances, {w: UNIT}), [28, 35, 27]).value, [30 / 255]
    )


@pytest.mark.parametrize(
    "log_density",
    [
        -s * sp.log(1 + sp.exp(m)),
        -s * sp.log(1 + s * sp.exp(m)) + s * sp.log(s),
        -s * sp.log(s + sp.exp(-m)) + m,
        (m + 1) * sp.log(s) + (m + s) * sp.log(s) - s * sp.log(1 + s),
    ],
    ids=str,
)
def test_joining_logarithms_neither_loses_nor_doubles_a_term(log_density):
    points = np.array([[0, 1], [1, 2], [2, 3.5]])
    model = bg.Model.from_density(bell(x, m, s), {x: REALS}, {m: REALS, s: POSITIVE})
    found = bg.Prior(model, sp.exp(log_density)).log_density(points)
    assert_allclose(found, sp.lambdify([m, s], log_density)(*points.T), atol=1e-12)


def test_a_geometric_law_in_its_log_odds():
    density = (sp.exp(m) / (1 + sp.exp(m))) ** x / (1 + sp.exp(m))
    model = bg.Model.from_density(density, {x: sp.Naturals0}, {m: REALS})
    assert_allclose(bg.mle(model, [0, 3, 1, 8]).value, np.log(3))


def test_a_circle_of_distributions_whose_signs_bear_on_each_other():
    p, q = sp.Rational(3, 10) + sp.cos(w) / 5, sp.Rational(2, 5) + sp.sin(w) / 5
    circle = bg.Model.from_probabilities([p, q, 1 - p - q], {w: sp.Reals})
    # At w = 0 the chances are 0.5, 0.4 and 0.1, and their slopes are 0, 0.2 and −0.2.
    assert_allclose(circle.geometry_at([0]).metric, [[0.04 / 0.4 + 0.04 / 0.1]])
