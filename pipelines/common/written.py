"""Files that wauc writes into a folder where users keep theirs too. A list in the folder says which are wauc's."""

import json
from collections.abc import Mapping
from pathlib import Path

from wauc.common.files import to_json, write_atomically

FORMAT = 1
# The name of the list.
WRITTEN = ".written.json"


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Writes the files, by their paths within the folder, and deletes any others that the last call wrote."""
    outdated = written_files(folder) - files.keys()
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    write_atomically(folder / WRITTEN, to_json(FORMAT, {"files": sorted(files)}))


def written_files(folder: Path) -> set[str]:
    """The paths that `replace_files` last wrote within the folder."""
    path = folder / WRITTEN
    if not path.is_file():
        return set()
    return set(json.loads(path.read_bytes())["files"])
