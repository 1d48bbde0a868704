"""What the chapters share: figure style, sliders, tables, self-checks and data.

Importing this sets matplotlib's style. It is the only part of bayesgeom that needs matplotlib,
IPython and Pillow. Without them, `data` and the self-checks can still be used.
"""

from typing import TYPE_CHECKING, Any

from bayesgeom.book import data
from bayesgeom.book.answers import Seal, evaluate
from bayesgeom.book.judges import Judge, self_check

_EXTRAS = ("matplotlib", "IPython", "PIL")
_absent = ""

try:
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
    from bayesgeom.book.sliders import slider
    from bayesgeom.book.text import bound, outside, refusal, table
except ModuleNotFoundError as error:
    _absent = (error.name or "").partition(".")[0]
    if _absent not in _EXTRAS:
        raise

if not TYPE_CHECKING:  # a type checker would take it to define every name

    def __getattr__(name: str) -> Any:
        if name in __all__:
            raise ModuleNotFoundError(
                f"book.{name} is not available without {_absent}; install the book's extras with "
                "`pip install matplotlib ipython pillow`",
                name=_absent,
            )
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "RED",
    "Judge",
    "Seal",
    "arrow",
    "bound",
    "data",
    "ellipse",
    "evaluate",
    "outside",
    "rates",
    "refusal",
    "self_check",
    "simplex_axes",
    "slider",
    "table",
    "to_plane",
]
