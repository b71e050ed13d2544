"""Writes the files of a Dataset."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..common.files import digest, digest_files, to_json
from ..common.messages import first_few
from ..errors import InputError
from .dataset import END_OF_TEXT, FORMAT, IDS, SCHEMA, SPLITS, Dataset
from .encoding import Encoding
from .packing import Packing
from .roles import Roles
from .schema import Schema
from .splitting.folds import TEST, TRAINING_ONLY, split_of, uncommon

_FEW = 30


class DatasetWriter(ExitStack):
    """Appends to the files as rows come, so that memory does not grow with them."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.amounts: list[str] = []
        self.schema: Schema | None = None
        self.encoding: Encoding | None = None
        self.synthetic, self.source_digest = False, ""
        self.backbone: dict[str, Any] | None = None
        self.packing: Packing | None = None
        self.levels: dict[str, list[float]] | None = None
        self.roles = Roles()
        # The hashes of the rows' ids, `before_test` and of the `test` rows.
        self.ids: dict[str, np.ndarray] = {}
        self.by_class: dict[str, list[int]] = {}
        self.folds, self.forward, self.unjudged = 1, False, [0, 0]
        # For a writer that shows its progress.
        self.expected_rows = 0
        self.counts = {split: {"rows": 0, "positives": 0} for split in SPLITS}
        self._class_counts: dict[str, Counter[int]] = {split: Counter() for split in SPLITS}
        self._files: dict[tuple[str, str], IO[bytes]] = {}
        self._lengths: Counter[tuple[str, str]] = Counter()
        self._layouts: dict[str, tuple[np.dtype, tuple[int, ...]]] = {}
        self._texts: set[str] = set()

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            if array.dtype == object:
                self._texts.add(name)
                array = np.frombuffer(b"".join(text.encode() + END_OF_TEXT for text in array), np.uint8)
            array = np.ascontiguousarray(array, dtype=np.int8 if name == "y" else None)
            if (split, name) not in self._files:
                self._layouts[name] = array.dtype, array.shape[1:]
                self._files[split, name] = self.enter_context((self.folder / f"{split}_{name}.npy").open("wb"))
                self._write_header(split, name)
            self._files[split, name].write(array.reshape(-1).data)
            self._lengths[split, name] += len(array)
        self.counts[split]["rows"] += len(arrays["y"])
        self.counts[split]["positives"] += int(np.count_nonzero(arrays["y"]))
        labels = arrays["y"]
        if "label_weights" in arrays:
            # The label of a row that has none is only a placeholder.
            labels = labels[arrays["label_weights"] > 0]
            self.counts[split]["positives"] = int(np.count_nonzero(labels))
            self.counts[split]["hidden"] = len(arrays["y"]) - len(labels)
        self._class_counts[split].update(dict(enumerate(np.bincount(labels).tolist())))

    def append_splits(self, assigned: np.ndarray, arrays: Mapping[str, np.ndarray]) -> None:
        """`assigned` holds each row's index into SPLITS."""
        self.expected_rows = len(assigned)
        for index, split in enumerate(SPLITS):
            rows = np.flatnonzero(assigned == index)
            self.append(split, {name: array[rows] for name, array in arrays.items()})

    def append_folds(
        self, folds: np.ndarray, arrays: Mapping[str, np.ndarray], unjudged: np.ndarray | None = None
    ) -> None:
        """`folds` holds each row's fold, TRAINING_ONLY or TEST. The rows that are `unjudged` get no scores."""
        folds = folds.astype(np.int8)
        self.folds, self.forward = int(folds.max()) + 1, bool((folds == TRAINING_ONLY).any())
        for fold in range(max(self.folds, 1)):
            rows = (folds != TEST) & (folds < fold if self.forward else folds != fold)
            if np.count_nonzero(uncommon(arrays["y"]) & rows) in (0, np.count_nonzero(rows)):
                raise InputError("a fold would train on one class alone. Bring more rows or groups, or set folds to 1")
        assigned = split_of(folds)
        if unjudged is not None:
            assigned[unjudged] = 0
            self.unjudged = np.bincount(arrays["y"][unjudged], minlength=int(arrays["y"].max()) + 1).tolist()
        order = np.argsort(folds, kind="stable")
        self.append_splits(assigned[order], {key: it[order] for key, it in {**arrays, "fold": folds}.items()})

    def finish(self, name: str) -> None:
        if (classes := len(self.roles.outcomes)) > 2:
            self.by_class = {split: [own[it] for it in range(classes)] for split, own in self._class_counts.items()}
            self.unjudged = self.unjudged if any(self.unjudged) else [0] * classes
            self._check_many_classes(name, np.array(list(self.by_class.values())))
        else:
            self._check_classes(name)
        for split, array in self._files:
            self._write_header(split, array)
        self.close()
        for key, stored in self.schema.to_arrays().items() if self.schema else ():
            np.save(self.folder / f"{SCHEMA}{key}.npy", stored)
        kinds = self.schema and [column.kind for column in self.schema.columns]
        files = digest_files(self.folder.glob("*.npy"))
        # No trial depends on the ids, so they stay out of the fingerprint.
        for part, ids in self.ids.items():
            np.save(self.folder / f"{IDS}{part}.npy", ids)
        directions = [self.schema.directions] if self.schema and any(self.schema.directions) else []
        meta = {
            "fingerprint": digest(files, self.amounts, kinds, self.forward, self.packing, *directions),
            "shape": [len(self.packing)] if self.packing else self._layouts["x"][1],
            "counts": self.counts,
            "arrays": list(self._layouts),
            "texts": sorted(self._texts),
            "schema": self.schema and self.schema.to_json(),
            "encoding": self.encoding and self.encoding.to_json(),
            "roles": asdict(self.roles),
        }
        # The other fields of a Dataset are attributes here, under the same names.
        meta |= {own.name: getattr(self, own.name) for own in fields(Dataset)[1:] if own.name not in meta}
        (self.folder / "meta.json").write_text(to_json(FORMAT, meta))

    def _write_header(self, split: str, name: str) -> None:
        # NumPy pads the header so that the row count can be rewritten in place.
        dtype, shape = self._layouts[name]
        file = self._files[split, name]
        file.seek(0)
        header = {"descr": dtype.str, "fortran_order": False, "shape": (self._lengths[split, name], *shape)}
        np.lib.format.write_array_header_1_0(file, header)

    def _check_classes(self, name: str) -> None:
        sizes = [
            (size, kind, split)
            for split, count in self.counts.items()
            if split != "train" or self.folds == 1 or self.forward
            for kind, size in (("positives", count["positives"]), ("negatives", self._class_counts[split][0]))
        ]
        size, kind, split = min(sizes)
        if size == 0:
            raise InputError(f"{name}: the {split} split has no {kind}. Bring more rows, or change `split`")
        if size < _FEW:
            self.warnings.append(f"too few {kind} to trust a comparison: only {size} in the {split} split")

    def _check_many_classes(self, name: str, counts: np.ndarray) -> None:
        """`counts` is (splits, classes)."""
        totals, needed = counts.sum(axis=0), max(self.folds + 1, 3)
        rare = [f"{self.roles.outcomes[at]} ({totals[at]})" for at in np.flatnonzero(totals < needed)]
        listed = first_few(rare, 10)
        if 2 * len(rare) > len(totals) or (np.count_nonzero(counts[1:], axis=1) < 2).any():
            raise InputError(f"{name}: too few rows for {len(totals)} classes; each needs {needed}. Rare are: {listed}")
        if rare:
            self.warnings.append(
                f"these classes have too few rows to be in every fold and among the test rows, which takes {needed}: "
                f"{listed}. Their chances and figures say little; correct or merge them"
            )
