"""Prepares a user's table."""

from pathlib import Path

import numpy as np

from wauc.errors import InputError

from ...config.datasets import Table
from .. import splits
from ..prepared import SPLITS, PreparedWriter
from .audit import audit
from .categories import Categories, read_categories
from .cost_file import read_amounts
from .dates import looks_like_dates, read_dates
from .encoder import CategoryColumn, Column, DateColumn, Encoder, NumberColumn, Values, take
from .labels import read_labels
from .numbers import looks_numeric, read_numbers
from .reader import read_table
from .sheet import Sheet

MAX_CATEGORIES = 1_000_000
MAX_FEATURES = 50_000
# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
_OR_DECLARE = ". Correct it, list the value under `missing`, or list the column under `categories`"


def prepare_table(settings: Table, path: Path, amounts: dict[str, bool], writer: PreparedWriter) -> None:
    """`amounts` names the columns of per-row costs, and says whether each is known when deciding."""
    sheet = read_table(path, settings, [settings.label, *settings.drop])
    unknown_yet = [name for name, known in amounts.items() if not known]
    reserved = [settings.label, *filter(None, (settings.group, settings.time)), *settings.drop, *unknown_yet]
    withheld, forced = ([sheet.find(name) for name in names] for names in (reserved, settings.categories))

    arrays = {"y": read_labels(sheet, settings.label, settings.positive), "rows": np.arange(len(sheet))}
    assigned = _split(sheet, settings, arrays)
    if amounts:
        arrays["amounts"] = np.column_stack([read_amounts(sheet, name) for name in amounts])
    # In the order of their names, so that reordering a file's columns changes nothing.
    names = sorted(sheet.headers.keys() - withheld)
    encoder, values = _fit(sheet, names, forced, np.flatnonzero(assigned == 0))

    for index, split in enumerate(SPLITS):
        rows = np.flatnonzero(assigned == index)
        for start in range(0, len(rows), encoder.chunk_rows):
            chunk = rows[start : start + encoder.chunk_rows]
            writer.append(split, {"x": encoder.encode(values, chunk)} | {key: it[chunk] for key, it in arrays.items()})
    writer.encoder, writer.amounts = encoder.to_json(), list(amounts)
    writer.notes += sheet.notes
    if others := dict.fromkeys(withheld[1:]):
        writer.notes.append(f"Not used as features: {', '.join(others)}.")
    writer.warnings += audit(values, arrays["y"], assigned)


def _split(sheet: Sheet, settings: Table, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Adds `groups` to the arrays where whole groups or periods stay together."""
    if settings.group:
        groups = read_categories(sheet, settings.group)
        sheet.require(settings.group, ~groups.among([""]), "{} is no group. Fill it in, or remove the row")
        arrays["groups"] = groups.codes
        return splits.grouped(groups.codes, arrays["y"], settings.split, settings.seed)
    if settings.time:
        dated = looks_like_dates(sheet, settings.time)
        times = read_dates(sheet, settings.time) if dated else read_numbers(sheet, settings.time, " or a date")
        sheet.require(settings.time, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
        if dated and len(np.unique(np.floor(times))) >= _ENOUGH_DAYS:
            times = np.floor(times)
        arrays["groups"] = np.unique(times, return_inverse=True)[1]
        return splits.time_ordered(arrays["groups"], settings.split)
    return splits.stratified(arrays["y"], settings.split, settings.seed)


def _fit(sheet: Sheet, names: list[str], forced: list[str], train: np.ndarray) -> tuple[Encoder, dict[str, Values]]:
    columns: list[Column] = []
    values: dict[str, Values] = {}
    kinds: dict[str, list[str]] = {}
    for name in names:
        column, read = _fit_column(sheet, name, name in forced, train)
        trained = take(read, train)
        if len(np.unique(trained.codes if isinstance(trained, Categories) else trained)) < 2:
            kinds.setdefault("Left out, as the same in every training row", []).append(name)
            continue
        columns.append(column)
        values[name] = read
        if isinstance(column, CategoryColumn):
            pooled = len(trained.names) - len(column.categories)
            detail = f" ({len(trained.names):,} values{f', the {pooled:,} rarest pooled' if pooled else ''})"
        else:
            missing = np.count_nonzero(np.isnan(take(read, slice(None))))
            detail = f" ({missing:,} missing)" if missing else ""
        kinds.setdefault(f"Read as {column.kind}", []).append(name + detail)
    sheet.notes += [f"{kind}: {', '.join(listed)}." for kind, listed in sorted(kinds.items())]
    encoder = Encoder(columns, sheet.dialect.missing)
    if not columns:
        raise InputError(f"{sheet.path} has no column that varies, apart from the label and those dropped")
    if encoder.width > MAX_FEATURES:
        raise InputError(f"{sheet.path} would give {encoder.width:,} features; the limit is {MAX_FEATURES:,}")
    return encoder, values


def _fit_column(sheet: Sheet, name: str, as_category: bool, train: np.ndarray) -> tuple[Column, Values]:
    if not as_category and looks_numeric(sheet, name):
        numbers = read_numbers(sheet, name, _OR_DECLARE)
        return NumberColumn.fit(name, numbers[train]), numbers
    if not as_category and looks_like_dates(sheet, name):
        days = read_dates(sheet, name, _OR_DECLARE)
        return DateColumn.fit(name, days[train]), days
    if (count := len(sheet.column(name).unique())) > MAX_CATEGORIES:
        raise InputError(
            f"{sheet.path}: the column {name!r} has {count:,} categories, over {MAX_CATEGORIES:,}; drop it"
        )
    categories = read_categories(sheet, name)
    return CategoryColumn.fit(name, take(categories, train)), categories
