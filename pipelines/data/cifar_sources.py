"""Reads CIFAR, training and test images pooled, from any of the forms in which it is handed out."""

import io
import pickle
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wauc.common.messages import first_line, say
from wauc.data.images.files import is_image, read_image, visible_files
from wauc.errors import InputError

_SHAPE = (3, 32, 32)
_ARRAY_PARTS = {"_reconstruct", "ndarray", "dtype", "_frombuffer", "scalar"}
Pool = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Edition:
    name: str
    classes: int
    archives: tuple[str, str]
    batch: str
    batches: int
    # In the pickles, then in the parquet files.
    label_keys: tuple[str, str]


EDITIONS = {
    "cifar10": Edition(
        "CIFAR10", 10, ("cifar-10-python.tar.gz", "cifar-10-binary.tar.gz"),
        r"(data_batch_[1-5]|test_batch)(\.bin)?", 6, ("labels", "label"),
    ),
    "cifar100": Edition(
        "CIFAR100", 100, ("cifar-100-python.tar.gz", "cifar-100-binary.tar.gz"),
        r"(train|test)(\.bin)?", 2, ("fine_labels", "fine_label"),
    ),
}  # fmt: skip


class _ArraysOnly(pickle.Unpickler):
    """The official archives are pickles, and a pickle from elsewhere could run anything."""

    def find_class(self, module: str, name: str) -> Any:
        if (module.split(".")[0] == "numpy" and name in _ARRAY_PARTS) or (module, name) == ("_codecs", "encode"):
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which no CIFAR batch does")


def download(edition: Edition, folder: Path) -> Path:
    import torchvision

    official = getattr(torchvision.datasets, edition.name)
    if not (folder / official.filename).exists():
        say(f"Downloading {official.url}")
    try:
        torchvision.datasets.utils.download_url(official.url, folder, official.filename, official.tgz_md5)
    except (OSError, RuntimeError) as error:
        key = f"sources.{edition.name.lower()}"
        raise InputError(f"cannot download {official.url} ({first_line(error)}). Set {key} to a copy") from None
    return folder / official.filename


def read_pool(edition: Edition, source: Path) -> Pool:
    """Images and their classes, the training files first. A study's subsets share them, so change neither."""
    files = visible_files(source) if source.is_dir() else filter(Path.exists, [source])
    stamps = frozenset((file, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files)
    return _read_pool(edition, source, stamps)


@lru_cache(maxsize=1)
def _read_pool(edition: Edition, source: Path, stamps: frozenset[object]) -> Pool:
    """`stamps` tells the cache when a file has changed."""
    try:
        parts = list(_parts(edition, source))
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        KeyError,
        ValueError,
        tarfile.TarError,
        pickle.UnpicklingError,
        pa.ArrowException,
    ) as error:
        raise InputError(f"cannot read {source} as {edition.name}: {first_line(error)}") from None
    if not parts:
        raise InputError(
            f"{source} holds no {edition.name}: expected {edition.archives[0]}, its unpacked folder, "
            "the Hugging Face parquet files, or a folder of images for each class"
        )
    images, classes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if not np.array_equal(np.unique(classes), np.arange(edition.classes)):
        raise InputError(f"{source} has {len(np.unique(classes))} classes, and {edition.name} has {edition.classes}")
    return images, classes


def _parts(edition: Edition, source: Path) -> Iterator[Pool]:
    files = sorted(visible_files(source), key=lambda it: _test_last(it.name)) if source.is_dir() else [source]
    batches = {file.name: file for file in files if re.fullmatch(edition.batch, file.name)}
    archives = [
        file for file in files if file.name in edition.archives or (file == source and tarfile.is_tarfile(file))
    ]
    parquet = [
        file for file in files if file.suffix == ".parquet" and edition.label_keys[1] in pq.read_schema(file).names
    ]
    if batches:
        yield from _batches(edition, {name: file.read_bytes() for name, file in batches.items()})
    elif archives:
        with tarfile.open(archives[0]) as archive:
            members = ((Path(member.name).name, member) for member in archive if member.isfile())
            wanted = ((name, archive.extractfile(it)) for name, it in members if re.fullmatch(edition.batch, name))
            yield from _batches(edition, {name: file.read() for name, file in wanted if file})
    elif parquet:
        for file in parquet:
            table = pq.read_table(file, columns=["img", edition.label_keys[1]])
            images = [read_image(io.BytesIO(cell["bytes"]), _SHAPE) for cell in table["img"].to_pylist()]
            yield np.stack(images), table[edition.label_keys[1]].to_numpy()
    elif paths := [file for file in files if is_image(file)]:
        # CIFAR numbers its classes in the order of their names.
        names = [f"{int(it.parent.name):03}" if it.parent.name.isdecimal() else it.parent.name for it in paths]
        yield np.stack([read_image(path, _SHAPE) for path in paths]), np.unique(names, return_inverse=True)[1]


def _batches(edition: Edition, contents: dict[str, bytes]) -> Iterator[Pool]:
    names = {name.removesuffix(".bin"): name for name in contents}
    if len(names) != edition.batches:
        raise ValueError(f"found {len(names)} of its {edition.batches} batch files")
    for name in sorted(names.values(), key=_test_last):
        if name.endswith(".bin"):
            label_bytes = 1 if edition.classes == 10 else 2
            rows = np.frombuffer(contents[name], np.uint8).reshape(-1, label_bytes + 3072)
            yield rows[:, label_bytes:].reshape(-1, *_SHAPE), rows[:, label_bytes - 1].astype(np.int64)
        else:
            batch = _ArraysOnly(io.BytesIO(contents[name]), encoding="latin1").load()
            yield np.asarray(batch["data"], np.uint8).reshape(-1, *_SHAPE), np.array(batch[edition.label_keys[0]])


def _test_last(name: str) -> tuple[bool, str]:
    return name.startswith("test"), name
