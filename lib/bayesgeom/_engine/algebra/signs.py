"""Proving that an expression keeps one sign over a region. Nothing here rests on samples.

A product, a power or a known function takes its sign from those of its parts. A sum whose terms
do not all agree, or a lone symbol, is tried in three ways:

1. `_in_box` writes each symbol in an unknown t > 0, as (a + b t)/(1 + t) on the interval (a, b),
   and looks for coefficients of one sign. So 1 − p² on (0, 1) is (1 + 2t)/(1 + t)².
2. `_from_constraints` subtracts a multiple of one of the region's constraints, and tries the rest.
3. `_by_logarithms` compares a power with 1.

These are sufficient and not necessary. The answer 0 means "not proved", and the caller must then
do without the sign. A proved sign allows the expression to vanish.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod

import sympy as sp

from bayesgeom._engine.evaluate.region import Ends, Region

# +1 if the expression is proved never to be negative, −1 if never positive, and otherwise 0.
Sign = Callable[[sp.Expr], int]

MOST_TERMS = 5_000  # of a polynomial that is multiplied out
HIGHEST_EXPANDED = 64  # a higher power is an unknown of its own, and is never multiplied out
MOST_CONSTRAINTS = 8  # that are tried as ingredients of a proof
_POSITIVE_ON_POSITIVES = (sp.gamma, sp.beta, sp.factorial, sp.lowergamma)
_ODD_AND_INCREASING = (sp.erf, sp.tanh, sp.sinh, sp.atan, sp.asinh, sp.asin, sp.atanh, sp.sign)
_RANGES = dict.fromkeys((sp.sin, sp.cos, sp.erf, sp.tanh, sp.sign), (-1, 1))
_RANGES |= {sp.erfc: (0, 2), sp.atan: (-sp.pi / 2, sp.pi / 2)}


class Signs:
    """A `Sign` for the points of `region`, with any further `variables` between their ends."""

    def __init__(self, region: Region, variables: Mapping[sp.Symbol, Ends] | None = None) -> None:
        pairs = [*zip(region.symbols, region.ends, strict=True), *(variables or {}).items()]
        self._ends = {symbol.name: ends for symbol, ends in pairs}
        self._symbols = {symbol.name: symbol for symbol, _ in pairs}
        self._constraints = region.constraints
        self._known: dict[sp.Expr, int] = {}

    def __call__(self, expression: sp.Expr) -> int:
        if expression not in self._known:
            self._known[expression] = 0  # meanwhile, so that no proof rests on itself
            self._known[expression] = self._proved(expression)
        return self._known[expression]

    def _proved(self, term: sp.Expr) -> int:
        if term.is_number:
            return 1 if term.is_positive else -1 if term.is_negative else 0
        if term.is_Mul:
            return prod(map(self, term.args)) or self._from_constraints(term)
        if term.is_Pow:
            # A root is real only where its base is positive. A symbol may stand for an odd power.
            return 1 if term.exp.is_number and not term.exp.is_odd else self._power(term)
        if term.is_Function:
            return self._function(term) or self._from_constraints(term)
        signs = set(map(self, term.args))
        if len(signs) == 1 and 0 not in signs:
            return signs.pop()
        return self._in_box(term) or self._from_constraints(term) or self._by_logarithms(term)

    def _power(self, term: sp.Pow) -> int:
        return self(term.base) if term.exp.is_odd else int(self(term.base) == 1)

    def _function(self, term: sp.Expr) -> int:
        """Return the sign of a function's value, from what is known of it and of its arguments."""
        last = term.args[-1]
        match term:
            case sp.exp() | sp.Abs() | sp.cosh() | sp.sech() | sp.erfc():
                return 1
            case sp.log():
                return self(last - 1)
            case sp.sin() | sp.cos():
                angle = last + (sp.pi / 2 if isinstance(term, sp.cos) else 0)
                return self(angle) if self(sp.pi - self(angle) * angle) == 1 else 0
            case sp.polygamma() if term.args[0].is_positive and self(last) == 1:
                return 1 if term.args[0].is_odd else -int(bool(term.args[0].is_even))
            case sp.binomial():
                return int(
                    self(last + 1) == self(term.args[0] + 1) == self(term.args[0] - last + 1) == 1
                )
            case sp.besseli():
                return int(self(last) == self(term.order + 1) == 1)
            case sp.uppergamma() | sp.besselk():
                return int(self(last) == 1)
            case sp.zeta():
                return int(self(term.args[0] - 1) == 1 and self(last) == 1)
            case sp.Piecewise():
                signs = {self(value) for value, _ in term.args if value != 0}
                return signs.pop() if len(signs) == 1 else 0
        if isinstance(term, _ODD_AND_INCREASING):
            return self(last)
        return int(isinstance(term, _POSITIVE_ON_POSITIVES) and set(map(self, term.args)) == {1})

    def _in_box(self, term: sp.Expr) -> int:
        """Return the sign on which the coefficients agree, once each part is written in t > 0."""
        parts = {part: self._in_unknown(part) for part in _parts(term)}
        if not parts:
            return 0
        fraction = sp.fraction(sp.together(term.xreplace(parts)))
        return prod(_coefficient_sign(side) for side in fraction)

    def _in_unknown(self, part: sp.Expr) -> sp.Expr:
        """Return an expression in a new unknown that takes every value that the part can."""
        t, sign = sp.Dummy(positive=True), 0 if part.is_Symbol else self(part)
        assumed = (0 if part.is_nonnegative else -sp.oo, 0 if part.is_nonpositive else sp.oo)
        if part.is_Symbol:
            lower, upper = map(sp.S, self._ends.get(part.name, assumed))
        elif isinstance(part, sp.exp) and (growth := self(part.exp)):
            lower, upper = map(sp.S, (1, sp.oo) if growth == 1 else (0, 1))
        elif _is_high_power(part) and self(part.base) == 1 and (growth := self(part.base - 1)):
            lower, upper = map(sp.S, (1, sp.oo) if growth * part.exp > 0 else (0, 1))
        else:
            lower, upper = map(sp.S, _RANGES.get(part.func, (-sp.oo, sp.oo)))
            lower, upper = sp.S.Zero if sign == 1 else lower, sp.S.Zero if sign == -1 else upper
        match lower.is_finite, upper.is_finite:
            case True, True:
                return (lower + upper * t) / (1 + t)
            case True, False:
                return lower + t
            case False, True:
                return upper - t
        return sp.Dummy(real=True)

    def _from_constraints(self, term: sp.Expr) -> int:
        """Return the sign of c × constraint + rest, where c cancels a term and the rest agrees."""
        own = term.xreplace({s: self._symbols.get(s.name, s) for s in term.free_symbols})
        if own in self._constraints:
            return 1
        if expanded_size(own) > MOST_TERMS:
            return 0
        mine = sp.expand(own).as_coefficients_dict() if self._constraints else {}
        for constraint in self._constraints[:MOST_CONSTRAINTS]:
            theirs = sp.expand(constraint).as_coefficients_dict()
            for ratio in {mine[part] / size for part, size in theirs.items() if part in mine}:
                rest = sp.expand(own - ratio * constraint)
                proved = self if rest.is_number else self._in_box
                if rest == 0 or proved(rest) == sp.sign(ratio):
                    return int(sp.sign(ratio))
        return 0

    def _by_logarithms(self, term: sp.Expr) -> int:
        """Return the sign of c (1 − b^e), which is that of c (1 − b) e."""
        constant, rest = term.as_coeff_Add()
        if not constant or not (power := -rest / constant).is_Pow or self(power.base) != 1:
            return 0
        return self(constant) * self(1 - power.base) * self(power.exp)


def _is_high_power(term: sp.Expr) -> bool:
    return bool(term.is_Pow and term.exp.is_Integer and abs(term.exp) > HIGHEST_EXPANDED)


def _parts(term: sp.Expr) -> set[sp.Expr]:
    """Return the symbols, functions and roots in which `term` is a quotient of polynomials."""
    if (
        term.is_Add
        or term.is_Mul
        or (term.is_Pow and term.exp.is_Integer and not _is_high_power(term))
    ):
        return set().union(*map(_parts, term.args))
    return set() if term.is_number else {term}


def expanded_size(term: sp.Expr) -> int:
    """Return a bound on the number of terms after multiplying out."""
    if term.is_Pow and term.exp.is_Integer:
        return int(sp.binomial(expanded_size(term.base) + abs(term.exp) - 1, abs(term.exp)))
    sizes: Sequence[int] = list(map(expanded_size, term.args))
    return sum(sizes) if term.is_Add else prod(sizes) if term.is_Mul else 1


def _coefficient_sign(polynomial: sp.Expr) -> int:
    """Return the sign that SymPy can see in a polynomial, as it is or multiplied out."""
    if not (polynomial.is_nonnegative or polynomial.is_nonpositive):
        if expanded_size(polynomial) > MOST_TERMS:
            return 0
        expanded = sp.expand(polynomial)
        polynomial = sp.collect(
            expanded, sorted(expanded.free_symbols, key=str), distribute_order_term=False
        )
    return 1 if polynomial.is_nonnegative else -1 if polynomial.is_nonpositive else 0
