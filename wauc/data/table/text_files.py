"""Reads a file of text, perhaps compressed, in blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from ...errors import InputError

# The characters of the longest line that is read.
MAX_LINE = 1 << 22
# The characters or bytes that are read at a time.
_BLOCK_SIZE = 1 << 20
# The bytes from which an encoding is told.
_SAMPLE_BYTES = 1 << 16
# The lines that a sample starts with, whatever they hold.
_FIRST_LINES = 2
# With every code page on offer, a few accents in a table of numbers are often taken for a neighbouring one.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
]
# By the bytes that such a file starts with. The last of bz2's is the level of compression.
_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    **{b"BZh%d" % level: "bz2" for level in range(1, 10)},
}
BYTE_ORDER_MARK = "\ufeff"
_CTRL_Z = "\x1a"
_SAVE_AGAIN = "Save the table as CSV or Parquet"


def find_encoding(path: Path, shown: Path) -> str:
    """The likeliest encoding of a file, which messages call `shown`."""
    import chardet

    sample = _sample(path)
    detected = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    encoding = detected["encoding"]
    if encoding is None:
        if b"\0" in sample:
            # Reading the lines finds the NUL, and names its line.
            for _ in text_blocks(path, shown, "latin-1"):
                pass
        raise InputError(f"{shown} is not a text file. {_SAVE_AGAIN}")
    return "utf-8" if encoding == "ascii" else encoding


def text_blocks(path: Path, shown: Path, encoding: str) -> Iterator[str]:
    """The text of a file in blocks of whole lines, all with the same line end. Messages call the file `shown`."""
    lines_before = 0
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding) as file:
            while block := file.read(_BLOCK_SIZE):
                rest_of_line = file.readline(MAX_LINE)
                if len(rest_of_line) == MAX_LINE:
                    raise InputError(f"{shown} has a line that is longer than the limit of {MAX_LINE:,} characters")
                block += rest_of_line
                if "\0" in block:
                    line = lines_before + block.count("\n", 0, block.index("\0")) + 1
                    raise InputError(f"{shown} is not a text file, as line {line} has a NUL character. {_SAVE_AGAIN}")
                lines_before += block.count("\n")
                # Joined files keep their byte-order marks, and DOS tools end a file with Ctrl-Z.
                yield block.replace(BYTE_ORDER_MARK, "").rstrip(_CTRL_Z)
    except UnicodeError as error:
        raise InputError(f"{shown} is not in {encoding} ({error}). Set `encoding`") from None


def is_plain_utf8(path: Path, encoding: str) -> bool:
    """Whether a file's bytes are just its `text_blocks` in UTF-8, so that another program can read it as it is."""
    if codecs.lookup(encoding).name != "utf-8" or _compression(path):
        return False
    with path.open("rb") as file:
        while block := file.read(_BLOCK_SIZE) + file.readline(MAX_LINE):
            if b"\r" in block or _CTRL_Z.encode() in block:
                return False
            if not block.isascii() and BYTE_ORDER_MARK.encode() in block:
                return False
    return True


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The decompressed bytes of a file: all, or the first `most`."""
    with _open_bytes(path) as file:
        return file.read(most)


def _open_bytes(path: Path) -> IO[bytes]:
    return io.BufferedReader(pa.input_stream(path, _compression(path)))


def _compression(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(4)
    for mark, compression in _COMPRESSIONS.items():
        if start.startswith(mark):
            return compression
    return None


def _sample(path: Path) -> bytes:
    """The first lines, and those that are not plain ASCII. In a long file, the first accent may come very late."""
    with _open_bytes(path) as file:
        start = file.read(_SAMPLE_BYTES)
        if b"\0" in start:
            # This is UTF-16 or UTF-32, whose lines cannot be cut apart at a single byte.
            return start
        start += file.readline(MAX_LINE)
        sample = b"".join(start.splitlines(keepends=True)[:_FIRST_LINES])
        block = start[len(sample) :]
        while len(sample) < _SAMPLE_BYTES:
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            block = file.read(_BLOCK_SIZE) + file.readline(MAX_LINE)
            if not block:
                break
    return sample
