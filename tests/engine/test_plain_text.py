"""TeX in an error's message: it must be readable, and must still mean the same."""

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from bayesgeom import CheckFailed, check
from bayesgeom._engine.io.display import GREEK_LETTERS, tex
from bayesgeom._engine.io.plain_text import plain_text
from support import x, y


@pytest.mark.parametrize(
    ("claim", "read"),
    [
        (r"\text{the bias is } O(N^{-2})", "the bias is O(N⁻²)"),
        (r"\text{over 70\%, at } \alpha = -1", "over 70%, at α = -1"),
        (r"\Phi^{\mathsf T}J\Phi = J,\qquad \det\Phi \leq 1", "ΦᵀJΦ = J, det Φ ≤ 1"),
        (r"\partial_i\log\rho^{(1)} = g^{jk}\,\mathrm E[l_{ij}]", "∂_i log ρ^(1) = g^jk E[l_ij]"),
        (r"\hat\theta_1 \to \varphi", "θ̂₁ → φ"),
        (r"D(p\|q) \propto \operatorname{tr}A", "D(p‖q) ∝ tr A"),
        (r"\frac{a + b}{2c} = \tfrac12", "(a + b)/(2c) = 1/2"),
        (r"2\frac12 x + \log\frac{a}{b}", "2(1/2) x + log(a/b)"),
        (r"\frac{1}{\frac{a}{b}} - {\frac{a}{b}}^2", "1/(a/b) - (a/b)²"),
        (r"\frac{(a)(b)}{(c + d)}", "((a)(b))/(c + d)"),
        (r"e^{a + b} N^{-1/2} e^{a}b", "e^(a + b) N^(-1/2) e^a b"),
        (r"\sqrt{\det g}\sqrt2 x\sqrt[3]{y}", "√(det g) √2 x y^(1/3)"),
        (r"J_{\text{complete}}", "J_complete"),
        (r"\begin{pmatrix}1 & 0\\ 0 & \sigma^2\end{pmatrix}", "(1, 0; 0, σ²)"),
        (r"\begin{aligned}a &= b\\ c &= d\end{aligned}", "a = b; c = d"),
        (r"\left.f\right|_{0} \in \{1\}", "f|₀ ∈ {1}"),
        ("my_check_12, by Student's t", "my_check_12, by Student's t"),
    ],
)
def test_how_a_claim_reads(claim, read):
    assert plain_text(claim) == read


@pytest.mark.parametrize(
    "formula",
    [(x + 1) / (2 * y), x / (y * (x + y)), x ** (y + 1) / 3, 1 / (1 + 1 / x), (x / y) ** (x * y)],
)
def test_a_formula_keeps_its_grouping(formula):
    assert sp.parse_expr(plain_text(tex(formula)), {"x": x, "y": y}, "all").equals(formula)


PIECES = r"\frac \sqrt \text \hat \begin \end \left \\ \ { } [ ] ^ _ & x 2 {aligned}"


@given(st.lists(st.sampled_from(PIECES.split())).map("".join))
def test_broken_tex_does_not_hide_the_failure(claim):
    with pytest.raises(CheckFailed, match="the residual is 1, not 0"):
        check.exact(claim, 1, 0, on="one")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda claim: check.general(claim, x, y, given="all x and y"),
        lambda claim: check.exact(claim, 0.5, 1, on="a float"),
        lambda claim: check.numerical(claim, 1, 2, within=0.1, on="a gap"),
        lambda claim: check.slope(claim, [1, 2, 4, 8], [1] * 4, -1, within=0.1, on="no fall"),
        lambda claim: check.nonzero(claim, 0, on="zero"),
        lambda claim: check.positive(claim, [], on="nothing"),
    ],
)
def test_every_check_fails_in_plain_text(attempt):
    with pytest.raises(CheckFailed, match=r"^the mean μ = …: "):
        attempt(r"\text{the mean } \mu =")


def test_a_claim_that_passes_stays_in_tex():
    assert check.exact(r"\mu =", sp.S.Half, sp.S.Half, on="a half").claim == r"\mu = \frac{1}{2}"


def test_our_greek_letters_are_those_that_sympy_sets():
    for name, letter in GREEK_LETTERS.items():
        assert sp.pretty(sp.Symbol(name), use_unicode=True) == letter
