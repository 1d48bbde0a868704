"""Reading observations and counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesgeom._core.reading import Array, finite_array, labels, table_rows, whole_numbers
from bayesgeom.errors import InvalidData
from bayesgeom.models.laws import Law, Observations


@dataclass(frozen=True, init=False)
class Counts:
    """How often each outcome was seen. A plain list, without this, is taken as observations.

    A list counts a finite model's outcomes in order, and otherwise the outcomes 0, 1, …. The
    numeric labels of a dict, a `Counter` or pandas' `value_counts` are the `outcomes` themselves.
    """

    frequencies: tuple[int, ...]
    outcomes: tuple[tuple[float, ...], ...] | None
    variables: tuple[Any, ...]  # the names of the parts of an outcome, if its labels had any

    def __init__(self, frequencies: Any) -> None:
        keys, index = labels(frequencies), getattr(frequencies, "index", None)
        array = whole_numbers(
            [frequencies[key] for key in keys] if isinstance(frequencies, dict) else frequencies,
            "counts",
        )
        if array.ndim != 1:
            raise InvalidData(f"counts must be a flat list, not of shape {array.shape}")
        if not array.any():
            raise InvalidData("the counts hold no observation")
        outcomes = None
        if keys and not all(isinstance(key, str) and not _is_number(key) for key in keys):
            outcomes = tuple(
                map(
                    tuple,
                    finite_array(keys, "the labels of the counts").reshape(len(keys), -1).tolist(),
                )
            )
        object.__setattr__(self, "frequencies", tuple(map(int, array)))
        object.__setattr__(self, "outcomes", outcomes)
        object.__setattr__(self, "variables", tuple(getattr(index, "names", ())))

    def in_order(self, length: int) -> Array:
        """The frequencies of the outcomes 0 to length − 1."""
        if self.outcomes is None:
            return np.array(self.frequencies, dtype=float)
        seen = whole_numbers(self.outcomes, "the labels of the counts").astype(int).ravel()
        if len(seen) != len(self.frequencies) or seen.max() >= length:
            raise InvalidData(f"the labels of the counts must be the outcomes 0 to {length - 1}")
        return np.bincount(seen, self.frequencies, length).astype(float)


def _is_number(text: str) -> bool:
    return text.lstrip("-").replace(".", "", 1).isdigit()


def read_data(law: Law, data: Any) -> Observations:
    if not isinstance(data, Counts):
        rows = read_rows(law, data, "data")
        return Observations(rows, np.ones(len(rows)))
    frequencies, rows = np.array(data.frequencies, dtype=float), _outcomes(law, data)
    if (outside := ~law.contains(rows) & (frequencies > 0)).any():
        entry = ", ".join(f"{x:g}" for x in rows[outside][0])
        raise InvalidData(
            f"the count of {entry} is not 0, but that is outside the support: {_support(law)}"
        )
    return Observations(rows[frequencies > 0], frequencies[frequencies > 0])


def read_rows(law: Law, values: Any, name: str) -> Array:
    """Observations as rows (n, k), each in the support."""
    rows = table_rows(values, name, list(law.variables), len(law.variables))
    if not len(rows):
        raise InvalidData(f"{name} holds no observation")
    if (outside := ~law.contains(rows)).any():
        index = int(outside.argmax())
        entry = ", ".join(f"{x:g}" for x in rows[index])
        hint = "" if law.outcomes is None else "; for frequencies use Counts([...])"
        raise InvalidData(f"{name}[{index}] is {entry}, outside the support: {_support(law)}{hint}")
    return rows


def _support(law: Law) -> str:
    return ", ".join(f"{x} in {domain}" for x, domain in law.variables.items())


def _outcomes(law: Law, counts: Counts) -> Array:
    """What each of the frequencies counts."""
    k, n = len(law.variables), len(counts.frequencies)
    if counts.outcomes is not None and (k == 1 or len(counts.outcomes[0]) > 1):
        table = np.array(counts.outcomes)
        named = len(set(counts.variables) - {None}) == table.shape[1]
        columns = dict(zip(counts.variables, table.T, strict=True)) if named else table
        return table_rows(columns, "the labels of the counts", list(law.variables), k)
    if law.outcomes is not None:
        if len(frequencies := counts.in_order(len(law.outcomes))) != len(law.outcomes):
            raise InvalidData(
                f"there are {len(frequencies)} counts for {len(law.outcomes)} outcomes"
            )
        return (
            law.outcomes
            if counts.outcomes is None
            else law.outcomes[np.array(counts.outcomes, dtype=int)[:, 0]]
        )
    if k > 1 or not all(domain.discrete for domain in law.variables.values()):
        raise InvalidData(
            "a list of counts needs a model of one count; give the observations themselves"
        )
    return np.arange(n, dtype=float)[:, None]
