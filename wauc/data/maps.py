"""Arrays that are mapped from files, and a temporary folder for such files.

Windows cannot remove a file while it is mapped, and a map ends only when the last array that uses it is freed.
"""

import gc
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ..common.parsing import PARSING

# The maps that arrays still use, each with its file.
_open_maps: WeakKeyDictionary[object, Path] = WeakKeyDictionary()


def mapped_array(path: Path) -> np.ndarray:
    """The array in a .npy file, read-only. Its rows are read as they are used."""
    with PARSING:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        _open_maps[array.base] = path
    return np.asarray(array)


def concatenate_on_disk(parts: list[np.ndarray]) -> np.ndarray:
    """The parts joined in a temporary file, as images may not fit in memory."""
    rows = sum(len(part) for part in parts)
    with tempfile.TemporaryFile() as file:
        joined = np.memmap(file, parts[0].dtype, "w+", shape=(rows, *parts[0].shape[1:]))
    return np.concatenate(parts, out=np.asarray(joined))


@contextmanager
def folder_for_maps() -> Iterator[Path]:
    """A temporary folder, whose maps are closed before it is removed.

    A user's method may keep its rows, or a virus scanner a file. The folder then stays, as that must not cost a result.
    """
    with tempfile.TemporaryDirectory(prefix="wauc-", ignore_cleanup_errors=True) as folder:
        try:
            yield Path(folder)
        except BaseException as error:
            if _has_open_maps(folder):
                # After Ctrl-C, the interrupted functions' variables hold the arrays.
                traceback.clear_frames(error.__traceback__)
            raise
        finally:
            if _has_open_maps(folder):
                # A finished job and its trainer refer to each other, and to the arrays.
                gc.collect()


def _has_open_maps(folder: str) -> bool:
    with PARSING:
        return any(path.is_relative_to(folder) for path in _open_maps.values())
