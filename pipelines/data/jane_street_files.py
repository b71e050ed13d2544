"""Streams the files of the two Jane Street competitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.common.messages import first_line
from wauc.errors import InputError

WHERE_TO_GET_IT = (
    "The data needs a Kaggle account: download train.parquet from "
    "kaggle.com/competitions/jane-street-real-time-market-data-forecasting (2024), or bring train.csv of "
    "jane-street-market-prediction (2020-21, withdrawn). Put it in that folder, or set sources.jane_street to it. "
    "To try the study on synthetic files, run `wauc synthesize raw/jane-street`"
)
# The competitions' folders also hold mock test files, which must not be read.
_TRAINING_NAMES = ("train.parquet", "train.csv", "train.csv.gz")
# The size of a batch: in rows of Parquet, and in bytes of CSV.
_BATCH_ROWS = 32_768
_BATCH_BYTES = 1 << 23


@dataclass(frozen=True)
class Layout:
    """What one competition calls its columns."""

    name: str
    day: str
    response: str

    @property
    def trade_columns(self) -> list[str]:
        """The columns that are read beside the features."""
        return [self.day, "weight", self.response]


_LAYOUTS = (
    Layout("2020-21", day="date", response="resp"),
    Layout("2024", day="date_id", response="responder_6"),
)


@dataclass(frozen=True)
class Trades:
    """A batch of rows. A trade that is made earns its weight times its response."""

    days: np.ndarray
    weights: np.ndarray
    responses: np.ndarray
    # As (rows, features).
    features: np.ndarray


def training_files(source: Path) -> list[Path]:
    """The files of training rows, in order of time: `source` itself, or those in a competition's folder."""
    if source.is_file():
        return [source]
    for name in _TRAINING_NAMES:
        if (source / name).exists():
            return training_files(source / name)
    parts = list(source.glob("partition_id=*/*.parquet")) or list(source.glob("part*.parquet"))
    return sorted(parts, key=_numbers_in_path)


class TradeFiles:
    """A competition's training files. Each iteration reads them anew, as batches of `Trades`."""

    def __init__(self, source: Path) -> None:
        self.paths = training_files(source)
        columns = _column_names(self.paths[0])
        layout = next((layout for layout in _LAYOUTS if set(layout.trade_columns) <= set(columns)), None)
        # Select `feature_*` by name, so that a response column can never leak in.
        self.features = [name for name in columns if re.fullmatch(r"feature_\d+", name)]
        if layout is None or not self.features:
            raise InputError(
                f"{self.paths[0]} is not Jane Street data: it needs weight, feature_* and either date and resp "
                "(2020-21) or date_id and responder_6 (2024). Read any other table with `path` and `label`"
            )
        self.layout = layout

    def __iter__(self) -> Iterator[Trades]:
        for path in self.paths:
            absent = {*self.layout.trade_columns, *self.features}.difference(_column_names(path))
            if absent:
                raise InputError(f"{path} lacks the column {min(absent)!r}, which {self.paths[0]} has")
            try:
                for batch in self._batches(path):
                    yield self._trades(batch)
            except (pa.ArrowException, OSError, ValueError) as error:
                raise InputError(f"cannot read {path}: {first_line(error)}") from None

    def _batches(self, path: Path) -> Iterator[pa.RecordBatch]:
        columns = self.layout.trade_columns + self.features
        if path.suffix == ".parquet":
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
                yield from file.iter_batches(_BATCH_ROWS, columns=columns)
            return
        # Types are given, as a column that starts empty would be taken for one of nulls.
        types = dict.fromkeys(self.layout.trade_columns, pa.float64()) | dict.fromkeys(self.features, pa.float32())
        convert_options = pyarrow.csv.ConvertOptions(column_types=types, include_columns=columns)
        read_options = pyarrow.csv.ReadOptions(block_size=_BATCH_BYTES)
        with pyarrow.csv.open_csv(path, read_options, convert_options=convert_options) as file:
            yield from file

    def _trades(self, batch: pa.RecordBatch) -> Trades:
        # Filled a feature at a time, so each feature's values lie together in memory.
        by_feature = np.empty((len(self.features), len(batch)), np.float32)
        for position, name in enumerate(self.features):
            by_feature[position] = _numbers(batch[name])
        return Trades(
            days=_numbers(batch[self.layout.day]).astype(np.float64),
            weights=_numbers(batch["weight"]).astype(np.float64),
            responses=_numbers(batch[self.layout.response]).astype(np.float64),
            features=by_feature.T,
        )


def _numbers_in_path(path: Path) -> list[int]:
    """A key that sorts partition 9 before partition 10."""
    return [int(number) for number in re.findall(r"\d+", str(path))]


def _column_names(path: Path) -> list[str]:
    try:
        if path.suffix == ".parquet":
            return pq.read_schema(path).names
        return pyarrow.csv.open_csv(path).schema.names
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path}: {first_line(error)}") from None


def _numbers(column: pa.Array) -> np.ndarray:
    """A column's numbers, with NaN for a null. A column of nothing but nulls may have no numeric type."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    return column.to_numpy(zero_copy_only=False)
