"""Prepared rows: meta.json, and for each split .npy files that are memory-mapped to be read."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..common.files import read_json
from ..common.parsing import PARSING
from ..errors import InputError
from .columns import Number
from .encoding import Encoding
from .packing import Packing, unpack
from .roles import Roles
from .schema import Schema
from .splitting.folds import trains
from .splitting.sampling import chances_by_weight, draws, kept_by_class
from .typed import join_columns, split_columns
from .version_1 import upgraded
from .weights import Weighting, are_cells, is_even, rows_counted

FORMAT = 5
SPLITS = ("train", "val", "test")
SCHEMA, IDS = "schema_", "ids_"
# Text is stored as bytes of UTF-8, with this byte, which UTF-8 never uses, after each value.
END_OF_TEXT = b"\xff"
# A table of counts trains as the rows that it counts, up to about so many. A far longer one has rows enough as it is.
_COUNTED_ROWS, _MOST_CELLS = 20_000, 200_000


@dataclass(frozen=True)
class Dataset:
    """Arrays `x` and `y`; where they apply, `fold`, `groups`, `weights`, `amounts` and a table's `rows`.

    `amounts` has a column for each name: those that costs need, and those with other roles.

    `val` has the rows that get validation scores, in the order of their folds. A fold trains on `train` and on the
    other folds, or only the earlier ones where they run `forward` in time. A single split is one fold.
    In time, `trains_in` has the first and the last fold that each row trains, and `periods` cuts the later rows evenly.

    A large table is judged on a weighted sample of its folds' rows. The others lie in `train`, with their `fold`.
    `weights` is then that of the sample, and `row_weights` has the rows' own, if those differ within a class.

    Where decisions hid labels, `label_weights` has that factor of `weights`. It is 0 for a row with no label, whose `y`
    is only a placeholder. `sizes` then has how many real rows each is, as a capacity counts them, and
    `training_weights` has the rows' own weights, `tempered`.
    """

    folder: Path
    fingerprint: str
    shape: tuple[int, ...]
    counts: dict[str, dict[str, int]]
    arrays: list[str]
    amounts: list[str]
    # None for images.
    schema: Schema | None
    # Set where `x` holds features already. Otherwise a table's `x` holds typed rows.
    encoding: Encoding | None
    synthetic: bool
    notes: list[str]
    warnings: list[str]
    folds: int = 1
    forward: bool = False
    # Of the file that a table was read from.
    source_digest: str = ""
    # Describes the frozen backbone, where `x` holds its features of images, or of a table's text.
    backbone: dict[str, Any] | None = None
    # Set where `x` is stored packed.
    packing: Packing | None = None
    # For images of more than 8 bits: the values that are black and white.
    levels: dict[str, list[float]] | None = None
    roles: Roles = field(default_factory=Roles)
    # The arrays that hold text.
    texts: list[str] = field(default_factory=list)
    # How many of each class of the folds are outside the sample that is judged.
    unjudged: Sequence[int] = (0, 0)
    # With more than two classes: by split, how many rows each has.
    by_class: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        meta = read_json(folder / "meta.json", FORMAT, "Run `dvc repro`, or `wauc prepare`", upgraded)
        schema, encoding = meta.pop("schema"), meta.pop("encoding")
        meta |= {"roles": Roles(**meta.get("roles", {})), "shape": tuple(meta["shape"])}
        arrays = {path.stem.removeprefix(SCHEMA): _load(path) for path in folder.glob(f"{SCHEMA}*.npy")}
        meta["schema"] = schema and Schema.from_json(schema, {name: np.array(own) for name, own in arrays.items()})
        meta["encoding"] = encoding and Encoding.from_json(encoding)
        return cls(folder, **meta)

    def describe(self, name: str) -> str:
        names = {"train": "train", "val": f"{self.folds} folds of" if self.folds > 1 else "val", "test": "test"}
        parts = []
        for split, sign in zip(SPLITS, (-1, 1, 0), strict=True):
            if rows := self.counts[split]["rows"] + sign * sum(self.unjudged):
                positives = self.counts[split]["positives"] + sign * self.unjudged[1]
                kinds = [f"{positives:,} positive"] if self.classes == 2 else []
                if hidden := self._hidden_rows(split):
                    kinds.append(f"{hidden:,} with no label")
                parts.append(f"{names[split]} {rows:,}" + (f" ({', '.join(kinds)})" if kinds else ""))
        return f"{self.label(name)}: {', '.join(parts)}" + f", in {self.classes} classes" * (self.classes > 2)

    def _hidden_rows(self, split: str) -> int:
        """How many rows have no label. Those of the folds count as `val`, whether they are judged or not."""
        if not self.roles.has_label_weights or not any(self.unjudged) or split == "test":
            return self.counts[split].get("hidden", 0)
        is_in_folds = self.array("train", "fold")[self.array("train", "label_weights") == 0] >= 0
        return int(np.count_nonzero(is_in_folds == (split == "val")))

    @property
    def classes(self) -> int:
        return len(self.by_class["test"]) if self.by_class else 2

    def label(self, name: str) -> str:
        return f"{name} (synthetic)" if self.synthetic else name

    @property
    def is_typed(self) -> bool:
        return self.schema is not None and self.encoding is None

    @property
    def headers(self) -> set[str]:
        """The normal names of a table's columns."""
        schema = self.schema or Schema([])
        return {*self.amounts, *schema.headers, *(column.name for column in schema.columns)}

    @property
    def rows(self) -> int:
        return sum(count["rows"] for count in self.counts.values())

    @property
    def classes_before_test(self) -> tuple[int, ...]:
        """How many rows of each class lie outside the test rows."""
        if self.by_class:
            return tuple(np.add(self.by_class["train"], self.by_class["val"]).tolist())
        rows, positives, hidden = (
            self.counts["train"].get(name, 0) + self.counts["val"].get(name, 0)
            for name in ("rows", "positives", "hidden")
        )
        return rows - positives - hidden, positives

    @property
    def training_rows(self) -> int:
        """About how many rows a fold trains on."""
        in_folds = self.counts["val"]["rows"] + sum(self.unjudged)
        return self.counts["train"]["rows"] - sum(self.unjudged) + in_folds * (self.folds - 1) // self.folds

    def training_rows_in(self, sample: int | None) -> int:
        """About how many rows a fold trains on within a sample."""
        return self.training_rows * sample // sum(self.classes_before_test) if sample else self.training_rows

    def training(self, name: str, fold: int = 0, sample: int | None = None) -> np.ndarray:
        """A fold's training rows: all, or those within a `sample` of so many rows of the table."""
        if self.folds == 1 and sample is None and "trains_in" not in self.arrays:
            return self.array("train", name)
        return self._gathered(name, SPLITS[:2], fold, sample)

    def validation(self, name: str, fold: int = 0) -> np.ndarray:
        return self.array("val", name, slice(self.validation_rows(fold), self.validation_rows(fold + 1)))

    def validation_rows(self, folds: int) -> int:
        """How many validation rows the first so many folds have."""
        if self.folds == 1:
            return self.counts["val"]["rows"] if folds else 0
        return int(np.searchsorted(self.array("val", "fold"), folds))

    def everything(self, name: str, sample: int | None = None) -> np.ndarray:
        """The rows of the refit. They include the test rows, unless those came in a file of their own."""
        return self._gathered(name, self._refit_splits, self.folds, sample)

    @property
    def _refit_splits(self) -> Sequence[str]:
        return SPLITS[:2] if self.roles.test == "file" else SPLITS

    @property
    def own_weights(self) -> str:
        """The name of the array of the weights to train with. Within a sample, they come scaled to stand for all."""
        if self.roles.has_label_weights:
            return "training_weights"
        return "row_weights" if any(self.unjudged) else "weights"

    @cached_property
    def weighting(self) -> Weighting | None:
        """How training uses the rows' weights, or None if they are even within each class."""
        if self.own_weights not in self.arrays:
            return None
        if is_even(self._joined(self.own_weights, self._refit_splits), self._joined("y", self._refit_splits)):
            return None
        weights, labels = self._joined(self.own_weights, SPLITS[:2]), self._joined("y", SPLITS[:2])
        if not weights.all():
            self._require_weight_in_every_fold()
        sizes = np.bincount(labels, weights > 0, self.classes)
        if not self._is_table_of_counts(weights, labels):
            return Weighting.of(weights, labels, sizes)
        counted = kept_by_class(rows_counted(weights, labels, self.classes), _COUNTED_ROWS)
        return Weighting.of(weights, labels, np.maximum(sizes, counted), repeats=True)

    def _joined(self, name: str, splits: Sequence[str]) -> np.ndarray:
        return np.concatenate([self.array(split, name) for split in splits])

    def _is_table_of_counts(self, weights: np.ndarray, labels: np.ndarray) -> bool:
        if not (self.schema and self.is_typed) or self.roles.has_label_weights or len(labels) > _MOST_CELLS:
            return False
        rows, counted = self._joined("x", SPLITS[:2]), weights > 0
        return are_cells(self.schema.identities(rows[counted]), labels[counted], weights[counted])

    def _require_weight_in_every_fold(self) -> None:
        for fold in range(self.folds):
            labels = self.training("y", fold)[self.training(self.own_weights, fold) > 0]
            if len(np.unique(labels)) < 2:
                raise InputError(
                    "a fold would train on one class at most, as its other rows have the weight 0. Leave those rows out"
                )

    def class_weights(self, sample: int | None = None) -> np.ndarray | None:
        """How many real rows a training row of each class stands for. None if that is one each."""
        weights, labels = self.weights("val"), self.array("val", "y")
        if weights is None and sample is None:
            return None
        weights = np.ones(len(labels)) if weights is None else weights
        of_classes = [weights[labels == label] for label in range(self.classes)]
        means = [
            own.sum() / (len(own) + more) if len(own) else 1.0
            for own, more in zip(of_classes, self.unjudged, strict=True)
        ]
        return np.array(means) / self.shares(sample)

    def shares(self, sample: int | None) -> np.ndarray:
        """The share of each class that a sample has. It is the same in every fold and the refit, as are the odds."""
        counts = np.array(self.classes_before_test)
        return np.ones(len(counts)) if sample is None else kept_by_class(counts, sample).clip(1) / counts.clip(1)

    def _chances(self, split: str, sample: int) -> np.ndarray:
        """Each row's chance of being in a sample. A heavier row has a higher one, so that none is sorely missed."""
        labels, shares = self.array(split, "y"), self.shares(sample)
        chances = shares[labels]
        if self.weighting:
            weights = self.array(split, self.own_weights)
            for label, share in enumerate(shares):
                rows = labels == label
                counted = rows & (weights > 0) if self.roles.has_label_weights else rows
                chances[rows] = chances_by_weight(weights[rows], share * np.count_nonzero(counted))
        return chances

    def _gathered(self, name: str, splits: Sequence[str], fold: int, sample: int | None) -> np.ndarray:
        masks, chances = {}, {}
        for split in splits:
            rows = self._trains(split, fold)
            if sample is not None:
                # A larger sample holds every smaller one.
                chances[split] = self._chances(split, sample)
                rows &= draws(SPLITS.index(split)).random(len(rows)) < chances[split]
            masks[split] = rows
        if name == self.own_weights and sample is not None:
            return np.concatenate(
                [self.array(split, name, rows) / chances[split][rows] for split, rows in masks.items()]
            )
        if name == "x" and self.is_typed and self.packing:
            return unpack(self.packing, lambda own: np.concatenate([self._stored(it, own)[masks[it]] for it in splits]))
        parts = [self.array(split, name, slice(None) if rows.all() else rows) for split, rows in masks.items()]
        if parts[0].ndim < 4:
            return np.concatenate(parts)
        # Images may not fit in memory.
        with tempfile.TemporaryFile() as file:
            joined = np.memmap(file, parts[0].dtype, "w+", shape=(sum(map(len, parts)), *parts[0].shape[1:]))
        return np.concatenate(parts, out=np.asarray(joined))

    def _trains(self, split: str, fold: int) -> np.ndarray:
        """True for the split's rows that train this fold. The refit counts as the fold after the last."""
        if "trains_in" in self.arrays:
            return trains(self.array(split, "trains_in"), fold)
        if "fold" not in self.arrays:
            return np.full(self.counts[split]["rows"], split == "train" or fold == self.folds)
        folds = self.array(split, "fold")
        return folds < fold if self.forward else folds != fold

    def weights(self, split: str) -> np.ndarray | None:
        return self.array(split, "weights") if "weights" in self.arrays else None

    def sizes(self, split: str) -> np.ndarray | None:
        """How many real rows each is, with a label or without. None if that is one each."""
        return self.array(split, "sizes") if "sizes" in self.arrays else self.weights(split)

    def all_sizes(self) -> np.ndarray | None:
        """The `sizes` of all splits, in their order."""
        name = "sizes" if "sizes" in self.arrays else "weights"
        return self._joined(name, SPLITS) if name in self.arrays else None

    def ids(self, part: str) -> np.ndarray:
        """The sorted hashes of the ids `before_test` or of the `test` rows, where `roles` names a column of them."""
        return np.array(_load(self.folder / f"{IDS}{part}.npy"))

    def array(self, split: str, name: str, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Only the `rows` that are asked for are read."""

        def stored(name: str) -> np.ndarray:
            return self._stored(split, name)[rows]

        if name != "x" or not self.is_typed:
            return stored(name)
        return unpack(self.packing, stored) if self.packing else join_columns(list(stored("x").T))

    def _stored(self, split: str, name: str) -> np.ndarray:
        stored = _load(self.folder / f"{split}_{name}.npy")
        if name in self.texts:
            return np.array([text.decode() for text in stored.tobytes().split(END_OF_TEXT)[:-1]], object)
        return stored

    def column(self, split: str, name: str) -> np.ndarray:
        """The typed values of a feature, or of a column with another role."""
        if name in self.amounts:
            return self.array(split, "amounts")[:, self.amounts.index(name)]
        if self.schema and self.is_typed and (column := self.schema.find(name)):
            return split_columns(self.array(split, "x"))[self.schema.columns.index(column)]
        raise InputError(f"{self.folder} lacks the column {name!r}. Put what needs it in params.yaml, and rerun")

    def amount(self, split: str, name: str) -> np.ndarray:
        """A column of money, with the median for a blank."""
        column = self.schema and self.schema.find(name)
        if name not in self.amounts and column and not isinstance(column, Number):
            raise InputError(f"the column {name!r} holds no numbers, so it cannot be a cost")
        values = self.column(split, name)
        blank = np.isnan(values)
        return np.where(blank, self.median(name), values) if blank.any() else values

    def median(self, name: str) -> float:
        """The median of a column, without the test rows."""
        return Number(name).typical(np.concatenate([self.column(split, name) for split in SPLITS[:2]]))


def _load(path: Path) -> np.ndarray:
    try:
        with PARSING:
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (ValueError, EOFError, FileNotFoundError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Run `wauc prepare`") from None
