"""Finds a training category from a new file's spelling of it, also where only keyed digests of the names were kept.

The key lies beside the digests, as new rows must be matched. So no id can be read off, and no table of known digests
helps; but whoever guesses an id can confirm the guess.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from ...common.names import cased_name
from ..precision import EXACT_INTEGERS_END, as_float32, as_written
from .categories import NO, YES, without_zero_decimals

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d{1,3})?")
# Such a number is in its plainest spelling already, and a float holds it exactly.
_SHORT_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")
# An e-mail address, or a number of seven digits or more.
_PERSONAL = re.compile(r"\S@\S|(\d[ .-]?){7}")
# The names of a missing value.
_MISSING_NAMES = ("", "na")
_DIGEST_BYTES = 10
_KEY_BYTES = 16


class Spellings:
    """Finds a training category from another program's spelling of it: 2115 for 02115, or 1 for true."""

    def __init__(self, categories: list[str], key: str = "") -> None:
        """`categories` are the names of training or, with a `key`, what `digests_of` made of them."""
        self._key = key
        self._is_yes_or_no = not key and set(categories) <= {*YES, *NO, *_MISSING_NAMES}
        # The categories' positions: by their name, by the number that they are, and by the float that they round to.
        self._by_name: dict[str, int] = {}
        self._by_number: dict[str, list[int]] = defaultdict(list)
        self._by_float: dict[str, list[int]] = defaultdict(list)
        for position, category in enumerate(categories):
            name, *numeric_forms = category.split(" ") if key else _forms(category)
            as_number, as_float = numeric_forms or (name, name)
            if name.startswith("'"):
                # Earlier releases stored a guard against formulas as part of the name.
                name = cased_name(name)
            self._by_name[name] = position
            self._by_number[as_number].append(position)
            self._by_float[as_float].append(position)

    def find(self, name: str, rounded: bool) -> float:
        """The position of the one category that a name means, or NaN if none or several fit.

        The name must be normalised as the categories' were. `rounded` says that the name has been through a float,
        and so may have lost its last digits.
        """
        value = without_zero_decimals(name)
        if (rounded or "e" in value) and self._is_float_of_several(value):
            # It may well equal one of them, and still have been another.
            return np.nan
        for spelling in (name, value):
            digest = _digest(spelling, self._key)
            if digest in self._by_name:
                return self._by_name[digest]
        if value in _MISSING_NAMES:
            return self._find_word(_MISSING_NAMES)
        if self._is_yes_or_no and value in YES:
            return self._find_word(YES)
        if self._is_yes_or_no and value in NO:
            return self._find_word(NO)
        if not _NUMBER.fullmatch(value):
            return np.nan
        position = self._find_number(value, may_be_rounded=rounded or "e" in value)
        if np.isnan(position) and "." in value:
            return self._find_number(_across_float32(value), may_be_rounded=False)
        return position

    def _is_float_of_several(self, name: str) -> bool:
        """Whether a name is a long number that several categories round to."""
        if not _NUMBER.fullmatch(name) or abs(float(name.replace(",", "."))) < EXACT_INTEGERS_END:
            return False
        _, as_float = _numeric_forms(name)
        return len(self._by_float.get(_digest(as_float, self._key), [])) > 1

    def _find_word(self, synonyms: Collection[str]) -> float:
        return _only([self._by_name[word] for word in synonyms if word in self._by_name])

    def _find_number(self, number: str, may_be_rounded: bool) -> float:
        as_number, as_float = _numeric_forms(number)
        position = _only(self._by_number.get(_digest(as_number, self._key), []))
        if np.isnan(position) and may_be_rounded:
            return _only(self._by_float.get(_digest(as_float, self._key), []))
        return position


def are_personal(names: list[str]) -> bool:
    """Whether any name is an e-mail address or a long number, such as that of a card or a passport."""
    return any(_PERSONAL.search(name) for name in names)


def key_for(names: list[str]) -> str:
    """A key that only these names give. It is not random, so that the same rows give the same model."""
    return hashlib.blake2b("\n".join(names).encode(), digest_size=_KEY_BYTES).hexdigest()


def digests_of(names: list[str], key: str) -> list[str]:
    """For each name, the digests of the forms by which it is found, with spaces between them."""
    return [" ".join(_digest(form, key) for form in _forms(name)) for name in names]


def _only(positions: list[int]) -> float:
    """The one position in a list, or NaN if it has none or several."""
    return positions[0] if len(positions) == 1 else np.nan


def _digest(text: str, key: str) -> str:
    """The keyed digest of a text. Without a key, and for a missing value, it is the text itself."""
    if not key or text in _MISSING_NAMES:
        return text
    return hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES, key=key.encode()).hexdigest()


def _forms(name: str) -> list[str]:
    """The name and, for a number that can be spelt otherwise, its two `_numeric_forms`."""
    if _SHORT_WHOLE_NUMBER.fullmatch(name) or not _NUMBER.fullmatch(name):
        return [name]
    return [name, *_numeric_forms(name)]


def _numeric_forms(number: str) -> tuple[str, str]:
    """The plainest spelling of a number, and that of the float nearest to it."""
    number = number.replace(",", ".")
    return _plainest(number), _plainest(repr(float(number)))


def _across_float32(number: str) -> str:
    """A fraction's spelling on the other side of float32: 9.989999771118164 for 9.99, and the reverse."""
    value = np.array(float(number))
    if not np.isfinite(value) or value == value.round():
        return number
    widened = as_float32(value)
    return repr(float(as_written(value) if widened == value else widened))


def _plainest(number: str) -> str:
    """A number with no exponent, and with no sign or zero that it can do without."""
    text = f"{Decimal(number):zf}"
    return text.rstrip("0").rstrip(".") if "." in text else text
