"""The judges of keyboard exercises, which test a property of an answer and never hold it."""

import textwrap
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from bayesgeom.errors import InvalidData

_RIGHT = "Right."
_CLOSE = 10  # an answer is close if it lacks no more than one digit
_NEGLIGIBLE = 0.01  # of a unit in the last decimal place


@dataclass(frozen=True)
class Judge:
    """Call it with an answer to print the verdict. No answer, or a wrong one, raises nothing.

    By default `test(answer)` is true or false. With `within`, it gives misfits, none of which may
    be larger than that. With `decimals`, it gives one equation's residual for each number of the
    answer, and each number must be within a unit in that decimal place of the root. An answer
    that misses by less than ten times what is allowed is called close.

    With `shape` or `decimals`, lists and SymPy numbers reach `test` as floats.

    >>> judge = Judge(lambda side: side**2 - 2, "Square it.", decimals=3)
    >>> for answer in (1.414, 1.41, 1.5):
    ...     judge(answer)
    Right.
    Close, but not right to 3 decimal places. Keep more digits.
    Not yet. Square it.
    """

    test: Callable[[Any], Any]
    hint: str
    _: KW_ONLY
    within: float | None = None
    decimals: int | None = None
    shape: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if self.within is not None and self.decimals is not None:
            raise InvalidData("give a judge either within or decimals, not both")
        if self.within is not None and not self.within > 0:
            raise InvalidData(f"within must be above 0, not {self.within}")

    def __call__(self, answer: Any) -> None:
        print(textwrap.fill(self._verdict(answer), 84))

    def accepts(self, answer: Any) -> bool:
        """Whether the verdict would be "Right."."""
        return self._verdict(answer) == _RIGHT

    def _verdict(self, answer: Any) -> str:
        if answer is None:
            return "No answer yet."
        if self.shape is not None or self.decimals is not None:
            answer = _numbers(answer, self.shape or ())
            if answer is None:
                return f"Not yet. The answer should be {_described(self.shape or ())}."
        try:
            # A wrong answer may overflow, and the verdict says all that needs saying.
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                miss = self._miss(answer)
        except Exception as error:  # a student's function can fail in any way
            cause = f"{type(error).__name__}: {error}".rstrip(".")
            return f"Not yet: checking it raised {cause}. {self.hint}"
        if miss <= 1:
            return _RIGHT
        if not miss <= _CLOSE:
            return f"Not yet. {self.hint}"
        if self.decimals is None:
            return "Close, but not as accurate as the exercise asks. Keep more digits."
        places = "1 decimal place" if self.decimals == 1 else f"{self.decimals} decimal places"
        return f"Close, but not right to {places}. Keep more digits."

    def _miss(self, answer: Any) -> float:
        """The answer's error, as a multiple of what is allowed."""
        if self.decimals is not None:
            return _distance_to_root(self.test, answer, 10.0**-self.decimals)
        found = self.test(answer)
        if self.within is None:
            return 0 if found else np.inf
        if np.asarray(found).dtype == bool:
            raise TypeError("with within=, the test must give misfits, and not true or false")
        return float(np.abs(np.asarray(found, dtype=complex)).max() / self.within)


def self_check(answer: Any, test: Callable[[Any], object], hint: str) -> None:
    """Tell a student whether `answer` passes `test`. No answer, or a wrong one, raises nothing."""
    Judge(test, hint)(answer)


def _numbers(answer: Any, shape: tuple[int, ...]) -> Any:
    """The answer as finite real numbers of this shape, or None. A column will do for a list."""
    try:
        numbers = np.array(answer, dtype=complex).squeeze()
    except (TypeError, ValueError, OverflowError):
        return None
    if numbers.shape != shape or numbers.imag.any() or not np.isfinite(numbers).all():
        return None
    return numbers.real[()]


def _described(shape: tuple[int, ...]) -> str:
    return f"{' × '.join(map(str, shape))} real numbers" if shape else "one real number"


def _distance_to_root(equations: Callable[[Any], Any], answer: Any, unit: float) -> float:
    """By two of Newton's steps, in multiples of `unit`.

    It is infinite unless the equations are nearly linear on that scale and the steps converge.
    """

    def residuals(offset: Any) -> Any:
        moved = answer + unit * np.reshape(offset, np.shape(answer))
        return np.array(equations(moved), dtype=float).ravel()

    nudges = np.eye(np.size(answer)) / 10
    here = residuals(0 * nudges[0])
    up, down = (np.column_stack([residuals(step) for step in side]) for side in (nudges, -nudges))
    slopes = (up - down) / 0.2
    if not np.isfinite(slopes).all() or np.linalg.det(slopes) == 0:
        return np.inf
    first = -np.linalg.solve(slopes, here)
    bend = np.linalg.solve(slopes, up + down - 2 * here[:, None])
    if not (np.abs(first).max() <= 2 * _CLOSE and np.abs(bend).max() <= _NEGLIGIBLE):
        return np.inf
    # Near a pole or on a steep tail the first step is short too, but the second is not much less.
    second = -np.linalg.solve(slopes, residuals(first))
    converging = np.abs(second).max() <= max(np.abs(first).max() / 4, _NEGLIGIBLE)
    return float(np.abs(first + second).max()) if converging else np.inf
