"""Reads the cells of a label's column: which are blank, in which order the classes stand, and what type they have."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .categories import NO, YES, Categories, normal_value, read_categories
from .sheet import Sheet, flags, is_text

# Programs write these for a missing value, and each may also be the name of a class, as NA is North America's.
BLANK_LIKE = ("na", "n/a", "nan", "null")
# Such a word is common if it has this share of the rows, or this share of the rows of the median class.
_COMMON_AMONG_ROWS = 0.1
_COMMON_AMONG_CLASSES = 0.5
# A name such as EU or APAC. Beside this many, even a rare NA is one of them.
_ABBREVIATION = re.compile(r"[A-Z]{2,5}")
_MANY_ABBREVIATIONS = 4
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?")
_TRUTH_VALUES = {"false": False, "true": True}


def label_categories(sheet: Sheet, name: str, classes: Collection[str] = ()) -> Categories:
    """The categories of a column of labels or decisions, with the empty name for a blank.

    A word of `BLANK_LIKE` is a blank, unless it is one of the `classes`.
    """
    found = read_categories(sheet, name)
    names = ["" if category == "na" else category for category in found.names]
    codes = found.codes.copy()
    for word, has_word in _rows_of_words(sheet, name, {normal_value(label) for label in classes}).items():
        codes[has_word] = len(names)
        names.append(word)
    names_in_use = {names[code] for code in np.flatnonzero(np.bincount(codes))}
    return _rearranged(Categories(names, codes), sorted(names_in_use))


def blank_like_classes(sheet: Sheet, name: str, positive: Collection[str], priced: Collection[str]) -> list[str]:
    """The words of `BLANK_LIKE` that are classes in a training file's column, and so no missing labels.

    The user may name such a class as `positive`, or among the labels that a cost table has `priced`. Otherwise it
    must be common, and stand among other words: beside yes and no, or numbers, it says that a label is unknown.
    """
    rows_of_words = _rows_of_words(sheet, name, BLANK_LIKE)
    if not rows_of_words:
        return []
    named = {normal_value(label) for label in (*positive, *priced)}
    others = label_categories(sheet, name)
    is_other = ~others.among([""])
    other_names = [label for label in others.names if label]
    if all(label in YES | NO or _NUMBER.fullmatch(label) for label in other_names):
        return [word for word in rows_of_words if word in named]

    spellings = pc.utf8_trim_whitespace(sheet.column(name).filter(is_other).unique()).to_pylist()
    are_abbreviations = all(_ABBREVIATION.fullmatch(spelling) for spelling in spellings)
    # Beside named positives the word would count as a negative, where no output shows it.
    would_be_hidden = bool(positive) and len(other_names) > 1 and not are_abbreviations
    row_sizes = np.ones(len(sheet)) if sheet.stands_for is None else sheet.stands_for
    class_sizes = np.bincount(others.codes[is_other], row_sizes[is_other])
    least_size = min(
        _COMMON_AMONG_ROWS * row_sizes.sum(), _COMMON_AMONG_CLASSES * np.median(class_sizes[class_sizes > 0])
    )

    classes = []
    for word, has_word in rows_of_words.items():
        is_common = row_sizes[has_word].sum() >= least_size
        is_abbreviation = word == "na" and are_abbreviations and len(other_names) >= _MANY_ABBREVIATIONS
        if word in named or is_abbreviation or (is_common and not would_be_hidden):
            classes.append(word)
    return classes


def in_class_order(found: Categories) -> Categories:
    """The categories in the order of their numbers, if all are numbers; and else as they are."""
    if not all(_NUMBER.fullmatch(name) for name in found.names):
        return found
    return _rearranged(found, sorted(found.names, key=lambda name: float(name.replace(",", "."))))


def label_type(sheet: Sheet, name: str, outcomes: Sequence[str]) -> str:
    """NumPy's name for the type of a label whose classes are these `outcomes`. Empty for text.

    Where the source has no types, it is the first that writes every class as the file does. So 007 stays text.
    """
    kind = sheet.column(name).type
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.dtype(kind.to_pandas_dtype()).name
    if is_text(kind) and sheet.has_types:
        return ""
    for type_name in ("bool", "int64", "float64"):
        if _holds_exactly(type_name, outcomes):
            return type_name
    return ""


def typed_labels(names: Sequence[str], type_name: str) -> np.ndarray:
    """The names of some classes, as values of a `label_type`."""
    values = [normal_value(name) for name in names]
    if type_name == "bool":
        return np.array([_TRUTH_VALUES[value] for value in values])
    return np.array(values).astype(type_name)


def _holds_exactly(type_name: str, names: Sequence[str]) -> bool:
    """Whether the names are values of a type, and read as the same classes once those values are written."""
    try:
        values = typed_labels(names, type_name)
    except (KeyError, ValueError, OverflowError):
        return False
    written = [normal_value(str(value)) for value in values]
    return bool(names) and np.isfinite(values).all() and written == [normal_value(name) for name in names]


def _rows_of_words(sheet: Sheet, name: str, words: Collection[str]) -> dict[str, np.ndarray]:
    """For each of the `words` that is `BLANK_LIKE`, occurs, and is not declared as missing: a mask of its rows."""
    declared_missing = {normal_value(code) for code in sheet.dialect.missing}
    wanted = [word for word in BLANK_LIKE if word in words and word not in declared_missing]
    if not wanted or not is_text(sheet.column(name).type):
        return {}
    distinct, positions = sheet.distinct(name)
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(distinct))
    cells_of_words = {word: flags(pc.equal(cells, word)) for word in wanted}
    return {word: is_word[positions] for word, is_word in cells_of_words.items() if is_word.any()}


def _rearranged(found: Categories, names: list[str]) -> Categories:
    """The same rows under this list of names, which has every name that a row has."""
    code_of_name = {name: code for code, name in enumerate(names)}
    new_codes = np.array([code_of_name.get(name, 0) for name in found.names], int)
    return Categories(names, new_codes[found.codes])
