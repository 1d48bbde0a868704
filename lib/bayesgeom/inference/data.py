"""Reading observations and counts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesgeom._core.reading import Array, finite_array
from bayesgeom.errors import InvalidData
from bayesgeom.models.laws import Table
from bayesgeom.models.model import Model


@dataclass(frozen=True, init=False)
class Counts:
    """How often each of the outcomes 0, 1, … was seen. A plain list is taken as observations."""

    frequencies: tuple[int, ...]

    def __init__(self, frequencies: Any) -> None:
        array = whole_numbers(frequencies, "counts")
        # pandas' value_counts lists the outcomes by frequency, and names them in its index.
        labels = np.asarray(frequencies.keys()) if hasattr(frequencies, "keys") else np.zeros(0)
        if labels.dtype.kind in "iub" and array.ndim == 1:
            array = np.bincount(whole_numbers(labels, "the counts' index").astype(int), array) * 1.0
        if array.ndim != 1:
            raise InvalidData(f"counts must be a flat list, not of shape {array.shape}")
        if not array.any():
            raise InvalidData("the counts hold no observation")
        object.__setattr__(self, "frequencies", tuple(map(int, array)))


class Observations(NamedTuple):
    """Rows (n, k) with their weights. For a table, the rows are all of its outcomes."""

    rows: Array
    weights: Array

    @property
    def size(self) -> float:
        return float(self.weights.sum())


def whole_numbers(values: Any, name: str) -> Array:
    array = finite_array(values, name)
    bad = (array < 0) | (array != np.round(array))
    if bad.any():
        index = np.argwhere(bad)[0].tolist()
        raise InvalidData(f"{name}{index or ''} is {array[bad][0]:g}, not a whole number from 0 up")
    return array


def read_data(model: Model, data: Any) -> Observations:
    law = model.law
    if isinstance(data, Counts):
        return _from_counts(model, np.array(data.frequencies, dtype=float))
    rows = read_rows(model, data, "data")
    if isinstance(law, Table):
        frequencies = np.bincount(law.numbers(rows), minlength=len(law.outcomes))
        return Observations(law.outcomes, frequencies.astype(float))
    return Observations(rows, np.ones(len(rows)))


def read_rows(model: Model, values: Any, name: str) -> Array:
    """Observations as rows (n, k), each in the support."""
    names = [variable.name for variable in model.variables]
    if names and sorted(map(str, getattr(values, "columns", ()))) == sorted(names):
        values = values[names]
    law, array = model.law, finite_array(values, name)
    k = law.outcomes.shape[1] if isinstance(law, Table) else len(law.variables)
    if array.size == 0:
        raise InvalidData(f"{name} holds no observation")
    rows = array.reshape(-1, k) if array.ndim < 2 and (k == 1 or array.size == k) else array
    if rows.ndim != 2 or rows.shape[1] != k:
        raise InvalidData(f"{name} must have one observation of {k} a row, not shape {array.shape}")
    outside = ~_in_support(model, rows)
    if outside.any():
        index = int(outside.argmax())
        if model.variables:
            support = ", ".join(f"{x} in {domain}" for x, domain in model.variables.items())
        else:
            support = f"0 to {len(model.probabilities) - 1}; for frequencies use Counts([...])"
        entry = ", ".join(f"{x:g}" for x in rows[index])
        raise InvalidData(f"{name}[{index}] is {entry}, outside the support: {support}")
    return rows


def _in_support(model: Model, rows: Array) -> NDArray[np.bool_]:
    law = model.law
    if isinstance(law, Table):
        return law.numbers(rows) >= 0
    pairs = list(zip(law.variables.values(), rows.T, strict=True))
    inside = np.all([domain.contains(column) for domain, column in pairs], axis=0)
    # An end of an interval is allowed if the density is finite and positive there.
    ends = [d.contains(x) | np.isin(x, [d.span.lower, d.span.upper]) for d, x in pairs]
    doubtful = np.all(ends, axis=0) & ~inside
    if doubtful.any():
        logs = law.log_densities(model.region.survey[:1], rows[doubtful])[0]
        inside[doubtful] = np.isfinite(logs)
    return inside


def _from_counts(model: Model, frequencies: Array) -> Observations:
    law = model.law
    if isinstance(law, Table):
        if len(frequencies) != len(law.outcomes):
            raise InvalidData(
                f"there are {len(frequencies)} counts for {len(law.outcomes)} outcomes"
            )
        return Observations(law.outcomes, frequencies)
    domain, *others = law.variables.values()
    if others or not domain.discrete:
        raise InvalidData("Counts needs a model of one count; give the observations themselves")
    seen = np.flatnonzero(frequencies).astype(float)
    if not (possible := domain.contains(seen)).all():
        outcome = int(seen[~possible][0])
        raise InvalidData(
            f"counts[{outcome}] is not 0, but {outcome} is outside the support, {domain}"
        )
    return Observations(seen[:, None], frequencies[frequencies > 0])
