"""Opens the columns of nested objects in a training table, so that each field is a column."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pyarrow as pa

from ..common.messages import counted
from ..common.names import normal_name
from ..data.champion import Challenge, Champion, ChampionScores
from ..data.table.nested import Fields, holds_objects, with_columns_added, with_fields
from ..data.table.reader import with_test_rows
from ..data.table.sheet import Sheet, is_text
from ..settings.datasets import TableSettings

# The settings in which the name of an object stands for all its fields.
_FOR_EACH_FIELD = ("drop", "keep", "categories", "text", "protected", "segments")
# Of an object with more fields than this, such as one that is keyed by ids, the rare fields are left out.
_MANY_FIELDS = 200
_LEAST_FILLED_SHARE = 0.01


@dataclass(frozen=True)
class OpenedTable:
    """What is needed to prepare a table, with fields in place of the objects that hold them."""

    settings: TableSettings
    sheet: Sheet
    test: Sheet | None
    champion: Champion | None


def open_objects(settings: TableSettings, sheet: Sheet, test: Sheet | None, champion: Champion | None) -> OpenedTable:
    """Replaces each column of objects by its fields. One that is an id, a group or the like stays whole."""
    one_column_each = _roles_of_one_column(settings)
    stay_whole = {sheet.key(name) for name in one_column_each}
    named = {normal_name(name) for name in one_column_each}
    named |= {normal_name(name) for setting in _FOR_EACH_FIELD for name in getattr(settings, setting)}

    objects = []
    fields: dict[str, pa.Array] = {}
    for name, header in sheet.headers.items():
        if name not in stay_whole and holds_objects(sheet, name):
            columns = _fields_in_use(sheet, name, named)
            if columns:
                objects.append(header)
                fields |= columns
    if not objects:
        return OpenedTable(settings, sheet, test, champion)

    if champion:
        champion = _seeing_objects(champion, sheet, test, objects)
    # A column of the table's own goes before a field of the same name.
    new_fields = {header: cells for header, cells in fields.items() if sheet.key(header) not in sheet.headers}
    opened = _without(with_columns_added(sheet, new_fields), objects)
    if test:
        test = _without(with_fields(test, new_fields), objects)
    return OpenedTable(_naming_fields(settings, opened, fields, named), opened, test, champion)


def _roles_of_one_column(settings: TableSettings) -> list[str]:
    """The names in the settings that each stand for a single column."""
    names = [settings.label, settings.id, settings.group, settings.time, settings.weight]
    names += [*settings.entity, *settings.baselines, *settings.amounts, *settings.directions]
    return [name for name in names if name]


def _fields_in_use(sheet: Sheet, name: str, named: Collection[str]) -> dict[str, pa.Array]:
    """The fields of a column of objects, by their headers. Of very many, only those that are common or `named`."""
    fields = Fields(sheet, name)
    counts = fields.filled_counts()
    kept = list(counts)
    if len(counts) > _MANY_FIELDS:
        least_count = max(_LEAST_FILLED_SHARE * len(sheet), 2)
        kept = [header for header in counts if counts[header] >= least_count or normal_name(header) in named]
        if 0 < len(kept) < len(counts):
            rare = counted(len(counts) - len(kept), "field")
            sheet.notes.append(f"{name}: left out {rare} that under {_LEAST_FILLED_SHARE:.0%} of the rows have.")
    return {header: fields.column(header) for header in kept}


def _without(sheet: Sheet, headers: list[str]) -> Sheet:
    present = [sheet.headers[key] for key in map(sheet.key, headers) if key in sheet.headers]
    return replace(sheet, table=sheet.table.drop_columns(present))


def _naming_fields(
    settings: TableSettings, sheet: Sheet, fields: dict[str, pa.Array], named: Collection[str]
) -> TableSettings:
    """The settings, with the fields of each object that they name. What they say of a single field goes first."""
    changes = {}
    for setting in _FOR_EACH_FIELD:
        names = []
        for name in getattr(settings, setting):
            within = [header for header in fields if normal_name(header).startswith(f"{normal_name(name)}.")]
            if not within or sheet.key(name) in sheet.headers:
                names.append(name)
            if setting == "text":
                within = [header for header in within if is_text(fields[header].type)]
            if setting == "protected":
                # No other setting may lift that.
                names += [header for header in within if normal_name(header) != normal_name(settings.label)]
            else:
                names += [header for header in within if normal_name(header) not in named]
        changes[setting] = names
    return settings.parse(settings.model_dump() | changes)


def _seeing_objects(champion: Champion, sheet: Sheet, test: Sheet | None, objects: list[str]) -> Champion:
    """The champion, given the whole objects too. It may read those, or fields that are not in use here."""
    wholes = replace(sheet, table=sheet.table.select(objects))
    if test:
        wholes = with_test_rows(wholes, replace(test, notes=[]), optional=objects)
    columns = {header: wholes.column(header) for header in objects}

    def score(challenge: Challenge, warnings: list[str]) -> ChampionScores:
        return champion(replace(challenge, sheet=with_columns_added(challenge.sheet, columns)), warnings)

    return score
