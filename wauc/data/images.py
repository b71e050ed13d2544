"""Images in one folder per class."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ..common.messages import counted
from ..errors import InputError
from ..settings.datasets import Images
from . import splits
from .dataset import SPLITS, DatasetWriter
from .table.labels import positive_classes

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
_CHUNK = 256


def visible_files(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(it for it in paths if not any(part.startswith((".", "__")) for part in it.relative_to(folder).parts))


def image_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if is_image(path)]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_image(source: Path | IO[bytes], shape: Sequence[int]) -> np.ndarray:
    """Scaled and centre-cropped to (channels, height, width)."""
    channels, height, width = shape
    try:
        with Image.open(source) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):
                # Pillow would clip these at 255.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGB" if channels == 3 else "L")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {source if isinstance(source, Path) else ''}: {error}") from None
    if image.size != (width, height):
        image = ImageOps.fit(image, (width, height))
    return np.asarray(image).reshape(height, width, channels).transpose(2, 0, 1)


def pixel_digest(image: np.ndarray) -> bytes:
    return hashlib.blake2b(image.tobytes(), digest_size=16).digest()


def prepare_images(settings: Images, folder: Path, side: int, writer: DatasetWriter) -> None:
    files = visible_files(folder) if folder.is_dir() else []
    paths = [path for path in files if is_image(path) and path.parent != folder]
    names = np.array([path.relative_to(folder).parts[0] for path in paths])
    classes, sizes = np.unique(names, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"{folder} needs a folder of images for each of at least two classes. For a table, give `label`"
        )
    if len(paths) < len(files):
        left = sorted(set(files) - set(paths))
        writer.notes.append(
            f"Left out {counted(len(left), 'file')} such as {left[0].name}: no image in a class folder."
        )
    positive = positive_classes(
        dict(zip(classes.tolist(), sizes.tolist(), strict=True)), settings.positive, str(folder)
    )
    labels = np.isin(names, positive)
    assigned = splits.stratified(labels, settings.split, settings.seed)

    shape = (3, side, side)
    writer.expected_rows = len(paths)
    first_split: dict[bytes, int] = {}
    repeated = 0
    for index, split in enumerate(SPLITS):
        rows = np.flatnonzero(assigned == index)
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            images = np.stack([read_image(paths[row], shape) for row in chunk])
            repeated += sum(first_split.setdefault(pixel_digest(image), index) != index for image in images)
            writer.append(split, {"x": images, "y": labels[chunk]})
    writer.notes.append(f"Positive: {', '.join(positive)}. Images are scaled and cropped to {shape[1]}x{shape[2]}.")
    if repeated:
        writer.warnings.append(f"{counted(repeated, 'held-out image')} duplicate one in another split, which flatters")
