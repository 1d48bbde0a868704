"""The book's colours, and the few drawings that recur."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes

from bayesgeom._core.reading import Array
from bayesgeom.book.text import ROUNDING
from bayesgeom.display import with_minus

matplotlib.style.use(str(files("bayesgeom.book") / "book.mplstyle"))

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
BLUE, RED, GREEN, PINK, ORANGE, GREY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#8A8A8A",
)
_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def to_plane(vectors: Any) -> Array:
    """Three probabilities, or a change in them, as a position in the drawn triangle."""
    return np.asarray(vectors, dtype=float) @ _CORNERS


def simplex_axes(axes: Axes, labels: Sequence[str] = ("$p_1=1$", "$p_2=1$", "$p_3=1$")) -> None:
    """Draw the triangle of distributions on three outcomes, with its corners named."""
    axes.plot(*_CORNERS[[0, 1, 2, 0]].T, color="#555555", linewidth=1)
    for corner, label, rise in zip(_CORNERS, labels, (-0.07, -0.07, 0.03), strict=True):
        axes.text(corner[0], corner[1] + rise, label, ha="center")
    axes.set(xlim=(-0.1, 1.1), ylim=(-0.1, 0.95), aspect="equal")
    axes.axis("off")


def ellipse(centre: Any, covariance: Any) -> Array:
    """The curve (z − centre)ᵀ Σ⁻¹ (z − centre) = 1 in the plane, as rows x and y."""
    angles = np.linspace(0, 2 * np.pi, 121)
    circle = np.array([np.cos(angles), np.sin(angles)])
    root = np.linalg.cholesky(np.asarray(covariance, dtype=float))
    return np.asarray(centre, dtype=float)[:, None] + root @ circle


def arrow(axes: Axes, start: Any, vector: Any, colour: str = "black", width: float = 1.5) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "lw": width, "shrinkA": 0, "shrinkB": 0}
    tail = np.asarray(start, dtype=float)
    x, y = tail + np.asarray(vector, dtype=float)
    axes.annotate("", (x, y), (tail[0], tail[1]), arrowprops=style)


def rates(
    axes: Axes, sizes: Any, errors: Mapping[str, Any], predicted: Mapping[str, float]
) -> None:
    """Errors against N on log-log axes, with the predicted slopes drawn through the last points.

    A series that is only rounding error has no slope, and is named in the legend as zero.
    """
    n = np.asarray(sizes, dtype=float)
    for (label, values), marker in zip(errors.items(), cycle("os^Dv")):
        size, slope = np.abs(np.asarray(values, dtype=float)), predicted[label]
        if size.max() < ROUNDING:
            axes.plot([], [], marker, label=f"{label} (zero)", mfc="none")
            continue
        (dots,) = axes.loglog(
            n, size, marker, label=with_minus(f"{label} (slope {slope:g})"), mfc="none"
        )
        axes.loglog(n, size[-1] * (n / n[-1]) ** slope, color=dots.get_color(), linewidth=0.9)
    axes.set_xlabel("sample size $N$")
    axes.legend()
