"""Prepares a user's table."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..settings.datasets import Table
from . import splits
from .audit import audit
from .dataset import DatasetWriter
from .features import OWN_FEATURES
from .folds import TEST, forward_folds, inseparable, stratified_folds, twins
from .packing import pack
from .schema import Column, Schema
from .table.categories import read_categories
from .table.cost_file import read_amounts
from .table.dates import date_order, looks_like_dates, read_dates
from .table.labels import read_labels
from .table.numbers import currencies, decimal_mark, has_leading_zeros, looks_numeric, read_numbers
from .table.sheet import Sheet

MAX_CATEGORIES = 1_000_000
MAX_FEATURES = 50_000
# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
_LEAST_IDS, _ID_REPEATS, _ID_SAMPLE = 20, 0.02, 100_000
_OR_DECLARE = ". Correct it, list the value under `missing`, or list the column under `categories`"


def prepare_table(settings: Table, sheet: Sheet, amounts: dict[str, bool], folds: int, writer: DatasetWriter) -> None:
    """`amounts` names the columns of per-row costs, and says whether each is known when deciding."""
    unknown_yet = [name for name, known in amounts.items() if not known]
    reserved = [settings.label, *filter(None, (settings.group, settings.time)), *settings.drop, *unknown_yet]
    withheld, forced = ([sheet.find(name) for name in names] for names in (reserved, settings.categories))

    arrays = {"y": read_labels(sheet, settings.label, settings.positive), "rows": np.arange(len(sheet))}
    if (groups := _groups(sheet, settings)) is not None:
        arrays["groups"] = groups
    if amounts:
        arrays["amounts"] = np.column_stack([read_amounts(sheet, name) for name in amounts])
    if index := [name for name in sheet.index if name not in {*withheld, *forced, *amounts}]:
        sheet.notes.append(f"{sheet.path.name}: left out the index that was saved with no name.")
    # In the order of their names, so that reordering a file's columns changes nothing.
    names = sorted(sheet.headers.keys() - {*withheld, *index})
    read = {name: _read_column(sheet, name, name in forced, writer.warnings) for name in names}
    typed = [it for it in read.values() if it is not None]
    same = twins([values for _, values in typed] or [arrays["rows"] + 0.0])
    if folds == 1:
        assigned = _split(settings, arrays["y"], groups)
        train = assigned == 0
    else:
        if groups is not None and settings.time:
            parts = forward_folds(groups, folds, settings.split[2])
        else:
            arrays["groups"] = inseparable(same, groups)
            parts = stratified_folds(arrays["groups"], arrays["y"], folds, settings.split[2], settings.seed)
        train = parts != TEST
    columns, values = _varying(sheet, typed, train)
    writer.packing, arrays["x"] = pack(values)
    arrays |= {name: arrays[name].astype(np.int32) for name in arrays.keys() & {"rows", "groups"}}
    if folds == 1:
        writer.append_splits(assigned, arrays)
    else:
        assigned = writer.append_folds(parts, arrays)
    headers = {name: header for name, header in sheet.headers.items() if name not in (withheld[0], *index)}
    writer.schema = Schema(_with_file_marks(columns), sheet.dialect.missing, headers, sheet.delimiter)
    writer.amounts = list(amounts)
    writer.notes += sheet.notes
    if others := dict.fromkeys(withheld[1:]):
        writer.notes.append(f"Not used as features: {', '.join(others)}.")
    writer.warnings += audit(columns, values, arrays["y"], assigned, same)


def _groups(sheet: Sheet, settings: Table) -> np.ndarray | None:
    """Each row's group, or its period in time order, where those stay whole."""
    if settings.group:
        groups = read_categories(sheet, settings.group)
        sheet.require(settings.group, ~groups.among([""]), "{} is no group. Fill it in, or remove the row")
        return groups.codes
    if not settings.time:
        return None
    dated = looks_like_dates(sheet, settings.time)
    times = read_dates(sheet, settings.time) if dated else read_numbers(sheet, settings.time, " or a date")
    sheet.require(settings.time, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
    if dated and len(np.unique(np.floor(times))) >= _ENOUGH_DAYS:
        times = np.floor(times)
    return np.unique(times, return_inverse=True)[1]


def _split(settings: Table, labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    if groups is None:
        return splits.stratified(labels, settings.split, settings.seed)
    if settings.time:
        return splits.time_ordered(groups, settings.split)
    return splits.grouped(groups, labels, settings.split, settings.seed)


def _varying(
    sheet: Sheet, typed: list[tuple[Column, np.ndarray]], train: np.ndarray
) -> tuple[list[Column], list[np.ndarray]]:
    """The columns that vary among the training rows. Notes how each was read."""
    kept, kinds, first = [], defaultdict(list), int(train.argmax())
    for column, values in typed:
        differs = ~np.isnan(values) if np.isnan(values[first]) else values != values[first]
        if not (differs & train).any():
            kinds["Left out, as the same in every training row"].append(column.name)
            continue
        kept.append((column, values))
        count, what = (len(column.categories), "values") if column.categories else (np.isnan(values).sum(), "missing")
        kinds[f"Read as {column.kind}"].append(column.name + f" ({count:,} {what})" * bool(count))
    sheet.notes += [f"{kind}: {', '.join(listed)}." for kind, listed in sorted(kinds.items())]
    if not kept:
        raise InputError(f"{sheet.path} has no column that varies, apart from the label, ids and those dropped")
    if (width := sum(min(len(column.categories), OWN_FEATURES) + 1 for column, _ in kept)) > MAX_FEATURES:
        raise InputError(f"{sheet.path} would give {width:,} features; the limit is {MAX_FEATURES:,}")
    return [column for column, _ in kept], [values for _, values in kept]


def _read_column(sheet: Sheet, name: str, as_category: bool, warnings: list[str]) -> tuple[Column, np.ndarray] | None:
    """None for an id."""
    if not as_category:
        if looks_numeric(sheet, name):
            if not has_leading_zeros(sheet, name):
                if len(signs := currencies(sheet, name)) > 1:
                    warnings.append(
                        f"the column {name!r} mixes {' and '.join(sorted(signs))}, which were not converted"
                    )
                return Column(name, decimal=decimal_mark(sheet, name)), read_numbers(sheet, name, _OR_DECLARE)
            sheet.notes.append(f"{name}: some values have leading zeros, so they are codes, not numbers.")
        elif looks_like_dates(sheet, name):
            return Column(name, "date", day_first=date_order(sheet, name)), read_dates(sheet, name, _OR_DECLARE)
        if _is_id(sheet, name):
            warnings.append(f"the column {name!r} looks like an id, as hardly a value repeats. It was left out")
            return None
    categories = read_categories(sheet, name)
    if (count := len(categories.names)) > MAX_CATEGORIES:
        raise InputError(
            f"{sheet.path}: the column {name!r} has {count:,} categories, over {MAX_CATEGORIES:,}; drop it"
        )
    return Column(name, "category", categories.names), categories.codes.astype(float)


def _is_id(sheet: Sheet, name: str) -> bool:
    """By the share of rows that repeat a value. A sample of the rows shows that share times its own."""
    rows, cells = len(sheet), sheet.column(name)
    if rows > _ID_SAMPLE:
        cells = cells.take(np.sort(np.random.default_rng(0).choice(rows, _ID_SAMPLE, replace=False)))
    repeats = len(cells) - len(sheet.text(name, cells).unique())
    return rows >= _LEAST_IDS and repeats <= _ID_REPEATS * len(cells) ** 2 / rows


def _with_file_marks(columns: list[Column]) -> list[Column]:
    """A column that showed no decimal mark or order of dates takes that of the others, for new rows."""
    marks, orders = {it.decimal for it in columns} - {None}, {it.day_first for it in columns} - {None}
    mark, order = marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None
    return [
        replace(it, decimal=it.decimal or mark)
        if it.kind == "number"
        else replace(it, day_first=order)
        if it.kind == "date" and it.day_first is None
        else it
        for it in columns
    ]
