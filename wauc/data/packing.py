"""Stores typed columns in few bytes, and loses nothing. Most are small whole numbers, or amounts in cents."""

from collections.abc import Callable, Sequence

import numpy as np

from .typed import join_columns, split_columns

# For each column: its type, and what its values were multiplied by. The least whole number of a type is a blank.
Packing = list[tuple[str, int]]
_SCALES = (1, 100, 10_000, 86_400, 1_000_000)
# The scale of a column that is not one float a row. It has an array of its own, and only a placeholder in `x`.
_APART = 0


def pack(columns: Sequence[np.ndarray]) -> tuple[Packing, dict[str, np.ndarray]]:
    """The packing, and the arrays to store. `x` has the bytes of each row."""
    packed = list(map(_packed, columns))
    packing = [(values.dtype.str, scale) for values, scale in packed]
    rows = join_columns([values for values, _ in packed])
    apart = {f"x{at}": columns[at] for at, (_, scale) in enumerate(packing) if scale == _APART}
    return packing, {"x": rows.view(np.uint8).reshape(len(rows), -1)} | apart


def unpack(packing: Packing, stored: Callable[[str], np.ndarray]) -> np.ndarray:
    """Typed rows, from the arrays of `pack` by their names."""
    columns = split_columns(stored("x").reshape(-1).view([("", kind) for kind, _ in packing]))
    apart = {at: stored(f"x{at}") for at, (_, scale) in enumerate(packing) if scale == _APART}
    layout = join_columns([apart.get(at, np.empty(0))[:0] for at in range(len(packing))]).dtype
    # Filled column by column, so that a large table is held only once.
    rows = np.empty(len(columns[0]), layout)
    for at, ((kind, scale), values) in enumerate(zip(packing, split_columns(rows), strict=True)):
        if "i" in kind and scale != _APART:
            values[:] = np.where(columns[at] == np.iinfo(kind).min, np.nan, columns[at] / scale)
        else:
            values[:] = apart.get(at, columns[at])
    return rows


@np.errstate(over="ignore")
def _packed(values: np.ndarray) -> tuple[np.ndarray, int]:
    if values.dtype != float or values.ndim > 1:
        return np.zeros(len(values), np.int8), _APART
    blank = np.isnan(values)
    filled = np.where(blank, 0, values) if blank.any() else values
    for scale in _SCALES:
        # A few rows rule most scales out.
        if (np.rint(filled[:100] * scale) / scale == filled[:100]).all():
            whole = np.rint(filled * scale)
            largest = max(whole.max(), -whole.min())
            kinds = [np.iinfo(kind) for kind in ("<i1", "<i2", "<i4") if largest <= np.iinfo(kind).max]
            if kinds and (whole / scale == filled).all():
                whole[blank] = kinds[0].min
                return whole.astype(kinds[0].dtype), scale
    return values.astype("<f4" if (filled.astype(np.float32) == filled).all() else "<f8"), 1
