"""Nothing that was learned near the origin is trusted away from it."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import stats

import bayesgeom as bg
from support import POSITIVE, REALS, UNIT, a, b, bell, family, location, m, pair, s, typed, w, x


def test_an_absolute_value_in_the_density():
    model = typed(bell(x, m, abs(m - 20) / 10), {x: REALS}, {m: REALS})
    assert_allclose(bg.mle(model, [29, 31, 30.5, 29.8]).value, [30.0314], atol=1e-3)


def test_a_square_in_the_prior():
    model = location()
    assert_allclose(
        bg.mdl(model, [12, 13], bg.Prior(model, (m - 10) ** 2 * bell(m, 10, 1))).value, [12]
    )


def test_a_closed_form_prior_is_positive():
    model = typed(bell(x, (m - 100) ** 2, 1), {x: REALS}, {m: REALS})
    density = bg.parallel_prior(model, 0).density
    assert density.subs(m, 110) / density.subs(m, 95) == 2


def test_a_forgotten_truncation_constant():
    """At the peak of this likelihood the mass is 0.862."""
    data = [88, 95, 99, 72, 97, 91, 84, 98, 93, 99.5, 79, 96]
    with pytest.raises(bg.InvalidModel, match="mass"):
        bg.mle(typed(bell(x, m, s), {x: (0, 100)}, {m: (0, 100), s: POSITIVE}), data)


def test_existence():
    """The obstruction at (0.3, 102) is −2.49."""
    model = typed(w * bell(x, m, 1) + (1 - w) * bell(x, 100, 1), {x: REALS}, {w: (0, 1), m: REALS})
    assert not bg.prior_existence(model).holds


def test_the_root_of_a_negative_parameter():
    density = sp.exp(a * x + b * x**2 + a**2 / (4 * b)) * sp.sqrt(-b / sp.pi)
    model = typed(density, {x: REALS}, {a: REALS, b: (-sp.oo, 0)})
    assert_allclose(model.geometry_at([0, -0.5]).metric, np.diag([1, 2]), atol=1e-8)


def test_a_cut_far_away():
    model = pair(where=a < b)
    half_gap = (-1 + 2**0.5 * stats.norm.pdf(0.5**0.5) / stats.norm.sf(0.5**0.5)) / 2
    mean = bg.posterior(model, [[1001, 1000]], bg.Prior(model, 1)).mean
    assert_allclose(mean - 1000.5, [-half_gap, half_gap], 1e-4)


@pytest.mark.parametrize("centre", [-1e4, 300, 1e7])
def test_a_scale_that_is_the_root_of_a_square(centre):
    model = typed(bell(x, 0, sp.sqrt((m - centre) ** 2)), {x: REALS}, {m: REALS})
    fit = bg.mle(model, [3, -3])
    assert_allclose([*fit.value, *fit.ties.ravel()], [centre + 3, centre - 3], rtol=0, atol=1e-6)


@pytest.mark.parametrize("density", [500 - m, (m - 40) * (m - 41), sp.sqrt(1e6 + m)])
def test_a_prior_that_is_negative_only_far_away(density):
    with pytest.raises(bg.InvalidModel, match="not positive"):
        bg.Prior(location(), density)


def test_a_density_that_is_negative_only_far_away():
    with pytest.raises(bg.InvalidModel, match=r"not positive|mass"):
        typed((1 + a * x / 300) / 2, {x: (-1, 1)}, {a: REALS})


def test_the_mass_is_checked_where_the_answer_is():
    """No number in this formula points to where it goes wrong."""
    leak = sp.exp(-((sp.log(sp.log(1 + m**2) + 1) - 3) ** 2) * 4) ** 200
    model = typed(bell(x, m) * (1 + leak), {x: REALS}, {m: REALS})
    for attempt in (
        lambda: bg.mle(model, [14_000]),
        lambda: model.geometry_at([14_000]),
        lambda: bg.posterior(model, [14_000], bg.Prior(model, 1)),
    ):
        with pytest.raises(bg.InvalidModel, match="mass"):
            attempt()


@pytest.mark.parametrize("centre", [-3000, 1e5])
def test_an_obstruction_that_lives_far_away(centre):
    model = typed(w * bell(x, m) + (1 - w) * bell(x, centre), {x: REALS}, {w: UNIT, m: REALS})
    assert not bg.prior_existence(model)


def test_a_thin_band_and_distant_ends():
    band = pair(where=[a < b, b < a + 1e-3])
    found = bg.posterior(band, [[50, 52]], bg.Prior(band, 1)).interval(0.9)[0]
    assert_allclose(found, stats.norm(51 - 2.5e-4, 0.5**0.5).interval(0.9), atol=1e-5)
    wide = typed(bell(x, m), {x: REALS}, {m: (-1e10, 1e15)})
    assert_allclose(
        bg.posterior(wide, [0.3], bg.Prior(wide, 1)).interval(),
        [stats.norm(0.3).interval(0.95)],
        1e-6,
    )


def test_signs_that_can_be_proved_leave_no_bars():
    for name in ("gamma", "beta", "von_mises", "abo", "parabola", "correlation", "categorical"):
        assert not bg.parallel_prior(family(name), sp.Symbol("alpha")).density.has(sp.Abs), name
