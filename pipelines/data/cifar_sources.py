"""Reads CIFAR, training and test images pooled, from any of the forms in which it is handed out."""

import io
import math
import pickle
import re
import tarfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wauc.common.messages import first_line, say
from wauc.data.images.files import visible_files
from wauc.data.images.lists import is_image
from wauc.data.images.pixels import read_image
from wauc.errors import InputError

# An image's channels, height and width.
_SHAPE = (3, 32, 32)
# What a pickle of NumPy arrays asks NumPy for.
_ARRAY_PARTS = {"_reconstruct", "ndarray", "dtype", "_frombuffer", "scalar"}
# What the libraries raise for a file that is damaged, or is not CIFAR's.
_READ_ERRORS = (OSError, EOFError, KeyError, ValueError, tarfile.TarError, pickle.UnpicklingError, pa.ArrowException)


class Pool(NamedTuple):
    """Images, with the class of each."""

    images: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Edition:
    """CIFAR-10 or CIFAR-100, with the names of its files."""

    # That of torchvision's class.
    name: str
    classes: int
    # The official archives: of pickles, and of binary files.
    python_archive: str
    binary_archive: str
    # The names of the batch files in those archives, and how many there are.
    batch_pattern: str
    batches: int
    # Where the classes are: under a key of a pickle, in a Hugging Face column, and in the last byte before the pixels.
    pickle_key: str
    parquet_column: str
    label_bytes: int

    def is_batch(self, file_name: str) -> bool:
        """Whether a file has the name of one of the batches."""
        return re.fullmatch(self.batch_pattern, file_name) is not None


EDITIONS = {
    "cifar10": Edition(
        name="CIFAR10",
        classes=10,
        python_archive="cifar-10-python.tar.gz",
        binary_archive="cifar-10-binary.tar.gz",
        batch_pattern=r"(data_batch_[1-5]|test_batch)(\.bin)?",
        batches=6,
        pickle_key="labels",
        parquet_column="label",
        label_bytes=1,
    ),
    "cifar100": Edition(
        name="CIFAR100",
        classes=100,
        python_archive="cifar-100-python.tar.gz",
        binary_archive="cifar-100-binary.tar.gz",
        batch_pattern=r"(train|test)(\.bin)?",
        batches=2,
        pickle_key="fine_labels",
        parquet_column="fine_label",
        label_bytes=2,
    ),
}


class _ArraysOnly(pickle.Unpickler):
    """Loads nothing but NumPy arrays. The official archives are pickles, and one from elsewhere could run anything."""

    def find_class(self, module: str, name: str) -> object:
        package, _, _ = module.partition(".")
        is_array_part = package == "numpy" and name in _ARRAY_PARTS
        makes_bytes = (module, name) == ("_codecs", "encode")
        if not (is_array_part or makes_bytes):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which no CIFAR batch does")
        # NumPy 2 renamed the module that the archives ask for.
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)


def download(edition: Edition, folder: Path) -> Path:
    """The path of the official archive in a folder, to which it is downloaded unless it is there already."""
    import torchvision

    official = getattr(torchvision.datasets, edition.name)
    archive = folder / official.filename
    if not archive.exists():
        say(f"Downloading {official.url}")
    try:
        torchvision.datasets.utils.download_url(official.url, folder, official.filename, official.tgz_md5)
    except (OSError, RuntimeError) as error:
        key = f"sources.{edition.name.lower()}"
        raise InputError(f"cannot download {official.url} ({first_line(error)}). Set {key} to a copy") from None
    return archive


def read_pool(edition: Edition, source: Path) -> Pool:
    """All the images in a file or folder, the training files' first.

    A study's subsets share the arrays, so they must not be changed.
    """
    stamps = set()
    for file in _files_of(source):
        if file.exists():
            status = file.stat()
            stamps.add((file, status.st_size, status.st_mtime_ns))
    return _read_pool(edition, source, frozenset(stamps))


@lru_cache(maxsize=1)
def _read_pool(edition: Edition, source: Path, stamps: frozenset[object]) -> Pool:
    """The pool of `read_pool`. `stamps` only tells the cache when a file has changed."""
    try:
        parts = _read_parts(edition, source)
    except InputError:
        raise
    except _READ_ERRORS as error:
        raise InputError(f"cannot read {source} as {edition.name}: {first_line(error)}") from None
    if not parts:
        raise InputError(
            f"{source} holds no {edition.name}: expected {edition.python_archive}, its unpacked folder, "
            "the Hugging Face parquet files, or a folder of images for each class"
        )
    images = np.concatenate([part.images for part in parts])
    classes = np.concatenate([part.classes for part in parts])
    found_classes = np.unique(classes)
    if not np.array_equal(found_classes, np.arange(edition.classes)):
        raise InputError(f"{source} has {len(found_classes)} classes, and {edition.name} has {edition.classes}")
    return Pool(images, classes)


def _files_of(source: Path) -> list[Path]:
    return list(visible_files(source)) if source.is_dir() else [source]


def _read_parts(edition: Edition, source: Path) -> list[Pool]:
    """The images of each file, in the first of the forms that the source has. Empty if it has none of them."""
    files = sorted(_files_of(source), key=lambda file: _test_files_last(file.name))

    batch_files = {file.name: file for file in files if edition.is_batch(file.name)}
    if batch_files:
        return _read_batches(edition, {name: file.read_bytes() for name, file in batch_files.items()})

    for file in files:
        has_official_name = file.name in (edition.python_archive, edition.binary_archive)
        if has_official_name or (file == source and tarfile.is_tarfile(file)):
            return _read_batches(edition, _batches_in_archive(edition, file))

    tables = [file for file in files if _is_parquet_of(edition, file)]
    if tables:
        return [_read_parquet(edition, file) for file in tables]

    image_files = [file for file in files if is_image(file)]
    if image_files:
        return [_read_class_folders(image_files)]
    return []


def _batches_in_archive(edition: Edition, path: Path) -> dict[str, bytes]:
    """The content of each batch file, by its name."""
    contents = {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = Path(member.name).name
            if member.isfile() and edition.is_batch(name):
                file = archive.extractfile(member)
                assert file is not None
                contents[name] = file.read()
    return contents


def _read_batches(edition: Edition, contents: dict[str, bytes]) -> list[Pool]:
    """The images of each batch, from the files' contents by their names. A batch may be there in both forms."""
    file_of_batch = {name.removesuffix(".bin"): name for name in contents}
    if len(file_of_batch) != edition.batches:
        raise ValueError(f"found {len(file_of_batch)} of its {edition.batches} batch files")
    parts = []
    for name in sorted(file_of_batch.values(), key=_test_files_last):
        read = _read_binary_batch if name.endswith(".bin") else _read_pickled_batch
        parts.append(read(edition, contents[name]))
    return parts


def _read_binary_batch(edition: Edition, content: bytes) -> Pool:
    records = np.frombuffer(content, np.uint8).reshape(-1, edition.label_bytes + math.prod(_SHAPE))
    images = records[:, edition.label_bytes :].reshape(-1, *_SHAPE)
    classes = records[:, edition.label_bytes - 1].astype(np.int64)
    return Pool(images, classes)


def _read_pickled_batch(edition: Edition, content: bytes) -> Pool:
    batch = _ArraysOnly(io.BytesIO(content), encoding="latin1").load()
    images = np.asarray(batch["data"], np.uint8).reshape(-1, *_SHAPE)
    return Pool(images, np.array(batch[edition.pickle_key]))


def _is_parquet_of(edition: Edition, file: Path) -> bool:
    return file.suffix == ".parquet" and edition.parquet_column in pq.read_schema(file).names


def _read_parquet(edition: Edition, file: Path) -> Pool:
    table = pq.read_table(file, columns=["img", edition.parquet_column])
    images = [read_image(io.BytesIO(cell["bytes"]), _SHAPE) for cell in table["img"].to_pylist()]
    return Pool(np.stack(images), table[edition.parquet_column].to_numpy())


def _read_class_folders(files: list[Path]) -> Pool:
    """Image files that lie in a folder for each class. CIFAR numbers its classes in the order of their names."""
    folders = [file.parent.name for file in files]
    # With zeros in front, 9 sorts before 10.
    sortable = [f"{int(name):03}" if name.isdecimal() else name for name in folders]
    _, classes = np.unique(sortable, return_inverse=True)
    images = np.stack([read_image(file, _SHAPE) for file in files])
    return Pool(images, classes)


def _test_files_last(name: str) -> tuple[bool, str]:
    """A key that sorts files by name, with the test files after all others."""
    return name.startswith("test"), name
