"""A reader changes all the inputs of a chapter, and runs it. Every check and solution follows."""

import pytest

import bayesgeom as bg
from trying import TRIALS, Run, cells_of, changes, follow, retyped


@pytest.mark.parametrize("page", TRIALS)
def test_everything_is_checked_after_a_moderate_change(page):
    assert follow(page, changes(page, 0)) == []


@pytest.mark.parametrize("turn", [1, 2])
@pytest.mark.parametrize("page", TRIALS)
def test_a_notebook_runs_on_after_a_large_change(page, turn):
    follow(page, changes(page, turn))


@pytest.mark.parametrize(
    ("page", "name"), [(page, name) for page in TRIALS for name in TRIALS[page].get("false", {})]
)
def test_a_false_formula_still_fails(page, name):
    cells = retyped(cells_of(page), changes(page, 0), "inputs")
    with pytest.raises(bg.CheckFailed):
        list(Run(retyped(cells, {name: TRIALS[page]["false"][name]})))
