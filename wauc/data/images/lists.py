"""A table with a row for each image: its path, its label and perhaps its group."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ...common.names import normal_name
from ...settings.datasets import ImageList
from ..dataset import SPLITS
from ..splitting import splits
from ..table.categories import read_groups
from ..table.reader import read_table, with_test_rows
from ..table.sheet import Sheet, is_text

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
# What a row that is in no split gets in place of an index into SPLITS.
_LEFT_OUT = -1


def is_image(path: Path) -> bool:
    """Whether a file is an image, going by its suffix."""
    return path.suffix.lower() in _SUFFIXES


def find_image_column(sheet: Sheet, with_roles: Iterable[str | None]) -> str | None:
    """The header of the column of paths, if the table has nothing else to learn from. `with_roles` are no features."""
    features = _other_columns(sheet, with_roles) - set(sheet.index)
    if len(features) != 1:
        return None
    (name,) = features
    if not is_text(sheet.column(name).type):
        return None
    cells = sheet.sample(name).to_pylist()
    holds_paths = cells and all(is_image(Path(cell)) for cell in cells)
    return sheet.headers[name] if holds_paths else None


def read_lists(settings: ImageList, locate: Callable[[str], Path]) -> tuple[Sheet, int]:
    """The `joined_lists` of the files that the settings name."""
    needed = [settings.label, settings.image]
    sheet = read_table(locate(settings.path), settings, needed)
    test = read_table(locate(settings.test), settings, needed) if settings.test else None
    return joined_lists(settings, sheet, test)


def joined_lists(settings: ImageList, sheet: Sheet, test: Sheet | None) -> tuple[Sheet, int]:
    """The table with any test rows after its own rows, and the number of its own rows."""
    if not test:
        return sheet, len(sheet)
    unused = _other_columns(sheet, [settings.label, settings.image, settings.group])
    return with_test_rows(sheet, test, unused), len(sheet)


def image_paths(sheet: Sheet, column: str) -> list[Path]:
    """The file that each row names. A relative path starts in the folder of the table that lists it."""
    folders = [path.parent for path, row_numbers in sheet.origins for _ in row_numbers]
    # A list that was made on Windows has backslashes.
    cells = [(cell or "").replace("\\", "/") for cell in sheet.text(column).to_pylist()]
    paths = [folder / Path(cell).expanduser() for folder, cell in zip(folders, cells, strict=True)]
    exists = np.array([path.is_file() for path in paths])
    sheet.require(column, exists, "{} is no file. A path must be absolute, or start in the folder of the table")
    return paths


def split_list(
    settings: ImageList, sheet: Sheet, labels: np.ndarray, given: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The arrays of the labels and any groups, and each row's index into SPLITS, or -1 if the row is left out.

    The rows after the first `given` are test rows.
    """
    is_test = np.arange(len(sheet)) >= given
    has_test_file = is_test.any()
    shares = settings.split
    if has_test_file:
        train_share, val_share, _ = shares
        total = train_share + val_share
        shares = [train_share / total, val_share / total, 0]

    arrays = {"y": labels}
    to_split = ~is_test
    if settings.group:
        groups = read_groups(sheet, settings.group)
        arrays["groups"] = groups
        to_split &= splits.apart_from_test_rows(groups, is_test, labels, "in the groups of test rows", sheet.notes)
        _, group_numbers = np.unique(groups[to_split], return_inverse=True)
        parts = splits.grouped(group_numbers, labels[to_split], shares, settings.seed)
    else:
        parts = splits.stratified(labels[to_split], shares, settings.seed)
    if has_test_file:
        # No other row may join the test rows, even by rounding.
        parts = np.minimum(parts, SPLITS.index("val"))

    assigned = np.where(is_test, SPLITS.index("test"), _LEFT_OUT)
    assigned[to_split] = parts
    return arrays, assigned


def _other_columns(sheet: Sheet, names: Iterable[str | None]) -> set[str]:
    """The normal names of the sheet's columns, but for these."""
    return sheet.headers.keys() - {normal_name(name) for name in names if name}
