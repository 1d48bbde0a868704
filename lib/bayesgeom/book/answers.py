"""What a judge needs to read a formula, and to know a number without showing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
import sympy as sp

from bayesgeom.errors import InvalidData

_SPARE_DIGITS = 1  # a seal keeps one more than the exercise asks for
_REACH = 2000  # steps of the last sealed digit, within which a number is recognised
_DIGEST = 10  # hexadecimal digits, so that about one wrong number in 10⁸ is mistaken


def evaluate(formula: Any, places: Mapping[Any, Any]) -> np.ndarray:
    """The values of a student's formula at several places, however it was typed.

    Symbols are matched by name, so a student may make their own.

    Parameters
    ----------
    formula : sympy.Expr or array_like or str or callable
        A callable is given the numbers of one place, in the order of `places`.
    places : dict
        For each symbol, or its name, a list with its value at each place.

    Returns
    -------
    ndarray
        Its first axis runs over the places, and the others are those of the formula, without any
        of length 1.

    Raises
    ------
    InvalidData
        If the formula has a symbol that `places` lacks, or is not real at one of them.

    Examples
    --------
    >>> import sympy as sp
    >>> from bayesgeom import book
    >>> q = sp.Symbol("q", positive=True)
    >>> book.evaluate([q**2, 1], {"q": [2, 3]})
    array([[4., 1.],
           [9., 1.]])
    """
    names = [str(symbol) for symbol in places]
    if isinstance(formula, str):
        formula = sp.sympify(formula, locals={name: sp.Symbol(name) for name in names})
    values = []
    for place in zip(*places.values(), strict=True):
        is_function = callable(formula) and not isinstance(formula, sp.Expr)
        entries = np.array(formula(*place) if is_function else formula, dtype=object).squeeze()
        numbers = [_value(entry, dict(zip(names, place, strict=True))) for entry in entries.flat]
        values.append(np.reshape(numbers, entries.shape))
    return np.array(values)


def _value(entry: Any, place: Mapping[str, Any]) -> float:
    formula = sp.sympify(entry, strict=True).doit()
    if strangers := sorted({symbol.name for symbol in formula.free_symbols} - set(place)):
        raise InvalidData(
            f"the answer has {', '.join(strangers)} in it; write it in terms of {', '.join(place)}"
        )
    value = complex(formula.subs({symbol: place[symbol.name] for symbol in formula.free_symbols}))
    if not np.isfinite(value) or abs(value.imag) > 1e-12 * abs(value):
        where = ", ".join(f"{name} = {number}" for name, number in place.items())
        raise InvalidData(f"the answer is not a real number at {where}")
    return value.real


@dataclass(frozen=True)
class Seal:
    """Numbers that a judge can recognise, and that cannot be read from its code.

    It is for an exercise whose answer has no property to test but the method of finding it. Each
    number is kept as a digest. That stops a glance, and would not stop a search.

    Parameters
    ----------
    text : str
        What `Seal.of` wrote.

    Attributes
    ----------
    text : str
        As given.

    Examples
    --------
    >>> from bayesgeom import book
    >>> judge = book.Judge(book.Seal("3 49027c4b25"), "Square it.", decimals=3)
    >>> judge(1.414)
    Right.
    """

    text: str

    @classmethod
    def of(cls, numbers: Any, decimals: int) -> "Seal":
        """Seal some numbers.

        Parameters
        ----------
        numbers : float or array_like
            The right answer.
        decimals : int
            The number of decimal places that the exercise asks for.

        Returns
        -------
        Seal
            Its display is the code to put in the judge.

        Examples
        --------
        >>> from bayesgeom import book
        >>> book.Seal.of(2**0.5, decimals=3)
        Seal(text='3 49027c4b25')
        """
        scaled = np.array(numbers, dtype=float).ravel() * 10.0 ** (decimals + _SPARE_DIGITS)
        digests = [_digest(position, round(x)) for position, x in enumerate(scaled)]
        return cls(" ".join([str(decimals), *digests]))

    def __call__(self, numbers: Any) -> np.ndarray:
        """How far some numbers are from the sealed ones.

        Parameters
        ----------
        numbers : float or array_like
            As many as were sealed.

        Returns
        -------
        ndarray
            Each number less the sealed one, or infinity if they are over 200 units apart in the
            last decimal place that the exercise asks for.

        Raises
        ------
        InvalidData
            If there are too many numbers, or too few.

        Examples
        --------
        >>> from bayesgeom import book
        >>> book.Seal.of([0.5, 0.25], decimals=2)([0.75, 9])
        array([0.25,  inf])
        """
        decimals, *digests = self.text.split()
        given = np.array(numbers, dtype=float).ravel()
        if len(given) != len(digests):
            raise InvalidData(f"the answer should give {len(digests)} numbers, not {len(given)}")
        scale = 10.0 ** (int(decimals) + _SPARE_DIGITS)
        gaps = np.full(len(given), np.inf)
        for position in np.flatnonzero(np.isfinite(given * scale)).tolist():
            nearest = round(given[position] * scale)
            for steps in sorted(range(-_REACH, _REACH + 1), key=abs):
                if _digest(position, nearest + steps) == digests[position]:
                    gaps[position] = given[position] - (nearest + steps) / scale
                    break
        return gaps


def _digest(position: int, digits: int) -> str:
    """The position goes in, so that two equal numbers do not look alike."""
    return sha256(f"{position} {digits}".encode()).hexdigest()[:_DIGEST]
