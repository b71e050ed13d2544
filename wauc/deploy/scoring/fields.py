"""Finds, within the nested objects of new rows, the fields that were columns in training."""

from ...data.table.nested import with_fields
from ...data.table.sheet import Sheet
from ..parts import ModelParts


def with_known_fields(model: ModelParts, sheet: Sheet, *further: str | None) -> Sheet:
    """The sheet with a column for each field that training had, and for any of the `further` names that is a field."""
    if model.schema is None:
        return sheet
    names = [model.roles.label, *filter(None, further)]
    headers = {sheet.key(name): name for name in names} | model.schema.headers
    return with_fields(sheet, headers.values())
