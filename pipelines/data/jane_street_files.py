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

_BATCH_ROWS = 32_768
WHERE_TO_GET_IT = (
    "The data needs a Kaggle account: download train.parquet from "
    "kaggle.com/competitions/jane-street-real-time-market-data-forecasting (2024), or bring train.csv of "
    "jane-street-market-prediction (2020-21, withdrawn). Put it in that folder, or set sources.jane_street to it. "
    "To try the study on synthetic files, run `wauc synthesize raw/jane-street`"
)


@dataclass(frozen=True)
class Layout:
    name: str
    day: str
    response: str


_LAYOUTS = (Layout("2020-21", "date", "resp"), Layout("2024", "date_id", "responder_6"))


@dataclass(frozen=True)
class Trades:
    days: np.ndarray
    weights: np.ndarray
    responses: np.ndarray
    features: np.ndarray


def training_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    # The competitions' folders also hold mock test files, which must not be read.
    for name in ("train.parquet", "train.csv", "train.csv.gz"):
        if (source / name).exists():
            return training_files(source / name)
    parts = list(source.glob("partition_id=*/*.parquet")) or list(source.glob("part*.parquet"))
    return sorted(parts, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))])


class TradeFiles:
    def __init__(self, source: Path) -> None:
        self.paths = training_files(source)
        names = self._names(self.paths[0])
        layouts = [it for it in _LAYOUTS if {it.day, it.response, "weight"} <= set(names)]
        # Select `feature_*` by name, so that a response column can never leak in.
        self.features = [name for name in names if re.fullmatch(r"feature_\d+", name)]
        if not layouts or not self.features:
            raise InputError(
                f"{self.paths[0]} is not Jane Street data: it needs weight, feature_* and either date and resp "
                "(2020-21) or date_id and responder_6 (2024). Read any other table with `path` and `label`"
            )
        self.layout = layouts[0]

    def __iter__(self) -> Iterator[Trades]:
        keys = [self.layout.day, "weight", self.layout.response]
        for path in self.paths:
            if absent := {*keys, *self.features} - set(self._names(path)):
                raise InputError(f"{path} lacks the column {min(absent)!r}, which {self.paths[0]} has")
            try:
                for batch in self._batches(path, keys):
                    features = np.empty((len(self.features), len(batch)), np.float32)
                    for row, name in zip(features, self.features, strict=True):
                        row[:] = _numbers(batch[name])
                    days, weights, responses = (_numbers(batch[name]).astype(np.float64) for name in keys)
                    yield Trades(days, weights, responses, features.T)
            except (pa.ArrowException, OSError, ValueError) as error:
                raise InputError(f"cannot read {path}: {first_line(error)}") from None

    def _batches(self, path: Path, keys: list[str]) -> Iterator[pa.RecordBatch]:
        columns = keys + self.features
        if path.suffix == ".parquet":
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
                yield from file.iter_batches(_BATCH_ROWS, columns=columns)
            return
        # Types are given, as a column that starts empty would be taken for one of nulls.
        types = dict.fromkeys(keys, pa.float64()) | dict.fromkeys(self.features, pa.float32())
        convert = pyarrow.csv.ConvertOptions(column_types=types, include_columns=columns)
        with pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 23), convert_options=convert) as file:
            yield from file

    @staticmethod
    def _names(path: Path) -> list[str]:
        try:
            return (pq.read_schema(path) if path.suffix == ".parquet" else pyarrow.csv.open_csv(path).schema).names
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"cannot read {path}: {first_line(error)}") from None


def _numbers(column: pa.Array) -> np.ndarray:
    """Nulls become NaN."""
    return np.full(len(column), np.nan) if column.null_count == len(column) else column.to_numpy(zero_copy_only=False)
