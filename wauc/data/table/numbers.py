"""Numbers as people write them: either decimal mark, thousands, currencies, percentages and brackets."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Sheet, flags

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_STYLES = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?$",
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?%?$",
}
_TIDYING = (
    (r'^="(.*)"$|^\'(.*)$', r"\1\2"),
    (r"\s*[$€£¥₹]\s*|^(?:USD|EUR|GBP|CHF)\s*|\s*(?:USD|EUR|GBP|CHF)$", ""),
    ("[\u2212\u2013]", "-"),
    (r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2"),
    ("[ '\u2019\u00a0\u202f\u2009](\\d{3}|%)", r"\1"),
)
# Among numbers, these mean that the value is missing; among words they may be a category.
_NO_NUMBER = pa.array(["-", "--", "?", ".", "none", "nil", "missing"], pa.large_string())
_INFINITE = r"(?i)^[-+]?inf(inity)?$"
_SAMPLE = 2000


def is_typed_number(column: pa.Array) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)


def looks_numeric(sheet: Sheet, name: str) -> bool:
    """True if most values are numbers. `read_numbers` then refuses the rest."""
    if is_typed_number(sheet.column(name)):
        return True
    text = _number_text(sheet, name).drop_null()
    sample = _tidied(text.take(np.arange(0, len(text), max(len(text) // _SAMPLE, 1))))
    numeric = np.logical_or.reduce([_matches(sample, pattern) for pattern in (*_STYLES.values(), _INFINITE)])
    return bool(2 * numeric.sum() > len(sample))


def read_numbers(sheet: Sheet, name: str, fix: str = "") -> np.ndarray:
    """Float64, with NaN for a missing value."""
    column = sheet.column(name)
    if is_typed_number(column) or pa.types.is_boolean(column.type):
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        declared = [float(token) for token in sheet.dialect.missing if _matches(pa.array([token]), _PLAIN)[0]]
        values = np.where(np.isin(values, declared), np.nan, values)
    else:
        values = _parsed(sheet, name, fix)
    sheet.require(name, ~np.isinf(values), "{} is not a finite number. Correct it, or empty the cell")
    return values


def _parsed(sheet: Sheet, name: str, fix: str) -> np.ndarray:
    text = _number_text(sheet, name)
    absent = flags(text.is_null())
    if _usual_mark(sheet) == "." and (absent | _matches(text, _PLAIN)).all():
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    text = _tidied(text)
    fits = {mark: absent | _matches(text, pattern) for mark, pattern in _STYLES.items()}
    sheet.require(name, fits["."] | fits[","], f"{{}} is not a finite number{fix}")
    mark = sheet.dialect.decimal or _only_fit(fits)
    if mark is None:
        separated = _matches(text, "[.,]")
        mark = _mark_of_file(sheet) if separated.any() else "."
        if mark is None:
            sheet.require(name, ~separated, "{} could have a decimal mark or a thousands mark. Set `decimal` to . or ,")
    assert mark is not None
    sheet.require(name, fits[mark], f"{{}} does not have the decimal mark {mark!r} of the other values")
    plain = pc.replace_substring(pc.replace_substring(text, "," if mark == "." else ".", ""), ",", ".")
    values = pc.utf8_rtrim(plain, "%").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(flags(pc.ends_with(text, "%")), values / 100, values)


def _usual_mark(sheet: Sheet) -> str | None:
    """Semicolons are how decimal-comma countries save, so there 1.234 may be a thousand."""
    return sheet.dialect.decimal or (None if sheet.delimiter == ";" else ".")


def _only_fit(fits: dict[str, np.ndarray]) -> str | None:
    dots, commas = fits["."].sum(), fits[","].sum()
    return None if dots == commas and fits["."].all() else "." if dots >= commas else ","


def _mark_of_file(sheet: Sheet) -> str | None:
    marks = set(_evidence(sheet))
    return marks.pop() if len(marks) == 1 else None


def _evidence(sheet: Sheet) -> Iterator[str]:
    for name in sheet.headers:
        if pa.types.is_large_string(sheet.column(name).type):
            text = _tidied(_number_text(sheet, name).drop_null()[:_SAMPLE])
            whole = [mark for mark, pattern in _STYLES.items() if _matches(text, pattern).all()]
            if len(whole) == 1:
                yield whole[0]


def _number_text(sheet: Sheet, name: str) -> pa.Array:
    text = sheet.text(name)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _NO_NUMBER), None, text)


def _tidied(text: pa.Array) -> pa.Array:
    if not _matches(text, r"[^-+\d.,]|-$").any():
        return text
    for pattern, replacement in _TIDYING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))
