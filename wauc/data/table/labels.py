"""Reads each row's outcome: positive or negative, or one of more classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...common.messages import counted, first_few
from ...errors import InputError, suggest
from .categories import NO, YES, Categories, normal_value
from .label_cells import blank_like_classes, in_class_order, label_categories, label_type
from .sheet import Sheet

MOST_CLASSES = 100
# If more than this share of the labels are yes or no, the others are taken for typos.
_MOSTLY_YES_OR_NO = 0.9
# How many labels a message names.
_MOST_NAMED = 10


@dataclass(frozen=True)
class Labels:
    """The labels of the training rows, and what the classes are."""

    # For each row, True for a positive or, with more than two classes, the class's number.
    codes: np.ndarray
    # The classes that count as positive where only two can: with more, all but the commonest.
    positive: list[str]
    # Each class as the user wrote it, in the order of the codes. Empty if a code stands for several different labels.
    outcomes: list[str]
    # Tells the user how the labels were read.
    note: str
    # NumPy's name for the type of the labels. Empty for text.
    label_type: str = ""
    # The classes whose names elsewhere mean a missing value, such as `na`.
    blank_like: list[str] = field(default_factory=list)


class LaterLabels(NamedTuple):
    """The labels of rows that came after training."""

    # A mask of the rows whose label is known.
    has_label: np.ndarray
    # 1 for a positive row, and else 0.
    is_positive: np.ndarray
    warnings: list[str]


def are_yes_or_no(values: Collection[str]) -> bool:
    """Whether the values are all spellings of yes or no. -1 and 0 can each mean no, but side by side they differ."""
    if "-1" in values and "0" in values:
        return False
    return set(values) <= YES | NO


def read_classes(
    sheet: Sheet, name: str, given: Sequence[str], has_table: bool = False, priced: Collection[str] = ()
) -> Labels:
    """The labels in a column of a training file, with a note on them in the sheet.

    `given` has the positive classes that the user named, and `has_table` says whether the costs are a table.
    `priced` has the labels of that table.
    """
    blank_like = blank_like_classes(sheet, name, given, priced)
    classes = in_class_order(label_categories(sheet, name, blank_like))
    sheet.require(name, ~classes.among([""]), "{} is no label. Fill it in, or remove the row")
    # Classes that are numbered 0, 1, 2 are no misspelt yes and no.
    if not given and not has_table and not _are_numbered(classes.names):
        is_yes_or_no = classes.among([*YES, *NO])
        if is_yes_or_no.mean() > _MOSTLY_YES_OR_NO:
            problem = "{} is neither yes nor no. Correct it, or name the positive class with --positive"
            sheet.require(name, is_yes_or_no, problem)
    spellings = _spellings(sheet, name, classes)
    labels = labels_of_classes(classes, spellings, given, f"{sheet.path}, column {name!r},", has_table)
    if len(labels.outcomes) > 2:
        sheet.notes.append(labels.note)
    else:
        sheet.notes.append(f"Positive: {sheet.find(name)} = {labels.note}")
    for word in blank_like:
        spelling = dict(zip(classes.names, spellings, strict=False)).get(word, word)
        sheet.notes.append(f"The label {spelling} is a class. If it means that the label is unknown, remove its rows.")
    return replace(labels, label_type=label_type(sheet, name, labels.outcomes), blank_like=blank_like)


def read_labels(sheet: Sheet, name: str, given: Sequence[str]) -> np.ndarray:
    """A mask of the positive rows, for a column that may have only two outcomes."""
    labels = read_classes(sheet, name, given)
    if len(labels.outcomes) > 2:
        raise InputError(f"{sheet.path}, column {name!r}. {labels.note} Say which is positive, with --positive")
    return labels.codes


def labels_of_classes(
    found: Categories, spellings: Sequence[str], given: Sequence[str], where: str, has_table: bool
) -> Labels:
    """The labels of rows whose classes are known: positive and negative, or else each class as its own.

    Args:
        found: Each row's class.
        spellings: Each class as the user wrote it.
        given: The positive classes that the user named, if any.
        where: What messages call the labels' source.
        has_table: Whether the costs are a table. The positives then need not be named, and are the rarer class.
    """
    sizes = found.counts()
    is_yes_or_no = are_yes_or_no([normal_value(name) for name in found.names])
    if not given and not is_yes_or_no:
        if len(sizes) > 2:
            return _many_classes(found, spellings, where)
        if has_table and len(sizes) == 2:
            given = [min(sizes, key=lambda name: sizes[name])]

    positive = positive_classes(sizes, given, where)
    negative = [name for name in found.names if name not in positive]
    outcomes = []
    if len(sizes) == 2 or is_yes_or_no:
        spelling_of = dict(zip(found.names, spellings, strict=False))
        outcomes = [spelling_of[negative[0]], spelling_of[positive[0]]]
    note = f"{', '.join(positive)}. Negative: {first_few(negative, _MOST_NAMED)}."
    return Labels(found.among(positive), list(given), outcomes, note)


def positive_classes(sizes: dict[str, int], given: Sequence[str], where: str) -> list[str]:
    """The sorted classes that the user named in `given`, or else those that say yes. `sizes` has each class's rows."""
    value_of = {name: normal_value(name) for name in sizes}
    is_yes_or_no = are_yes_or_no(value_of.values())
    if not given:
        if not is_yes_or_no:
            commonest_first = sorted(sizes, key=lambda name: -sizes[name])
            listed = first_few([f"{name!r} ({sizes[name]:,})" for name in commonest_first], 8)
            raise InputError(f"{where} has the classes {listed}. Say which is positive, with --positive or `positive`")
        given = [value for value in value_of.values() if value in YES]

    positive: set[str] = set()
    for wanted in map(normal_value, given):
        # YAML turns the label True into true, and a spreadsheet turns it into TRUE or 1.
        accepted = _synonyms(wanted) if is_yes_or_no else {wanted}
        matching = {name for name, value in value_of.items() if value in accepted}
        if not matching:
            raise InputError(f"{where} has no class {wanted!r}. {suggest(wanted, value_of.values())}")
        positive |= matching
    if not positive:
        raise InputError(f"{where} has only negatives; both classes are needed")
    if len(positive) == len(sizes):
        raise InputError(f"{where} has only positives; both classes are needed")
    return sorted(positive)


def read_later_classes(sheet: Sheet, name: str, outcomes: Sequence[str]) -> np.ndarray:
    """Each later row's number among training's `outcomes`, of which there are more than two. A blank gets 0."""
    classes = label_categories(sheet, name, outcomes)
    number_of = {normal_value(outcome): number for number, outcome in enumerate(outcomes)}
    numbers = np.array([number_of.get(label, 0) for label in classes.names], np.int8)
    return numbers[classes.codes]


def read_later_labels(
    sheet: Sheet, name: str, given: Sequence[str], known: Sequence[str] | None, blank_like: Sequence[str] = ()
) -> LaterLabels:
    """The labels of rows that came after training. They may well be all of one class.

    `given` has the positive classes that the user named, and `known` all the classes of training, if they were kept.
    `blank_like` is that of training's `Labels`.
    """
    classes = label_categories(sheet, name, blank_like)
    sizes = {label: size for label, size in classes.counts().items() if label}
    if not sizes:
        raise InputError(f"{sheet.path}: no row has a label in the column {name!r}")

    positive, allowed = _positive_and_allowed(given, known, present=sizes.keys())
    if allowed:
        unknown = [f"{label!r} ({counted(size, 'row')})" for label, size in sizes.items() if label not in allowed]
        if unknown:
            learnt = known or given or ["yes", "no"]
            raise InputError(
                f"{sheet.path}: the column {name!r} has labels that the model never learnt: "
                f"{', '.join(unknown[:_MOST_NAMED])}. It learnt {_quoted(learnt)}. "
                "Use those, and a blank for no label yet"
            )
    negative = [label for label in sizes if label not in positive]
    warnings = []
    if allowed is None and len(negative) > 1:
        warnings.append(f"this model did not keep its classes, so all of {_quoted(negative)} count as negative")
    lacking = [word for word in blank_like if word not in sizes]
    if lacking and sheet.column(name).null_count:
        warnings.append(
            f"no row has the class {_quoted(lacking)}, and some have no label. pandas reads that name as a missing "
            "value, unless you give it keep_default_na=False"
        )
    has_label = ~classes.among([""])
    is_positive = classes.among(list(positive)).astype(np.int8)
    return LaterLabels(has_label, is_positive, warnings)


def _positive_and_allowed(
    given: Sequence[str], known: Sequence[str] | None, present: Collection[str]
) -> tuple[set[str], set[str] | None]:
    """The labels that count as positive in later rows; and all that those rows may have, or None for any."""
    if not given:
        return YES, YES | NO
    positive = {normal_value(label) for label in given}
    if are_yes_or_no(positive.union(known or present)):
        # Any program may spell yes and no in its own way.
        return (YES if positive <= YES else NO), YES | NO
    if known is not None:
        return positive, set(known)
    if set(present) <= YES | NO:
        # Training's classes had names, so a yes or a no cannot be matched to them.
        return positive, positive
    return positive, None


def _many_classes(found: Categories, spellings: Sequence[str], where: str) -> Labels:
    sizes = found.counts()
    if len(sizes) > MOST_CLASSES:
        fix = "Merge the rare ones, or say which is positive, with --positive"
        raise InputError(f"{where} has {len(sizes):,} classes, and the limit is {MOST_CLASSES}. {fix}")
    commonest = max(sizes, key=lambda name: sizes[name])
    positive = [name for name in sizes if name != commonest]
    described = [f"{spelling} ({size:,})" for spelling, size in zip(spellings, sizes.values(), strict=False)]
    return Labels(found.codes.astype(np.int8), positive, list(spellings), f"Classes: {first_few(described, 20)}.")


def _spellings(sheet: Sheet, name: str, classes: Categories) -> list[str]:
    """The name of each class in the letter case of its first row, for up to `MOST_CLASSES` classes."""
    _, first_rows = np.unique(classes.codes, return_index=True)
    first_cells = sheet.column(name).take(first_rows[:MOST_CLASSES]).to_pylist()
    spellings = []
    for cell, class_name in zip(first_cells, classes.names, strict=False):
        written = str(cell).strip()
        spellings.append(written if written.casefold() == class_name else class_name)
    return spellings


def _are_numbered(names: list[str]) -> bool:
    """Whether the names count up from 0 or from 1, without a gap."""
    from_zero = {str(number) for number in range(len(names))}
    from_one = {str(number + 1) for number in range(len(names))}
    return set(names) in (from_zero, from_one)


def _synonyms(value: str) -> set[str]:
    """All spellings of a yes or of a no. Any other value has only itself."""
    if value in YES:
        return YES
    if value in NO:
        return NO
    return {value}


def _quoted(labels: Sequence[str]) -> str:
    return ", ".join(repr(label) for label in labels[:_MOST_NAMED])
