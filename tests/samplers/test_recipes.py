"""Run the page on samplers as it is printed, and compare each recipe with our posterior."""

import re
import warnings
from contextlib import chdir
from pathlib import Path

import arviz as az
import numpy as np
import pytest

PAGE = Path(__file__).parents[2] / "chapters" / "samplers.md"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    printed = []
    names = {"print": printed.append, "printed": printed}
    with chdir(tmp_path_factory.mktemp("recipes")), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("default")
        for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
            exec(block, names)
    return names | {"warned": warned}


def assert_agrees(chains, belief):
    """`chains` has the shape (chains, draws, d). A forgotten Jacobian moves a mean by much more."""
    errors = np.array([az.mcse(chains[..., i]) for i in range(chains.shape[-1])]).ravel()
    deviations = np.sqrt(np.diag(belief.covariance))
    assert (errors < 0.06 * deviations).all()
    allowed = 4 * np.hypot(errors, belief.error * deviations)
    assert (np.abs(chains.mean(axis=(0, 1)) - belief.mean) < allowed).all()
    assert chains.std(axis=(0, 1)) == pytest.approx(deviations, rel=0.15)


def test_pymc(page):
    draws = page["by_pymc"].posterior
    assert_agrees(np.stack([draws["a"], draws["b"]], axis=-1), page["belief"])


def test_stan(page):
    assert_agrees(page["by_stan"].draws()[..., -2:].swapaxes(0, 1), page["belief"])


def test_emcee(page):
    assert_agrees(page["by_emcee"].get_chain(discard=500).swapaxes(0, 1), page["belief"])


def test_nuts_with_no_formula_and_arviz(page):
    belief = page["ours"]
    assert not page["jeffreys"].has_closed_form
    assert_agrees(page["by_nuts"].posterior["beta"].to_numpy(), belief)
    summary = az.summary(page["trace"], kind="stats", round_to=6)
    assert (np.abs(summary["mean"] - belief.mean) < 0.08 * summary["sd"]).all()


def test_no_recipe_uses_what_a_sampler_is_about_to_drop(page):
    assert [str(x.message) for x in page["warned"] if issubclass(x.category, FutureWarning)] == []


def test_every_chain_is_diagnosed_and_meets_the_pages_thresholds(page):
    reports = page["printed"]
    # PyMC, Stan, emcee, which has no trajectories, and PyMC with no formula.
    assert [report.get("divergent transitions") for report in reports] == [0, 0, None, 0]
    assert all(report["R-hat"] < 1.01 for report in reports)
    assert all(report["effective sample size"] > 400 for report in reports)


def test_the_diagnosis_is_that_of_the_worst_parameter(page):
    mixed, apart = np.random.default_rng(0).normal(size=(2, 4, 500))
    apart[:2] += 10
    divergent = np.zeros(mixed.shape, dtype=bool)
    divergent[1, :3] = True
    report = page["diagnose"](mixed, apart, divergent=divergent)
    assert report["R-hat"] > 1.5
    assert report["effective sample size"] < 20
    assert report["divergent transitions"] == 3
