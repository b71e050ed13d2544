"""Stores typed columns in few bytes, and loses nothing. Most are small whole numbers, or amounts in cents."""

from collections.abc import Callable, Sequence

import numpy as np

from .typed import join_columns, split_columns

# For each column: its dtype, and what its values were multiplied by. The least integer of a dtype is a blank.
Packing = list[tuple[str, int]]
# What may make a column whole: nothing, cents, four decimals, the seconds of a day, and six decimals.
_SCALES = (1, 100, 10_000, 86_400, 1_000_000)
_INTEGER_DTYPES = ("<i1", "<i2", "<i4")
# The scale of a column that is not one float a row. It has an array of its own, and only a placeholder in `x`.
_APART = 0
# So few rows rule most scales out, which saves trying them on the whole column.
_ROWS_TRIED_FIRST = 100


def pack(columns: Sequence[np.ndarray]) -> tuple[Packing, dict[str, np.ndarray]]:
    """The packing of some columns, and the arrays to store by name. The array `x` has the bytes of each row."""
    packing = []
    packed_columns = []
    apart = {}
    for index, values in enumerate(columns):
        packed, scale = _pack_column(values)
        packing.append((packed.dtype.str, scale))
        packed_columns.append(packed)
        if scale == _APART:
            apart[f"x{index}"] = values
    rows = join_columns(packed_columns)
    row_bytes = rows.view(np.uint8).reshape(len(rows), -1)
    return packing, {"x": row_bytes} | apart


def unpack(packing: Packing, stored: Callable[[str], np.ndarray]) -> np.ndarray:
    """The typed rows that were packed. `stored` gives each array of `pack` by its name."""
    packed_rows = stored("x").reshape(-1).view([("", dtype) for dtype, _ in packing])
    packed_columns = split_columns(packed_rows)
    apart = {index: stored(f"x{index}") for index, (_, scale) in enumerate(packing) if scale == _APART}

    empty_columns = [apart[index][:0] if index in apart else np.empty(0) for index in range(len(packing))]
    rows = np.empty(len(packed_rows), join_columns(empty_columns).dtype)
    # Filled column by column, so that a large table is held only once.
    for index, column in enumerate(split_columns(rows)):
        _, scale = packing[index]
        column[:] = apart[index] if scale == _APART else _unpack_column(packed_columns[index], scale)
    return rows


@np.errstate(over="ignore")
def _pack_column(values: np.ndarray) -> tuple[np.ndarray, int]:
    """The column in the smallest dtype that loses nothing, and its scale."""
    if values.dtype != float or values.ndim > 1:
        return np.zeros(len(values), np.int8), _APART
    is_missing = np.isnan(values)
    filled = np.where(is_missing, 0, values) if is_missing.any() else values
    for scale in _SCALES:
        integers = _as_integers(filled, scale)
        if integers is not None:
            integers[is_missing] = np.iinfo(integers.dtype).min
            return integers, scale
    fits_float32 = (filled.astype(np.float32) == filled).all()
    return values.astype("<f4" if fits_float32 else "<f8"), 1


def _as_integers(values: np.ndarray, scale: int) -> np.ndarray | None:
    """The values times the scale, in the smallest integer dtype. None if they could not be had back exactly."""
    first_values = values[:_ROWS_TRIED_FIRST]
    if not (np.rint(first_values * scale) / scale == first_values).all():
        return None
    scaled = np.rint(values * scale)
    largest = max(scaled.max(), -scaled.min())
    for dtype in _INTEGER_DTYPES:
        if largest <= np.iinfo(dtype).max:
            is_exact = (scaled / scale == values).all()
            return scaled.astype(dtype) if is_exact else None
    return None


def _unpack_column(packed: np.ndarray, scale: int) -> np.ndarray:
    if packed.dtype.kind != "i":
        return packed
    is_missing = packed == np.iinfo(packed.dtype).min
    return np.where(is_missing, np.nan, packed / scale)
