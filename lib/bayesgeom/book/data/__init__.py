"""Small historical data sets. The book's references page credits each."""

from importlib.resources import files

import numpy as np

from bayesgeom._core.reading import Array
from bayesgeom.inference.data import Counts


def linkage() -> Counts:
    """197 offspring in four phenotypes."""
    return Counts(_column("linkage", 1))


def abo() -> Counts:
    """502 people in the blood groups A, B, AB and O."""
    return Counts(_column("abo", 1))


def michelson() -> Array:
    """The speed of light in km/s less 299,000: five experiments (rows) of twenty runs."""
    return _column("michelson", 2).reshape(5, 20)


def newcomb() -> Array:
    """66 passage times of light, in ns less 24,800."""
    return _column("newcomb", 0)


def iris() -> dict[str, Array]:
    """For each species, 50 rows of sepal length and width and petal length and width, in cm."""
    sizes, species = _column("iris", (0, 1, 2, 3)), _column("iris", 4, str)
    return {str(name): sizes[species == name] for name in np.unique(species)}


def nile() -> tuple[Array, Array]:
    """The years 1871 to 1970, and the Nile's flow at Aswan in 10⁸ m³."""
    return _column("nile", 0), _column("nile", 1)


def nile_filtered() -> Array:
    """For comparison: statsmodels' filtered level and its variance, a row for each year."""
    return _column("nile-local-level", (1, 2))


def endometrial() -> dict[str, Array]:
    """79 tumours: HG is 1 for a high grade, and NV for new blood vessels; PI is the pulsatility
    index of the uterine artery, and EH the height of the endometrium."""
    return _table("endometrial")


def clotting() -> dict[str, Array]:
    """18 clotting times in seconds, by the percentage of plasma, for two lots of an agent."""
    return _table("clotting")


def bcg() -> dict[str, Array]:
    """13 trials of a vaccine against tuberculosis: each log risk ratio, with its variance."""
    return _table("bcg")


def leukaemia() -> dict[str, Array]:
    """23 remissions in weeks; whether each ended in relapse; and whether chemotherapy was not
    maintained."""
    return _table("leukaemia")


def _table(name: str) -> dict[str, Array]:
    header, *rows = _lines(name)
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))


def _lines(name: str) -> list[str]:
    return (files(__name__) / f"{name}.csv").read_text(encoding="utf-8").splitlines()


def _column(name: str, columns: int | tuple[int, ...], kind: type = float) -> Array:
    return np.loadtxt(_lines(name), dtype=kind, delimiter=",", skiprows=1, usecols=columns)
