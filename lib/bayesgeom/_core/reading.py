"""Reading numbers as people hold them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesgeom.errors import InvalidData

Array = NDArray[np.floating]


def finite_array(values: Any, name: str) -> Array:
    """`values` as an array of finite floats, or an error that says which entry is not one."""
    try:
        if np.asarray(values).dtype.kind in "cmM":  # complex numbers, durations and dates
            raise TypeError
        array: Array = np.ma.filled(np.ma.array(values, dtype=float, copy=True), np.nan)
    except (TypeError, ValueError, OverflowError):
        raise InvalidData(f"{name} must be real numbers, in rows of equal length") from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InvalidData(f"{name}{index or ''} is {array[tuple(index)]}, not a finite number")
    return array
