"""Images in one folder per class."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ..common.files import all_files, is_hidden
from ..common.messages import counted
from ..errors import InputError
from ..settings.datasets import Images
from . import splits
from .dataset import SPLITS, DatasetWriter
from .table.labels import positive_classes

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
_CHUNK = 256
# For images of whole numbers (I) and of floats (F), beyond 8 bits: the values that are black and white.
Levels = dict[str, list[float]]
_DEEP: Levels = {"I": [0, 65535], "F": [0, 1]}


def visible_files(folder: Path) -> list[Path]:
    return [path for path in all_files(folder) if not is_hidden(path.relative_to(folder))]


def image_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if is_image(path)]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


@contextmanager
def _opened(source: Path | IO[bytes]) -> Iterator[Image.Image]:
    try:
        with Image.open(source) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {source if isinstance(source, Path) else ''}: {error}") from None


def find_levels(paths: Iterable[Path]) -> Levels | None:
    """One range for all images of a kind, so that a darker one stays darker."""
    levels: Levels = {}
    for path in paths:
        with _opened(path) as image:
            if image.mode[0] in _DEEP and len(values := (pixels := np.asarray(image))[np.isfinite(pixels)]):
                ends = [*levels.get(image.mode[0], []), float(values.min()), float(values.max())]
                levels[image.mode[0]] = [min(ends), max(ends)]
    return levels or None


def read_image(source: Path | IO[bytes], shape: Sequence[int], levels: Levels | None = None) -> np.ndarray:
    """Upright, on white, and scaled and centre-cropped to (channels, height, width)."""
    channels, height, width = shape
    with _opened(source) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode[0] in _DEEP:
            # Pillow would clip these at 255.
            black, white = (levels or {}).get(image.mode[0], _DEEP[image.mode[0]])
            shares = np.nan_to_num((np.asarray(image, float) - black) / (white - black or 1)).clip(0, 1)
            image = Image.fromarray(np.rint(255 * shares).astype(np.uint8))
        elif image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB" if channels == 3 else "L")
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
    writer.levels = find_levels(paths[row] for row in np.flatnonzero(assigned == 0))
    for black, white in (writer.levels or {}).values():
        writer.notes.append(f"In images of more than 8 bits, {black:g} is black and {white:g} is white.")
    first_split: dict[bytes, int] = {}
    repeated = 0
    for index, split in enumerate(SPLITS):
        rows = np.flatnonzero(assigned == index)
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            images = np.stack([read_image(paths[row], shape, writer.levels) for row in chunk])
            repeated += sum(first_split.setdefault(pixel_digest(image), index) != index for image in images)
            writer.append(split, {"x": images, "y": labels[chunk]})
    writer.notes.append(f"Positive: {', '.join(positive)}. Images are scaled and cropped to {shape[1]}x{shape[2]}.")
    if repeated:
        writer.warnings.append(f"{counted(repeated, 'held-out image')} duplicate one in another split, which flatters")
