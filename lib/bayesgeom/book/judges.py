"""The judges of keyboard exercises, which test a property of an answer and never hold it."""

import textwrap
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from bayesgeom.errors import InvalidData

_RIGHT = "Right."
_CLOSE = 100  # a close answer lacks no more than two digits
_TYPED = 8  # decimal places; a number that has more was computed, and not rounded
_MOST_TYPED = 100  # numbers; a larger array was computed too
_NEGLIGIBLE = 0.01  # of a unit in the last decimal place


@dataclass(frozen=True)
class Judge:
    """The judge of a keyboard exercise, which tests a property of an answer and never holds it.

    An answer is called close only if it is made of numbers, and the right ones would round to them.

    Parameters
    ----------
    test : callable
        Takes the answer. By default it returns true or false; see `within` and `decimals`.
    hint : str
        What to say after a wrong answer.
    within : float, optional
        If given, the test returns misfits, and none may be larger than this.
    decimals : int, optional
        If given, the test returns one equation's residual for each number of the answer. Each
        number must be within a unit in this decimal place of the root.
    shape : tuple of int, optional
        The shape that the answer must have. With this or `decimals`, lists and SymPy numbers reach
        the test as floats. With `decimals` alone, the answer is one number.

    Attributes
    ----------
    test, hint, within, decimals, shape : object
        As given.

    Raises
    ------
    InvalidData
        If both `within` and `decimals` are given, or `within` is not positive.

    Examples
    --------
    >>> from bayesgeom import book
    >>> judge = book.Judge(lambda side: side**2 - 2, "Square it.", decimals=3)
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
        """Print the verdict on an answer. A wrong one raises nothing, even if it breaks the test.

        Parameters
        ----------
        answer : object
            The student's answer, or None if there is none yet.

        Examples
        --------
        >>> from bayesgeom import book
        >>> judge = book.Judge(lambda pair: sum(pair) == 1, "Add them.", shape=(2,))
        >>> judge(0.5)
        Not yet. The answer should be 2 real numbers.
        >>> judge([0.5, 0.5])
        Right.
        """
        print(textwrap.fill(self._verdict(answer), 84))

    def accepts(self, answer: Any) -> bool:
        """Whether an answer is right, with nothing printed.

        Parameters
        ----------
        answer : object
            The answer to try, such as a plausible slip.

        Returns
        -------
        bool
            True if the verdict would be "Right."

        Examples
        --------
        >>> from bayesgeom import book
        >>> judge = book.Judge(lambda side: side**2 - 2, "Square it.", within=0.01)
        >>> judge.accepts(1.414), judge.accepts(1.5)
        (True, False)
        """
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
                is_close = 1 < miss <= _CLOSE and self._rounding_explains(answer, miss)
        except InvalidData as error:
            return f"Not yet: {error}. {self.hint}"
        except Exception as error:  # a student's function can fail in any way
            cause = f"{type(error).__name__}: {error}".rstrip(".")
            return f"Not yet: checking it raised {cause}. {self.hint}"
        if miss <= 1:
            return _RIGHT
        if not is_close:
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

    def _rounding_explains(self, answer: Any, miss: float) -> bool:
        """Whether some right answer would be rounded to this one."""
        numbers = _numbers(answer, None)
        if numbers is None or numbers.size > _MOST_TYPED:
            return False
        slack = _lost_in_rounding(numbers)
        if not 0 < slack < np.abs(numbers).max() / 10:  # a guess such as 1 is no rounding
            return False
        if self.decimals is not None:
            return miss * 10.0**-self.decimals <= slack + 10.0**-self.decimals / 10

        def misfits(nudge: Any) -> Any:
            moved = np.reshape(numbers + slack * nudge.reshape(numbers.shape), np.shape(answer))
            return np.asarray(self.test(moved[()]), dtype=float).ravel()

        # The misfits are nearly linear over so short a way, so the best nudge is found at once.
        here = misfits(np.zeros(numbers.size))
        slopes = np.column_stack([misfits(nudge) - here for nudge in np.eye(numbers.size)])
        if not np.isfinite(slopes).all():
            return False
        best = lsq_linear(slopes / self.within, -here / self.within, bounds=(-1, 1)).x
        return bool(np.abs(misfits(best)).max() <= self.within)


def self_check(answer: Any, test: Callable[[Any], object], hint: str) -> None:
    """Print whether an answer passes a test. A wrong answer raises nothing.

    Parameters
    ----------
    answer : object
        The student's answer, or None if there is none yet.
    test : callable
        Takes the answer, and returns true or false.
    hint : str
        What to say after a wrong answer.

    See Also
    --------
    Judge : The same with a stated precision.

    Examples
    --------
    >>> from bayesgeom import book
    >>> book.self_check(4, lambda answer: answer**2 == 16, "Square it.")
    Right.
    """
    Judge(test, hint)(answer)


def _numbers(answer: Any, shape: tuple[int, ...] | None) -> Any:
    """The answer as finite real numbers of a given shape, or None. A column will do for a list."""
    try:
        numbers = np.array(answer, dtype=complex).squeeze()
    except (TypeError, ValueError, OverflowError):
        return None
    if shape not in (None, numbers.shape) or numbers.imag.any() or not np.isfinite(numbers).all():
        return None
    return numbers.real[()]


def _lost_in_rounding(numbers: Any) -> float:
    """Half a unit in the last decimal place that was typed, or 0 if the numbers were computed."""
    for places in range(_TYPED + 1):
        if np.allclose(numbers, np.round(numbers, places), rtol=1e-14, atol=0):
            return 10.0**-places / 2
    return 0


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
