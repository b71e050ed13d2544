"""What a review asks of a table's columns: directions that the score keeps to, and wordings of reasons."""

from dataclasses import replace

from ..common.names import normal_name
from ..data.columns import Number, Typed
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings


def with_directions(settings: TableSettings, sheet: Sheet, typed: list[Typed], class_count: int) -> list[Typed]:
    """The columns, where each number that the settings make monotone has its direction."""
    directions = {sheet.find(name): sign for name, sign in settings.directions.items()}
    if directions and class_count > 2:
        raise InputError("a monotone score is the chance of a positive, so it needs two classes. Give --positive")
    numbers = {column.name for column, _ in typed if isinstance(column, Number)}
    for name in directions:
        if name not in numbers:
            raise InputError(
                f"the score can be monotone only in a feature that holds numbers, and {sheet.headers[name]!r} is none"
            )

    directed = []
    for column, values in typed:
        if isinstance(column, Number) and column.name in directions:
            column = replace(column, direction=directions[column.name])
        directed.append((column, values))
    return directed


def wordings(settings: TableSettings, sheet: Sheet) -> dict[str, str]:
    """By column, the user's wording of its reason. An entry is COLUMN=WORDING, or COLUMN,COLUMN=WORDING."""
    found = {}
    for entry in settings.reasons:
        columns, _, wording = entry.partition("=")
        # A header may itself hold a comma.
        is_one_header = normal_name(columns) in sheet.headers
        names = [columns] if is_one_header else columns.split(",")
        for name in names:
            found[sheet.find(name)] = wording.strip()
    return found
