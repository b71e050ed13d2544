"""What a review asks of a table's columns: directions that the score keeps to, and wordings of reasons."""

from dataclasses import replace

from ..common.names import normal_name
from ..data.columns import Number, Typed
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings


def with_directions(settings: TableSettings, sheet: Sheet, typed: list[Typed], classes: int) -> list[Typed]:
    directions = {sheet.find(name): sign for name, sign in settings.directions.items()}
    if directions and classes > 2:
        raise InputError("a monotone score is the chance of a positive, so it needs two classes. Give --positive")
    for name in directions.keys() - {column.name for column, _ in typed if isinstance(column, Number)}:
        raise InputError(
            f"the score can be monotone only in a feature that holds numbers, and {sheet.headers[name]!r} is none"
        )
    return [
        (
            replace(column, direction=directions[column.name])
            if isinstance(column, Number) and column.name in directions
            else column,
            values,
        )
        for column, values in typed
    ]


def wordings(settings: TableSettings, sheet: Sheet) -> dict[str, str]:
    """By column. A header may itself hold a comma."""
    found = {}
    for names, _, wording in (entry.partition("=") for entry in settings.reasons):
        for name in [names] if normal_name(names) in sheet.headers else names.split(","):
            found[sheet.find(name)] = wording.strip()
    return found
