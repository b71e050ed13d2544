"""A file that is read again as it grows."""

from pathlib import Path

import pytest

from wauc.data.table.growing_file import GrowingFile
from wauc.errors import InputError
from wauc.settings.datasets import Dialect


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_header_alone_is_no_error_and_later_lines_keep_their_folders_column(tmp_path):
    name = Path("shop=north/log.csv")
    path = tmp_path / name
    path.parent.mkdir()
    path.write_text("a,b\n")
    file = GrowingFile(path, name, Dialect(), ["a"])
    assert file.changes().sheet is None

    append(path, "1,2\n")
    assert file.changes().sheet.table.to_pylist() == [{"a": "1", "b": "2", "shop": "north"}]

    append(path, "3,4\nbad\n5,6")
    change = file.changes()
    assert (change.is_whole, change.bad_lines) == (False, 1)
    assert change.sheet.table.to_pylist() == [{"a": "3", "b": "4", "shop": "north"}]
    assert file.last_line().table.to_pylist() == [{"a": "5", "b": "6", "shop": "north"}]


def test_another_error_names_the_real_file_whatever_its_text(tmp_path):
    path = tmp_path / "log.csv"
    header = '"is empty, or has a header and no rows"'
    path.write_text(f"a,{header},{header}\n1,2,3\n")
    with pytest.raises(InputError, match=f"{path} has two columns named"):
        GrowingFile(path, Path(path.name), Dialect(), ["a"]).changes()
