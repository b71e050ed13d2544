"""The Dataset: prepared rows, as a folder with meta.json and a .npy file for each split and array.

There are three splits:

- `train` has the rows that only train;
- `val` has the rows that get validation scores, in the order of their folds;
- `test` has the rows that no choice depends on.

A fold trains on `train` and on the other folds, or only on the earlier folds where they run `forward` in time. A single
split counts as one fold. The refit, which trains the final model, counts as the fold after the last.

Each array has an entry for each row of its split. `x` and `y` are always there, and the others where they apply:

    x                 typed rows, features or images
    y                 the number of the row's class
    fold              the row's fold
    groups            the row's group
    rows              the row's place in the table
    amounts           a column for each name in `Dataset.amounts`
    weights           how many real rows the row stands for
    trains_in         in time: the first and the last fold that the row trains
    periods           in time: the row's period, where the later rows are cut evenly

In a large table, only a weighted sample of the folds' rows gets validation scores. The folds' other rows lie in
`train`, with their `fold`. `weights` is then that of the sample:

    row_weights       the row's own weight, if those differ within a class

Where earlier decisions hid some labels:

    label_weights     the factor of `weights` that makes up for the hidden labels. It is 0 for a row with no label,
                      whose `y` is only a placeholder
    sizes             how many real rows the row is, as a capacity counts them
    training_weights  the row's own weight, `tempered`
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..common.files import read_json
from ..errors import InputError
from .columns import Number
from .encoding import Encoding
from .maps import concatenate_on_disk, mapped_array
from .packing import Packing, unpack
from .roles import Roles
from .schema import Schema
from .splitting.folds import trains_fold
from .splitting.sampling import chances_by_weight, kept_by_class, sample_generator
from .typed import join_columns, split_columns
from .version_1 import upgraded
from .weights import Weighting, are_cells, is_even, rows_counted

# The version of the stored format.
FORMAT = 5
SPLITS = ("train", "val", "test")
BEFORE_TEST = ("train", "val")
# The names of the files of the schema's arrays, and of the rows' ids, start with these.
SCHEMA_PREFIX = "schema_"
IDS_PREFIX = "ids_"
# Text is stored as bytes of UTF-8, with this byte, which UTF-8 never uses, after each value.
END_OF_TEXT = b"\xff"
# A table of counts trains as the rows that it counts, up to about so many.
_MOST_COUNTED_ROWS = 20_000
# A table of counts with more cells has rows enough as it is.
_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Dataset:
    """Prepared rows: typed columns or images, with labels, folds and test rows, and the schema that reads a new row.

    `DatasetWriter` writes one, and `Dataset.open` opens it. The object holds only a description; arrays are
    memory-mapped when they are asked for. The module's docstring lists the splits and the arrays.

    Where a method takes a `sample`, that is about how many rows of the table to train on, or None for all.
    """

    folder: Path
    # A digest of the rows, from which trial ids are made.
    fingerprint: str
    # The shape of one row of `x`.
    shape: tuple[int, ...]
    # By split: its `rows`, its `positives` and, where decisions hid labels, the rows whose label is `hidden`.
    counts: dict[str, dict[str, int]]
    # The names of the arrays that the splits have.
    arrays: list[str]
    # The names of the columns of the array `amounts`: those that costs need, and those with other roles.
    amounts: list[str]
    # None for images.
    schema: Schema | None
    # Set where `x` holds features already. Otherwise a table's `x` holds typed rows.
    encoding: Encoding | None
    # Whether the rows are made up, which reports then say.
    synthetic: bool
    # What preparing did to the rows, and what it found doubtful, in sentences for the user.
    notes: list[str]
    warnings: list[str]
    folds: int = 1
    # Whether each fold trains only on earlier folds.
    forward: bool = False
    # A digest of the file that a table was read from.
    source_digest: str = ""
    # Describes the frozen backbone, where `x` holds its features of images, or of a table's text.
    backbone: dict[str, Any] | None = None
    # Set where `x` is stored packed.
    packing: Packing | None = None
    # For images of more than 8 bits: the values that are black and white.
    levels: dict[str, list[float]] | None = None
    roles: Roles = field(default_factory=Roles)
    # The names of the arrays that hold text.
    texts: list[str] = field(default_factory=list)
    # For each class, how many of the folds' rows get no validation score, and so lie in `train`.
    unscored: Sequence[int] = (0, 0)
    # With more than two classes: by split, how many rows each class has.
    by_class: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        """The dataset in a folder, which may be in the format of an earlier release."""
        meta = read_json(folder / "meta.json", FORMAT, "Run `dvc repro`, or `wauc prepare`", upgraded)
        meta["shape"] = tuple(meta["shape"])
        meta["roles"] = Roles(**meta.get("roles", {}))
        if meta["schema"]:
            meta["schema"] = Schema.from_json(meta["schema"], _load_schema_arrays(folder))
        if meta["encoding"]:
            meta["encoding"] = Encoding.from_json(meta["encoding"])
        unscored_by_class = meta.pop("unjudged", (0, 0))
        return cls(folder, unscored=unscored_by_class, **meta)

    # What the dataset holds

    @property
    def rows(self) -> int:
        """The number of rows in all splits."""
        return sum(counts["rows"] for counts in self.counts.values())

    @property
    def classes(self) -> int:
        """The number of classes."""
        return len(self.by_class["test"]) if self.by_class else 2

    @property
    def classes_before_test(self) -> tuple[int, ...]:
        """How many rows of each class lie outside the test split."""
        if self.by_class:
            return tuple(np.add(self.by_class["train"], self.by_class["val"]).tolist())
        positives = self._count_before_test("positives")
        negatives = self._count_before_test("rows") - positives - self._count_before_test("hidden")
        return negatives, positives

    def _count_before_test(self, kind: str) -> int:
        return sum(self.counts[split].get(kind, 0) for split in BEFORE_TEST)

    @property
    def is_typed(self) -> bool:
        """Whether `x` holds a table's typed rows, from which each fold makes its own features."""
        return self.schema is not None and self.encoding is None

    @property
    def headers(self) -> set[str]:
        """The normal names of a table's columns."""
        names = set(self.amounts)
        if self.schema:
            names.update(self.schema.headers)
            names.update(column.name for column in self.schema.columns)
        return names

    def label(self, name: str) -> str:
        """The dataset's name as reports show it, which says so if the rows are synthetic."""
        return f"{name} (synthetic)" if self.synthetic else name

    def describe(self, name: str) -> str:
        """One line with the dataset's name and the size of each split."""
        parts = [self._describe_split(split) for split in SPLITS if self._rows_with_whole_folds(split)]
        line = f"{self.label(name)}: {', '.join(parts)}"
        if self.classes > 2:
            line += f", in {self.classes} classes"
        return line

    def _describe_split(self, split: str) -> str:
        title = f"{self.folds} folds of" if split == "val" and self.folds > 1 else split
        text = f"{title} {self._rows_with_whole_folds(split):,}"
        details = []
        if self.classes == 2:
            positives = _moved_to_val(split, self.counts[split]["positives"], self.unscored[1])
            details.append(f"{positives:,} positive")
        if hidden := self._hidden_with_whole_folds(split):
            details.append(f"{hidden:,} with no label")
        return f"{text} ({', '.join(details)})" if details else text

    def _rows_with_whole_folds(self, split: str) -> int:
        """How many rows a split has, if the folds' unscored rows count as `val`."""
        return _moved_to_val(split, self.counts[split]["rows"], sum(self.unscored))

    def _hidden_with_whole_folds(self, split: str) -> int:
        """How many of a split's rows have no label, if the folds' unscored rows count as `val`."""
        if split == "test" or not self.roles.has_label_weights or not any(self.unscored):
            return self.counts[split].get("hidden", 0)
        # The scored sample has no row without a label, so all such rows lie in `train`.
        has_no_label = self.array("train", "label_weights") == 0
        is_in_a_fold = self.array("train", "fold")[has_no_label] >= 0
        return int(np.count_nonzero(is_in_a_fold if split == "val" else ~is_in_a_fold))

    # Arrays and columns, by split

    def array(self, split: str, name: str, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """One of a split's arrays. Only the `rows` that are asked for are read."""

        def stored_rows(stored_name: str) -> np.ndarray:
            return self._stored(split, stored_name)[rows]

        if name != "x" or not self.is_typed:
            return stored_rows(name)
        if self.packing:
            return unpack(self.packing, stored_rows)
        # Typed rows that are not packed are stored as a matrix.
        return join_columns(list(stored_rows("x").T))

    def _stored(self, split: str, name: str) -> np.ndarray:
        """An array as its file has it, with any text decoded."""
        stored = _load(self.folder / f"{split}_{name}.npy")
        if name not in self.texts:
            return stored
        encoded_texts = stored.tobytes().split(END_OF_TEXT)[:-1]
        return np.array([text.decode() for text in encoded_texts], object)

    def joined(self, name: str, splits: Sequence[str]) -> np.ndarray:
        """An array of several splits, one after the other."""
        return np.concatenate([self.array(split, name) for split in splits])

    def column(self, split: str, name: str) -> np.ndarray:
        """The typed values of a feature, or of a column with another role."""
        if name in self.amounts:
            return self.array(split, "amounts")[:, self.amounts.index(name)]
        if self.schema and self.is_typed:
            column = self.schema.find(name)
            if column:
                return split_columns(self.array(split, "x"))[self.schema.columns.index(column)]
        raise InputError(f"{self.folder} lacks the column {name!r}. Put what needs it in params.yaml, and rerun")

    def amount(self, split: str, name: str) -> np.ndarray:
        """A column of money, with the median for an empty cell."""
        column = self.schema.find(name) if self.schema else None
        if name not in self.amounts and column and not isinstance(column, Number):
            raise InputError(f"the column {name!r} holds no numbers, so it cannot be a cost")
        values = self.column(split, name)
        is_missing = np.isnan(values)
        return np.where(is_missing, self.median(name), values) if is_missing.any() else values

    def median(self, name: str) -> float:
        """The median of a column, without the test rows."""
        values = np.concatenate([self.column(split, name) for split in BEFORE_TEST])
        return Number(name).typical(values)

    def weights(self, split: str) -> np.ndarray | None:
        """How many real rows each row stands for in a figure, or None if that is one each."""
        return self.array(split, "weights") if "weights" in self.arrays else None

    def sizes(self, split: str) -> np.ndarray | None:
        """How many real rows each row is, with a label or without, or None if that is one each."""
        return self.array(split, "sizes") if "sizes" in self.arrays else self.weights(split)

    def all_sizes(self) -> np.ndarray | None:
        """The `sizes` of all splits, in their order."""
        name = "sizes" if "sizes" in self.arrays else "weights"
        return self.joined(name, SPLITS) if name in self.arrays else None

    def ids(self, part: str) -> np.ndarray:
        """The sorted hashes of the ids `before_test` or of the `test` rows, where `roles` names a column of ids."""
        return np.array(_load(self.folder / f"{IDS_PREFIX}{part}.npy"))

    # Arrays, by fold

    def training(self, name: str, fold: int = 0, sample: int | None = None) -> np.ndarray:
        """An array of the rows that a fold trains on."""
        if self.folds == 1 and sample is None and "trains_in" not in self.arrays:
            return self.array("train", name)
        return self._gather(name, BEFORE_TEST, fold, sample)

    def validation(self, name: str, fold: int = 0) -> np.ndarray:
        """An array of the rows that a fold scores."""
        return self.array("val", name, slice(self.validation_rows(fold), self.validation_rows(fold + 1)))

    def everything(self, name: str, sample: int | None = None) -> np.ndarray:
        """An array of the rows of the refit. They include the test rows, unless those came in a file of their own."""
        return self._gather(name, self._refit_splits, self.folds, sample)

    @property
    def training_rows(self) -> int:
        """About how many rows a fold trains on."""
        outside_folds = self._rows_with_whole_folds("train")
        in_folds = self._rows_with_whole_folds("val")
        return outside_folds + in_folds * (self.folds - 1) // self.folds

    def training_rows_in(self, sample: int | None) -> int:
        """About how many rows a fold trains on within a sample."""
        if not sample:
            return self.training_rows
        return self.training_rows * sample // sum(self.classes_before_test)

    def validation_rows(self, folds: int) -> int:
        """How many validation rows the first so many folds have."""
        if self.folds == 1:
            return self.counts["val"]["rows"] if folds else 0
        return int(np.searchsorted(self.array("val", "fold"), folds))

    @property
    def _refit_splits(self) -> Sequence[str]:
        return BEFORE_TEST if self.roles.test == "file" else SPLITS

    def _gather(self, name: str, splits: Sequence[str], fold: int, sample: int | None) -> np.ndarray:
        """An array of the rows of these splits that train a fold and are in the sample."""
        masks = {split: self._trains(split, fold) for split in splits}
        if sample is not None:
            chances = {split: self._sampling_chances(split, sample) for split in splits}
            for split in splits:
                # A row's draw is the same for every size, so a larger sample holds every smaller one.
                uniform = sample_generator(SPLITS.index(split)).random(len(chances[split]))
                masks[split] &= uniform < chances[split]
            if name == self.training_weights_name:
                # A sampled row stands for the rows that were left out too.
                scaled = [self.array(split, name, mask) / chances[split][mask] for split, mask in masks.items()]
                return np.concatenate(scaled)
        return self._select(name, masks)

    def _trains(self, split: str, fold: int) -> np.ndarray:
        """A mask of the split's rows that train this fold."""
        if "trains_in" in self.arrays:
            return trains_fold(self.array(split, "trains_in"), fold)
        if "fold" not in self.arrays:
            is_refit = fold == self.folds
            return np.full(self.counts[split]["rows"], split == "train" or is_refit)
        folds = self.array(split, "fold")
        return folds < fold if self.forward else folds != fold

    def _select(self, name: str, masks: dict[str, np.ndarray]) -> np.ndarray:
        """An array of the rows that a mask for each split selects."""
        if name == "x" and self.is_typed and self.packing:
            # The rows are joined while they are still packed, and small.
            def packed_rows(stored_name: str) -> np.ndarray:
                return np.concatenate([self._stored(split, stored_name)[mask] for split, mask in masks.items()])

            return unpack(self.packing, packed_rows)
        # A slice copies nothing, where a mask would.
        parts = [self.array(split, name, slice(None) if mask.all() else mask) for split, mask in masks.items()]
        are_images = parts[0].ndim >= 4
        return concatenate_on_disk(parts) if are_images else np.concatenate(parts)

    # Weights and samples, for training

    @property
    def training_weights_name(self) -> str:
        """The name of the array of the weights to train with. Within a sample, they come scaled to stand for all."""
        if self.roles.has_label_weights:
            return "training_weights"
        return "row_weights" if any(self.unscored) else "weights"

    @cached_property
    def weighting(self) -> Weighting | None:
        """How training uses the rows' weights, or None if they are even within each class."""
        name = self.training_weights_name
        if name not in self.arrays:
            return None
        if is_even(self.joined(name, self._refit_splits), self.joined("y", self._refit_splits)):
            return None
        weights = self.joined(name, BEFORE_TEST)
        labels = self.joined("y", BEFORE_TEST)
        if not weights.all():
            self._require_weight_in_every_fold()
        class_sizes = np.bincount(labels, weights > 0, self.classes)
        if not self._is_table_of_counts(weights, labels):
            return Weighting.of(weights, labels, class_sizes)
        counted_sizes = kept_by_class(rows_counted(weights, labels, self.classes), _MOST_COUNTED_ROWS)
        return Weighting.of(weights, labels, np.maximum(class_sizes, counted_sizes), repeats=True)

    def _require_weight_in_every_fold(self) -> None:
        for fold in range(self.folds):
            has_weight = self.training(self.training_weights_name, fold) > 0
            labels = self.training("y", fold)[has_weight]
            if len(np.unique(labels)) < 2:
                raise InputError(
                    "a fold would train on one class at most, as its other rows have the weight 0. Leave those rows out"
                )

    def _is_table_of_counts(self, weights: np.ndarray, labels: np.ndarray) -> bool:
        """Whether the rows outside the test split, which have these weights and labels, count identical rows."""
        if self.schema is None or not self.is_typed or self.roles.has_label_weights or len(labels) > _MOST_CELLS:
            return False
        has_weight = weights > 0
        identities = self.schema.identities(self.joined("x", BEFORE_TEST)[has_weight])
        return are_cells(identities, labels[has_weight], weights[has_weight])

    def class_weights(self, sample: int | None = None) -> np.ndarray | None:
        """How many real rows a training row of each class stands for, or None if that is one each."""
        weights = self.weights("val")
        if weights is None and sample is None:
            return None
        labels = self.array("val", "y")
        if weights is None:
            weights = np.ones(len(labels))
        mean_weights = np.ones(self.classes)
        for label in range(self.classes):
            of_class = weights[labels == label]
            if len(of_class):
                # The scored rows' weights stand for the unscored rows too.
                mean_weights[label] = of_class.sum() / (len(of_class) + self.unscored[label])
        return mean_weights / self.shares(sample)

    def shares(self, sample: int | None) -> np.ndarray:
        """The share of each class that a sample keeps. It is the same in every fold and the refit, as are the odds."""
        counts = np.array(self.classes_before_test)
        if sample is None:
            return np.ones(len(counts))
        return kept_by_class(counts, sample).clip(1) / counts.clip(1)

    def _sampling_chances(self, split: str, sample: int) -> np.ndarray:
        """Each row's probability of being in a sample. A heavier row has a higher one, so none is sorely missed."""
        labels = self.array(split, "y")
        shares = self.shares(sample)
        chances = shares[labels]
        if not self.weighting:
            return chances
        weights = self.array(split, self.training_weights_name)
        for label, share in enumerate(shares):
            in_class = labels == label
            has_label = in_class & (weights > 0) if self.roles.has_label_weights else in_class
            chances[in_class] = chances_by_weight(weights[in_class], share * np.count_nonzero(has_label))
        return chances


def _moved_to_val(split: str, count: int, moved: int) -> int:
    """A split's count, once so many are moved from `train` to `val`."""
    if split == "train":
        return count - moved
    if split == "val":
        return count + moved
    return count


def _load(path: Path) -> np.ndarray:
    try:
        return mapped_array(path)
    except (ValueError, EOFError, FileNotFoundError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Run `wauc prepare`") from None


def _load_schema_arrays(folder: Path) -> dict[str, np.ndarray]:
    """The schema's arrays by name, copied into memory."""
    paths = folder.glob(f"{SCHEMA_PREFIX}*.npy")
    return {path.stem.removeprefix(SCHEMA_PREFIX): np.array(_load(path)) for path in paths}
