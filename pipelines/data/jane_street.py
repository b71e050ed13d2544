"""Prepares Jane Street's trades as a cost problem, in two streaming passes: one to measure them, one to write them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wauc.common.messages import counted
from wauc.data.costs import RETURN
from wauc.data.encoding import Encoding, Standard, squash
from wauc.data.schema import Schema
from wauc.data.writer import DatasetWriter
from wauc.errors import InputError
from wauc.settings.datasets import JaneStreet

from .jane_street_files import TradeFiles, Trades
from .synthetic import has_watermark

# What a day is used for. The splits have the numbers that `DatasetWriter.append_splits` takes.
_TRAINING = 0
_VALIDATION = 1
_TEST = 2
_GAP = -1
# A gap between two splits takes at most one in this many days.
_DAYS_PER_GAP_DAY = 20


@dataclass(frozen=True)
class _Scaling:
    """How the features are standardised."""

    # The positions of the features that have a value on some training day. The others are left out.
    kept: np.ndarray
    # Of each kept feature.
    centres: np.ndarray
    scales: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return squash((features[:, self.kept] - self.centres) / self.scales)

    def as_encoding(self) -> Encoding:
        """The encoding that does the same to a deployed model's new rows."""
        pairs = zip(self.centres.tolist(), self.scales.tolist(), strict=True)
        return Encoding([Standard(position, centre, scale) for position, (centre, scale) in enumerate(pairs)])


def prepare_jane_street(settings: JaneStreet, source: Path, writer: DatasetWriter) -> None:
    """Writes the trades in `source`, split by days. A trade's label is whether its response is positive."""
    files = TradeFiles(source)
    left_out: Counter[str] = Counter()
    # Which days train is known only at the end of the first pass, so the moments are kept day by day.
    moments = _moments_by_day(_usable_trades(files, settings, left_out))
    days = np.array(sorted(moments))
    split_of_day = _split_days(len(days), settings, source)
    scaling = _fit_scaling([moments[day] for day in days[split_of_day == _TRAINING]], source)

    # The first pass has counted the unusable rows.
    for trades in _usable_trades(files, settings, left_out=Counter()):
        split_of_row = split_of_day[np.searchsorted(days, trades.days)]
        left_out["in the gaps between the splits"] += int(np.count_nonzero(split_of_row == _GAP))
        arrays = {
            "x": scaling.apply(trades.features),
            "y": trades.responses > 0,
            "groups": trades.days.astype(np.int32),
            "amounts": (trades.weights * trades.responses)[:, None],
        }
        writer.append_splits(split_of_row, arrays)

    kept_features = [files.features[position] for position in scaling.kept]
    writer.schema = Schema.of_numbers(kept_features)
    writer.encoding = scaling.as_encoding()
    writer.amounts = [RETURN]
    first_batch = next(iter(files))
    writer.synthetic |= has_watermark(first_batch.features[0])

    writer.notes.append(f"Jane Street, {files.layout.name} layout. Positive: {files.layout.response} > 0.")
    spans = _spans_of_splits(days, split_of_day)
    writer.notes.append(f"Training, validation and test days: {spans}. A missing value takes the training mean.")
    for reason, count in left_out.items():
        if count:
            writer.notes.append(f"Left out {counted(count, 'row')} {reason}.")
    empty_features = [name for name in files.features if name not in kept_features]
    if empty_features:
        writer.notes.append(f"Left out as empty on every training day: {', '.join(empty_features)}.")


def _usable_trades(files: TradeFiles, settings: JaneStreet, left_out: Counter[str]) -> Iterator[Trades]:
    """The batches without their unusable rows, each of which `left_out` counts under the first reason that applies."""
    last_day = np.inf if settings.last_day is None else settings.last_day
    for trades in files:
        _require_sound(trades, files)
        unusable = {
            "with no day, weight or response": ~np.isfinite(trades.days + trades.weights + trades.responses),
            "outside first_day to last_day": (trades.days < settings.first_day) | (trades.days > last_day),
            "of zero weight, which score nothing": trades.weights == 0,
        }
        keep = np.ones(len(trades.days), bool)
        for reason, is_unusable in unusable.items():
            left_out[reason] += int(np.count_nonzero(is_unusable & keep))
            keep &= ~is_unusable
        yield Trades(np.floor(trades.days[keep]), trades.weights[keep], trades.responses[keep], trades.features[keep])


def _require_sound(trades: Trades, files: TradeFiles) -> None:
    """Refuses values that the competitions' own files never have."""
    has_infinity = np.isinf(trades.features).any(axis=0)
    if has_infinity.any():
        name = files.features[int(has_infinity.argmax())]
        raise InputError(f"{files.paths[0]}: {name} holds infinity, perhaps from a conversion to float16")
    if (trades.weights < 0).any():
        raise InputError(f"{files.paths[0]}: weight must not be negative, got {np.nanmin(trades.weights):g}")


def _moments_by_day(batches: Iterator[Trades]) -> dict[int, np.ndarray]:
    """The `_moments` of each day's rows. A day may span several batches."""
    moments: dict[int, np.ndarray] = {}
    for trades in batches:
        for day in np.unique(trades.days):
            of_batch = _moments(trades.features[trades.days == day])
            moments[int(day)] = moments.get(int(day), 0) + of_batch
    return moments


def _moments(features: np.ndarray) -> np.ndarray:
    """Three rows with a column for each feature: the number of its values, their sum, and the sum of their squares."""
    is_present = ~np.isnan(features)
    values = np.where(is_present, features, 0).astype(np.float64)
    counts = is_present.sum(axis=0)
    sums = values.sum(axis=0)
    sums_of_squares = np.einsum("ij,ij->j", values, values)
    return np.array([counts, sums, sums_of_squares])


def _fit_scaling(training_moments: list[np.ndarray], source: Path) -> _Scaling:
    counts, sums, sums_of_squares = np.sum(training_moments, axis=0)
    kept = np.flatnonzero(counts)
    if len(kept) == 0:
        raise InputError(f"{source}: every feature is empty on the training days")
    means = sums[kept] / counts[kept]
    variances = sums_of_squares[kept] / counts[kept] - means**2
    deviations = np.sqrt(np.maximum(variances, 0))
    is_constant = deviations <= 1e-6 * np.abs(means)
    deviations[is_constant] = 1
    return _Scaling(kept, means.astype(np.float32), deviations.astype(np.float32))


def _split_days(count: int, settings: JaneStreet, source: Path) -> np.ndarray:
    """For each of `count` days in order, its split, or `_GAP`."""
    if count < 3:
        raise InputError(f"{source} has usable trades on {counted(count, 'day')}; a split by days needs at least 3")
    gap_days = min(settings.gap_days, count // _DAYS_PER_GAP_DAY)
    usable_days = count - 2 * gap_days
    _, validation_share, test_share = settings.split
    validation_days = max(round(validation_share * usable_days), 1)
    test_days = max(round(test_share * usable_days), 1)
    training_days = max(usable_days - validation_days - test_days, 1)
    periods = [_TRAINING, _GAP, _VALIDATION, _GAP, _TEST]
    lengths = [training_days, gap_days, validation_days, gap_days, test_days]
    return np.repeat(periods, lengths)[:count]


def _spans_of_splits(days: np.ndarray, split_of_day: np.ndarray) -> str:
    """The first and last day of each split, such as 0-37, 41-48, 52-59."""
    spans = []
    for split in (_TRAINING, _VALIDATION, _TEST):
        days_of_split = days[split_of_day == split]
        spans.append(f"{days_of_split[0]}-{days_of_split[-1]}")
    return ", ".join(spans)
