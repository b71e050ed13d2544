"""Each row's outcome: positive or negative, or one of more classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...common.messages import counted, first_few
from ...errors import InputError, suggest
from .categories import NO, YES, Categories, normal_value, read_categories
from .sheet import Sheet

BLANK_LABELS = ["", "na"]
MOST_CLASSES = 100
_LEAST_USUAL = 0.9


@dataclass(frozen=True)
class Labels:
    # True for a positive or, with more than two classes, the class's number.
    codes: np.ndarray
    # The classes that count as positive where only two can: with more, all but the commonest.
    positive: list[str]
    # As `Roles` has them.
    outcomes: list[str]
    note: str


def are_yes_or_no(values: Collection[str]) -> bool:
    """Whether they are spellings of just those two. -1 and 0 can each mean no, but side by side they differ."""
    return {*values} <= YES | NO and not {"-1", "0"} <= {*values}


def sort_labels(
    found: Categories, spellings: Sequence[str], given: Sequence[str], where: str, has_table: bool
) -> Labels:
    """`spellings` has each class as the user wrote it. With a cost table, the positives need not be named."""
    sizes, values = found.counts(), list(map(normal_value, found.names))
    if not given and len(sizes) > 2 and not are_yes_or_no(values):
        if len(sizes) > MOST_CLASSES:
            fix = "Merge the rare ones, or say which is positive, with --positive"
            raise InputError(f"{where} has {len(sizes):,} classes, and the limit is {MOST_CLASSES}. {fix}")
        listed = first_few([f"{name} ({size:,})" for name, size in zip(spellings, sizes.values(), strict=False)], 20)
        others = [name for name in sizes if name != max(sizes, key=sizes.__getitem__)]
        return Labels(found.codes.astype(np.int8), others, list(spellings), f"Classes: {listed}.")
    if not given and has_table and len(sizes) == 2 and not are_yes_or_no(values):
        given = [min(sizes, key=sizes.__getitem__)]
    positive = positive_classes(sizes, given, where)
    sides = [[at for at, name in enumerate(sizes) if (name in positive) == side] for side in (False, True)]
    outcomes = [spellings[side[0]] for side in sides] if len(sizes) == 2 or are_yes_or_no(values) else []
    negative = [name for name in sizes if name not in positive]
    note = f"{', '.join(positive)}. Negative: {first_few(negative, 10)}."
    return Labels(found.among(positive), list(given), outcomes, note)


def read_classes(sheet: Sheet, name: str, given: Sequence[str], has_table: bool = False) -> Labels:
    found = read_categories(sheet, name)
    sheet.require(name, ~found.among(BLANK_LABELS), "{} is no label. Fill it in, or remove the row")
    usual = found.among([*YES, *NO])
    # Classes that are numbered 0, 1, 2 are no misspelt yes and no.
    if not given and usual.mean() > _LEAST_USUAL and not has_table and not _are_counted_off(found.names):
        sheet.require(name, usual, "{} is neither yes nor no. Correct it, or name the positive class with --positive")
    firsts = np.unique(found.codes, return_index=True)[1][:MOST_CLASSES]
    cells = [str(cell).strip() for cell in sheet.column(name).take(firsts).to_pylist()]
    spellings = [cell if cell.casefold() == own else own for cell, own in zip(cells, found.names, strict=False)]
    labels = sort_labels(found, spellings, given, f"{sheet.path}, column {name!r},", has_table)
    sheet.notes.append(labels.note if len(labels.outcomes) > 2 else f"Positive: {sheet.find(name)} = {labels.note}")
    return labels


def _are_counted_off(names: list[str]) -> bool:
    return {*names} in ({str(number) for number in range(first, first + len(names))} for first in (0, 1))


def positive_classes(sizes: dict[str, int], given: Sequence[str], where: str) -> list[str]:
    """Those of the classes that the user named, or that say yes."""
    values = {name: normal_value(name) for name in sizes}
    if not given:
        if not are_yes_or_no(values.values()):
            common = sorted(sizes, key=lambda name: -sizes[name])
            listed = first_few([f"{name!r} ({sizes[name]:,})" for name in common], 8)
            raise InputError(f"{where} has the classes {listed}. Say which is positive, with --positive or `positive`")
        given = [value for value in values.values() if value in YES]
    positive = []
    for value in map(normal_value, given):
        # YAML turns the label True into true, and a spreadsheet turns it into TRUE or 1.
        alike = next((words for words in (YES, NO) if value in words and are_yes_or_no(values.values())), {value})
        if not (found := [name for name in sizes if values[name] in alike]):
            raise InputError(f"{where} has no class {value!r}. {suggest(value, values.values())}")
        positive += found
    if len(set(positive)) in (0, len(sizes)):
        raise InputError(f"{where} has only {'positives' if positive else 'negatives'}; both classes are needed")
    return sorted(set(positive))


def read_labels(sheet: Sheet, name: str, given: Sequence[str]) -> np.ndarray:
    """True for the positives, where there can only be two outcomes."""
    labels = read_classes(sheet, name, given)
    if len(labels.outcomes) > 2:
        raise InputError(f"{sheet.path}, column {name!r}. {labels.note} Say which is positive, with --positive")
    return labels.codes


def read_later_classes(sheet: Sheet, name: str, outcomes: Sequence[str]) -> np.ndarray:
    """Each later row's number among more than two classes, and 0 for a blank."""
    found, numbers = read_categories(sheet, name), {normal_value(own): at for at, own in enumerate(outcomes)}
    return np.array([numbers.get(own, 0) for own in found.names], np.int8)[found.codes]


def read_later_labels(
    sheet: Sheet, name: str, given: Sequence[str], known: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Which later rows have a label, which are positive, and any warning. They may well be all of one class.

    `given` has the positive classes that the user named, and `known` all the classes of training, if they were kept.
    """
    classes, positive = read_categories(sheet, name), {*map(normal_value, given)} or YES
    sizes = {label: size for label, size in classes.counts().items() if label not in BLANK_LABELS}
    if not sizes:
        raise InputError(f"{sheet.path}: no row has a label in the column {name!r}")
    allowed = None if known is None else {*known}
    if not given or are_yes_or_no({*positive, *(known or sizes)}):
        # Any program may spell yes and no in its own way.
        positive, allowed = YES if positive <= YES else NO, YES | NO
    elif allowed is None and sizes.keys() <= YES | NO:
        allowed = positive
    unknown = [f"{label!r} ({counted(sizes[label], 'row')})" for label in sizes if allowed and label not in allowed]
    if unknown:
        learnt = ", ".join(map(repr, (known or given or ["yes", "no"])[:10]))
        problem = f"has labels that the model never learnt: {', '.join(unknown[:10])}. It learnt {learnt}"
        raise InputError(f"{sheet.path}: the column {name!r} {problem}. Use those, and a blank for no label yet")
    negative = [repr(label) for label in sizes if label not in positive]
    warnings = []
    if allowed is None and len(negative) > 1:
        warnings.append(f"this model did not keep its classes, so all of {', '.join(negative[:10])} count as negative")
    return ~classes.among(BLANK_LABELS), classes.among(list(positive)).astype(np.int8), warnings
