"""Names of columns and labels."""

import re
import unicodedata
from functools import lru_cache

from .escaping import FORMULA


@lru_cache(1 << 16)
def normal_name(text: str) -> str:
    """A name or a label without what makes no difference: letter case, stray spaces, and a guard against formulas."""
    name = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    # `predict` writes @timestamp as '@timestamp, so that no spreadsheet runs it.
    return name[1:].lstrip() if name.startswith("'") and re.match(FORMULA, name[1:]) else name
