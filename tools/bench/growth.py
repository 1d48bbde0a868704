"""What a refusal costs beside the like answer, and how a table's cost grows with its outcomes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

import bayesgeom as bg
from bench.timing import cold, megabytes, verdict

SAMPLE = np.random.default_rng(0).gamma(3, size=10)


def projected(data: Any) -> Any:
    return bg.projected_bayes(model := bg.families.normal(), data, bg.parallel_prior(model, 0))


def interval(alpha: int) -> Any:
    return bg.posterior(
        model := bg.families.gamma(), SAMPLE, bg.parallel_prior(model, alpha)
    ).interval()


def mean(family: Callable[[], bg.Model]) -> Any:
    return bg.posterior(model := family(), SAMPLE, bg.parallel_prior(model, 0)).mean


def maximum(data: Any) -> Any:
    return bg.mle(bg.families.gamma(), data)


# Each has an argument that is answered, and one that is refused.
PAIRS: dict[str, tuple[Callable[[Any], Any], Any, Any]] = {
    "no nearest member": (projected, SAMPLE, SAMPLE[:2]),
    "improper posterior": (interval, 0, -1),
    "no mean": (mean, bg.families.gamma, bg.families.weibull),
    "no maximum": (maximum, SAMPLE, [2, 2, 2]),
}


def is_refused(task: Callable[[Any], Any], argument: Any) -> bool:
    try:
        task(argument)
    except bg.NoEstimate:
        return True
    return False


def table_mle(outcomes: int) -> float:
    n, w = outcomes - 1, sp.Symbol("w")
    chances = [sp.binomial(n, k) * w**k * (1 - w) ** (n - k) for k in range(outcomes)]
    return float(
        bg.mle(bg.Model.from_probabilities(chances, {w: (0, 1)}), [28, 35, 27]).value[0] * n
    )


def run() -> None:
    for name, (task, *arguments) in PAIRS.items():
        calls = [partial(is_refused, task, argument) for argument in arguments]
        answer, refusal = (cold(call, repeats=3) for call in calls)
        assert (answer.result, refusal.result) == (False, True)
        ratio, peak = refusal.seconds / answer.seconds, megabytes(calls[1])
        measured = (
            f"{refusal.seconds:.2g} s against {answer.seconds:.2g} s: {ratio:.2g}×, {peak:.0f} MB"
        )
        verdict(name, measured, "≤ 2×", ratio <= 2)
    small, large = (cold(partial(table_mle, outcomes), repeats=3) for outcomes in (64, 256))
    np.testing.assert_allclose([small.result, large.result], 30)
    ratio = large.seconds / small.seconds
    verdict(
        "256 outcomes and 64",
        f"{large.seconds:.2g} s against {small.seconds:.2g} s: {ratio:.2g}×",
        "≤ 4×",
        ratio <= 4,
    )
