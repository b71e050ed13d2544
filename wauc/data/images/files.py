"""Files of images, and a folder of them for each class."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ...common.files import all_files, is_hidden
from ...common.messages import counted
from ...errors import InputError
from ...settings.datasets import ImageList, Images
from ..dataset import SPLITS
from ..roles import Roles
from ..splitting import splits
from ..table.categories import Categories
from ..table.labels import read_classes, sort_labels
from ..table.sheet import Sheet
from ..writer import DatasetWriter
from .arrays import array_levels, as_pixels
from .lists import image_paths, is_image, split_list

_CHUNK = 256
# An image that makes up more than this share of the training rows, such as a blank frame, will come again in use.
_COMMON_SHARE = 0.1
# For images of whole numbers (I) and of floats (F), beyond 8 bits: the values that are black and white.
Levels = dict[str, list[float]]
_DEEP: Levels = {"I": [0, 65535], "F": [0, 1]}


def visible_files(folder: Path) -> list[Path]:
    return [path for path in all_files(folder) if not is_hidden(path.relative_to(folder))]


def image_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if is_image(path)]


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


def prepare_images(settings: Images, folder: Path, side: int, writer: DatasetWriter, has_table: bool = False) -> None:
    files = visible_files(folder) if folder.is_dir() else []
    paths = [path for path in files if is_image(path) and path.parent != folder]
    names = np.array([path.relative_to(folder).parts[0] for path in paths])
    classes, codes = np.unique(names, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{folder} needs a folder of images for each of at least two classes. For a table, give `label`"
        )
    if len(paths) < len(files):
        left = sorted(set(files) - set(paths))
        files_left = counted(len(left), "file")
        writer.notes.append(f"Left out {files_left} such as {left[0].name}: no image in a class folder.")
    labels = sort_labels(
        Categories(classes.tolist(), codes), classes.tolist(), settings.positive, str(folder), has_table
    )
    writer.roles = Roles(positive=labels.positive, outcomes=labels.outcomes)
    writer.notes.append(labels.note if len(labels.outcomes) > 2 else f"Positive: {labels.note}")
    write_files(
        paths, {"y": labels.codes}, splits.stratified(labels.codes, settings.split, settings.seed), side, writer
    )


def write_files(
    paths: Sequence[Path], arrays: dict[str, np.ndarray], assigned: np.ndarray, side: int, writer: DatasetWriter
) -> None:
    """`arrays` has the labels and any groups, and `assigned` each image's index into SPLITS."""
    writer.levels = find_levels(paths[row] for row in np.flatnonzero(assigned == 0).tolist())
    for black, white in (writer.levels or {}).values():
        writer.notes.append(f"In images of more than 8 bits, {black:g} is black and {white:g} is white.")
    writer.notes.append(f"Images are scaled and cropped to {side}x{side}.")

    def pixels(rows: np.ndarray) -> np.ndarray:
        return np.stack([read_image(paths[row], (3, side, side), writer.levels) for row in rows])

    write_images(pixels, arrays, assigned, writer)


def write_images(
    pixels: Callable[[np.ndarray], np.ndarray],
    arrays: dict[str, np.ndarray],
    assigned: np.ndarray,
    writer: DatasetWriter,
) -> None:
    """`pixels` gives the images of some rows, so that only those are in memory. No copy is in two splits."""
    writer.expected_rows = len(assigned)
    in_earlier_splits: set[bytes] = set()
    left_out = 0
    for index, split in enumerate(SPLITS):
        rows, counts = np.flatnonzero(assigned == index), Counter[bytes]()
        for start in range(0, len(rows), _CHUNK):
            images = pixels(chunk := rows[start : start + _CHUNK])
            digests = list(map(pixel_digest, images))
            counts.update(digests)
            is_new = np.array([digest not in in_earlier_splits for digest in digests])
            left_out += int(np.count_nonzero(~is_new))
            if is_new.any():
                by_row = {name: values[chunk[is_new]] for name, values in arrays.items()}
                writer.append(split, {"x": images[is_new]} | by_row)
        if split == "train":
            common = {digest for digest, count in counts.items() if count > max(_COMMON_SHARE * len(rows), 1)}
        in_earlier_splits |= {digest for digest, count in counts.items() if digest not in common}
    if left_out:
        writer.notes.append(f"Left out {counted(left_out, 'held-out image')} that an earlier split has too.")


def prepare_list(
    settings: ImageList,
    sheet: Sheet,
    given: int,
    side: int,
    writer: DatasetWriter,
    array: np.ndarray | None = None,
    has_table: bool = False,
) -> None:
    """The images that a table lists: by their paths, or in the order of `array`. Its first `given` rows are no test."""
    labels = read_classes(sheet, settings.label, settings.positive, has_table)
    arrays, assigned = split_list(settings, sheet, labels.codes, given)
    test = "file" if given < len(sheet) else "groups" if settings.group else "random"
    image = sheet.find(settings.image) if array is None else ""
    writer.roles = Roles(
        label=sheet.find(settings.label), positive=labels.positive, outcomes=labels.outcomes, test=test, image=image
    )
    writer.notes += sheet.notes
    if array is None:
        write_files(image_paths(sheet, settings.image), arrays, assigned, side, writer)
        return
    writer.levels = array_levels(array[:given])
    write_images(lambda rows: as_pixels(array[rows], writer.levels).astype(np.uint8), arrays, assigned, writer)
