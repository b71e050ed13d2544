"""Prepares a user's table."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..capacity import Capacity
from ..errors import InputError
from ..settings.datasets import Table
from ..settings.schema import StudySection
from .assignment import assign, row_weights
from .audit import audit
from .costs import amount_columns
from .dataset import DatasetWriter
from .features import OWN_FEATURES
from .folds import TEST, TRAINING_ONLY, inseparable, twins
from .packing import pack
from .roles import Roles
from .schema import Column, Schema
from .table.categories import NO, YES, read_categories
from .table.dates import date_order, looks_like_dates, read_dates
from .table.labels import read_labels
from .table.numbers import currencies, decimal_mark, has_leading_zeros, looks_numeric, read_numbers
from .table.queues import queue_keys
from .table.reader import with_test_rows
from .table.sheet import Sheet

MAX_CATEGORIES = 1_000_000
MAX_FEATURES = 50_000
# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
_LEAST_IDS, _ID_REPEATS, _ID_SAMPLE = 20, 0.02, 100_000
_OR_DECLARE = ". Correct it, list the value under `missing`, or list the column under `categories`"


def prepare_table(
    settings: Table, sheet: Sheet, study: StudySection, writer: DatasetWriter, test: Sheet | None = None
) -> None:
    given, folds = len(sheet), study.folds
    sheet = with_test_rows(sheet, test, settings.drop) if test else sheet
    amounts = amount_columns(study.costs, sheet.headers)
    unknown_yet = [name for name, known in amounts.items() if not known]
    roles = filter(None, (settings.group, settings.time, settings.weight, *settings.baselines))
    reserved = [settings.label, *roles, *settings.drop, *unknown_yet]
    withheld, forced = ([sheet.find(name) for name in names] for names in (reserved, settings.categories))

    labels, files = read_labels(sheet, settings.label, settings.positive), np.arange(len(sheet)) >= given
    arrays = {"y": labels, "rows": np.arange(len(sheet))}
    if (weights := row_weights(settings, sheet, labels, files)) is not None:
        arrays["weights"] = weights
        sheet.notes.append(f"With their weights, {np.average(labels, weights=weights):.3%} of the rows are positive.")
    beside = {sheet.find(name): read_numbers(sheet, name) for name in amounts}
    groups, stages = _units(sheet, settings, beside)
    if index := [name for name in sheet.index if name not in {*withheld, *forced, *amounts}]:
        sheet.notes.append(f"{sheet.path.name}: left out the index that was saved with no name.")
    # In the order of their names, so that reordering a file's columns changes nothing.
    names = sorted(sheet.headers.keys() - {*withheld, *index})
    read = {name: _read_column(sheet, name, name in forced, writer.warnings) for name in names}
    typed = [it for it in read.values() if it is not None]
    same = twins([values for _, values in typed] or [arrays["rows"] + 0.0])
    if folds > 1 and not settings.time:
        groups = inseparable(same, groups)
    parts = assign(settings, folds, labels, groups, 2 * files if test else stages)
    columns, values = _varying(sheet, typed, parts == TRAINING_ONLY if folds == 1 else parts != TEST)

    writer.roles = _roles(sheet, settings, columns, beside, "file" if test else "")
    if (capacity := Capacity.parse(study.capacity)) and capacity.per:
        queue = writer.roles.queue_column(capacity.per, sheet.headers)
        if queue not in {*beside, *(it.name for it in columns)}:
            beside[queue] = np.unique(queue_keys(sheet, queue), return_inverse=True)[1] + 0.0
    if beside:
        writer.amounts, arrays["amounts"] = list(beside), np.column_stack(list(beside.values()))
    writer.packing, arrays["x"] = pack(values)
    arrays |= {
        name: it.astype(np.int32) for name, it in (("rows", arrays["rows"]), ("groups", groups)) if it is not None
    }
    if folds == 1:
        writer.append_splits(assigned := np.select([parts == TRAINING_ONLY, parts == TEST], [0, 2], 1), arrays)
    else:
        assigned = writer.append_folds(parts, arrays)
    headers = {name: header for name, header in sheet.headers.items() if name not in (withheld[0], *index)}
    writer.schema = Schema(_with_file_marks(columns), sheet.dialect.missing, headers, sheet.delimiter)
    writer.notes += sheet.notes
    if others := dict.fromkeys(withheld[1:]):
        writer.notes.append(f"Not used as features: {', '.join(others)}.")
    writer.warnings += audit(columns, values, labels, assigned, same)


def _units(sheet: Sheet, settings: Table, beside: dict[str, np.ndarray]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each row's group, or its period in time order; and its stage under the cuts. Adds the column to `beside`."""
    if settings.group:
        groups = read_categories(sheet, settings.group)
        sheet.require(settings.group, ~groups.among([""]), "{} is no group. Fill it in, or remove the row")
        beside[sheet.find(settings.group)] = groups.codes + 0.0
        return groups.codes, None
    if not settings.time:
        return None, None
    dated = looks_like_dates(sheet, settings.time)
    times = read_dates(sheet, settings.time) if dated else read_numbers(sheet, settings.time, " or a date")
    sheet.require(settings.time, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
    beside[sheet.find(settings.time)], stages = times, None
    if settings.cuts:
        typed = Sheet(pa.table({"cut": settings.cuts}), [(Path("the cuts"), np.arange(1, 3))], settings)
        cuts = np.sort(read_dates(typed, "cut", ", such as 2024-12-31") if dated else read_numbers(typed, "cut"))
        passed = np.searchsorted(cuts, times, "right")
        stages = np.where(passed == len(cuts), 2, passed)
    if dated and len(np.unique(np.floor(times))) >= _ENOUGH_DAYS:
        times = np.floor(times)
    return np.unique(times, return_inverse=True)[1], stages


def _roles(sheet: Sheet, settings: Table, columns: list[Column], beside: dict[str, np.ndarray], test: str) -> Roles:
    """Adds the baselines to `beside`."""
    baselines = {}
    for name in map(sheet.find, settings.baselines):
        found = None if looks_numeric(sheet, name) else read_categories(sheet, name)
        if found is None:
            baselines[name], beside[name] = "number", read_numbers(sheet, name)
        elif {*found.names} <= YES | NO | {""}:
            baselines[name], beside[name] = "number", found.among(list(YES)) + 0.0
        else:
            baselines[name], beside[name] = "category", found.codes + 0.0
    time = sheet.find(settings.time) if settings.time else ""
    dates = [time] if time and looks_like_dates(sheet, time) else [it.name for it in columns if it.kind == "date"]
    day = dates[0] if len(dates) == 1 else ""
    return Roles(
        label=sheet.find(settings.label),
        positive=settings.positive,
        weight=sheet.find(settings.weight) if settings.weight else "",
        time=time,
        day=day,
        day_first=date_order(sheet, day) if day else None,
        baselines=baselines,
        test=test or ("time" if time else "groups" if settings.group else "random"),
    )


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
