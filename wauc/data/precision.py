"""Makes a number the same whether or not it has been a float32, in which 9.99 is 9.989999771."""

import numpy as np

# A column's decimal places are told from about this many values,
_SAMPLE = 1000
# and are at most these.
_MOST_PLACES = 6
# From here on, float32 rounds whole numbers too.
_FIRST_ROUNDED_WHOLE = 2**24
# Beyond this, float64 does so too, and a long id loses its last digits.
EXACT_INTEGERS_END = 2**53


def as_float32(values: np.ndarray) -> np.ndarray:
    """Each float64 after a trip through float32. One that is too large for that stays as it is."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32).astype(float)
    return np.where(np.isinf(rounded), values, rounded)


def as_written(values: np.ndarray) -> np.ndarray:
    """The values, with the shortest decimal in place of each fraction that is a float32."""
    return np.where((values == as_float32(values)) & (values != values.round()), _shortest_decimals(values), values)


def were_float32(values: np.ndarray) -> bool:
    """Whether a column has fractions, and only such as a float32 holds."""
    for part in (_sample(values), values):
        if not np.array_equal(part, as_float32(part), equal_nan=True):
            return False
    return bool((np.abs(values - values.round()) > 0).any())


def decimal_places(values: np.ndarray) -> int | None:
    """How many decimal places a column's values have, or None if they have many."""
    sample = _sample(values)
    for places in range(_MOST_PLACES + 1):
        if np.array_equal(sample, _rounded(sample, places), equal_nan=True):
            return places
    return None


def restored(values: np.ndarray, places: int) -> np.ndarray:
    """The values, where each that is the float32 of a number with so many decimal places is that number again."""
    rounded = _rounded(values, places)
    return np.where(as_float32(rounded) == values, rounded, values)


def rounding_span(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest number that each value may be taken for, if either has been a float32.

    A number that is the same in both types, such as 6 or 0.5, is only itself.
    """
    rounded = as_float32(values)
    is_exact = (values == rounded) & (values == _shortest_decimals(values)) & (np.abs(values) < _FIRST_ROUNDED_WHOLE)
    with np.errstate(over="ignore", invalid="ignore"):
        half_step = np.abs(np.spacing(values.astype(np.float32))).astype(float) / 2
    has_span = ~is_exact & np.isfinite(half_step)
    half_step = np.where(has_span, half_step, 0)
    centres = np.where(has_span, rounded, values)
    return centres - half_step, centres + half_step


def _shortest_decimals(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(str).astype(float)


def _rounded(values: np.ndarray, places: int) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.round(places)


def _sample(values: np.ndarray) -> np.ndarray:
    present = values[~np.isnan(values)]
    return present[:: len(present) // _SAMPLE + 1]
