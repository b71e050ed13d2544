"""Finds a training category from a new file's spelling of it, also where only keyed digests of the names were kept.

The key lies beside the digests, as new rows must be matched. So no id can be read off, and no table of known digests
helps; but whoever guesses an id can confirm the guess.
"""

import hashlib
import re
from collections import defaultdict
from decimal import Decimal

import numpy as np

from ...common.names import normal_name
from .categories import NO, YES, normal_value

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d{1,3})?")
_SHORT_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")
# An e-mail address, or a number of seven digits or more.
_PERSONAL = re.compile(r"\S@\S|(\d[ .-]?){7}")
_BLANKS = ("", "na")
_DIGEST_BYTES = 10


class Spellings:
    """Finds a training category from another program's spelling of it: 2115 for 02115, or 1 for true."""

    def __init__(self, categories: list[str], key: str = "") -> None:
        """With a key, the categories are those of `digests_of`."""
        self._key = key
        self._is_yes_or_no = not key and {*categories} <= {*YES, *NO, *_BLANKS}
        self._exact: dict[str, int] = {}
        # The categories that are a number, and those that become it when they are rounded to a float.
        self._by_number: dict[str, list[int]] = defaultdict(list)
        self._by_float: dict[str, list[int]] = defaultdict(list)
        for at, name in enumerate(categories):
            forms = name.split(" ") if key else _forms(name)
            # Earlier releases kept a guard against formulas as part of the name.
            self._exact[normal_name(forms[0]) if forms[0][:1] == "'" else forms[0]] = at
            self._by_number[forms[min(1, len(forms) - 1)]].append(at)
            self._by_float[forms[-1]].append(at)

    def find(self, name: str, rounded: bool) -> float:
        """Its index, or NaN unless just one category fits. If `rounded`, it has been through a float."""
        for spelling in (name, name := normal_value(name)):
            if (at := self._exact.get(_digest(spelling, self._key))) is not None:
                return at
        for fitting in self._alike(name, rounded):
            if len(fitting) == 1:
                return fitting[0]
        return np.nan

    def _alike(self, name: str, rounded: bool) -> list[list[int]]:
        """The categories that mean the same, for each way of meaning it."""
        for words in (_BLANKS, YES, NO) if self._is_yes_or_no else (_BLANKS,):
            if name in words:
                return [[self._exact[word] for word in words if word in self._exact]]
        if not _NUMBER.fullmatch(name):
            return []
        number, as_float = (_digest(form, self._key) for form in _as_numbers(name))
        may_be_rounded = rounded or "e" in name
        return [self._by_number.get(number, []), self._by_float.get(as_float, []) if may_be_rounded else []]


def are_personal(names: list[str]) -> bool:
    """Whether any is an e-mail address or a long number, such as that of a card or a passport."""
    return any(map(_PERSONAL.search, names))


def key_for(names: list[str]) -> str:
    """A key that only these names give. It is no random one, so that the same rows give the same model."""
    return hashlib.blake2b("\n".join(names).encode(), digest_size=16).hexdigest()


def digests_of(names: list[str], key: str) -> list[str]:
    """For each name, the digests of the forms by which it is found, with spaces between them."""
    return [" ".join(_digest(form, key) for form in _forms(name)) for name in names]


def _digest(text: str, key: str) -> str:
    """The text itself if there is no key, or if it is blank."""
    if not key or text in _BLANKS:
        return text
    return hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES, key=key.encode()).hexdigest()


def _forms(name: str) -> list[str]:
    """The name; and, for a number that can be spelt otherwise, its plainest spelling and that of its float."""
    if _SHORT_WHOLE_NUMBER.fullmatch(name) or not _NUMBER.fullmatch(name):
        return [name]
    return [name, *_as_numbers(name)]


def _as_numbers(name: str) -> list[str]:
    number = name.replace(",", ".")
    spellings = [f"{Decimal(text):zf}" for text in (number, repr(float(number)))]
    return [text.rstrip("0").rstrip(".") if "." in text else text for text in spellings]
