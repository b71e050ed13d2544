"""Logistic regression on the tokens of many cells, in four bytes of memory for each token of a cell.

It is dual coordinate descent (Yu, Huang and Lin 2011), with LIBLINEAR's tolerances and scikit-learn's order of rows, so
it gives the coefficients that scikit-learn does. That would copy the rows for each fit, at 28 bytes for each token.

Importing this loads numba, which scoring must not need.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from scipy import sparse

from .ngrams import sublinear

# An entry has a token's place in the vocabulary in its high bits, and the token's count in this many low ones.
_COUNT_BITS = 14
_HIGHEST_COUNT = (1 << _COUNT_BITS) - 1
MOST_TOKENS = 1 << (32 - _COUNT_BITS)

# scikit-learn's C. The methods scale the logit again, so only its ranking matters, which changes little with this.
_INVERSE_PENALTY = 2.0
# The descent ends once no row's gradient is this large, or after so many epochs.
_TOLERANCE = 0.1
_MOST_EPOCHS = 100
# The same for the Newton steps of one row. Their tolerance falls from the first to the last as the steps become few.
_FIRST_ROW_TOLERANCE = 1e-2
_LAST_ROW_TOLERANCE = 1e-8
_MOST_NEWTON_STEPS = 100

_compiled = njit(cache=True, error_model="numpy")


class _Cells(NamedTuple):
    """The counts of the cells' tokens, and what `tf_idf` makes features of them with."""

    entries: np.ndarray
    # Where each cell's entries start, and last where they all end.
    starts: np.ndarray
    # The `sublinear` of each count.
    by_count: np.ndarray
    token_weights: np.ndarray
    word_count: int
    lengths: np.ndarray


@dataclass(frozen=True)
class TokenRows:
    """Rows of `tf_idf` features, which are worked out as they are needed. Picking some rows copies no tokens."""

    cells: _Cells
    # The cell of each row.
    codes: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.cells.token_weights)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.cells, self.codes[rows])

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        products = np.zeros(len(self.codes), np.float32)
        _add_products(self.cells, self.codes, coefficients, products)
        return products


class TokenPacker:
    """Collects the counts of cells, a batch at a time. The arguments are those of `tf_idf`."""

    def __init__(self, token_weights: np.ndarray, word_count: int) -> None:
        assert len(token_weights) <= MOST_TOKENS
        self._token_weights = token_weights
        self._word_count = word_count
        # This grows in place, where joining arrays would hold all entries twice.
        self._entries = bytearray()
        self._sizes: list[np.ndarray] = []
        self._lengths: list[np.ndarray] = []

    def add(self, known: sparse.csr_matrix, lengths: np.ndarray) -> None:
        """Takes the `known_counts` of the next cells."""
        counts = known.data.clip(max=_HIGHEST_COUNT).astype(np.uint32)
        entries = known.indices.astype(np.uint32) << _COUNT_BITS | counts
        self._entries += entries.tobytes()
        self._sizes.append(np.diff(known.indptr))
        self._lengths.append(lengths)

    def rows(self) -> TokenRows:
        """A row for each cell."""
        entries = np.frombuffer(self._entries, np.uint32)
        starts = np.concatenate([[0], *self._sizes]).cumsum()
        by_count = sublinear(np.arange(_HIGHEST_COUNT + 1, dtype=np.float32).clip(min=1))
        lengths = np.concatenate(self._lengths)
        cells = _Cells(entries, starts, by_count, self._token_weights, self._word_count, lengths)
        return TokenRows(cells, np.arange(len(lengths)))


def logistic_regression(rows: TokenRows, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A coefficient for each token, and last the intercept.

    A token is penalised less the more it leans to a class (Wang and Manning 2012).
    """
    if not np.diff(rows.cells.starts)[rows.codes].any():
        return np.zeros(rows.shape[1] + 1)
    if weights is None:
        weights = np.ones(len(labels))
    scales = _leanings(rows, labels, weights)
    by_class = np.argsort(labels, kind="stable")
    coefficients = _descend(rows[by_class], scales, labels[by_class], weights[by_class])
    return coefficients * np.append(scales, 1)


def _leanings(rows: TokenRows, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each token leans to one class: the root of the size of the log ratio of its smoothed frequencies."""
    log_frequencies = []
    for in_class in (labels == 1, labels == 0):
        totals = np.zeros(rows.shape[1])
        _add_weights(rows.cells, rows.codes[in_class], weights[in_class].astype(float), totals)
        totals += 1
        log_frequencies.append(np.log(totals / totals.sum()))
    in_positives, in_negatives = log_frequencies
    return np.sqrt(np.abs(in_positives - in_negatives))


def _descend(rows: TokenRows, scales: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients of the tokens' features times their `scales`, and last the intercept.

    They are the sum of the rows, each times its sign and a dual variable, which lies between 0 and the row's bound.
    """
    signs = np.where(labels == 1, 1.0, -1.0)
    bounds = _INVERSE_PENALTY * weights.astype(float)
    first_duals = np.minimum(bounds / 1000, 1e-8)
    # Each dual's distances from 0 and from its bound. Both are kept, as the smaller would be lost in rounding.
    gaps = np.column_stack([first_duals, bounds - first_duals])
    coefficients = np.zeros(len(scales) + 1)
    features = np.empty(len(scales))
    _add_rows(rows.cells, rows.codes, scales, signs * first_duals, coefficients, features)

    row_tolerance = _FIRST_ROW_TOLERANCE
    for order in _orders(len(labels)):
        largest_gradient, newton_steps = _epoch(
            rows.cells, rows.codes, scales, signs, bounds, order, row_tolerance, gaps, coefficients, features
        )
        if largest_gradient < _TOLERANCE:
            break
        if newton_steps <= len(labels) // 10:
            row_tolerance = max(row_tolerance / 10, _LAST_ROW_TOLERANCE)
    return coefficients


def _orders(row_count: int) -> Iterator[np.ndarray]:
    """The order of the rows in each epoch, as scikit-learn shuffles them with `random_state=0`."""
    seed = np.random.RandomState(0).randint(np.iinfo(np.int32).max)
    bits = np.random.MT19937()
    bits.state = np.random.RandomState(seed).get_state(legacy=False)  # type: ignore[assignment]
    random = np.random.Generator(bits)
    order = np.arange(row_count)
    for _ in range(_MOST_EPOCHS):
        _swap_ahead(order, random.integers(np.arange(row_count, 1, -1)))
        # The last row has no other to swap with, and still uses up a draw.
        bits.random_raw()
        yield order


@_compiled
def _entries(cells: _Cells, cell: int) -> np.ndarray:
    return cells.entries[cells.starts[cell] : cells.starts[cell + 1]]


@_compiled
def _token(entry: np.uint32) -> np.uint32:
    return np.uint32(entry >> _COUNT_BITS)


@_compiled
def _feature(cells: _Cells, cell: int, entry: np.uint32) -> np.float32:
    """What `tf_idf` gives for an entry of a cell."""
    token = _token(entry)
    weighted = cells.by_count[np.uint32(entry & _HIGHEST_COUNT)] * cells.token_weights[token]
    return np.float32(weighted / cells.lengths[cell, int(token >= cells.word_count)])


@_compiled
def _add_products(cells: _Cells, codes: np.ndarray, coefficients: np.ndarray, products: np.ndarray) -> None:
    """Adds to each row's product its features times the coefficients."""
    for row, cell in enumerate(codes):
        for entry in _entries(cells, cell):
            products[row] += _feature(cells, cell, entry) * coefficients[_token(entry)]


@_compiled
def _add_weights(cells: _Cells, codes: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Adds each row's weight to the totals of its tokens."""
    for row, cell in enumerate(codes):
        for entry in _entries(cells, cell):
            totals[_token(entry)] += weights[row]


@_compiled
def _read_row(
    cells: _Cells, cell: int, scales: np.ndarray, coefficients: np.ndarray, features: np.ndarray
) -> tuple[float, float]:
    """Puts a cell's scaled features at the start of `features`. Returns its logit, and its square length."""
    logit = 0.0
    square_length = 0.0
    for place, entry in enumerate(_entries(cells, cell)):
        token = _token(entry)
        feature = _feature(cells, cell, entry) * scales[token]
        features[place] = feature
        logit += feature * coefficients[token]
        square_length += feature * feature
    # The intercept's feature is 1.
    return logit + coefficients[-1], square_length + 1


@_compiled
def _add_row(cells: _Cells, cell: int, features: np.ndarray, factor: float, coefficients: np.ndarray) -> None:
    """Adds to the coefficients a multiple of the row that was read last."""
    for place, entry in enumerate(_entries(cells, cell)):
        coefficients[_token(entry)] += factor * features[place]
    coefficients[-1] += factor


@_compiled
def _add_rows(
    cells: _Cells,
    codes: np.ndarray,
    scales: np.ndarray,
    factors: np.ndarray,
    coefficients: np.ndarray,
    features: np.ndarray,
) -> None:
    """Adds to the coefficients a multiple of each row."""
    for row, cell in enumerate(codes):
        _read_row(cells, cell, scales, coefficients, features)
        _add_row(cells, cell, features, factors[row], coefficients)


@_compiled
def _epoch(
    cells: _Cells,
    codes: np.ndarray,
    scales: np.ndarray,
    signs: np.ndarray,
    bounds: np.ndarray,
    order: np.ndarray,
    tolerance: float,
    gaps: np.ndarray,
    coefficients: np.ndarray,
    features: np.ndarray,
) -> tuple[float, int]:
    """Moves each row's dual to its best value. Returns the largest gradient met, and the number of Newton steps."""
    largest_gradient = 0.0
    all_steps = 0
    for row in order:
        logit, square_length = _read_row(cells, codes[row], scales, coefficients, features)
        # The dual is measured from the end of its range to which its best value is nearer.
        margin_at_middle = signs[row] * logit + square_length * (gaps[row, 1] - gaps[row, 0]) / 2
        end = int(margin_at_middle < 0)
        sign = -signs[row] if end else signs[row]
        gap, gradient, steps = _best_gap(gaps[row, end], bounds[row], sign * logit, square_length, tolerance)
        if steps:
            _add_row(cells, codes[row], features, sign * (gap - gaps[row, end]), coefficients)
            gaps[row, end] = gap
            gaps[row, 1 - end] = bounds[row] - gap
        largest_gradient = max(largest_gradient, abs(gradient))
        all_steps += steps
    return largest_gradient, all_steps


@_compiled
def _best_gap(
    old_gap: float, bound: float, margin: float, square_length: float, tolerance: float
) -> tuple[float, float, int]:
    """Newton's method for one dual. Returns its best gap, the gradient at the start, and the number of steps."""

    def gradient_at(gap: float) -> float:
        return square_length * (gap - old_gap) + margin + math.log(gap / (bound - gap))

    gap = old_gap if old_gap <= bound / 2 else old_gap / 10
    first_gradient = gradient = gradient_at(gap)
    steps = 0
    while abs(gradient) >= tolerance and steps < _MOST_NEWTON_STEPS:
        curvature = square_length + bound / (bound - gap) / gap
        next_gap = gap - gradient / curvature
        gap = next_gap if next_gap > 0 else gap / 10
        gradient = gradient_at(gap)
        steps += 1
    return gap, first_gradient, steps


@_compiled
def _swap_ahead(order: np.ndarray, distances: np.ndarray) -> None:
    """Swaps each item in turn with the one that lies its distance ahead."""
    for place, distance in enumerate(distances):
        order[place], order[place + distance] = order[place + distance], order[place]
