"""Which rows are positive."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError, suggest
from .categories import NO, YES, normal_value, read_categories
from .sheet import Sheet


def positive_classes(sizes: dict[str, int], given: Sequence[str], where: str) -> list[str]:
    """Those of the classes that the user named, or that say yes."""
    values = {name: normal_value(name) for name in sizes}
    if not given:
        if not set(values.values()) <= YES | NO:
            common = sorted(sizes, key=lambda name: -sizes[name])[:8]
            listed = ", ".join(f"{name!r} ({sizes[name]:,})" for name in common) + (", ..." if len(sizes) > 8 else "")
            raise InputError(f"{where} has the classes {listed}. Say which is positive, with --positive or `positive`")
        given = [value for value in values.values() if value in YES]
    positive = []
    for value in map(normal_value, given):
        # YAML turns the label True into true, and a spreadsheet turns it into TRUE or 1.
        alike = next((words for words in (YES, NO) if value in words and set(values.values()) <= YES | NO), {value})
        if not (found := [name for name in sizes if values[name] in alike]):
            raise InputError(f"{where} has no class {value!r}. {suggest(value, values.values())}")
        positive += found
    if len(set(positive)) in (0, len(sizes)):
        raise InputError(f"{where} has only {'positives' if positive else 'negatives'}; both classes are needed")
    return sorted(set(positive))


def read_labels(sheet: Sheet, name: str, given: Sequence[str]) -> np.ndarray:
    classes = read_categories(sheet, name)
    sheet.require(name, ~classes.among(["", "na"]), "{} is no label. Fill it in, or remove the row")
    usual = classes.among([*YES, *NO])
    if not given and usual.mean() > 0.9:
        sheet.require(name, usual, "{} is neither yes nor no. Correct it, or name the positive class with --positive")
    positive = positive_classes(classes.counts(), given, f"{sheet.path}, column {name!r},")
    negative = [value for value in classes.names if value not in positive]
    rest = ", ".join(negative[:10]) + (", ..." if len(negative) > 10 else "")
    sheet.notes.append(f"Positive: {sheet.find(name)} = {', '.join(positive)}. Negative: {rest}.")
    return classes.among(positive)
