"""Synthetic files in the two Jane Street layouts, with a weak planted signal."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.common.files import replacing_folder
from wauc.errors import InputError

LAYOUTS = ("2020-csv", "2020-parquet", "2024")
# The first row ends with these. They are exact in float16, so the mark survives any copy or conversion.
_WATERMARK = (1.25, -2.5, 3.75, -5.0)
_PARTITIONS = 10
_SIGNAL = 0.2
_EMPTY_AT_FIRST = (0, 1, 2, 3, 4, 21, 26, 27, 31)
_INTEGERS = {9: np.int8, 10: np.int8, 11: np.int16}


def has_watermark(first_row: np.ndarray) -> bool:
    return tuple(first_row[-len(_WATERMARK) :].tolist()) == _WATERMARK


def synthesize(folder: Path, layout: str, rows: int, days: int, features: int | None = None, seed: int = 0) -> Path:
    if layout not in LAYOUTS:
        raise InputError(f"unknown layout {layout!r}. Choose from: {', '.join(LAYOUTS)}")
    if not 3 <= days <= min(rows, 32_000) or (features is not None and features < 16):
        raise InputError("there must be 3 to 32,000 days, a row for each day, and at least 16 features")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty; synthetic files go into a new folder, away from real ones")
    tables = _days(layout, rows, days, features or (79 if layout == "2024" else 130), np.random.default_rng(seed))
    name = "train.csv" if layout == "2020-csv" else "train.parquet"
    with replacing_folder(folder.resolve()) as partial:
        if layout == "2024":
            for part, numbered in groupby(enumerate(tables), lambda it: it[0] * _PARTITIONS // days):
                _write(partial / name / f"partition_id={part}" / "part-0.parquet", (table for _, table in numbered))
        else:
            _write(partial / name, tables)
    return folder / name


def _write(path: Path, tables: Iterator[pa.Table]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    first = next(tables)
    with (pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter)(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _days(layout: str, rows: int, days: int, width: int, random: np.random.Generator) -> Iterator[pa.Table]:
    for day in range(days):
        first, count = rows * day // days, rows * (day + 1) // days - rows * day // days
        features = random.standard_normal((width, count), np.float32)
        response = _SIGNAL * (features[5] - features[6] + features[7] * features[8]) + random.standard_t(5, count)
        features[12::3][random.random(features[12::3].shape, np.float32) < 0.05] = np.nan
        if day == 0:
            features[-len(_WATERMARK) :, 0] = _WATERMARK
        weights = np.clip(random.lognormal(0.3, 0.7, count), 0.15, 10.24)
        echoes = response + random.standard_normal((8, count))
        if layout == "2024":
            if day < days // 8:
                features[[at for at in _EMPTY_AT_FIRST if at < width - len(_WATERMARK)]] = np.nan
            responders = np.clip(np.insert(echoes, 6, response, axis=0), -5, 5).astype(np.float32)
            columns = {
                "date_id": np.full(count, day, np.int16),
                "time_id": (np.arange(count) // 39).astype(np.int16),
                "symbol_id": (np.arange(count) % 39).astype(np.int8),
                "weight": weights.astype(np.float32),
                **{f"feature_{at:02}": values for at, values in enumerate(features)},
                **{f"feature_{at:02}": np.abs(10 * features[at]).astype(kind) for at, kind in _INTEGERS.items()},
                **{f"responder_{at}": values for at, values in enumerate(responders)},
            }
        else:
            columns = {
                "date": np.full(count, day),
                "weight": weights * (random.random(count) > 0.17),
                **{f"resp_{at + 1}": 0.02 * echoes[at] for at in range(4)},
                "resp": 0.02 * response,
                **{f"feature_{at}": values for at, values in enumerate(features)},
                "feature_0": np.where(features[0] > 0, 1, -1),
                "ts_id": first + np.arange(count),
            }
        yield pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
