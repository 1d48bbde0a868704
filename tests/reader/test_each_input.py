"""A reader changes one input, and leaves the rest. This is slow, so only the weekly run has it."""

import pytest

from trying import TRIALS, follow

EACH = [
    pytest.param(page, name, turn, id=f"{page}-{name}-{turn}")
    for page, trials in TRIALS.items()
    for name, values in trials["inputs"].items()
    for turn in range(1, len(values))  # the first are tried together, by test_inputs.py
]


@pytest.mark.parametrize(("page", "name", "turn"), EACH)
def test_a_notebook_runs_on_after_one_change(page, name, turn):
    for reason in follow(page, {name: TRIALS[page]["inputs"][name][turn]}):
        print("Not checked:", reason)
