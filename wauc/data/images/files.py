"""Writes a Dataset of images: from a folder of files for each class, or from a table that lists them."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...common.files import all_files, is_hidden
from ...common.messages import counted
from ...errors import InputError
from ...settings.datasets import ImageList, Images
from ..dataset import SPLITS
from ..roles import Roles
from ..splitting import splits
from ..table.categories import Categories
from ..table.label_cells import in_class_order
from ..table.labels import labels_of_classes, read_classes
from ..table.sheet import Sheet
from ..writer import DatasetWriter
from .arrays import array_levels, as_pixels
from .lists import image_paths, is_image, split_list
from .pixels import find_levels, pixel_digest, read_image

# Only so many images are in memory at a time.
_IMAGES_AT_ONCE = 256
# An image that makes up more than this share of the training rows, such as an empty frame, will come again in use.
_COMMON_SHARE = 0.1


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and its subfolders, but for the hidden ones."""
    return [path for path in all_files(folder) if not is_hidden(path.relative_to(folder))]


def image_files(folder: Path) -> list[Path]:
    """The `visible_files` that are images."""
    return [path for path in visible_files(folder) if is_image(path)]


def prepare_images(settings: Images, folder: Path, side: int, writer: DatasetWriter, has_table: bool = False) -> None:
    """Writes the images of a folder that has a subfolder for each class, as squares of `side` pixels.

    `has_table` says whether the costs are a cost table.
    """
    files = visible_files(folder) if folder.is_dir() else []
    paths = [path for path in files if is_image(path) and path.parent != folder]
    subfolders = np.array([path.relative_to(folder).parts[0] for path in paths])
    classes, codes = np.unique(subfolders, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{folder} needs a folder of images for each of at least two classes. For a table, give `label`"
        )
    other_files = sorted(set(files) - set(paths))
    if other_files:
        writer.notes.append(
            f"Left out {counted(len(other_files), 'file')} such as {other_files[0].name}: no image in a class folder."
        )

    found = in_class_order(Categories(classes.tolist(), codes))
    labels = labels_of_classes(found, found.names, settings.positive, str(folder), has_table)
    writer.roles = Roles(positive=labels.positive, outcomes=labels.outcomes)
    writer.notes.append(labels.note if len(labels.outcomes) > 2 else f"Positive: {labels.note}")
    assigned = splits.stratified(labels.codes, settings.split, settings.seed)
    _write_files(paths, {"y": labels.codes}, assigned, side, writer)


def prepare_list(
    settings: ImageList,
    sheet: Sheet,
    given: int,
    side: int,
    writer: DatasetWriter,
    array: np.ndarray | None = None,
    has_table: bool = False,
) -> None:
    """Writes the images that a table lists: by their paths, or in the order of `array`.

    The table's rows after the first `given` are test rows. `has_table` says whether the costs are a cost table.
    """
    labels = read_classes(sheet, settings.label, settings.positive, has_table)
    arrays, assigned = split_list(settings, sheet, labels.codes, given)
    if given < len(sheet):
        test = "file"
    elif settings.group:
        test = "groups"
    else:
        test = "random"
    image_column = sheet.find(settings.image) if array is None else ""
    writer.roles = Roles(
        label=sheet.find(settings.label),
        positive=labels.positive,
        outcomes=labels.outcomes,
        label_type=labels.label_type,
        test=test,
        image=image_column,
    )
    writer.notes += sheet.notes
    if array is None:
        _write_files(image_paths(sheet, settings.image), arrays, assigned, side, writer)
    else:
        writer.levels = array_levels(array[:given])
        _write_images(lambda rows: as_pixels(array[rows], writer.levels).astype(np.uint8), arrays, assigned, writer)


def _write_files(
    paths: Sequence[Path], arrays: dict[str, np.ndarray], assigned: np.ndarray, side: int, writer: DatasetWriter
) -> None:
    """As `_write_images`, for images in files. The training images say which values are black and white."""
    training_rows = np.flatnonzero(assigned == SPLITS.index("train"))
    writer.levels = find_levels(paths[row] for row in training_rows.tolist())
    for black, white in (writer.levels or {}).values():
        writer.notes.append(f"In images of more than 8 bits, {black:g} is black and {white:g} is white.")
    writer.notes.append(f"Images are scaled and cropped to {side}x{side}.")

    def read_rows(rows: np.ndarray) -> np.ndarray:
        return np.stack([read_image(paths[row], (3, side, side), writer.levels) for row in rows])

    _write_images(read_rows, arrays, assigned, writer)


def _write_images(
    read_rows: Callable[[np.ndarray], np.ndarray],
    arrays: dict[str, np.ndarray],
    assigned: np.ndarray,
    writer: DatasetWriter,
) -> None:
    """Writes each image to its split, but for the copies of an image that an earlier split has.

    `read_rows` gives the images of some rows. `arrays` has the labels and any groups, and `assigned` has each image's
    index into SPLITS.
    """
    writer.expected_rows = len(assigned)
    in_earlier_splits: set[bytes] = set()
    common: set[bytes] = set()
    left_out = 0
    for index, split in enumerate(SPLITS):
        rows = np.flatnonzero(assigned == index)
        copies: Counter[bytes] = Counter()
        for start in range(0, len(rows), _IMAGES_AT_ONCE):
            chunk = rows[start : start + _IMAGES_AT_ONCE]
            images = read_rows(chunk)
            digests = [pixel_digest(image) for image in images]
            copies.update(digests)
            is_new = np.array([digest not in in_earlier_splits for digest in digests])
            left_out += int(np.count_nonzero(~is_new))
            if is_new.any():
                other_arrays = {name: values[chunk[is_new]] for name, values in arrays.items()}
                writer.append(split, {"x": images[is_new]} | other_arrays)
        if split == "train":
            most_copies = max(_COMMON_SHARE * len(rows), 1)
            common = {digest for digest, count in copies.items() if count > most_copies}
        in_earlier_splits |= copies.keys() - common
    if left_out:
        writer.notes.append(f"Left out {counted(left_out, 'held-out image')} that an earlier split has too.")
