import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import block_diag, expm

import bayesgeom as bg
from bayesgeom import book, symplectic
from support import UPDATES

every_map = pytest.mark.parametrize(
    "options",
    [{}, {"centre_on_data": True}, {"composable": True}],
    ids=["default", "centred on the data", "triangular"],
)


def random_problem(seed, d, m, n):
    """Covariances that do not commute, and a design whose rank may be anything."""
    rng = np.random.default_rng(seed)
    prior, noise = (
        root @ root.T + 0.3 * np.eye(len(root))
        for root in (rng.normal(size=(k, k)) for k in (d, m))
    )
    rank = rng.integers(1, min(d, m) + 1)
    design = rng.integers(-2, 3, size=(m, rank)) @ rng.integers(-2, 3, size=(rank, d))
    return rng.normal(size=d), prior, rng.normal(size=(n, m)), noise, design


problems = st.builds(
    random_problem, st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4), st.integers(1, 3)
)


@pytest.mark.parametrize(
    "case",
    UPDATES["known_covariance"] + UPDATES["linear_observation"],
    ids=lambda case: case["name"],
)
def test_reference_updates(case):
    data = (
        ([case["y"]], case["R"], case["H"])
        if "H" in case
        else ([case["ybar"]] * case["n"], case["Sigma"])
    )
    update = bg.gaussian_update(case["mu0"], case["Lambda0"], *data)
    found = {
        "mu_n": update.mean,
        "Lambda_n": update.covariance,
        "Psi_A": update.matrix,
        "gains": np.sort(update.gains),
        "frequencies": np.sort(update.frequencies),
        "entropy_transfer": np.log1p(update.strengths**2).sum() / 2,
    }
    for key, value in found.items():
        assert np.linalg.norm(value - np.array(case[key])) <= case["rtol"] * np.linalg.norm(
            case[key]
        ), key


@every_map
@given(problem=problems)
def test_the_map_is_symplectic_and_is_bayes_theorem(problem, options):
    mean, prior, data, noise, design = problem
    update, d, n = bg.gaussian_update(*problem, **options), len(mean), len(data)
    covariance = np.linalg.inv(np.linalg.inv(prior) + n * design.T @ np.linalg.solve(noise, design))
    assert_allclose(update.covariance, covariance, atol=1e-9)
    assert_allclose(
        update.mean,
        covariance
        @ (np.linalg.solve(prior, mean) + design.T @ np.linalg.solve(noise, data.sum(0))),
        atol=1e-9,
    )
    stacked = np.tile(design, (n, 1))
    evidence = stats.multivariate_normal(
        stacked @ mean, stacked @ prior @ stacked.T + block_diag(*[noise] * n)
    )
    assert update.log_evidence == pytest.approx(evidence.logpdf(data.ravel()), abs=1e-8)
    s = update.matrix
    assert_allclose(symplectic.defect(s), 0, atol=1e-9)
    assert_allclose(
        s @ block_diag(prior, np.linalg.inv(prior)) @ s.T,
        block_diag(covariance, np.linalg.inv(covariance)),
        atol=1e-8,
    )
    assert_allclose(update(np.append(mean, np.zeros(d)))[:d], update.mean, atol=1e-9)


@every_map
@given(problem=problems, t=st.floats(-1, 2))
def test_the_flow_is_that_of_the_hamiltonian_about_its_centre(problem, t, options):
    update, d = bg.gaussian_update(*problem, **options), len(problem[0])
    generator = np.array(symplectic.standard_form(d), dtype=float) @ update.hamiltonian
    z = np.random.default_rng(0).normal(size=(3, 2 * d))
    assert_allclose(update.hamiltonian, update.hamiltonian.T, atol=1e-12)
    assert_allclose(expm(generator), update.matrix, atol=1e-8)
    assert_allclose(
        update.flow(z, t),
        update.centre + (z - update.centre) @ expm(t * generator).T,
        rtol=1e-6,
        atol=1e-6,
    )
    assert_allclose(update.flow(z, [1, 0, 1]), [update(z[0]), z[1], update(z[2])], atol=1e-8)


def test_default_maps_chain():
    first = bg.gaussian_update(0, 1, [1], 1)
    second = bg.gaussian_update(first.mean, first.covariance, [1], 1)
    assert_allclose(second(first([0, 0])), [2 / 3, 0], atol=1e-12)


@pytest.mark.parametrize("composable", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_a_chain_of_maps_carries_the_prior_cloud_to_the_posterior(seed, composable):
    d, m = 1 + seed % 4, 1 + seed % 3
    mean, prior, data, noise, design = random_problem(seed, d, m, 6)
    # These 4d points have exactly the mean and covariance of the prior cloud.
    spokes = np.sqrt(2 * d) * np.linalg.cholesky(block_diag(prior, np.linalg.inv(prior))).T
    cloud, belief = np.append(mean, np.zeros(d)) + np.vstack([spokes, -spokes]), (mean, prior)
    for rows in np.split(data, [1, 3, 3]):
        update = bg.gaussian_update(*belief, rows, noise, design, composable=composable)
        cloud, belief = update(cloud), (update.mean, update.covariance)
    weights = design.T @ np.linalg.inv(noise)
    precision = np.linalg.inv(prior) + len(data) * weights @ design
    centre = np.linalg.solve(precision, np.linalg.solve(prior, mean) + weights @ data.sum(0))
    assert_allclose(cloud.mean(0), np.append(centre, np.zeros(d)), atol=1e-9)
    assert_allclose(
        np.cov(cloud.T, ddof=0), block_diag(np.linalg.inv(precision), precision), atol=1e-8
    )


@given(problems)
def test_centring_on_the_data_adds_only_a_kick(problem):
    mean, _, data, noise, design = problem
    d, default = len(mean), bg.gaussian_update(*problem)
    spring = bg.gaussian_update(*problem, centre_on_data=True)
    fitted, at_rest = np.split(spring.centre, 2)
    assert_allclose(design.T @ np.linalg.solve(noise, data.mean(0) - design @ fitted), 0, atol=1e-7)
    assert_allclose(at_rest, 0)
    kick = -default.matrix[d:, :d] @ (fitted - mean)
    z = np.random.default_rng(0).normal(size=2 * d)
    assert_allclose(spring(z) - default(z), np.append(np.zeros(d), kick), atol=1e-8)
    assert_allclose(default.centre, np.append(mean, -kick), atol=1e-8)


@every_map
def test_a_distant_vague_prior_is_carried_without_loss_of_digits(options):
    update = bg.gaussian_update(1e12, 1e30, [1e-3, 2e-3], 1e-6, **options)
    assert update([1e12, 0])[0] == pytest.approx(0.0015, rel=1e-12)


@given(problems)
def test_triangular_maps_compose(problem):
    mean, prior, data, noise, design = problem
    first = bg.gaussian_update(*problem, composable=True)
    second = bg.gaussian_update(
        first.mean, first.covariance, 2 * data, noise, design, composable=True
    )
    batch = bg.gaussian_update(
        mean, prior, np.vstack([data, 2 * data]), noise, design, composable=True
    )
    z = np.arange(2.0 * len(mean))
    assert_allclose(second(first(z)), batch(z), atol=1e-8)


@given(problems)
def test_the_oscillator_map_has_no_favourite_chart(problem):
    mean, prior, data, noise, design = problem
    change = np.eye(len(mean)) + np.triu(np.ones_like(prior))
    lift = block_diag(change, np.linalg.inv(change).T)
    other = bg.gaussian_update(
        change @ mean, change @ prior @ change.T, data, noise, design @ np.linalg.inv(change)
    )
    assert_allclose(other.matrix @ lift, lift @ bg.gaussian_update(*problem).matrix, atol=1e-7)


def test_the_order_of_factors():
    update = bg.gaussian_update([0, 0], [[2, 1], [1, 2]], 3, 1, design=[1, 0])
    assert_allclose(update.mean, [2, 1])
    assert_allclose(update.covariance, np.array([[2, 1], [1, 5]]) / 3)


def test_no_loss_of_positive_definiteness():
    e = 1e-8
    update = bg.gaussian_update(
        np.zeros(3), np.eye(3), [1, 1 + e], e**2 * np.eye(2), [[1, 1, 1], [1, 1, 1 + e]]
    )
    assert_allclose(update.mean, np.array([1, 1, 2]) / 4, atol=1e-6)
    assert_allclose(
        update.covariance, np.array([[5, -3, -2], [-3, 5, -2], [-2, -2, 4]]) / 8, atol=1e-6
    )


def test_extreme_scales():
    assert bg.gaussian_update(1e12, 1e30, [1e-3, 2e-3], 1e-6).mean == pytest.approx(
        0.0015, rel=1e-12
    )
    assert_allclose(
        bg.gaussian_update([0, 0], np.eye(2), [1, 1], np.diag([1e-40, 1])).mean, [1, 0.5]
    )


@every_map
def test_no_observations_is_the_identity(options):
    update = bg.gaussian_update([1, 2], [[2, 1], [1, 2]], [], 1, **options)
    assert_allclose(update.matrix, np.eye(4), atol=1e-15)
    assert_allclose(update.flow([1, 2, 3, 4], 0.5), [1, 2, 3, 4])
    assert_allclose(update.covariance, [[2, 1], [1, 2]])
    assert update.log_evidence == 0


def test_the_nile():
    flows = book.data.nile()[1]
    filtered = [(flows[0], 15099)]
    for flow in flows[1:]:
        update = bg.gaussian_update(filtered[-1][0], filtered[-1][1] + 1469.1, flow, 15099)
        filtered.append((update.mean[0], update.covariance[0, 0]))
    assert_allclose(filtered, book.data.nile_filtered(), rtol=1e-10)


def test_asymmetry_at_rounding_level_is_accepted():
    assert_allclose(bg.gaussian_update([0, 0], [[1, 1e-16], [0, 1]], [2, 2], 1).mean, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"prior_covariance": [[1, 0.5], [0, 1]]}, "prior_covariance is not symmetric"),
        ({"prior_covariance": [[1, 2], [2, 1]]}, "prior_covariance is not positive definite"),
        ({"prior_covariance": np.eye(3)}, "prior_covariance must have shape"),
        ({"noise_covariance": [[2, 2], [2, 2]]}, "noise_covariance is not positive definite"),
        ({"noise_covariance": 0}, "noise_covariance is not positive definite"),
        ({"noise_covariance": [1, 1]}, "noise_covariance must have shape"),
        ({"prior_mean": [0, np.nan]}, r"prior_mean\[1\] is nan"),
        ({"observations": [1, 2, 3]}, "observations must have rows of length 2"),
        ({"observations": [1, np.inf]}, r"observations\[1\] is inf"),
        ({"design": [[1, 2, 3]]}, "design must have rows of length 2"),
        ({"centre_on_data": True, "composable": True}, "the composable map has none"),
    ],
)
def test_bad_input_names_the_argument(change, cause):
    good = {
        "prior_mean": [0, 0],
        "prior_covariance": np.eye(2),
        "observations": [1, 2],
        "noise_covariance": 1,
    }
    with pytest.raises(bg.InvalidData, match=cause):
        bg.gaussian_update(**good | change)
