"""Prepares the long-tailed subsets of CIFAR."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from wauc.common.messages import counted
from wauc.data.images.pixels import pixel_digest
from wauc.data.splitting import splits
from wauc.data.writer import DatasetWriter
from wauc.errors import InputError
from wauc.settings.datasets import Cifar
from wauc.settings.named_datasets import paper_subset

from .bundled import numbered_labels
from .cifar_sources import EDITIONS, read_pool


class _Counts(NamedTuple):
    positives: int
    negatives: int

    def __str__(self) -> str:
        return f"{self.positives:,} / {self.negatives:,}"


# The training images of each subset in Table 4 of Shao et al. (2023).
_PUBLISHED_COUNTS = {
    "cifar10-lt-1": _Counts(1508, 8907),
    "cifar10-lt-2": _Counts(2517, 7898),
    "cifar10-lt-3": _Counts(904, 9511),
    "cifar100-lt-1": _Counts(1928, 13218),
    "cifar100-lt-2": _Counts(885, 14261),
    "cifar100-lt-3": _Counts(1172, 13974),
}
# The size of the first class, from which the tail falls off. CIFAR-100's is more than any of its classes has.
_NOMINAL_HEAD = {"cifar10": 6000, "cifar100": 1000}
_IMAGES_IN_A_CLASS = {"cifar10": 6000, "cifar100": 600}
# A source that gives less than this share of a subset's images is warned of.
_LEAST_SHARE = 0.99


def long_tail_sizes(kind: str, imbalance: float) -> list[int]:
    """The number of images of each class. The sizes fall geometrically, to `imbalance` times the first."""
    classes = EDITIONS[kind].classes
    sizes = []
    for label in range(classes):
        nominal_size = _NOMINAL_HEAD[kind] * imbalance ** (label / (classes - 1))
        # A whole size must not be rounded down for a float's error.
        sizes.append(min(int(nominal_size + 1e-9), _IMAGES_IN_A_CLASS[kind]))
    return sizes


def prepare_cifar(settings: Cifar, source: Path, writer: DatasetWriter) -> None:
    """Writes a long-tailed subset of the CIFAR images in `source`."""
    edition = EDITIONS[settings.kind]
    if max(settings.positive, default=0) >= edition.classes:
        raise InputError(f"{edition.name} has no class {max(settings.positive)}; `positive` counts from 0")
    pool = read_pool(edition, source)
    # CIFAR holds some images twice, and a copy must not land in another split.
    distinct = _first_copies(pool.images)
    sizes = long_tail_sizes(settings.kind, settings.imbalance)
    rows_by_class = [distinct[pool.classes[distinct] == label][:size] for label, size in enumerate(sizes)]
    kept = np.concatenate(rows_by_class)

    split_of_row = splits.stratified(pool.classes[kept], settings.split, settings.seed)
    writer.notes.append(f"{edition.name} (Krizhevsky 2009), long-tailed.")
    labels = numbered_labels(pool.classes[kept], settings.positive, writer)
    writer.append_splits(split_of_row, {"x": pool.images[kept], "y": labels})

    published = _PUBLISHED_COUNTS.get(paper_subset(settings) or "")
    if published:
        training_labels = labels[split_of_row == 0]
        ours = _Counts(positives=training_labels.sum(), negatives=(~training_labels).sum())
        writer.notes.append(f"Training positives / negatives: {ours}; the paper's Table 4 has {published}.")
    repeats = len(pool.images) - len(distinct)
    if repeats:
        writer.notes.append(f"Left out {counted(repeats, 'repeated image')}.")
    if len(kept) < _LEAST_SHARE * sum(sizes):
        writer.warnings.append(f"the source has only {len(kept):,} of the {sum(sizes):,} images that the subset needs")


def _first_copies(images: np.ndarray) -> np.ndarray:
    """The positions, in order, of the images that repeat no earlier one."""
    first_by_digest: dict[object, int] = {}
    for position, image in enumerate(images):
        first_by_digest.setdefault(pixel_digest(image), position)
    return np.array(list(first_by_digest.values()))
