"""Files of a user's, for tests of what wauc leaves alone; and files in use, which Windows would not remove."""

import os
import shutil
import tarfile
from pathlib import Path

import psutil


def put(folder, texts):
    """Writes each text at its path within the folder, and returns them as `contents` would."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {name: text.encode() for name, text in texts.items()}


def contents(folder):
    """The bytes of every file under the folder, by its path within it."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpack(archive, folder):
    """Unpacks a tar file. Before Python 3.11.4, tarfile has no filters."""
    with tarfile.open(archive) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)
        opened.extractall(folder)


def files_in_use(place):
    """The files at or under a path that this process has open or mapped."""
    process = psutil.Process()
    paths = [entry.path for entry in (*process.open_files(), *process.memory_maps())]
    real_place = os.path.realpath(place)
    return sorted(path for path in paths if f"{path}/".startswith(f"{real_place}/"))


def refuse_to_remove_open_files(replace_attribute):
    """Fails the removal of a folder, or the replacing of a file, that is in use. Takes `setattr`, or monkeypatch's."""
    real_rmtree = shutil.rmtree
    real_replace = Path.replace

    def rmtree(folder, *arguments, **options):
        assert files_in_use(folder) == []
        real_rmtree(folder, *arguments, **options)

    def replace(path, target):
        if target.exists():
            assert files_in_use(target) == []
        return real_replace(path, target)

    replace_attribute(shutil, "rmtree", rmtree)
    replace_attribute(Path, "replace", replace)
