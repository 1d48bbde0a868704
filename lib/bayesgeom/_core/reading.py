"""Reading numbers as people hold them. Labels beat positions.

If any label is one of the wanted names, columns are matched by name: spare ones are ignored, and
a missing one is an error. If none is, they are read by position.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesgeom.errors import InvalidData

Array = NDArray[np.floating]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


def finite_array(values: Any, name: str, *, gaps: bool = False) -> Array:
    """`values` as an array of finite floats, or an error that says which entry is not one.

    With `gaps`, a masked entry is allowed, and becomes NaN.
    """
    try:
        if np.asarray(values).dtype.kind in "cmMV":  # complex numbers, durations, dates, records
            raise TypeError
        masked: Any = np.ma.array(values, dtype=float, copy=True)
    except (TypeError, ValueError, OverflowError):
        raise InvalidData(f"{name} must be real numbers, in rows of equal length") from None
    array: Array = np.ma.filled(masked, np.nan)
    absent = np.ma.getmaskarray(masked)
    if (bad := ~np.isfinite(array) & ~(absent & gaps)).any():
        index = tuple(np.argwhere(bad)[0].tolist())
        entry = "masked" if absent[index] else array[index]
        raise InvalidData(f"{name}{list(index) or ''} is {entry}, not a finite number")
    return array


def whole_numbers(values: Any, name: str) -> Array:
    array = finite_array(values, name)
    bad = (array < 0) | (array != np.round(array))
    if bad.any():
        index = np.argwhere(bad)[0].tolist()
        raise InvalidData(f"{name}{index or ''} is {array[bad][0]:g}, not a whole number from 0 up")
    return array


def probability(value: Any, name: str) -> float:
    number = finite_array(value, name)
    if number.ndim or not 0 < number < 1:
        raise InvalidData(f"{name} must be a number between 0 and 1, such as 0.95, not {value}")
    return float(number)


def labels(values: Any) -> list[Any]:
    """The labels along the last axis of a table, a mapping, a series or a record array."""
    if hasattr(values, "columns"):
        return list(values.columns)
    if hasattr(values, "keys"):
        return list(values.keys())
    return list(getattr(getattr(values, "dtype", None), "names", None) or ())


def row_labels(values: Any) -> Any:
    """The index of a pandas table or column, or of the first such column in a dict; or None."""
    parts = values.values() if isinstance(values, Mapping) else [values]
    return next((part.index for part in parts if hasattr(part, "loc")), None)


def aligned(values: Any, wanted: Any, present: Any = None) -> Any:
    """`values` with their rows in the order `wanted`, if both have the same labels, each once."""
    present = row_labels(values) if present is None else present
    if wanted is None or present is None or len(present) != len(wanted) or present.equals(wanted):
        return values
    if (
        not (present.is_unique and wanted.is_unique)
        or (order := present.get_indexer(wanted)).min() < 0
    ):
        return values
    if isinstance(values, Mapping):
        return {key: aligned(column, wanted) for key, column in values.items()}
    return values.take(order, axis=0)


def column_names(design: Any, count: int) -> list[str]:
    """The names of a design's columns, which formulaic's and patsy's arrays keep aside."""
    aside = getattr(design, "model_spec", None) or getattr(design, "design_info", None)
    names = names_in(design) or getattr(aside, "column_names", None)
    return list(map(str, names)) if names else [f"b{j}" for j in range(count)]


def names_in(*things: Any) -> list[Any]:
    """The labels of the first thing that has names for labels, and not mere positions."""
    found = (labels(thing) for thing in things)
    return next(
        (some for some in found if not all(isinstance(x, int | np.integer) for x in some)), []
    )


def labelled_array(values: Any, name: str, names: Sequence[Any], *, gaps: bool = False) -> Array:
    """The same as `finite_array`, with the last axis in the order of `names` if it has them."""
    if hasattr(values, "_asdict"):
        values = values._asdict()
    if (
        isinstance(values, list | tuple)
        and values
        and (labels(values[0]) or hasattr(values[0], "_asdict"))
    ):
        return np.array([labelled_array(row, name, names, gaps=gaps) for row in values])
    present, wanted = labels(values), list(map(str, names))
    if any(str(label) in wanted for label in present):
        present = [_label(present, one, name) for one in wanted]
    elif not present or (hasattr(values, "to_numpy") and not isinstance(values, Mapping)):
        if hasattr(values, "columns") and wanted and len(present) not in (1, len(wanted)):
            _label(present, wanted[0], name)
        return finite_array(values, name, gaps=gaps)
    columns = [finite_array(values[label], f"{name}[{label!r}]", gaps=gaps) for label in present]
    if len({column.shape for column in columns if column.ndim}) > 1:
        lengths = ", ".join(f"{k}: {c.size}" for k, c in zip(present, columns, strict=True))
        raise InvalidData(f"the columns of {name} differ in length ({lengths})")
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


def labelled_matrix(values: Any, name: str, rows: Sequence[Any], columns: Sequence[Any]) -> Array:
    """A matrix, with its rows and its columns each in the order of their names if it has them."""
    if hasattr(values, "loc") and set(map(str, values.index)) & set(map(str, rows)):
        values = values.loc[[_label(list(values.index), str(row), name) for row in rows]]
    return labelled_array(values, name, columns)


def table_rows(
    values: Any, name: str, names: Sequence[Any], length: int, *, gaps: bool = False
) -> Array:
    """A table with rows of `length`. A flat list is one row, unless rows have length 1."""
    # The index of a lone column numbers its rows, even if one of them is called x.
    column = (
        length == 1 and hasattr(values, "to_numpy") and np.ndim(values) == 1 and len(values) > 1
    )
    array = labelled_array(values, name, () if column else names, gaps=gaps)
    if array.ndim < 2 and (length == 1 or array.size in (0, length)):
        return array.reshape(-1, length)
    if array.ndim != 2 or array.shape[1] != length:
        raise InvalidData(f"{name} must have rows of length {length}, not shape {array.shape}")
    return array


def _label(present: list[Any], wanted: str, name: str) -> Any:
    found = [label for label in present if str(label) == wanted]
    if len(found) != 1:
        problem = "more than one" if found else "nothing"
        raise InvalidData(
            f"{name} has {problem} labelled {wanted}; its labels are {', '.join(map(str, present))}"
        )
    return found[0]
