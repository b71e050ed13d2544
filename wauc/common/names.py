"""The form in which the names of columns and labels are compared."""

import re
import unicodedata
from functools import lru_cache

from .escaping import FORMULA


@lru_cache(maxsize=1 << 16)
def normal_name(text: str) -> str:
    """A name or a label without what makes no difference: letter case, stray spaces, and a guard against formulas."""
    return cased_name(text).casefold()


def cased_name(text: str) -> str:
    """The `normal_name` with its letter case kept."""
    words = unicodedata.normalize("NFKC", text).split()
    name = " ".join(words)
    # `predict` writes @timestamp as '@timestamp, so that no spreadsheet runs it.
    if name.startswith("'") and re.match(FORMULA, name[1:]):
        return name[1:].lstrip()
    return name
