"""Reads numbers as people write them: with either decimal mark, thousands, currencies, percentages and brackets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import flags, matches

# For each decimal mark, the other mark, which then separates thousands.
OTHER_MARK = {".": ",", ",": "."}

_EXPONENT = r"([eE][-+]?\d+)?"
# The whole parts of 1,234,567 and of India's 12,34,567; and that of 1.234.567.
_GROUPED_BY_COMMAS = r"[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}"
_GROUPED_BY_DOTS = r"[1-9]\d{0,2}(\.\d{3})+"
# A tidied number, for each decimal mark.
_NUMBER_WITH_MARK = {
    ".": rf"^[-+]?((\d+|{_GROUPED_BY_COMMAS})(\.\d*)?|\.\d+){_EXPONENT}%?$",
    ",": rf"^[-+]?((\d+|{_GROUPED_BY_DOTS})(,\d*)?|,\d+){_EXPONENT}%?$",
}
_INFINITY = r"(?i)^[-+]?inf(inity)?$"
# Signs such as US$, short words (the Cyrillic one is the rouble's), and codes. In Arrow's syntax, not Python's.
CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}"
    r"|kr\.?|zł|Kč|Ft|lei|\x{440}\x{443}\x{431}\.?|Rs\.?|Rp\.?|S?Fr\.|円|元"
    "|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK"
    "|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ARS|ZAR|SGD|HKD|KRW|AED|SAR|ILS|IDR|THB|MYR|NGN"
)
# The currencies whose countries write a decimal point. Brazil's R$ is none of them.
WITH_DECIMAL_POINT = (
    r"(?!R\$)[A-Z]{0,3}[$£¥₹₩₪฿₦₱]|Rs\.?|S?Fr\.|円|元"
    "|USD|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|MXN|SGD|HKD|KRW|AED|SAR|ILS|THB|MYR|NGN"
)
# Spaces of any width.
_SPACES = r"[\s\pZ]*"
# Each pattern with its replacement, in the order in which they are applied.
_TIDYING = {
    # A spreadsheet's ways to keep a number as text: ="12" and '12.
    r'^="(.*)"$|^\'(.*)$': r"\1\2",
    # A typographer's minus or dash.
    "[\u2212\u2013\u2014]": "-",
    # An accountant's zero, which is a dash beside a currency.
    rf"^((?:{CURRENCY}){_SPACES}--?|--?{_SPACES}(?:{CURRENCY}))$": "0",
    # A currency before or after the number, inside any sign or bracket.
    rf"^([-+(]?){_SPACES}(?:{CURRENCY}){_SPACES}|{_SPACES}(?:{CURRENCY}){_SPACES}([-)]?)$": r"\1\2",
    # A space or an apostrophe between thousands, or before a per cent sign.
    "[ '\u2019\u00a0\u202f\u2009](\\d{3}|%)": r"\1",
    # A dash in place of the cents, as in 12,-.
    r"(\d[.,])--?$": r"\1",
    # An accountant's negative numbers: (12) and 12-.
    rf"^\({_SPACES}(.+?){_SPACES}\)$|^([\d.,]+){_SPACES}-$": r"-\1\2",
}
# What only a number that needs tidying has.
_UNTIDY = r"[^-+\d.,]|-$"
_FULL_WIDTH_DIGIT = "[\uff10-\uff19]"
# Among numbers, these mean that the value is missing; among words they may be a category.
_NO_NUMBER = pa.array(["-", "--", "\u2013", "\u2014", "?", ".", "none", "nil", "missing"], pa.large_string())


class ParsedNumbers(NamedTuple):
    """The numbers of some cells, and which cells are doubtful."""

    # NaN for a cell that is blank or unreadable.
    values: np.ndarray
    # A mask of the cells that are filled, and hold no number.
    unreadable: np.ndarray
    # A mask of the cells that could be read only with the other decimal mark.
    has_other_mark: np.ndarray


def with_nulls(text: pa.Array) -> pa.Array:
    """The texts, with null for each that means a missing value among numbers, such as a dash."""
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _NO_NUMBER), None, text)


def tidied(text: pa.Array) -> pa.Array:
    """The texts without currencies, brackets and spaces, so that a number has only its sign, digits and marks."""
    if not matches(text, _UNTIDY).any():
        return text
    # Only where there are full-width digits, as this would also turn a power into a digit.
    text = pc.if_else(pc.match_substring_regex(text, _FULL_WIDTH_DIGIT), pc.utf8_normalize(text, "NFKC"), text)
    for pattern, replacement in _TIDYING.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def fits_mark(text: pa.Array, mark: str) -> np.ndarray:
    """A mask of the tidied texts that are a number, if `mark` is the decimal mark."""
    return matches(text, _NUMBER_WITH_MARK[mark])


def are_numbers(text: pa.Array) -> np.ndarray:
    """A mask of the tidied texts that are infinity, or a number with either decimal mark."""
    return fits_mark(text, ".") | fits_mark(text, ",") | matches(text, _INFINITY)


def parse_tidied(text: pa.Array, mark: str) -> ParsedNumbers:
    """The numbers of tidied texts: with the decimal mark `mark` where it fits, and else with the other."""
    other_mark = OTHER_MARK[mark]
    has_mark = fits_mark(text, mark)
    has_other_mark = fits_mark(text, other_mark) & ~has_mark
    values = np.full(len(text), np.nan)
    values[has_mark] = _values(text.filter(has_mark), mark)
    values[has_other_mark] = _values(text.filter(has_other_mark), other_mark)
    values[matches(text, _INFINITY)] = np.inf
    # A column of 1 and 0 may come back from another program as true and false.
    lower_case = pc.utf8_lower(text)
    values[flags(pc.equal(lower_case, "true"))] = 1
    values[flags(pc.equal(lower_case, "false"))] = 0
    unreadable = np.isnan(values) & flags(text.is_valid())
    return ParsedNumbers(values, unreadable, has_other_mark)


def as_floats(cells: pa.Array) -> np.ndarray:
    """Arrow's numbers, or the text of plain numbers, as floats with NaN for a null."""
    if not pa.types.is_float64(cells.type):
        cells = cells.cast(pa.float64(), safe=False)
    return cells.to_numpy(zero_copy_only=False)


def _values(text: pa.Array, mark: str) -> np.ndarray:
    """The numbers of texts that all fit this decimal mark."""
    without_thousands = pc.replace_substring(text, OTHER_MARK[mark], "")
    plain = pc.replace_substring(without_thousands, ",", ".")
    is_percentage = flags(pc.ends_with(plain, "%"))
    return as_floats(pc.utf8_rtrim(plain, "%")) / np.where(is_percentage, 100, 1)
