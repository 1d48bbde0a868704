"""A log-density as the text of a function in Stan's language."""

import re
from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.printing.c import C99CodePrinter

from bayesgeom.errors import InvalidData, NoClosedForm

_RESERVED = (
    "for in while repeat until if then else true false target functions model data parameters "
    "quantities transformed generated profile return break continue print reject fatal_error int "
    "real complex vector row_vector matrix array tuple void ordered simplex lower upper offset "
    "multiplier var struct typedef export auto extern static jacobian"
)
_SAME = "exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc floor"
_FUNCTIONS = {name: name for name in _SAME.split()} | {
    "Abs": "abs",
    "gamma": "tgamma",
    "loggamma": "lgamma",
    "beta": "beta",
}


class _Printer(C99CodePrinter):
    """Stan's expressions are C's, but for the names. Integers are written as reals."""

    def _print(self, term: Any, **options: Any) -> str:
        if isinstance(term, sp.Expr) and term.is_number and not term.is_Integer:
            return f"({float(term)!r})" if term.is_negative else repr(float(term))
        if isinstance(term, sp.Piecewise):
            choices = (f"{self._print(when)} ? {self._print(x)} : " for x, when in term.args[:-1])
            return f"({''.join(choices)}{self._print(term.args[-1].expr)})"
        if isinstance(term, sp.Function):
            return self._call(term)
        if isinstance(term, sp.Integer):
            return repr(float(term))
        return term.name if isinstance(term, sp.Symbol) else str(super()._print(term, **options))

    def _print_Pow(self, power: sp.Pow) -> str:
        return f"pow({self._print(power.base)}, {self._print(power.exp)})"

    def _call(self, term: sp.Function) -> str:
        kind, (order, *_), last = type(term).__name__, term.args, self._print(term.args[-1])
        if kind == "polygamma" and order in (0, 1):
            return f"{'trigamma' if order else 'digamma'}({last})"
        if kind == "besseli" and order.is_Integer:
            return f"modified_bessel_first_kind({order}, {last})"
        if kind not in _FUNCTIONS:
            raise NoClosedForm(f"the formula has {term}, for which Stan has no function")
        return f"{_FUNCTIONS[kind]}({', '.join(map(self._print, term.args))})"


def stan_function(name: str, symbols: Sequence[sp.Symbol], expression: sp.Expr) -> str:
    if _identifier(name, set()) != name:
        raise InvalidData(f"{name!r} cannot be the name of a function in Stan")
    taken, renamed = {name}, {}
    for symbol in symbols:
        taken.add(identifier := _identifier(symbol.name, taken))
        renamed[symbol] = sp.Symbol(identifier, **symbol.assumptions0)
    arguments = ", ".join(f"real {symbol}" for symbol in renamed.values())
    body = _Printer()._print(expression.xreplace(renamed))
    return f"real {name}({arguments}) {{\n  return {body};\n}}"


def _identifier(text: str, taken: set[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    name = name if name[:1].isalpha() else f"u{name}"
    while name in _RESERVED.split() or name in taken:
        name += "_0"
    return name
