"""A table with a row for each image: its path, its label and perhaps its group."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ..common.names import normal_name
from ..settings.datasets import ImageList
from . import splits
from .table.categories import read_groups
from .table.reader import read_table, with_test_rows
from .table.sheet import Sheet, is_text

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
    settings: ImageList, sheet: Sheet, labels: np.ndarray, given: int, warnings: list[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The labels and any groups, and each row's index into SPLITS. The rows after the first `given` are test rows."""
    arrays = {"y": labels}
    shares, own = settings.split, slice(given)
    if given < len(sheet):
        shares = [*(share / sum(shares[:2]) for share in shares[:2]), 0]
    if not settings.group:
        assigned = splits.stratified(labels[own], shares, settings.seed)
    else:
        groups = arrays["groups"] = read_groups(sheet, settings.group)
        units = np.unique(groups[own], return_inverse=True)[1]
        assigned = splits.grouped(units, labels[own], shares, settings.seed)
        if shared := len(np.intersect1d(groups[own], groups[given:])):
            warnings.append(f"{shared:,} of the test rows' groups have images to learn from too, which flatters")
    if given < len(sheet):
        assigned = np.append(np.minimum(assigned, 1), np.full(len(sheet) - given, 2))
    return arrays, assigned
