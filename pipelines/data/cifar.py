"""The long-tailed CIFAR subsets."""

from pathlib import Path

import numpy as np

from wauc.common.messages import counted
from wauc.data.images.files import pixel_digest
from wauc.data.splitting import splits
from wauc.data.writer import DatasetWriter
from wauc.errors import InputError
from wauc.settings.datasets import Cifar

from .bundled import numbered_labels
from .cifar_sources import EDITIONS, read_pool

# The first class's nominal size, and the images that a class has.
_HEADS = {"cifar10": (6000, 6000), "cifar100": (1000, 600)}
# Training positives and negatives in Table 4 of Shao et al. (2023).
_PUBLISHED = {
    ("cifar10", (2,)): (1508, 8907),
    ("cifar10", (1,)): (2517, 7898),
    ("cifar10", (3,)): (904, 9511),
    ("cifar100", (6, 7, 14, 18, 24)): (1928, 13218),
    ("cifar100", (0, 51, 53, 57, 83)): (885, 14261),
    ("cifar100", (15, 19, 21, 32, 38)): (1172, 13974),
}


def long_tail_sizes(kind: str, imbalance: float) -> list[int]:
    (head, available), classes = _HEADS[kind], EDITIONS[kind].classes
    return [min(int(head * imbalance ** (index / (classes - 1)) + 1e-9), available) for index in range(classes)]


def prepare_cifar(settings: Cifar, source: Path, writer: DatasetWriter) -> None:
    edition = EDITIONS[settings.kind]
    if max(settings.positive, default=0) >= edition.classes:
        raise InputError(f"{edition.name} has no class {max(settings.positive)}; `positive` counts from 0")
    images, classes = read_pool(edition, source)
    # CIFAR holds some images twice, and a twin must not land in another split.
    digests = [pixel_digest(image) for image in images]
    distinct = np.array(sorted({key: row for row, key in reversed(list(enumerate(digests)))}.values()))
    sizes = long_tail_sizes(settings.kind, settings.imbalance)
    kept = np.concatenate([distinct[classes[distinct] == label][:size] for label, size in enumerate(sizes)])

    assigned = splits.stratified(classes[kept], settings.split, settings.seed)
    writer.notes.append(f"{edition.name} (Krizhevsky 2009), long-tailed.")
    writer.append_splits(assigned, {"x": images[kept], "y": numbered_labels(classes[kept], settings.positive, writer)})
    if published := _PUBLISHED.get((settings.kind, tuple(settings.positive))):
        labels = np.isin(classes[kept], settings.positive)[assigned == 0]
        writer.notes.append(
            f"Training positives / negatives: {labels.sum():,} / {(~labels).sum():,}; "
            f"the paper's Table 4 has {published[0]:,} / {published[1]:,}."
        )
    if len(distinct) < len(images):
        writer.notes.append(f"Left out {counted(len(images) - len(distinct), 'repeated image')}.")
    if len(kept) < 0.99 * sum(sizes):
        writer.warnings.append(f"the source has only {len(kept):,} of the {sum(sizes):,} images that the subset needs")
