"""Prepared rows: meta.json, and for each split .npy files that are memory-mapped to be read."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..common.files import digest, digest_files, read_json, to_json
from ..errors import InputError
from .encoding import Encoding
from .folds import TEST, TRAINING_ONLY
from .packing import Packing, unpack
from .roles import Roles
from .schema import Column, Schema
from .version_1 import upgraded

FORMAT = 3
SPLITS = ("train", "val", "test")
_FEW = 30


@dataclass(frozen=True)
class Dataset:
    """Arrays `x` and `y`; where they apply, `fold`, `groups`, `weights`, `amounts` and a table's `rows`.

    `amounts` has a column for each name: those that costs need, and those with other roles.

    `val` has the rows that get validation scores, in the order of their folds. A fold trains on `train` and on the
    other folds, or only the earlier ones where they run `forward` in time. A single split is one fold.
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
    # Describes the frozen backbone, where `x` holds its features of images.
    backbone: dict[str, Any] | None = None
    # Set where `x` is stored packed.
    packing: Packing | None = None
    # For images of more than 8 bits: the values that are black and white.
    levels: dict[str, list[float]] | None = None
    roles: Roles = field(default_factory=Roles)

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        meta = read_json(folder / "meta.json", FORMAT, "Run `dvc repro`, or `wauc prepare`", upgraded)
        schema, encoding = meta.pop("schema"), meta.pop("encoding")
        return cls(
            folder,
            roles=Roles(**meta.pop("roles", {})),
            shape=tuple(meta.pop("shape")),
            schema=schema and Schema.from_json(schema),
            encoding=encoding and Encoding.from_json(encoding),
            **meta,
        )

    def describe(self, name: str) -> str:
        names = {"train": "train", "val": f"{self.folds} folds of" if self.folds > 1 else "val", "test": "test"}
        parts = (
            f"{names[split]} {it['rows']:,} ({it['positives']:,} positive)"
            for split, it in self.counts.items()
            if it["rows"]
        )
        return f"{name}{' (synthetic)' * self.synthetic}: {', '.join(parts)}"

    @property
    def is_typed(self) -> bool:
        return self.schema is not None and self.encoding is None

    @property
    def headers(self) -> set[str]:
        """The normal names of a table's columns."""
        return {
            *self.amounts,
            *([*self.schema.headers, *(it.name for it in self.schema.columns)] if self.schema else ()),
        }

    @property
    def rows(self) -> int:
        return sum(count["rows"] for count in self.counts.values())

    @property
    def training_rows(self) -> int:
        """About how many a fold trains on."""
        return self.counts["train"]["rows"] + self.counts["val"]["rows"] * (self.folds - 1) // self.folds

    def training(self, name: str, fold: int = 0) -> np.ndarray:
        if self.folds == 1:
            return self.array("train", name)
        folds = self.array("val", "fold")
        return np.concatenate(
            [self.array("train", name), self.array("val", name)[folds < fold if self.forward else folds != fold]]
        )

    def validation(self, name: str, fold: int = 0) -> np.ndarray:
        return self.array("val", name)[self.array("val", "fold") == fold if self.folds > 1 else slice(None)]

    def everything(self, name: str) -> np.ndarray:
        """For the refit alone, as it has the test rows, unless they came in a file of their own."""
        return np.concatenate([self.array(split, name) for split in SPLITS[: 2 if self.roles.test == "file" else 3]])

    def weights(self, split: str) -> np.ndarray | None:
        return self.array(split, "weights") if "weights" in self.arrays else None

    def array(self, split: str, name: str) -> np.ndarray:
        path = self.folder / f"{split}_{name}.npy"
        try:
            stored = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        except (ValueError, EOFError, FileNotFoundError) as error:
            raise InputError(f"{path} is missing or damaged ({error}). Run `wauc prepare`") from None
        return unpack(self.packing, stored) if self.packing and name == "x" else stored

    def column(self, split: str, name: str) -> np.ndarray:
        """Its typed values."""
        if name in self.amounts:
            return self.array(split, "amounts")[:, self.amounts.index(name)]
        if self.schema and self.is_typed and name in (names := [it.name for it in self.schema.columns]):
            return self.array(split, "x")[:, names.index(name)]
        raise InputError(f"{self.folder} lacks the column {name!r}. Put what needs it in params.yaml, and rerun")

    def amount(self, split: str, name: str) -> np.ndarray:
        """A column of money, with the median for a blank."""
        kinds = {it.name: it.kind for it in self.schema.columns} if self.schema else {}
        if name not in self.amounts and kinds.get(name, "number") != "number":
            raise InputError(f"the column {name!r} holds no numbers, so it cannot be a cost")
        blank = np.isnan(values := self.column(split, name))
        return np.where(blank, self.median(name), values) if blank.any() else values

    def median(self, name: str) -> float:
        """Without the test rows."""
        values = np.concatenate([self.column(split, name) for split in SPLITS[:2]])
        return float(np.median(present)) if len(present := values[~np.isnan(values)]) else 0.0

    def queues(self, split: str, per: str) -> tuple[np.ndarray, np.ndarray | None]:
        """A number for each row's day or group; and, where rows were split at random, the split's part of each."""
        if self.schema is None:
            raise InputError(f"a capacity per {per} needs a table")
        name = self.roles.queue_column(per, self.headers)
        dated = name == self.roles.day or Column(name, "date") in self.schema.columns
        keys = {it: (np.floor if dated else np.asarray)(self.column(it, name)) for it in SPLITS}
        distinct, queues = np.unique(keys[split], return_inverse=True)
        if self.roles.test in ("time", "file"):
            return queues, None
        everywhere, sizes = np.unique(np.concatenate(list(keys.values())), return_counts=True)
        portions = np.bincount(queues) / sizes[np.searchsorted(everywhere, distinct)]
        return queues, portions if (portions < 1).any() else None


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
        self.folds, self.forward = 1, False
        # For a writer that shows its progress.
        self.expected_rows = 0
        self.counts = {split: {"rows": 0, "positives": 0} for split in SPLITS}
        self._files: dict[tuple[str, str], IO[bytes]] = {}
        self._layouts: dict[str, tuple[np.dtype, tuple[int, ...]]] = {}

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            array = np.ascontiguousarray(array, dtype=np.int8 if name == "y" else None)
            if (split, name) not in self._files:
                self._layouts[name] = array.dtype, array.shape[1:]
                self._files[split, name] = self.enter_context((self.folder / f"{split}_{name}.npy").open("wb"))
                self._write_header(split, name)
            self._files[split, name].write(array.reshape(-1).data)
        self.counts[split]["rows"] += len(arrays["y"])
        self.counts[split]["positives"] += int(np.count_nonzero(arrays["y"]))

    def append_splits(self, assigned: np.ndarray, arrays: Mapping[str, np.ndarray]) -> None:
        """`assigned` holds each row's index into SPLITS."""
        self.expected_rows = len(assigned)
        for index, split in enumerate(SPLITS):
            rows = np.flatnonzero(assigned == index)
            self.append(split, {name: array[rows] for name, array in arrays.items()})

    def append_folds(self, folds: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """`folds` holds each row's fold, TRAINING_ONLY or TEST. Returns each row's index into SPLITS."""
        folds = folds.astype(np.int8)
        self.folds, self.forward = int(folds.max()) + 1, bool((folds == TRAINING_ONLY).any())
        for fold in range(max(self.folds, 1)):
            trains = (folds != TEST) & (folds < fold if self.forward else folds != fold)
            if np.count_nonzero(arrays["y"] & trains) in (0, np.count_nonzero(trains)):
                raise InputError("a fold would train on one class alone. Bring more rows or groups, or set folds to 1")
        assigned, order = (
            np.select([folds == TRAINING_ONLY, folds == TEST], [0, 2], 1),
            np.argsort(folds, kind="stable"),
        )
        self.append_splits(assigned[order], {key: it[order] for key, it in {**arrays, "fold": folds}.items()})
        return assigned

    def finish(self, name: str) -> None:
        self._check_classes(name)
        for split, array in self._files:
            self._write_header(split, array)
        self.close()
        kinds = self.schema and [column.kind for column in self.schema.columns]
        meta = {
            "fingerprint": digest(
                digest_files(self.folder.glob("*.npy")), self.amounts, kinds, self.forward, self.packing
            ),
            "shape": [len(self.packing)] if self.packing else self._layouts["x"][1],
            "counts": self.counts,
            "arrays": list(self._layouts),
            "amounts": self.amounts,
            "schema": self.schema and self.schema.to_json(),
            "encoding": self.encoding and self.encoding.to_json(),
            "synthetic": self.synthetic,
            "notes": self.notes,
            "folds": self.folds,
            "forward": self.forward,
            "source_digest": self.source_digest,
            "backbone": self.backbone,
            "packing": self.packing,
            "levels": self.levels,
            "roles": asdict(self.roles),
            "warnings": self.warnings,
        }
        (self.folder / "meta.json").write_text(to_json(FORMAT, meta))

    def _write_header(self, split: str, name: str) -> None:
        # NumPy pads the header so that the row count can be rewritten in place.
        dtype, shape = self._layouts[name]
        file = self._files[split, name]
        file.seek(0)
        header = {"descr": dtype.str, "fortran_order": False, "shape": (self.counts[split]["rows"], *shape)}
        np.lib.format.write_array_header_1_0(file, header)

    def _check_classes(self, name: str) -> None:
        sizes = [
            (size, kind, split)
            for split, count in self.counts.items()
            if split != "train" or self.folds == 1 or self.forward
            for kind, size in (("positives", count["positives"]), ("negatives", count["rows"] - count["positives"]))
        ]
        size, kind, split = min(sizes)
        if size == 0:
            raise InputError(f"{name}: the {split} split has no {kind}. Bring more rows, or change `split`")
        if size < _FEW:
            self.warnings.append(f"too few {kind} to trust a comparison: only {size} in the {split} split")
