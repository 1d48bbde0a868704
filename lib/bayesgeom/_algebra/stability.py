"""Rewrites of a log-density that change nothing but its rounding error and its overflow."""

from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import gammaln, ive
from sympy.codegen.cfunctions import expm1

from bayesgeom._algebra.logarithms import Sign, logarithm
from bayesgeom._core.reading import Array


class Larger(sp.Function):
    """max(a, b), used only as a shift that cancels, and so a constant to differentiation."""

    _imp_ = staticmethod(np.maximum)
    is_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


class LogRising(sp.Function):
    """log Γ(z + m) − log Γ(z), whose two terms cancel when z is large."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        z, m = self.args
        return sp.polygamma(0, z + m) - (sp.polygamma(0, z) if argindex == 1 else 0)

    @staticmethod
    def _imp_(z: Any, m: Any) -> Array:
        z, m = np.asarray(z, dtype=float), np.asarray(m, dtype=float)
        stirling = (z - 0.5) * np.log1p(m / z) + m * (np.log(z + m) - 1) - m / (12 * z * (z + m))
        return np.where(np.minimum(z, z + m) > 1e3, stirling, gammaln(z + m) - gammaln(z))


class LogBessel(sp.Function):
    """log I_n(z), for z far beyond where I_n overflows."""

    is_real = True

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        n, z = self.args
        return sp.exp(LogBessel(n + 1, z) - self) + n / z

    @staticmethod
    def _imp_(n: Any, z: Any) -> Array:
        return np.asarray(np.log(ive(n, z)) + z)


def log_sum_exp(expression: sp.Expr, sign: Sign) -> sp.Expr:
    """Scale each logarithm of a sum of exponentials by its largest term; likewise Bessel's."""

    def log(argument: sp.Expr) -> sp.Expr:
        if isinstance(argument, sp.besseli) and argument.order.is_number:
            return LogBessel(*argument.args) if sign(argument.argument) == 1 else sp.log(argument)
        terms = sp.Add.make_args(argument)
        steep = argument.has(sp.exp) or any(not p.exp.is_number for p in argument.atoms(sp.Pow))
        if len(terms) < 2 or not steep or any(sign(term) != 1 for term in terms):
            return sp.log(argument)
        logs = [logarithm(term, sign) for term in terms]
        shift = reduce(Larger, logs)
        return shift + sp.log(sp.Add(*(sp.exp(part - shift, evaluate=False) for part in logs)))

    return expression.replace(sp.log, log)


def paired_gammas(expression: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Join log Γ(x + a) and −log Γ(x + b) among the terms."""
    terms = list(sp.Add.make_args(expression))
    rising = [t for t in terms if isinstance(t, sp.loggamma) and t.args[0].diff(x) == 1]
    falling = [t for t in terms if isinstance(-t, sp.loggamma) and (-t).args[0].diff(x) == 1]
    for top, bottom in zip(rising, falling, strict=False):
        z = (-bottom).args[0]
        expression += LogRising(z, top.args[0] - z) - top - bottom
    return expression


def exp_minus_one(expression: sp.Expr) -> sp.Expr:
    """1 − exp(w) for small w."""

    def rewritten(*terms: sp.Expr) -> sp.Expr:
        total = sp.Add(*terms)
        constant, rest = total.as_coeff_Add()
        if constant and isinstance(growth := -rest / constant, sp.exp):
            return -constant * expm1(growth.exp)
        return total

    return expression.replace(sp.Add, rewritten)
