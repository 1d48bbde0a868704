"""One random variable as an axis of quadrature: continuous, a count, or a short list."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from scipy.special import ndtr

from bayesgeom._algebra.logarithms import corners, powers
from bayesgeom._algebra.stability import exp_minus_one, paired_gammas
from bayesgeom._core.reading import Array
from bayesgeom._numerics.nodes import Bump, Layout, lay_out, rule
from bayesgeom.models.domains import Domain

HEAD = 64  # counts this near the anchor are always summed one by one
WINDOW = 4096  # and so are all of them, if the mass lies on no more than this many


class Continuous:
    """Integrated in its free coordinate y. Functions take x, log(x − lower) and log(upper − x).

    A gamma density of shape 0.05 has mass below x = 1e-300, and a beta density may have some
    within 1e-16 of 1. Only the logarithms can hold such places.
    """

    finest = 0.0

    def __init__(self, variable: sp.Symbol, domain: Domain) -> None:
        self.domain, self.span = domain, domain.span
        self.symbols = (variable, *(sp.Symbol(f"{variable} {end}", real=True) for end in "<>"))

    def stabilised(self, expression: sp.Expr) -> sp.Expr:
        """`expression` with its logarithms and powers of the gaps in the accurate symbols."""
        x, below, above = self.symbols
        gaps = [(x - self.domain.lower, below), (self.domain.upper - x, above)]
        gaps = [(gap, symbol) for gap, symbol in gaps if gap.is_finite]

        def log(argument: sp.Expr) -> sp.Expr | None:
            for gap, symbol in gaps:
                slope = argument.diff(x) / gap.diff(x)
                if not slope.has(x) and slope != 0 and sp.expand(argument - slope * gap) == 0:
                    return sp.log(slope) + symbol
            return None

        def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
            logged = None if exponent.is_Integer else log(base)
            return base**exponent if logged is None else sp.exp(exponent * logged)

        expression = expression.replace(sp.log, lambda a: log(a) or sp.log(a))
        return exp_minus_one(expression.replace(sp.Pow, power)) if gaps else expression

    def arguments(self, y: Array) -> tuple[list[Array], Array | float]:
        """What the functions take, and the logarithm of dx/dy."""
        if not any(self.span.bounded):
            return [y, y, y], 0.0
        below, above, stretch = self.span.log_gaps(y)
        return [self.span.point(y), below, above], stretch

    def observed(self, x: Array) -> list[Array]:
        with np.errstate(all="ignore"):  # an infinite end's gap is never used
            return [x, np.log(x - self.span.lower), np.log(self.span.upper - x)]

    def coordinate(self, x: Array) -> Array:
        return self.span.free(x)

    def layout(self, bumps: Sequence[Bump], kinks: Array) -> Layout:
        # Fine cells at a kink also resolve a cusp such as |x|^1.5.
        return lay_out(bumps, kinks, 1e-3 * bumps[0].width[:, None])

    def rule(self, layout: Layout, level: int) -> tuple[list[Array], Array | float, Array]:
        """Arguments and log-Jacobian at the nodes, and the weights."""
        nodes, weights = rule(layout, level)
        return *self.arguments(nodes), weights


class Count:
    """Summed term by term where that is affordable.

    Otherwise the terms vary slowly, and their sum is their integral to within rounding error.
    A smooth taper hands over from the first terms, which are summed, to that integral.
    """

    finest = 1.0

    def __init__(self, variable: sp.Symbol, domain: Domain) -> None:
        self.symbols, self.span = (variable,), domain.span
        ends = [end for end in (self.span.lower, self.span.upper) if np.isfinite(end)]
        self.anchor = ends[0] if ends else 0.0
        self.sides = np.array([side for side in (-1, 1) if self._within(self.anchor + side)])

    def stabilised(self, expression: sp.Expr) -> sp.Expr:
        return paired_gammas(expression, self.symbols[0])

    def observed(self, x: Array) -> list[Array]:
        return [x]

    def arguments(self, y: Array) -> tuple[list[Array], Array | float]:
        return self._at(np.round(y))

    def coordinate(self, x: Array) -> Array:
        return x - self.anchor

    def layout(self, bumps: Sequence[Bump], kinks: Array) -> Layout:
        layout = lay_out(bumps, np.tile(self.sides * 44.0, (len(kinks), 1)), 2.0)
        lower, upper = self.coordinate(np.array([self.span.lower, self.span.upper]))
        return layout._replace(lower=layout.lower.clip(lower), upper=layout.upper.clip(None, upper))

    def rule(self, layout: Layout, level: int) -> tuple[list[Array], Array | float, Array]:
        head = np.arange(1 - HEAD, HEAD, dtype=float)
        head = np.tile(head[self._within(self.anchor + head)], (len(layout.lower), 1))
        lengths = layout.upper - layout.lower
        short = (lengths <= WINDOW)[:, None]
        parts = [(head, np.where(short, 1, 1 - self._taper(head)))]
        if short.any():
            longest = lengths[short[:, 0]].max()
            margin = np.ceil(0.05 * level * longest)
            window = np.floor(layout.lower)[:, None] + np.arange(-margin, longest + margin + 2)
            parts.append((window, short * (np.abs(window) >= HEAD)))
        if not short.all():
            nodes, weights = rule(layout, level)
            parts.append((nodes, ~short * weights * self._taper(nodes)))
        nodes, weights = map(np.hstack, zip(*parts, strict=True))
        return *self._at(nodes), weights

    def _at(self, y: Array) -> tuple[list[Array], Array]:
        x = self.anchor + y
        return [x], np.where(self._within(x), 0, -np.inf)

    def _within(self, x: Array | float) -> NDArray[np.bool_]:
        return np.asarray((self.span.lower <= x) & (x <= self.span.upper))

    @staticmethod
    def _taper(y: Array) -> Array:
        return np.asarray(ndtr((np.abs(y) - 44) / 2.5))


def landmarks(expression: sp.Expr, x: sp.Symbol) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Values of x near which the mass may lie, and values at which the expression has a kink."""

    def roots(sums: Sequence[sp.Expr]) -> list[sp.Expr]:
        found = {_root(base, x) for total in sums for base, _ in powers(total) if base.has(x)}
        return sorted(found - {None}, key=sp.default_sort_key)

    leaves = [
        total
        for total in expression.atoms(sp.Add)
        if not any(inner.has(x) for term in total.args for inner in term.atoms(sp.Add))
    ]
    return roots(leaves), roots(corners(expression))


def _root(total: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """Where an expression that is linear in x or in log x vanishes."""
    y = sp.Dummy(real=True)
    for inner, outer in ((x, y), (sp.log(x), sp.exp(y))):
        line = total.xreplace({inner: y})
        if not line.has(x) and line.is_polynomial(y) and not (slope := line.diff(y)).has(y):
            return outer.xreplace({y: -line.xreplace({y: 0}) / slope}) if slope != 0 else None
    return None
