"""Stores typed rows in few bytes, and loses nothing. Most columns are small whole numbers, or amounts in cents."""

from collections.abc import Sequence

import numpy as np

# For each column: its type, and what its values were multiplied by. The least whole number of a type is a blank.
Packing = list[tuple[str, int]]
_SCALES = (1, 100, 10_000, 86_400, 1_000_000)


def pack(columns: Sequence[np.ndarray]) -> tuple[Packing, np.ndarray]:
    """The packing, and the bytes of each row."""
    packed = list(map(_packed, columns))
    packing = [(values.dtype.str, scale) for values, scale in packed]
    rows = np.empty(len(columns[0]), _row_type(packing))
    for at, (values, _) in enumerate(packed):
        rows[f"f{at}"] = values
    return packing, rows.view(np.uint8).reshape(len(rows), -1)


def unpack(packing: Packing, stored: np.ndarray) -> np.ndarray:
    fields, rows = stored.reshape(-1).view(_row_type(packing)), np.empty((len(stored), len(packing)))
    for at, (kind, scale) in enumerate(packing):
        values = fields[f"f{at}"]
        rows[:, at] = np.where(values == np.iinfo(kind).min, np.nan, values / scale) if "i" in kind else values
    return rows


def _row_type(packing: Packing) -> np.dtype:
    return np.dtype([(f"f{at}", kind) for at, (kind, _) in enumerate(packing)])


@np.errstate(over="ignore")
def _packed(values: np.ndarray) -> tuple[np.ndarray, int]:
    blank = np.isnan(values)
    filled = np.where(blank, 0, values) if blank.any() else values
    for scale in _SCALES:
        # A few rows rule most scales out.
        if (np.rint(filled[:100] * scale) / scale == filled[:100]).all():
            whole = np.rint(filled * scale)
            largest = max(whole.max(), -whole.min())
            kinds = [np.iinfo(it) for it in ("<i1", "<i2", "<i4") if largest <= np.iinfo(it).max]
            if kinds and (whole / scale == filled).all():
                whole[blank] = kinds[0].min
                return whole.astype(kinds[0].dtype), scale
    return values.astype("<f4" if (filled.astype(np.float32) == filled).all() else "<f8"), 1
