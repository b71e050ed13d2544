"""Names of columns and labels."""

import unicodedata
from functools import lru_cache


@lru_cache(1 << 16)
def normal_name(text: str) -> str:
    """Letter case and stray spaces make no difference to a name or a label."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
