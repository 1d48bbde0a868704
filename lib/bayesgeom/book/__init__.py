"""What the chapters share: figure style, sliders, tables, self-checks and data.

Importing this sets matplotlib's style. It is the only part of bayesgeom that needs matplotlib.
"""

from bayesgeom.book import data
from bayesgeom.book.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    arrow,
    ellipse,
    rates,
    simplex_axes,
    to_plane,
)
from bayesgeom.book.judges import Judge, self_check
from bayesgeom.book.sliders import slider
from bayesgeom.book.text import bound, refusal, table

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "RED",
    "Judge",
    "arrow",
    "bound",
    "data",
    "ellipse",
    "rates",
    "refusal",
    "self_check",
    "simplex_axes",
    "slider",
    "table",
    "to_plane",
]
