"""A student answers the keyboard exercises: rightly in several ways, roughly, and wrongly."""

import ast
import re

import numpy as np
import pytest

from trying import TRIALS, Run, cells_of

PLACES = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
VERDICTS = {"right": "Right.", "close": "Close, ", "wrong": "Not yet"}


def assert_takes_what_a_student_would_type(solved):
    judge, answer = solved.judge, solved.answer
    for line in solved.printed:
        assert judge.accepts(ast.literal_eval(line))
    if isinstance(answer, np.ndarray):
        assert judge.accepts(answer.tolist())
    if stated := re.search(r"(\w+) decimal place", solved.statement):
        places = PLACES[stated[1].lower()]
        assert judge.accepts(np.round(np.array(answer, dtype=float), places).tolist())
        assert judge.decimals in (None, places)
    if judge.decimals is not None:
        assert stated
        all_digits_and_wrong = np.array(answer, dtype=float) + np.pi * 10.0**-judge.decimals
        assert solved.verdict(all_digits_and_wrong).startswith("Not yet")


@pytest.mark.parametrize("page", [page for page in TRIALS if "answers" in TRIALS[page]])
def test_each_judge_is_fair(page):
    judged = []
    for solved in Run(cells_of(page)):
        judged.append(solved.label)
        assert_takes_what_a_student_would_type(solved)
        for kind, answers in TRIALS[page]["answers"][solved.label].items():
            for typed in answers:
                verdict = solved.verdict(eval(typed, solved.names))
                assert verdict.startswith(VERDICTS[kind]), f"{solved.label}: {typed}: {verdict}"
    assert sorted(judged) == sorted(TRIALS[page]["answers"])
