"""Writes synthetic files in the two Jane Street layouts, with a weak planted signal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.common.files import folder_entries, replacing_folder
from wauc.errors import InputError

LAYOUTS = ("2020-csv", "2020-parquet", "2024")
# The first row ends with these. They are exact in float16, so the mark survives any copy or conversion.
_WATERMARK = (1.25, -2.5, 3.75, -5.0)
# How much of a response the features explain, beside noise of about 1.
_SIGNAL = 0.2
# The responses over other horizons, which a reader must not take for features.
_OTHER_RESPONSES = 8

# The rest imitates the real files.
_FEATURES_IN_2020 = 130
_ZERO_WEIGHT_SHARE_IN_2020 = 0.17
_FEATURES_IN_2024 = 79
_PARTITIONS_IN_2024 = 10
_SYMBOLS_IN_2024 = 39
_EMPTY_AT_FIRST_IN_2024 = (0, 1, 2, 3, 4, 21, 26, 27, 31)
_INTEGER_FEATURES_IN_2024 = {9: np.int8, 10: np.int8, 11: np.int16}


@dataclass(frozen=True)
class _Day:
    """One day's trades, before they are put into either layout."""

    number: int
    # As (features, rows).
    features: np.ndarray
    responses: np.ndarray
    # As (`_OTHER_RESPONSES`, rows).
    other_responses: np.ndarray
    weights: np.ndarray


def has_watermark(first_row: np.ndarray) -> bool:
    """Whether the features of a file's first row show that `synthesize` wrote the file."""
    return tuple(first_row[-len(_WATERMARK) :].tolist()) == _WATERMARK


def synthesize(folder: Path, layout: str, rows: int, days: int, features: int | None = None, seed: int = 0) -> Path:
    """Writes synthetic training data into a new folder.

    Args:
        folder: Where the data goes. It must be empty, or not exist.
        layout: One of `LAYOUTS`.
        rows: How many trades there are in all.
        days: How many days the trades are spread over.
        features: How many features a trade has, or None for as many as in the real files.
        seed: The seed of all random draws.

    Returns:
        The path of the file or, in the 2024 layout, of the folder of partitions.
    """
    if layout not in LAYOUTS:
        raise InputError(f"unknown layout {layout!r}. Choose from: {', '.join(LAYOUTS)}")
    if features is None:
        features = _FEATURES_IN_2024 if layout == "2024" else _FEATURES_IN_2020
    if not 3 <= days <= min(rows, 32_000) or features < 16:
        raise InputError("there must be 3 to 32,000 days, a row for each day, and at least 16 features")
    if folder.exists() and (not folder.is_dir() or folder_entries(folder)):
        raise InputError(f"{folder} is not empty; synthetic files go into a new folder, away from real ones")
    tables = _daily_tables(layout, rows, days, features, np.random.default_rng(seed))
    name = "train.csv" if layout == "2020-csv" else "train.parquet"
    with replacing_folder(folder.resolve()) as partial:
        if layout == "2024":
            _write_partitions(partial / name, tables, days)
        else:
            _write(partial / name, tables)
    return folder / name


def _write_partitions(folder: Path, tables: Iterator[pa.Table], days: int) -> None:
    """Writes the tables of all days, an equal run of days to each partition."""
    for partition, its_days in groupby(range(days), key=lambda day: day * _PARTITIONS_IN_2024 // days):
        its_tables = (next(tables) for _ in its_days)
        _write(folder / f"partition_id={partition}" / "part-0.parquet", its_tables)


def _write(path: Path, tables: Iterable[pa.Table]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    tables = iter(tables)
    first = next(tables)
    open_writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with open_writer(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _daily_tables(layout: str, rows: int, days: int, features: int, random: np.random.Generator) -> Iterator[pa.Table]:
    for number in range(days):
        first_row = rows * number // days
        end_row = rows * (number + 1) // days
        day = _draw_day(number, end_row - first_row, features, random)
        if layout == "2024":
            columns = _columns_of_2024(day, is_early=number < days // 8)
        else:
            columns = _columns_of_2020(day, first_row, random)
        yield pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def _draw_day(number: int, rows: int, feature_count: int, random: np.random.Generator) -> _Day:
    features = random.standard_normal((feature_count, rows), np.float32)
    signal = features[5] - features[6] + features[7] * features[8]
    responses = _SIGNAL * signal + random.standard_t(5, rows)
    # Every third of the later features lacks one value in twenty.
    with_gaps = features[12::3]
    with_gaps[random.random(with_gaps.shape, np.float32) < 0.05] = np.nan
    if number == 0:
        features[-len(_WATERMARK) :, 0] = _WATERMARK
    weights = np.clip(random.lognormal(0.3, 0.7, rows), 0.15, 10.24)
    other_responses = responses + random.standard_normal((_OTHER_RESPONSES, rows))
    return _Day(number, features, responses, other_responses, weights)


def _columns_of_2024(day: _Day, is_early: bool) -> dict[str, np.ndarray]:
    rows = len(day.weights)
    columns: dict[str, np.ndarray] = {
        "date_id": np.full(rows, day.number, np.int16),
        "time_id": (np.arange(rows) // _SYMBOLS_IN_2024).astype(np.int16),
        "symbol_id": (np.arange(rows) % _SYMBOLS_IN_2024).astype(np.int8),
        "weight": day.weights.astype(np.float32),
    }
    start_of_watermark = len(day.features) - len(_WATERMARK)
    for position, values in enumerate(day.features):
        if is_early and position in _EMPTY_AT_FIRST_IN_2024 and position < start_of_watermark:
            values = np.full_like(values, np.nan)
        if position in _INTEGER_FEATURES_IN_2024:
            values = np.abs(10 * values).astype(_INTEGER_FEATURES_IN_2024[position])
        columns[f"feature_{position:02}"] = values
    # The response that counts is responder_6.
    responders = np.insert(day.other_responses, 6, day.responses, axis=0)
    for position, values in enumerate(np.clip(responders, -5, 5).astype(np.float32)):
        columns[f"responder_{position}"] = values
    return columns


def _columns_of_2020(day: _Day, first_row: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    rows = len(day.weights)
    has_weight = random.random(rows) > _ZERO_WEIGHT_SHARE_IN_2020
    columns = {"date": np.full(rows, day.number), "weight": np.where(has_weight, day.weights, 0.0)}
    for horizon, values in enumerate(day.other_responses[:4], start=1):
        columns[f"resp_{horizon}"] = 0.02 * values
    columns["resp"] = 0.02 * day.responses
    for position, values in enumerate(day.features):
        columns[f"feature_{position}"] = values
    # The first feature is the side of the trade.
    columns["feature_0"] = np.where(day.features[0] > 0, 1, -1)
    columns["ts_id"] = first_row + np.arange(rows)
    return columns
