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
from .folds import TEST, forward_folds, inseparable, stratified_folds
from .schema import Column, Schema
from .table.categories import read_categories
from .table.cost_file import read_amounts
from .table.dates import looks_like_dates, read_dates
from .table.labels import read_labels
from .table.numbers import looks_numeric, read_numbers
from .table.sheet import Sheet

MAX_CATEGORIES = 1_000_000
MAX_FEATURES = 50_000
# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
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
    # In the order of their names, so that reordering a file's columns changes nothing.
    names = sorted(sheet.headers.keys() - withheld)
    typed = [_read_column(sheet, name, name in forced) for name in names]
    if folds == 1:
        assigned = _split(settings, arrays["y"], groups)
        writer.schema, arrays["x"] = _varying(sheet, typed, assigned == 0)
        writer.append_splits(assigned, arrays)
    else:
        if groups is not None and settings.time:
            parts = forward_folds(groups, folds, settings.split[2])
        else:
            arrays["groups"] = inseparable(
                np.column_stack([values for _, values in typed] or [arrays["rows"] + 0.0]), groups
            )
            parts = stratified_folds(arrays["groups"], arrays["y"], folds, settings.split[2], settings.seed)
        writer.schema, arrays["x"] = _varying(sheet, typed, parts != TEST)
        assigned = writer.append_folds(parts, arrays)
    headers = {name: header for name, header in sheet.headers.items() if name != withheld[0]}
    writer.schema, writer.amounts = replace(writer.schema, headers=headers), list(amounts)
    writer.notes += sheet.notes
    if others := dict.fromkeys(withheld[1:]):
        writer.notes.append(f"Not used as features: {', '.join(others)}.")
    writer.warnings += audit(writer.schema, arrays["x"], arrays["y"], assigned)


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


def _varying(sheet: Sheet, typed: list[tuple[Column, np.ndarray]], train: np.ndarray) -> tuple[Schema, np.ndarray]:
    """The columns that vary among the training rows. Notes how each was read."""
    kept, kinds = [], defaultdict(list)
    for column, values in typed:
        if len(np.unique(values[train])) < 2:
            kinds["Left out, as the same in every training row"].append(column.name)
            continue
        kept.append((column, values))
        count, what = (len(column.categories), "values") if column.categories else (np.isnan(values).sum(), "missing")
        kinds[f"Read as {column.kind}"].append(column.name + f" ({count:,} {what})" * bool(count))
    sheet.notes += [f"{kind}: {', '.join(listed)}." for kind, listed in sorted(kinds.items())]
    if not kept:
        raise InputError(f"{sheet.path} has no column that varies, apart from the label and those dropped")
    columns, values = zip(*kept, strict=True)
    if (width := sum(min(len(column.categories), OWN_FEATURES) + 1 for column in columns)) > MAX_FEATURES:
        raise InputError(f"{sheet.path} would give {width:,} features; the limit is {MAX_FEATURES:,}")
    return Schema(list(columns), sheet.dialect.missing), np.column_stack(values)


def _read_column(sheet: Sheet, name: str, as_category: bool) -> tuple[Column, np.ndarray]:
    if not as_category and looks_numeric(sheet, name):
        return Column(name), read_numbers(sheet, name, _OR_DECLARE)
    if not as_category and looks_like_dates(sheet, name):
        return Column(name, "date"), read_dates(sheet, name, _OR_DECLARE)
    if (count := len(sheet.column(name).unique())) > MAX_CATEGORIES:
        raise InputError(
            f"{sheet.path}: the column {name!r} has {count:,} categories, over {MAX_CATEGORIES:,}; drop it"
        )
    categories = read_categories(sheet, name)
    return Column(name, "category", categories.names), categories.codes.astype(float)
