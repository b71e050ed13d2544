"""Reads columns of numbers, and tells them from columns of codes that only look like numbers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..precision import as_float32
from .number_text import (
    CURRENCY,
    OTHER_MARK,
    WITH_DECIMAL_POINT,
    ParsedNumbers,
    are_numbers,
    as_floats,
    fits_mark,
    parse_tidied,
    tidied,
    with_nulls,
)
from .sheet import Sheet, flags, is_text, matches, may_contain

# A number as a program writes it, which Arrow reads by itself.
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# The cells that must all be plain numbers before Arrow is tried on the whole column.
_TRIAL_CELLS = 200
# How programs write a missing number.
_PLAIN_BLANKS = pa.array(["", "NA", "N/A", "null", "NULL"], pa.large_string())
# A column with more distinct values than this is not one of bands.
_MOST_BANDS = 30
# A float tells whole numbers apart only up to 15 digits.
_TOO_MANY_DIGITS = r"\d{16}"
# Tidied amounts that can hardly be prices with three decimals, such as that of a litre of fuel: one whose mark comes
# after two digits or more, and one of two or three digits with no mark, of which it takes a few.
_LONG_BEFORE_MARK = r"\d\d[.,]"
_WITHOUT_MARK = r"^[-+]?[1-9]\d\d?$"
_ENOUGH_WITHOUT_MARK = 3


def is_typed_number(column: pa.Array) -> bool:
    """Whether a column has one of Arrow's types for numbers or durations."""
    kind = column.type
    return (
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_decimal(kind)
        or pa.types.is_duration(kind)
    )


def looks_numeric(sheet: Sheet, name: str) -> bool:
    """Whether most of a column's values are numbers. `read_numbers` then refuses the rest."""
    if is_typed_number(sheet.column(name)):
        return True
    sample = _filled_and_tidied(sheet.sample(name))
    return bool(2 * are_numbers(sample).sum() > len(sample))


def are_bands(sheet: Sheet, name: str) -> bool:
    """Whether a column has a few values, of which many are words or ranges: 1, 2-10, over 10. Those are no typos."""
    if not is_text(sheet.column(name).type) or len(sheet.sample(name).unique()) > _MOST_BANDS:
        return False
    distinct, _ = sheet.distinct(name)
    distinct_text = sheet.text(name, distinct)
    values = tidied(with_nulls(distinct_text).drop_null().unique())
    words = int(np.count_nonzero(~are_numbers(values)))
    return words >= 2 and 3 * words >= len(values)


def has_leading_zeros(sheet: Sheet, name: str) -> bool:
    """Whether a column has only whole numbers, of which some are written as 02134. Such numbers are codes."""
    if not is_text(sheet.column(name).type):
        return False
    sample = with_nulls(sheet.sample(name)).drop_null()
    if not matches(sample, r"^\d+$").all():
        return False
    cells = pc.utf8_ltrim_whitespace(sheet.column(name))
    starting_with_zero = cells.filter(flags(pc.starts_with(cells, "0"))).unique()
    return bool(matches(starting_with_zero, r"^0\d+\s*$").any())


def are_long_codes(sheet: Sheet, name: str) -> bool:
    """Whether a column has only whole numbers, which repeat, and are too long for a float to tell apart."""
    if pa.types.is_floating(sheet.column(name).type):
        return False
    sample = with_nulls(sheet.sample(name)).drop_null()
    if not matches(sample, r"^-?\d+$").all() or not matches(sample, _TOO_MANY_DIGITS).any():
        return False
    return 2 * len(sheet.column(name).unique()) <= len(sheet)


def currencies(sheet: Sheet, name: str) -> set[str]:
    """The signs and codes of the currencies in a sample of a column."""
    if not is_text(sheet.column(name).type):
        return set()
    found = pc.extract_regex(sheet.sample(name), f"(?P<currency>{CURRENCY})").drop_null()
    return set(found.field("currency").to_pylist())


def read_numbers(sheet: Sheet, name: str, fix: str = "") -> np.ndarray:
    """A column as floats, with NaN for a missing value.

    Any other cell that is no number is an error, whose message ends with `fix`.
    """
    mark = decimal_mark(sheet, name)
    numbers = parse_numbers(sheet, name, mark)
    sheet.require(name, ~numbers.unreadable, "{} is not a finite number" + fix)
    sheet.require(name, ~numbers.has_other_mark, f"{{}} does not have the decimal mark {mark!r} of the other values")
    return numbers.values


def parse_numbers(sheet: Sheet, name: str, mark: str | None) -> ParsedNumbers:
    """A column's numbers under a decimal mark, with the doubtful cells marked. Infinity counts as unreadable."""
    values, unreadable, has_other_mark = _parse_column(sheet, name, mark)
    if sheet.dialect.missing:
        codes = _missing_codes(sheet, mark or ".")
        if pa.types.is_float32(sheet.column(name).type):
            codes = as_float32(codes)
        is_missing = np.isin(values, codes)
        values = np.where(is_missing, np.nan, values)
        has_other_mark = has_other_mark & ~is_missing
    is_infinite = np.isinf(values)
    if is_infinite.any():
        values = np.where(is_infinite, np.nan, values)
        unreadable = unreadable | is_infinite
    return ParsedNumbers(values, unreadable, has_other_mark)


def decimal_mark(sheet: Sheet, name: str) -> str | None:
    """A column's decimal mark: as the user says, or else as the column shows, or else as the file does.

    None if no value depends on the mark. If one does, and nothing settles the mark, that is an error.
    """
    cells = sheet.column(name)
    if sheet.dialect.decimal or not is_text(cells.type):
        return sheet.dialect.decimal
    mark_of_sample = mark_of_column(sheet, name)
    if mark_of_sample:
        return mark_of_sample

    # The sample may have missed the few cells that have a mark.
    if not may_contain(cells, ",."):
        return None
    has_comma = flags(pc.match_substring(cells, ","))
    has_mark = has_comma | flags(pc.match_substring(cells, "."))
    if not has_mark.any():
        return None
    with_marks = _filled_and_tidied(sheet.text(name, cells.filter(has_mark).unique()))
    mark = _likelier_mark(sheet, with_marks) or mark_of_file(sheet)
    if mark:
        return mark

    # Semicolons are how decimal-comma countries save, so there 1.234 may be a thousand.
    may_be_thousands = sheet.delimiter == ";" or has_comma.any()
    if may_be_thousands and fits_mark(with_marks, ".").any():
        sheet.require(name, ~has_mark, "{} could have a decimal mark or a thousands mark. Set `decimal` to . or ,")
    return "."


def mark_of_column(sheet: Sheet, name: str) -> str | None:
    """The decimal mark that a sample of a column shows, or None if it shows none."""
    if not is_text(sheet.column(name).type):
        return None
    return _likelier_mark(sheet, _filled_and_tidied(sheet.sample(name)))


def mark_of_file(sheet: Sheet) -> str | None:
    """The decimal mark that a sheet's columns of numbers show, or None if they show none or disagree."""
    keys = [key for key, header in sheet.headers.items() if is_text(sheet.table[header].type)]
    numeric = [key for key in keys if looks_numeric(sheet, key)]
    marks = {mark_of_column(sheet, key) for key in numeric} - {None}
    if not marks:
        marks = {_mark_of_money(sheet, key) for key in numeric} - {None}
    return marks.pop() if len(marks) == 1 else None


def _likelier_mark(sheet: Sheet, text: pa.Array) -> str | None:
    """The decimal mark that more of the tidied texts fit, or None if as many fit each."""
    if sheet.dialect.missing:
        # A program may write the code -999 as -999.0, whatever the file's mark.
        is_missing = np.isin(parse_tidied(text, ".").values, _missing_codes(sheet, "."))
        text = text.filter(~is_missing)
    with_dot = fits_mark(text, ".").sum()
    with_comma = fits_mark(text, ",").sum()
    if with_dot == with_comma:
        return None
    return "." if with_dot > with_comma else ","


def _mark_of_money(sheet: Sheet, name: str) -> str | None:
    """The decimal mark of a column of money, if the mark before the last three digits of its amounts parts thousands.

    None if the column is no money, or its mark stays in doubt.
    """
    signs = currencies(sheet, name)
    if not signs:
        return None
    amounts = _filled_and_tidied(sheet.text(name, sheet.column(name).unique()))
    marks = [mark for mark in OTHER_MARK if flags(pc.match_substring(amounts, mark)).any()]
    if len(marks) != 1:
        return None
    (thousands_mark,) = marks
    mark = OTHER_MARK[thousands_mark]
    if _likelier_mark(sheet, amounts) == thousands_mark:
        return None

    # With three decimals, 850 would be written 850.000, or else others would have lost a last zero too.
    if matches(amounts, _WITHOUT_MARK).sum() >= _ENOUGH_WITHOUT_MARK:
        return mark
    # Otherwise the way of the file's country must agree with the currency's, or with the size of the amounts.
    if mark != ("," if sheet.delimiter == ";" else "."):
        return None
    if all(re.fullmatch(WITH_DECIMAL_POINT, sign) for sign in signs):
        return mark if mark == "." else None
    return mark if matches(amounts, _LONG_BEFORE_MARK).any() else None


def _missing_codes(sheet: Sheet, mark: str) -> np.ndarray:
    """The numbers that the user declared as missing. If one infinity is, so is the other."""
    written = pa.array([code.strip() for code in sheet.dialect.missing], pa.large_string())
    codes = parse_tidied(tidied(written), mark).values
    if np.isinf(codes).any():
        return np.append(codes, [np.inf, -np.inf])
    return codes


def _parse_column(sheet: Sheet, name: str, mark: str | None) -> ParsedNumbers:
    values = _typed_values(sheet.column(name))
    if values is None and mark != ",":
        values = _plain_values(sheet, name)
    if values is not None:
        no_cells = np.zeros(len(values), bool)
        return ParsedNumbers(values, unreadable=no_cells, has_other_mark=no_cells)
    # Each distinct cell is read only once.
    encoded = sheet.text(name).dictionary_encode("encode")
    distinct = parse_tidied(tidied(with_nulls(encoded.dictionary)), mark or ".")
    codes = encoded.indices.to_numpy()
    return ParsedNumbers(distinct.values[codes], distinct.unreadable[codes], distinct.has_other_mark[codes])


def _typed_values(column: pa.Array) -> np.ndarray | None:
    """The floats of a column whose type is numeric or boolean, with a duration in seconds. None for other types."""
    if pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    if pa.types.is_decimal(column.type):
        # By way of its text, a decimal becomes the same float as it does in a CSV file.
        return as_floats(column.cast(pa.string()))
    if is_typed_number(column) or pa.types.is_boolean(column.type):
        return as_floats(column)
    return None


def _plain_values(sheet: Sheet, name: str) -> np.ndarray | None:
    """The floats of a column of text by Arrow's quick parser. None unless all are written as a program writes them."""
    cells = sheet.column(name)
    if not is_text(cells.type) or not matches(sheet.sample(name, _TRIAL_CELLS), _PLAIN_NUMBER).all():
        return None
    is_blank = pc.is_in(cells, _PLAIN_BLANKS)
    try:
        return as_floats(pc.if_else(is_blank, None, cells) if is_blank.true_count else cells)
    except pa.ArrowInvalid:
        return None


def _filled_and_tidied(text: pa.Array) -> pa.Array:
    return tidied(with_nulls(text).drop_null())
