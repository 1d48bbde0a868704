import math
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats

import bayesgeom as bg
from bayesgeom import book

LINE = (-np.inf, np.inf)
LEVELS = np.array([1e-30, 1e-6, 0.1, 0.5, 0.9, 1 - 1e-4])


def bell(mean, deviation):
    return lambda q: -(((q - mean) / deviation) ** 2) / 2


@pytest.mark.parametrize(
    ("m", "s", "y", "noise"),
    [
        (0, 1, 2, 0.5),
        (0, 1, 1000, 0.01),
        (0, 1e-12, 3e-12, 1e-12),
        (1e6, 1, 1e6 + 2, 1),
        (0, 1e9, 5, 1e-3),
    ],
)
def test_a_normal_update_is_the_triangular_lift(m, s, y, noise):
    update = bg.tempered_update(bell(m, s), bell(y, noise), sp.Reals)
    z = np.column_stack([m + s * np.array([-30, -1, 0, 0.3, 8]), np.arange(5) / s])
    for t in (1e-9, 0.3, 1):
        exact = bg.gaussian_update(m, s**2, [y], noise**2 / t, composable=True)
        spread = exact.covariance.item() ** 0.5
        errors = (update.flow(z, t) - exact(z)) / [spread, 1 / spread]
        assert (np.abs(errors) < [1e-7, 1e-4]).all()
    normaliser = np.log(noise * np.sqrt(2 * np.pi))
    assert update.log_evidence - normaliser == pytest.approx(exact.log_evidence, 1e-12, 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "log_likelihood", "support", "posterior"),
    [
        (stats.gamma(2), lambda q: 30 * np.log(q) - 9 * q, (0, sp.oo), stats.gamma(32, scale=0.1)),
        (stats.beta(0.5, 0.5), lambda q: 7 * np.log(q), (0, 1), stats.beta(7.5, 0.5)),
        (stats.uniform(), lambda q: 5000 * math.log(q * (1 - q)), (0, 1), stats.beta(5001, 5001)),
        (stats.cauchy(), lambda q: -math.log1p(q**2), LINE, stats.t(3, scale=3**-0.5)),
        (stats.laplace(0.3), lambda q: 1, LINE, stats.laplace(0.3)),
    ],
)
def test_quantiles_go_to_quantiles(prior, log_likelihood, support, posterior):
    moved = bg.tempered_update(prior.logpdf, log_likelihood, support).transport(prior.ppf(LEVELS))
    assert posterior.cdf(moved) == pytest.approx(LEVELS, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("log_prior", "data"),
    [(bell(1, 3), [-4, 4]), (bell(0, 100), [-70, -70.5, 90, 91]), (lambda q: -np.log1p(q**2), [6])],
)
def test_several_modes_against_quadrature(log_prior, data):
    def log_likelihood(q):
        return -np.log1p((np.array(data) - q) ** 2).sum()

    def mass(end, t):
        cuts = [-np.inf, *(y for y in sorted([0, *data]) if y < end), end]
        return sum(
            integrate.quad(
                lambda q: np.exp(log_prior(q) + t * log_likelihood(q)), a, b, epsabs=0, epsrel=1e-11
            )[0]
            for a, b in pairwise(cuts)
        )

    update, starts, times = bg.tempered_update(log_prior, log_likelihood, LINE), [-9, 2], [0.4, 1]
    for t, ends in zip(times, update.transport(starts, np.c_[times]), strict=True):
        expected = [mass(q, 0) / mass(np.inf, 0) for q in starts]
        assert [mass(q, t) / mass(np.inf, t) for q in ends] == pytest.approx(expected, abs=1e-9)
    assert update.log_evidence == pytest.approx(np.log(mass(np.inf, 1) / mass(np.inf, 0)), abs=1e-9)


def mixture(*parts):
    return lambda q: np.logaddexp.reduce([bell(m, s)(q) - np.log(s) for m, s in parts])


@pytest.mark.parametrize(
    "parts",
    [
        [(0, 0.1), (15, 0.1)],
        [(0, 1), (130, 1)],
        [(0, 1), (1000, 1)],
        [(0, 1), (0, 0.01)],
        [(0, 0.1), (60, 0.1)],
    ],
)
@pytest.mark.parametrize("as_prior", [True, False])
def test_no_mode_is_lost(parts, as_prior):
    other = (1, 1) if parts[1][0] == 0 else (parts[1][0], parts[1][0] / 3)
    pair = mixture(*parts), mixture(other)
    update = bg.tempered_update(*(pair if as_prior else pair[::-1]), LINE)
    overlap = sum(stats.norm.pdf(m, other[0], np.hypot(s, other[1])) for m, s in parts)
    expected = np.log(overlap * np.sqrt(2 * np.pi) / (2 if as_prior else 1))
    assert update.log_evidence == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("prior", "log_likelihood", "support", "posterior"),
    [
        (
            stats.gamma(0.001, scale=1e3),
            lambda q: 5 * np.log(q) - 1.999 * q,
            (0, np.inf),
            stats.gamma(5.001, scale=0.5),
        ),
        (
            stats.invgamma(0.001),
            lambda q: -5 * np.log(q) - 4 / q,
            (0, np.inf),
            stats.invgamma(5.001, scale=5),
        ),
        (
            stats.beta(0.03, 0.03),
            lambda q: stats.binom.logpmf(3, 6, q),
            (0, 1),
            stats.beta(3.03, 3.03),
        ),
        (stats.uniform(-1e6, 2e6), bell(2, 1), (-1e6, 1e6), stats.norm(2)),
        (stats.norm(), bell(2, 1), (-1e12, np.inf), stats.norm(1, 0.5**0.5)),
        (stats.laplace(100, 0.1), lambda q: 0, LINE, stats.laplace(100, 0.1)),
        (stats.gumbel_r(1000, 0.5), lambda q: -2 * q, LINE, None),
    ],
)
def test_vague_wide_and_distant_priors(prior, log_likelihood, support, posterior):
    levels = np.array([0.49, 0.5] if prior.dist.name == "invgamma" else [0.6, 0.7])
    moved = bg.tempered_update(prior.logpdf, log_likelihood, support).transport(prior.ppf(levels))
    found = posterior.cdf(moved) if posterior else stats.gamma.sf(np.exp(2000 - 2 * moved), 2)
    assert found == pytest.approx(levels, abs=1e-8)


@pytest.mark.parametrize("link", [special.expit, special.ndtr])
def test_a_likelihood_that_rounds_badly_where_there_is_no_mass(link):
    update = bg.tempered_update(bell(0, 1), lambda q: stats.binom.logpmf(7, 9, link(q)), LINE)
    evidence = integrate.quad(lambda q: stats.norm.pdf(q) * stats.binom.pmf(7, 9, link(q)), -9, 9)[
        0
    ]
    assert update.log_evidence == pytest.approx(np.log(evidence), abs=1e-8)


def test_the_flow_keeps_area_and_carries_the_graph():
    update = bg.tempered_update(lambda q: np.log(q) - q, lambda q: np.sin(q) - q, (0, np.inf))
    q, p = update.flow([[x, 1 / x - 1] for x in (0.1, 1, 5)], 0.6).T
    assert p == pytest.approx(1 / q - 1 + 0.6 * (np.cos(q) - 1), abs=1e-8)
    ahead, behind = (update.flow(np.add([1, 2], step * np.eye(2))) for step in (1e-4, -1e-4))
    assert np.linalg.det((ahead - behind) / 2e-4) == pytest.approx(1, abs=1e-6)


def test_functions_that_underflow_where_there_is_no_mass():
    update = bg.tempered_update(lambda q: math.log(1e-300 + math.exp(-q * q / 2)), abs, (-9, 9))
    assert update.transport(0) == pytest.approx(0, abs=1e-9)
    update = bg.tempered_update(lambda q: np.log(stats.norm.pdf(q)), lambda q: q, LINE)
    assert update.transport(0.5) == pytest.approx(1.5, abs=1e-9)


def test_a_likelihood_that_falls_faster_than_any_power():
    update = bg.tempered_update(bell(0, 1), lambda q: 3 * q - math.exp(q), LINE)
    masses = [
        integrate.quad(lambda q: np.exp(3 * q - np.exp(q) - q**2 / 2), -12, end)[0]
        for end in (update.transport(1), 6)
    ]
    assert masses[0] / masses[1] == pytest.approx(special.ndtr(1), abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "kind", "cause"),
    [
        ((lambda q: 0, bell(0, 1), LINE), bg.InvalidData, "not proper"),
        ((lambda q: -np.log(q), bell(1, 1), (0, 1)), bg.InvalidData, "not proper"),
        ((lambda q: -q, lambda q: 2 * q, (0, np.inf)), bg.NoEstimate, "improper"),
        ((bell(0, 1), np.log, LINE), bg.InvalidData, "log_likelihood gives (nan|-inf) at"),
        ((bell(0, 1), math.log, LINE), bg.InvalidData, "gives ValueError"),
        ((stats.uniform(-3, 6).logpdf, bell(0, 1), LINE), bg.InvalidData, "log_prior gives -inf"),
        ((lambda q: np.nan, bell(0, 1), LINE), bg.InvalidData, "log_prior gives nan"),
        ((bell(0, 1), lambda q: -((q - np.ones(3)) ** 2), LINE), bg.InvalidData, "sum it"),
        ((bell(0, 1), lambda q, data: q, LINE), bg.InvalidData, "must take one number"),
        ((bell(0, 1), bell(0, 1), "01"), bg.InvalidData, "must be a pair"),
        ((bell(0, 1), bell(0, 1), (-1e308, 1e308)), bg.InvalidData, "finite end"),
        ((lambda q: -np.log(abs(q - 0.3)) - q**2, bell(0, 1), LINE), bg.Error, "0.3"),
        ((bell(0, 1), "q", LINE), bg.InvalidData, "formula or a Python function"),
        ((bell(0, 1), bell(0, 1), (1, 0)), bg.InvalidData, "lower end first"),
        ((bell(0, 1), bell(0, 1), 5), bg.InvalidData, "must be a pair"),
        ((bell(0, 1), lambda q: np.sin(1e7 * q), LINE), bg.NotConverged, "too rough"),
        ((bell(0, 1), bell(1, 1e-17), LINE), bg.NotConverged, "too narrow"),
    ],
)
def test_refusals(arguments, kind, cause):
    with pytest.raises(kind, match=cause):
        bg.tempered_update(*arguments)


@pytest.mark.parametrize(
    ("q", "t", "cause"),
    [(-1, 1, "not inside"), (np.nan, 1, "nan"), (1, 1.5, "t must lie"), (1e5, 1, "so far out")],
)
def test_bad_points(q, t, cause):
    with pytest.raises(bg.InvalidData, match=cause):
        bg.tempered_update(lambda q: -q, np.log, (0, np.inf)).transport(q, t)


def test_slight_ripples_are_not_taken_for_noise():
    prior, times, t = stats.norm(22, 6), book.data.newcomb(), 1 / 27_000

    def log_likelihood(q):
        return -np.log(0.09 + np.subtract.outer(q, times) ** 2).sum(axis=-1)

    def density(q):
        return prior.pdf(q) * np.exp(t * log_likelihood(q))

    median = bg.tempered_update(prior.logpdf, log_likelihood, prior.support()).transport(22, t)
    below, above = (
        integrate.simpson(density(grid), x=grid)
        for grid in (np.linspace(-30, median, 5001), np.linspace(median, 74, 5001))
    )
    assert below == pytest.approx(above, rel=1e-7)
