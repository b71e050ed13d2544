"""Writes the files of a Dataset."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..common.files import digest, digest_files, to_json
from ..common.messages import first_few
from ..errors import InputError
from .columns import Number
from .dataset import END_OF_TEXT, FORMAT, IDS_PREFIX, SCHEMA_PREFIX, SPLITS
from .encoding import Encoding
from .packing import Packing
from .roles import Roles
from .schema import Schema
from .splitting.folds import TEST, TRAINING_ONLY, as_binary, split_of

# With fewer rows of a class in a split, the user is warned.
_FEW_ROWS = 30
# A message lists at most this many classes.
_MOST_LISTED = 10


class _Layout(NamedTuple):
    """What the rows of an array are like, in every split."""

    dtype: np.dtype
    row_shape: tuple[int, ...]


class DatasetWriter(ExitStack):
    """Writes a Dataset into a folder: set its attributes, append the rows, and call `finish`.

    Rows go to their files as they come, so that memory does not grow with them. Use it in a `with` block, which closes
    the files after an error too.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

        # For the caller to set. `Dataset` describes the fields of the same names.
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.amounts: list[str] = []
        self.schema: Schema | None = None
        self.encoding: Encoding | None = None
        self.synthetic = False
        self.source_digest = ""
        self.backbone: dict[str, Any] | None = None
        self.packing: Packing | None = None
        self.levels: dict[str, list[float]] | None = None
        self.roles = Roles()
        # The hashes of the rows' ids, `before_test` and of the `test` rows.
        self.ids: dict[str, np.ndarray] = {}
        # For a writer that shows its progress.
        self.expected_rows = 0

        # Fields of the Dataset that follow from the rows.
        self.counts = {split: {"rows": 0, "positives": 0} for split in SPLITS}
        self.by_class: dict[str, list[int]] = {}
        self.folds = 1
        self.forward = False
        self.unscored = [0, 0]

        # By split: the number of rows of each class.
        self._class_counts: dict[str, Counter[int]] = {split: Counter() for split in SPLITS}
        # By split and array.
        self._files: dict[tuple[str, str], IO[bytes]] = {}
        self._lengths: Counter[tuple[str, str]] = Counter()
        # By array.
        self._layouts: dict[str, _Layout] = {}
        self._texts: set[str] = set()

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Adds rows to one split, from their arrays by name."""
        for name, array in arrays.items():
            self._write(split, name, array)
        self._count(split, arrays["y"], arrays.get("label_weights"))

    def append_splits(self, assigned: np.ndarray, arrays: Mapping[str, np.ndarray]) -> None:
        """Adds rows to all splits. `assigned` holds each row's index into SPLITS."""
        self.expected_rows = len(assigned)
        for index, split in enumerate(SPLITS):
            rows = np.flatnonzero(assigned == index)
            self.append(split, {name: array.take(rows, axis=0) for name, array in arrays.items()})

    def append_folds(
        self, folds: np.ndarray, arrays: Mapping[str, np.ndarray], unscored: np.ndarray | None = None
    ) -> None:
        """Adds all rows at once. `folds` holds each row's fold, TRAINING_ONLY or TEST.

        `unscored` marks the rows of the folds that get no validation scores.
        """
        folds = folds.astype(np.int8)
        labels = arrays["y"]
        self.folds = int(folds.max()) + 1
        self.forward = bool((folds == TRAINING_ONLY).any())
        self._check_every_fold_has_two_classes(folds, labels)
        assigned = split_of(folds)
        if unscored is not None:
            assigned[unscored] = SPLITS.index("train")
            self.unscored = np.bincount(labels[unscored], minlength=int(labels.max()) + 1).tolist()
        order = np.argsort(folds, kind="stable")
        in_order = {name: array.take(order, axis=0) for name, array in arrays.items()}
        in_order["fold"] = folds[order]
        self.append_splits(assigned[order], in_order)

    def finish(self, name: str) -> None:
        """Checks that the classes have enough rows, completes the files, and writes meta.json.

        `name` is the dataset's, for messages.
        """
        classes = len(self.roles.outcomes)
        if classes > 2:
            for split, counts in self._class_counts.items():
                self.by_class[split] = [counts[label] for label in range(classes)]
            if not any(self.unscored):
                self.unscored = [0] * classes
            self._check_many_classes(name)
        else:
            self._check_two_classes(name)

        for split, array_name in self._files:
            self._write_header(split, array_name)
        self.close()
        if self.schema:
            for key, array in self.schema.to_arrays().items():
                np.save(self.folder / f"{SCHEMA_PREFIX}{key}.npy", array)
        fingerprint = self._fingerprint()
        # No trial depends on the ids, so they are written after the fingerprint is taken.
        for part, ids in self.ids.items():
            np.save(self.folder / f"{IDS_PREFIX}{part}.npy", ids)
        (self.folder / "meta.json").write_bytes(to_json(FORMAT, self._meta(fingerprint)).encode())

    def _write(self, split: str, name: str, array: np.ndarray) -> None:
        if array.dtype == object:
            self._texts.add(name)
            array = np.frombuffer(b"".join(text.encode() + END_OF_TEXT for text in array), np.uint8)
        array = np.ascontiguousarray(array, dtype=np.int8 if name == "y" else None)
        if (split, name) not in self._files:
            self._layouts[name] = _Layout(array.dtype, array.shape[1:])
            path = self.folder / f"{split}_{name}.npy"
            self._files[split, name] = self.enter_context(path.open("wb"))
            self._write_header(split, name)
        self._files[split, name].write(array.reshape(-1).data)
        self._lengths[split, name] += len(array)

    def _write_header(self, split: str, name: str) -> None:
        # NumPy pads the header so that the row count can be rewritten in place.
        layout = self._layouts[name]
        shape = (self._lengths[split, name], *layout.row_shape)
        file = self._files[split, name]
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, {"descr": layout.dtype.str, "fortran_order": False, "shape": shape})

    def _count(self, split: str, labels: np.ndarray, label_weights: np.ndarray | None) -> None:
        counts = self.counts[split]
        counts["rows"] += len(labels)
        if label_weights is not None:
            # The label of a row that has none is only a placeholder.
            known_labels = labels[label_weights > 0]
            counts["hidden"] = counts.get("hidden", 0) + len(labels) - len(known_labels)
            labels = known_labels
        counts["positives"] += int(np.count_nonzero(labels))
        for label, rows in enumerate(np.bincount(labels).tolist()):
            self._class_counts[split][label] += rows

    def _fingerprint(self) -> str:
        """A digest of the .npy files that are written so far, and of what gives them their meaning."""
        files = digest_files(self.folder.glob("*.npy"))
        kinds = [column.kind for column in self.schema.columns] if self.schema else None
        parts: list[object] = [files, self.amounts, kinds, self.forward, self.packing]
        if self.schema and any(self.schema.directions):
            parts.append(self.schema.directions)
        columns = self.schema.columns if self.schema else []
        codes = [list(column.codes) if isinstance(column, Number) else [] for column in columns]
        if any(codes):
            parts.append(codes)
        return digest(*parts)

    def _meta(self, fingerprint: str) -> dict[str, Any]:
        """The content of meta.json, which `Dataset.open` reads."""
        return {
            "fingerprint": fingerprint,
            "shape": [len(self.packing)] if self.packing else self._layouts["x"].row_shape,
            "counts": self.counts,
            "arrays": list(self._layouts),
            "texts": sorted(self._texts),
            "schema": self.schema.to_json() if self.schema else None,
            "encoding": self.encoding.to_json() if self.encoding else None,
            "roles": asdict(self.roles),
            "amounts": self.amounts,
            "synthetic": self.synthetic,
            "notes": self.notes,
            "warnings": self.warnings,
            "folds": self.folds,
            "forward": self.forward,
            "source_digest": self.source_digest,
            "backbone": self.backbone,
            "packing": self.packing,
            "levels": self.levels,
            "unjudged": self.unscored,
            "by_class": self.by_class,
        }

    def _check_every_fold_has_two_classes(self, folds: np.ndarray, labels: np.ndarray) -> None:
        is_rare = as_binary(labels)
        for fold in range(max(self.folds, 1)):
            in_training_folds = folds < fold if self.forward else folds != fold
            trains = in_training_folds & (folds != TEST)
            rare_rows = np.count_nonzero(is_rare & trains)
            if rare_rows in (0, np.count_nonzero(trains)):
                raise InputError("a fold would train on one class alone. Bring more rows or groups, or set folds to 1")

    def _check_two_classes(self, name: str) -> None:
        # In plain cross-validation the folds train each other, so `train` needs no rows.
        needs_train = self.folds == 1 or self.forward
        splits = SPLITS if needs_train else ("val", "test")
        sizes = []
        for split in splits:
            sizes.append((self.counts[split]["positives"], "positives", split))
            sizes.append((self._class_counts[split][0], "negatives", split))
        fewest, kind, split = min(sizes)
        if fewest == 0:
            raise InputError(f"{name}: the {split} split has no {kind}. Bring more rows, or change `split`")
        if fewest < _FEW_ROWS:
            self.warnings.append(f"too few {kind} to trust a comparison: only {fewest} in the {split} split")

    def _check_many_classes(self, name: str) -> None:
        totals = np.sum(list(self.by_class.values()), axis=0)
        # A row for each fold and a test row or, with a single split, a row for each split.
        needed = max(self.folds + 1, len(SPLITS))
        rare = [f"{self.roles.outcomes[label]} ({totals[label]})" for label in np.flatnonzero(totals < needed)]
        listed = first_few(rare, _MOST_LISTED)
        most_are_rare = 2 * len(rare) > len(totals)
        cannot_be_measured = any(np.count_nonzero(self.by_class[split]) < 2 for split in ("val", "test"))
        if most_are_rare or cannot_be_measured:
            raise InputError(f"{name}: too few rows for {len(totals)} classes; each needs {needed}. Rare are: {listed}")
        if rare:
            self.warnings.append(
                f"these classes have too few rows to be in every fold and among the test rows, which takes {needed}: "
                f"{listed}. Their chances and figures say little; correct or merge them"
            )
