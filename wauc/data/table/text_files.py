"""A file of text, perhaps compressed, in blocks of whole lines."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from ...errors import InputError

MAX_LINE = 1 << 22
_BLOCK, _SAMPLE, _FIRST_LINES = 1 << 20, 1 << 16, 2
# With every code page on offer, a few accents in a table of numbers are often taken for a neighbouring one.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"} | {b"BZh%d" % it: "bz2" for it in range(1, 10)}


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        start = file.read(4)
    compression = next((name for mark, name in _COMPRESSIONS.items() if start.startswith(mark)), None)
    return io.BufferedReader(pa.input_stream(path, compression))


def find_encoding(path: Path, shown: Path) -> str:
    import chardet

    encoding = chardet.detect(_sample(path), include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise InputError(f"{shown} is not a text file. Save the table as CSV or Parquet")
    return "utf-8" if encoding == "ascii" else encoding


def _sample(path: Path) -> bytes:
    """The first lines, and those that are not plain ASCII. In a long file, the first accent may come very late."""
    with _open_bytes(path) as file:
        if 0 in (block := file.read(_SAMPLE)):
            # The lines of UTF-16 and UTF-32 do not end at a byte.
            return block
        block += file.readline(MAX_LINE)
        sample = b"".join(block.splitlines(keepends=True)[:_FIRST_LINES])
        block = block[len(sample) :] or b"\n"
        while block and len(sample) < _SAMPLE:
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            block = file.read(_BLOCK) + file.readline(MAX_LINE)
    return sample


def text_blocks(path: Path, shown: Path, encoding: str) -> Iterator[str]:
    """With one kind of line end."""
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding) as file:
            while block := file.read(_BLOCK):
                if len(rest := file.readline(MAX_LINE)) == MAX_LINE:
                    raise InputError(f"{shown} has a line that is longer than the limit of {MAX_LINE:,} characters")
                if "\0" in block:
                    raise InputError(f"{shown} is not a text file. Save the table as CSV or Parquet")
                # DOS tools end a file with Ctrl-Z, and joined files keep their byte-order marks.
                yield (block + rest).replace("\ufeff", "").rstrip("\x1a")
    except UnicodeError as error:
        raise InputError(f"{shown} is not in {encoding} ({error}). Set `encoding`") from None


def read_bytes(path: Path, most: int = -1) -> bytes:
    with _open_bytes(path) as file:
        return file.read(most)
