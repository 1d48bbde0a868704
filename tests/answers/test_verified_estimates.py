"""What is returned as a maximum is one, and says so if others may be higher."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import bayesgeom as bg
from bayesgeom._engine.optimise.feature_scan import FeatureScan
from designs import LINKS, with_ones
from support import POSITIVE, REALS, a, b, bell, family, k, mu, p, sigma, t, typed, w, x


def by_scipy(height, start):
    options = {"xatol": 1e-10, "fatol": 1e-13, "maxfev": 9000}
    return optimize.minimize(lambda v: -height(v), start, method="Nelder-Mead", options=options).x


def generalised_normal(centre=0):
    density = b * sp.exp(-((sp.Abs(x - centre) / a) ** b)) / (2 * a * sp.gamma(1 / b))
    return typed(density, {x: REALS}, {a: POSITIVE, b: POSITIVE} | ({mu: REALS} if centre else {}))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("has_a_zero", [False, True])
def test_a_power_of_an_absolute_value(seed, has_a_zero):
    data = np.append(stats.gennorm(1.5).rvs(40, random_state=seed), [0] * has_a_zero)
    expected = by_scipy(lambda v: stats.gennorm.logpdf(data, v[1], 0, v[0]).sum(), [1, 1.5])
    assert_allclose(bg.mle(generalised_normal(), data).value, expected, rtol=1e-6)


def test_the_same_about_an_unknown_centre():
    """The power is below 1, so each datum is a cusp; SciPy tries the middle ones in turn."""
    data = stats.gennorm(1.5, -3).rvs(80, random_state=1)
    fit = bg.mle(generalised_normal(mu), data)

    def best_at(centre):
        shape, _, spread = stats.gennorm.fit(data, 0.7, floc=centre, scale=0.4)
        return stats.gennorm.logpdf(data, shape, centre, spread).sum()

    assert fit["mu"] in data
    assert fit.log_likelihood == pytest.approx(max(map(best_at, np.sort(data)[35:45])), abs=1e-5)


def test_the_same_in_a_prior():
    model = typed(bell(x, mu, sigma), {x: REALS}, {mu: REALS, sigma: POSITIVE})
    data = np.array([-2.1, -0.7, -1.9, -3.2])

    def height(v):
        return stats.norm.logpdf(data, *v).sum() - (abs(v[0]) / v[1]) ** 1.5

    prior = bg.Prior(model, sp.exp(-((sp.Abs(mu) / sigma) ** 1.5)))
    assert_allclose(bg.posterior_mode(model, data, prior).value, by_scipy(height, [-2, 1]), 1e-6)


@pytest.mark.parametrize("data", [[0, 1], [3, 3, 7, 7]])
def test_a_ridge_has_no_standard_error(data):
    """The Cauchy likelihood of two values is greatest all along the half-circle over them."""
    fit = bg.mle(family("cauchy"), data)
    assert np.hypot(fit["mu"] - np.mean(data), fit["sigma"]) == pytest.approx(np.std(data), 1e-5)
    assert "ridge" in repr(fit)
    with pytest.raises(bg.NoEstimate, match="ridge"):
        fit.interval()
    with pytest.raises(bg.NoEstimate, match="ridge"):
        bg.bias_corrected(family("cauchy"), data, 0)


@pytest.mark.parametrize("name", ["exponential", "pareto"])
def test_an_adjusted_score_that_only_fades_has_no_zero(name):
    """From one observation the estimate would be (N − 1)/Σx, which is the edge."""
    with pytest.raises(bg.NotConverged, match="no zero"):
        bg.bias_reduced(family(name), [2.0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "frequency", "seed"), [(9, (0, 3), 0), (30, (0, 3), 1), (12, POSITIVE, 2)]
)
def test_a_frequency_among_many_linear_coefficients(columns, frequency, seed):
    rng, times = np.random.default_rng(seed), np.arange(150.0)
    times += rng.random(150) * (frequency == POSITIVE)  # or every alias would tie
    design = rng.normal(size=(150, columns))
    data = 2 * np.sin(0.9 * times) + design.sum(axis=1) + 0.5 * rng.normal(size=150)
    eta, coefficients = bg.linear_predictor(design)
    domains = {a: REALS, w: frequency, **coefficients, sigma: POSITIVE}
    model = bg.regression(family("normal"), {mu: a * sp.sin(w * t) + eta}, domains, {"t": times})
    fit = bg.mle(model, data)
    assert (fit["w"], fit["a"]) == (pytest.approx(0.9, abs=0.005), pytest.approx(2, abs=0.3))
    assert fit.local == (frequency == POSITIVE)  # no scan covers every frequency at uneven times


def wide(row, predictors, more=()):
    rng = np.random.default_rng(0)
    design = with_ones(*rng.normal(size=(11, 200)))
    eta, coefficients = bg.linear_predictor(design)
    domains = coefficients | dict.fromkeys(more, POSITIVE)
    return bg.regression(family(row), predictors(eta), domains), design.sum(axis=1) / 6, rng


@pytest.mark.parametrize("link", LINKS)
def test_many_coefficients_are_local_unless_the_link_is_log_concave(link):
    model, eta, rng = wide("bernoulli", lambda eta: {p: LINKS[link](eta)})
    fit = bg.mle(model, rng.random(200) < special.expit(eta))
    assert fit.local == (link in ("cauchit", "algebraic"))


@pytest.mark.parametrize(
    ("row", "predictors", "more", "is_local"),
    [
        ("normal", lambda eta: {mu: eta}, [sigma], False),
        ("gamma", lambda eta: {b: a * sp.exp(-eta)}, [a], False),
        ("weibull", lambda eta: {"lambda": sp.exp(eta)}, [k], False),
        ("cauchy", lambda eta: {mu: eta}, [sigma], True),
    ],
)
def test_the_same_for_a_density(row, predictors, more, is_local):
    model, eta, rng = wide(row, predictors, more)
    assert bg.mle(model, rng.gamma(4, np.exp(eta) / 4)).local == is_local


@pytest.mark.slow
@pytest.mark.parametrize("data", [[2.0] * 12, [2.0, 8.0] * 6])
def test_many_coefficients_are_local_unless_the_prior_is_log_concave(data):
    eta, coefficients = bg.linear_predictor(np.eye(12))
    model = bg.regression(family("normal"), {mu: eta, sigma: 1}, coefficients)
    spikes = sp.Mul(*(bell(u, 0, sp.Rational(1, 100)) + bell(u, 0, 10) for u in coefficients))
    assert bg.posterior_mode(model, data, bg.Prior(model, spikes)).local
    ridge = bg.posterior_mode(model, data, bg.Prior(model, sp.Mul(*map(bell, coefficients))))
    assert not ridge.local
    assert_allclose(ridge.value, np.divide(data, 2))


def test_a_corner_in_a_predictor_allows_a_second_peak():
    """The coefficients and their negatives fit alike."""
    doses = np.arange(-3.0, 4)
    chance = 1 / (1 + sp.exp(2 - sp.Abs(a + b * t)))
    model = bg.regression(family("bernoulli"), {p: chance}, {a: REALS, b: REALS}, {"t": doses})
    assert not model.law.has_one_peak


def test_a_number_too_small_for_a_double_keeps_its_term():
    """Multiplying out the square takes a factor of about 10⁻⁸¹¹ out of the spike."""
    model, spike = typed(bell(x, mu), {x: REALS}, {mu: REALS}), 9 - 1e3 * (mu - 1.37) ** 2
    typed_so, opened = (bg.Prior(model, bell(mu) + sp.exp(f)) for f in (spike, sp.expand(spike)))
    assert_allclose(opened.log_density([[0], [1.37]]), typed_so.log_density([[0], [1.37]]))


def test_a_special_function_on_its_other_branch():
    model = typed(bell(x, mu), {x: REALS}, {mu: (-0.3, 0)})
    prior = bg.Prior(model, -sp.LambertW(mu, -1))
    assert_allclose(prior.log_density([-0.2]), np.log(-special.lambertw(-0.2, -1).real))


PAIR = a * sp.sin(w * t) + b * sp.cos(w * t)
WAVE = {a: (REALS, 0.5), b: (REALS, 0.8), w: ((0, 3), 1.3)}
PHASE = WAVE | {a: (POSITIVE, 1), b: ((0, 2 * sp.pi), 4)}
GAUSSIAN = sp.exp(-((t - w) ** 2) / (2 * k**2))
LINE = {a: (REALS, 3), b: (REALS, 5), w: (REALS, 1163.4), k: (POSITIVE, 2)}
EVEN = np.arange(400.0)
UNEVEN = np.random.default_rng(0).uniform(0, 400, 400)
SEASONS = UNEVEN / 7 + 365 * (EVEN % 6)


def fitted(mean, coefficients, times, seed=0, row="normal"):
    """The MLE, and its log-likelihood less the truth's. A coefficient has a domain and a value."""
    rng, values = np.random.default_rng(seed), [value for _, value in coefficients.values()]
    means = sp.lambdify([t, *coefficients], mean)(times, *values)
    domains = {symbol: domain for symbol, (domain, _) in coefficients.items()}
    if row == "normal":
        data, domains = rng.normal(means), domains | {sigma: POSITIVE}
        truth = stats.norm.logpdf(data, means, np.sqrt(np.mean((data - means) ** 2)))
    else:
        truth = stats.poisson.logpmf(data := rng.poisson(means), means)
    predictors = {family(row).parameters[0]: mean}
    fit = bg.mle(bg.regression(family(row), predictors, domains, {"t": times}), data)
    return fit, fit.log_likelihood - truth.sum()


def slow(*arguments):
    return pytest.param(*arguments, marks=pytest.mark.slow)


NARROW_MODES = {
    "a frequency": (PAIR, WAVE, EVEN, "normal"),
    "1,000 rows": (PAIR, WAVE, np.arange(1000.0), "normal"),
    "5,000 rows": slow(PAIR, WAVE, np.arange(5000.0), "normal"),
    "uneven times": (PAIR, WAVE, UNEVEN, "normal"),
    "seasons": (PAIR, WAVE, SEASONS, "normal"),
    "no phase": (a * sp.sin(w * t), {a: (REALS, 1), w: WAVE[w]}, EVEN + 2000, "normal"),
    "a phase": slow(a * sp.sin(w * t + b), PHASE, EVEN, "normal"),
    "a period": (PAIR.subs(w, 2 * sp.pi / w), WAVE | {w: ((2, 100), 4.8)}, EVEN, "normal"),
    "a wave in counts": slow(sp.exp(PAIR), WAVE, EVEN, "poisson"),
    "a line": slow(a + b * GAUSSIAN, LINE, EVEN + 1000, "normal"),
    "a line in 5,000 rows": slow(a + b * GAUSSIAN, LINE, np.arange(5000.0), "normal"),
    "a dip": slow(a - b * GAUSSIAN, LINE | {b: (POSITIVE, 5)}, UNEVEN + 1000, "normal"),
    "a Lorentzian": slow(a + b * k**2 / ((t - w) ** 2 + k**2), LINE, EVEN + 1000, "normal"),
    "a line in counts": (
        a + b * GAUSSIAN,
        LINE | {a: (POSITIVE, 3), b: (POSITIVE, 15)},
        EVEN + 1000,
        "poisson",
    ),
}


@pytest.mark.parametrize(
    ("mean", "coefficients", "times", "row"), NARROW_MODES.values(), ids=NARROW_MODES
)
def test_a_narrow_mode_of_a_regression_is_found(mean, coefficients, times, row):
    fit, excess = fitted(mean, coefficients, times, row=row)
    assert excess > 0
    assert fit["w"] == pytest.approx(coefficients[w][1], rel=0.003)
    assert not fit.local


@pytest.mark.slow
def test_a_side_lobe_is_not_taken_for_the_peak():
    data = 2 * np.sin(1.3 * EVEN + 1) + np.random.default_rng(0).normal(size=400)
    domains = {a: REALS, b: REALS, k: REALS, w: (0, 3), sigma: POSITIVE}
    fit = bg.mle(bg.regression(family("normal"), {mu: k + PAIR}, domains, {"t": EVEN}), data)
    assert fit["w"] == pytest.approx(1.3, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("centres", [REALS, (4000, 7000)])
def test_a_spectral_line_far_from_zero(seed, centres):
    line = LINE | {b: (POSITIVE, 12), w: (centres, 6563), k: (POSITIVE, 10)}
    fit, excess = fitted(a + b * GAUSSIAN, line, np.arange(4000.0, 7000, 5), seed)
    assert excess > 0
    assert not fit.local


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mean", "coefficients", "times"),
    [
        (PAIR, WAVE | {w: (POSITIVE, 1.3)}, UNEVEN[:100]),
        (PAIR, WAVE | {w: ((0, 10**6), 1.3)}, UNEVEN[:100]),
        (a * sp.sin(w * t + b * t**2), WAVE | {a: (REALS, 3), b: ((0, 1), 0.01)}, EVEN[:60]),
    ],
    ids=["no highest frequency", "too wide a band", "a chirp"],
)
def test_a_scan_that_cannot_be_complete_is_local(mean, coefficients, times):
    assert fitted(mean, coefficients, times)[0].local


def test_a_complete_scan_is_made_once(monkeypatch):
    scan, scans = FeatureScan.scan, []
    monkeypatch.setattr(FeatureScan, "scan", lambda *at: scans.append(at) or scan(*at))
    assert not fitted(PAIR, WAVE, EVEN)[0].local
    assert len(scans) == 1


def test_with_too_many_rows_to_scan_a_fit_is_local(monkeypatch):
    monkeypatch.setattr("bayesgeom._engine.optimise.feature_scan._MOST_ROWS", 99)
    assert fitted(PAIR, WAVE, EVEN[:100])[0].local


@pytest.mark.slow
def test_a_weak_line_is_not_hidden_by_a_run_on_a_plateau():
    rng, times = np.random.default_rng(208), 1000 + EVEN[:200]
    data = 1.6 * np.exp(-((times - rng.uniform(1020, 1180)) ** 2) / 18) + rng.normal(size=200)
    domains = {a: REALS, b: REALS, w: REALS, k: POSITIVE, sigma: POSITIVE}
    model = bg.regression(family("normal"), {mu: a + b * GAUSSIAN}, domains, {"t": times})
    assert bg.mle(model, data).log_likelihood > -277.85  # the best on a grid of centres and widths


def test_a_mode_keeps_its_last_digits_where_the_prior_has_no_hessian():
    design = with_ones(*np.random.default_rng(1).normal(size=(160, 59)).T)
    data = np.random.default_rng(2).random(160) < special.expit(design.sum(axis=1) / 5)
    eta, coefficients = bg.linear_predictor(design)
    model = bg.regression(family("bernoulli"), {p: 1 / (1 + sp.exp(-eta))}, coefficients)
    chances = special.expit(
        design @ bg.posterior_mode(model, data, bg.parallel_prior(model, 0)).value
    )
    rooted = np.sqrt(chances * (1 - chances))[:, None] * design
    leverages = (np.linalg.qr(rooted)[0] ** 2).sum(axis=1)
    assert_allclose(design.T @ (data - chances + leverages * (0.5 - chances)), 0, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_posterior_lies_on_the_peak_and_not_on_a_side_lobe(seed):
    data = 2 * np.sin(1.3 * EVEN + 1) + np.random.default_rng(seed).normal(size=400)
    domains = {a: REALS, b: REALS, k: REALS, w: (0, 3), sigma: POSITIVE}
    model = bg.regression(family("normal"), {mu: k + PAIR}, domains, {"t": EVEN})
    belief = bg.posterior(model, data, bg.Prior(model, sp.exp(-(a**2 + b**2) / 50) / sigma))
    assert belief.median[3] == pytest.approx(1.3, abs=0.002)


@pytest.mark.parametrize("family", ["inverse_gaussian", "weibull", "lognormal", "von_mises"])
@pytest.mark.parametrize("data", [[0.8], [0.3], [0.5] * 3, [2.7] * 40])
def test_a_peak_that_rounding_has_made_is_no_estimate(family, data):
    with pytest.raises((bg.NoEstimate, bg.NotConverged), match="no maximum"):
        bg.mle(getattr(bg.families, family)(), data)


def test_a_narrow_peak_that_floats_can_show_is_an_estimate():
    data = 0.8 * np.exp([-1e-9, 1e-9])
    assert bg.mle(bg.families.lognormal(), data).value == pytest.approx([np.log(0.8), 1e-9], 1e-4)
