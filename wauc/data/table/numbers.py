"""Numbers as people write them: either decimal mark, thousands, currencies, percentages and brackets."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Sheet, flags, is_text

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_STYLES = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?$",
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?%?$",
}
_CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|kr\.?|zł|Kč|Ft|lei|\x{440}\x{443}\x{431}\.?|Rs\.?|Rp\.?|S?Fr\.|円|元|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK"
    "|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ARS|ZAR|SGD|HKD|KRW|AED|SAR|ILS|IDR|THB|MYR|NGN"
)
_TIDYING = (
    (r'^="(.*)"$|^\'(.*)$', r"\1\2"),
    (rf"^([-+(\x{{2212}}]?)(?:{_CURRENCY})[\s\pZ]*|[\s\pZ]*(?:{_CURRENCY})(\)?)$", r"\1\2"),
    ("[\u2212\u2013]", "-"),
    (r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2"),
    ("[ '\u2019\u00a0\u202f\u2009](\\d{3}|%)", r"\1"),
)
# Among numbers, these mean that the value is missing; among words they may be a category.
_NO_NUMBER = pa.array(["-", "--", "?", ".", "none", "nil", "missing"], pa.large_string())
_INFINITE = r"(?i)^[-+]?inf(inity)?$"
_MOST_BANDS = 30
_USUAL_BLANKS = pa.array(["", "NA", "N/A", "null", "NULL"], pa.large_string())


def is_typed_number(column: pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    return any(is_kind(column.type) for is_kind in kinds)


def looks_numeric(sheet: Sheet, name: str) -> bool:
    """True if most values are numbers. `read_numbers` then refuses the rest."""
    if is_typed_number(sheet.column(name)):
        return True
    sample = _tidied(_number_text(sheet.sample(name)).drop_null())
    return bool(2 * _are_numbers(sample).sum() > len(sample))


def are_bands(sheet: Sheet, name: str) -> bool:
    """Whether a column has a few values, of which many are words or ranges: 1, 2-10, over 10. Those are no typos."""
    if not is_text(sheet.column(name).type) or len(sheet.sample(name).unique()) > _MOST_BANDS:
        return False
    values = _tidied(_number_text(sheet.text(name, sheet.column(name).unique())).drop_null().unique())
    words = int(np.count_nonzero(~_are_numbers(values)))
    return words >= 2 and 3 * words >= len(values)


def _are_numbers(text: pa.Array) -> np.ndarray:
    return np.logical_or.reduce([_matches(text, pattern) for pattern in (*_STYLES.values(), _INFINITE)])


def has_leading_zeros(sheet: Sheet, name: str) -> bool:
    """Whether a column of numbers is of whole ones, some written as 02134. Those are codes."""
    if (
        not is_text(sheet.column(name).type)
        or not _matches(_number_text(sheet.sample(name)).drop_null(), r"^\d+$").all()
    ):
        return False
    cells = pc.utf8_ltrim_whitespace(sheet.column(name))
    return bool(_matches(cells.filter(flags(pc.starts_with(cells, "0"))).unique(), r"^0\d+\s*$").any())


def are_long_codes(sheet: Sheet, name: str) -> bool:
    """Whether a column of numbers is of whole ones that repeat, and are too long for a float to tell apart."""
    if pa.types.is_floating(sheet.column(name).type):
        return False
    sample = _number_text(sheet.sample(name)).drop_null()
    is_long = _matches(sample, r"^-?\d+$").all() and _matches(sample, r"\d{16}").any()
    return bool(is_long and 2 * len(sheet.column(name).unique()) <= len(sheet))


def read_numbers(sheet: Sheet, name: str, fix: str = "") -> np.ndarray:
    """Float64, with NaN for a missing value. Any other cell that is no number stops the reading."""
    mark = decimal_mark(sheet, name)
    values, unreadable, other_mark = parse_numbers(sheet, name, mark)
    sheet.require(name, ~unreadable, f"{{}} is not a finite number{fix}")
    sheet.require(name, ~other_mark, f"{{}} does not have the decimal mark {mark!r} of the other values")
    return values


def parse_numbers(sheet: Sheet, name: str, mark: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values; the cells that cannot be read, which get NaN; and those that could only with the other mark."""
    column = sheet.column(name)
    unreadable = other_mark = np.zeros(len(column), bool)
    if pa.types.is_duration(column.type):
        values = column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    elif is_typed_number(column) or pa.types.is_boolean(column.type):
        values = _floats(column.cast(pa.string()) if pa.types.is_decimal(column.type) else column)
    elif (plain := _plain(sheet, name, mark)) is not None:
        values = plain
    else:
        encoded = sheet.text(name).dictionary_encode("encode")
        parsed = _parsed(_tidied(_number_text(encoded.dictionary)), mark or ".")
        values, unreadable, other_mark = (it[encoded.indices.to_numpy()] for it in parsed)
    if sheet.dialect.missing:
        declared = np.isin(values, _missing_codes(sheet, mark))
        values, other_mark = np.where(declared, np.nan, values), other_mark & ~declared
    if (infinite := np.isinf(values)).any():
        values, unreadable = np.where(infinite, np.nan, values), unreadable | infinite
    return values, unreadable, other_mark


def decimal_mark(sheet: Sheet, name: str) -> str | None:
    """What the user says, or else the column, or else the file. None if no value depends on it."""
    if sheet.dialect.decimal or not is_text(sheet.column(name).type):
        return sheet.dialect.decimal
    if mark := mark_of_column(sheet, name):
        return mark
    cells = sheet.column(name)
    dots, commas = (flags(pc.match_substring(cells, it)) for it in ".,")
    if not (dots | commas).any():
        return None
    separated = _tidied(_number_text(sheet.text(name, cells.filter(dots | commas).unique())).drop_null())
    if mark := _likelier_mark(sheet, separated) or mark_of_file(sheet):
        return mark
    # Semicolons are how decimal-comma countries save, so there 1.234 may be a thousand.
    if (sheet.delimiter != ";" and not commas.any()) or not _matches(separated, _STYLES["."]).any():
        return "."
    sheet.require(name, ~(dots | commas), "{} could have a decimal mark or a thousands mark. Set `decimal` to . or ,")
    return None


def mark_of_column(sheet: Sheet, name: str) -> str | None:
    """What a sample of its values shows, if it shows anything."""
    if not is_text(sheet.column(name).type):
        return None
    return _likelier_mark(sheet, _tidied(_number_text(sheet.sample(name)).drop_null()))


def mark_of_file(sheet: Sheet) -> str | None:
    texts = [name for name in sheet.headers if is_text(sheet.table[sheet.headers[name]].type)]
    marks = {mark_of_column(sheet, name) for name in texts if looks_numeric(sheet, name)} - {None}
    return marks.pop() if len(marks) == 1 else None


def currencies(sheet: Sheet, name: str) -> set[str]:
    if not is_text(sheet.column(name).type):
        return set()
    found = pc.extract_regex(sheet.sample(name), f"(?P<sign>{_CURRENCY})").drop_null()
    return set(found.field("sign").to_pylist())


def _likelier_mark(sheet: Sheet, text: pa.Array) -> str | None:
    if sheet.dialect.missing:
        # A program may write the code -999 as -999.0, whatever the file's mark.
        text = text.filter(~np.isin(_parsed(text, ".")[0], _missing_codes(sheet, ".")))
    dots, commas = (_matches(text, pattern).sum() for pattern in _STYLES.values())
    return None if dots == commas else "." if dots > commas else ","


def _missing_codes(sheet: Sheet, mark: str | None) -> np.ndarray:
    codes = _parsed(_tidied(pa.array([it.strip() for it in sheet.dialect.missing], pa.large_string())), mark or ".")[0]
    return np.append(codes, [np.inf, -np.inf]) if np.isinf(codes).any() else codes


def _plain(sheet: Sheet, name: str, mark: str | None) -> np.ndarray | None:
    """The quick way, for numbers as a program writes them."""
    if mark != "," and is_text((cells := sheet.column(name)).type) and _matches(sheet.sample(name, 200), _PLAIN).all():
        with suppress(pa.ArrowInvalid):
            return _floats(pc.if_else(pc.is_in(cells, _USUAL_BLANKS), None, cells))
    return None


def _parsed(text: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    other = "," if mark == "." else "."
    fits, values = {it: _matches(text, _STYLES[it]) for it in (other, mark)}, np.full(len(text), np.nan)
    for own, thousands in ((other, mark), (mark, other)):
        plain = pc.replace_substring(pc.replace_substring(text.filter(fits[own]), thousands, ""), ",", ".")
        values[fits[own]] = _floats(pc.utf8_rtrim(plain, "%")) / np.where(flags(pc.ends_with(plain, "%")), 100, 1)
    values[_matches(text, _INFINITE)] = np.inf
    # A column of 1 and 0 may come back from another program as true and false.
    for word, value in (("true", 1), ("false", 0)):
        values[flags(pc.equal(pc.utf8_lower(text), word))] = value
    return values, np.isnan(values) & flags(text.is_valid()), fits[other] & ~fits[mark]


def _floats(column: pa.Array) -> np.ndarray:
    floats = column if pa.types.is_float64(column.type) else column.cast(pa.float64(), safe=False)
    return floats.to_numpy(zero_copy_only=False)


def _number_text(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _NO_NUMBER), None, text)


def _tidied(text: pa.Array) -> pa.Array:
    if not _matches(text, r"[^-+\d.,]|-$").any():
        return text
    # Only where there are full-width digits, as this would also turn a power into a digit.
    text = pc.if_else(pc.match_substring_regex(text, "[\uff10-\uff19]"), pc.utf8_normalize(text, "NFKC"), text)
    for pattern, replacement in _TIDYING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))
