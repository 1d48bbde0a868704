"""Run the page on samplers as it is printed, and compare each recipe with our posterior."""

import re
from contextlib import chdir
from pathlib import Path

import arviz as az
import numpy as np
import pytest
import sympy as sp
from cmdstanpy import CmdStanModel

import bayesgeom as bg

PAGE = Path(__file__).parents[2] / "chapters" / "samplers.md"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    names = {}
    with chdir(tmp_path_factory.mktemp("recipes")):
        for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
            exec(block, names)
    return names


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
    assert_agrees(page["by_emcee"].get_chain(discard=300).swapaxes(0, 1), page["belief"])


def test_nuts_with_no_formula_and_arviz(page):
    belief = bg.posterior(page["probit"], page["table"]["HG"], page["jeffreys"])
    assert not page["jeffreys"].has_closed_form
    assert_agrees(page["by_nuts"].posterior["beta"].to_numpy(), belief)
    summary = az.summary(page["trace"], kind="stats")
    assert (np.abs(summary["mean"] - belief.mean) < 0.08 * summary["sd"]).all()


def test_stan_computes_what_the_library_does(tmp_path):
    word, other = sp.symbols("target 2[x]")
    awkward = bg.Model.from_probabilities(
        [word, other, 1 - word - other], {word: (0, 1), other: (0, 1)}
    )
    stepped = sp.Piecewise((1 + word, word < 0.25), (sp.Rational(5, 4), True)) / (
        1 + abs(other - 0.35)
    )
    priors = [
        *(
            bg.parallel_prior(getattr(bg.families, name)(), -0.5)
            for name in ("abo", "beta", "von_mises", "normal")
        ),
        bg.parallel_prior(bg.families.weibull(), 0),
        bg.Prior(awkward, stepped * sp.gamma(other) * sp.erfc(word)),
    ]
    functions = "\n".join(prior.to_stan(f"f{i}") for i, prior in enumerate(priors))
    calls = ", ".join(f"f{i}(0.2, 0.3) - f{i}(0.3, 0.4)" for i in range(len(priors)))
    (path := tmp_path / "values.stan").write_text(
        f"functions {{ {functions} }} generated quantities {{ row_vector[6] rise = [{calls}]; }}"
    )
    run = CmdStanModel(stan_file=path).sample(
        chains=1, iter_sampling=1, fixed_param=True, sig_figs=15
    )
    expected = [np.diff(prior.log_density([[0.3, 0.4], [0.2, 0.3]])).item() for prior in priors]
    assert run.stan_variable("rise")[0] == pytest.approx(expected, abs=1e-7)
