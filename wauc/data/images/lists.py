"""A table with a row for each image: its path, its label and perhaps its group."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ...common.names import normal_name
from ...settings.datasets import ImageList
from ..splitting import splits
from ..table.categories import read_groups
from ..table.reader import read_table, with_test_rows
from ..table.sheet import Sheet, is_text

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def find_image_column(sheet: Sheet, with_roles: Iterable[str | None]) -> str | None:
    """The column of paths, if the table has nothing else to learn from."""
    others = sheet.headers.keys() - {*(normal_name(name) for name in with_roles if name), *sheet.index}
    if len(others) != 1 or not is_text(sheet.column(name := others.pop()).type):
        return None
    cells = sheet.sample(name).to_pylist()
    return sheet.headers[name] if cells and all(is_image(Path(cell)) for cell in cells) else None


def read_lists(settings: ImageList, locate: Callable[[str], Path]) -> tuple[Sheet, int]:
    """The table with any test rows after its own, and how many are its own."""
    sheet = read_table(locate(settings.path), settings, [settings.label, settings.image])
    test = read_table(locate(settings.test), settings, [settings.label, settings.image]) if settings.test else None
    return joined_lists(settings, sheet, test)


def joined_lists(settings: ImageList, sheet: Sheet, test: Sheet | None) -> tuple[Sheet, int]:
    unused = sheet.headers.keys() - {normal_name(it) for it in (settings.label, settings.image, settings.group) if it}
    return with_test_rows(sheet, test, unused) if test else sheet, len(sheet)


def image_paths(sheet: Sheet, column: str) -> list[Path]:
    """A relative path starts in the folder of the file that lists it."""
    folders = [path.parent for path, numbers in sheet.origins for _ in numbers]
    # A list that was made on Windows has backslashes.
    cells = [(cell or "").replace("\\", "/") for cell in sheet.text(column).to_pylist()]
    paths = [folder / Path(cell).expanduser() for folder, cell in zip(folders, cells, strict=True)]
    found = np.array([path.is_file() for path in paths])
    sheet.require(column, found, "{} is no file. A path must be absolute, or start in the folder of the table")
    return paths


def split_list(
    settings: ImageList, sheet: Sheet, labels: np.ndarray, given: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The labels and any groups, and each row's index into SPLITS, or -1 if it is left out.

    The rows after the first `given` are test rows.
    """
    arrays, shares, is_test = {"y": labels}, settings.split, np.arange(len(sheet)) >= given
    if is_test.any():
        shares = [*(share / sum(shares[:2]) for share in shares[:2]), 0]
    assigned, to_split = np.where(is_test, 2, -1), ~is_test
    if not settings.group:
        parts = splits.stratified(labels[to_split], shares, settings.seed)
    else:
        groups = arrays["groups"] = read_groups(sheet, settings.group)
        to_split &= splits.apart_from_test_rows(groups, is_test, labels, "in the groups of test rows", sheet.notes)
        units = np.unique(groups[to_split], return_inverse=True)[1]
        parts = splits.grouped(units, labels[to_split], shares, settings.seed)
    assigned[to_split] = np.minimum(parts, 1) if is_test.any() else parts
    return arrays, assigned
