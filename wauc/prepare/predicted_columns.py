"""Finds the columns that `predict` wrote into a log. The next model will not have them when it decides.

A column's *stem* is the name that `predict` means for it, such as `score`. If a log has that name already, `predict`
puts a prefix before it, so one stem may have a column for each call.
"""

from dataclasses import dataclass

from ..data.roles import LABEL_WEIGHT
from ..data.table.categories import normal_value
from ..data.table.label_cells import BLANK_LIKE, label_categories
from ..data.table.output_names import output_name
from ..data.table.sheet import Sheet

# The key of the positives' chance in `PredictedColumns.chances`, where there are two classes.
POSITIVE = ""


@dataclass(frozen=True)
class PredictedColumns:
    """The columns of a log that `predict` wrote."""

    names: list[str]
    # The column of the last call's decisions. Empty if the log has not kept it.
    decision: str
    # By the normal value of a class, or POSITIVE: the column of the last call's chances.
    chances: dict[str, str]

    @classmethod
    def of(cls, sheet: Sheet, label: str) -> "PredictedColumns":
        """Finds the columns. They are known as a set, so a user's own `score` or `decision` stays a feature."""
        by_stem = _columns_by_stem(sheet, label)
        chance_stems = _chance_stems(sheet, label, by_stem)
        call_count = _call_count(sheet, by_stem, chance_stems)

        # Of two columns of label weights, the first is that of the decisions which hid the labels, and is used.
        names = [name for name in by_stem.get(LABEL_WEIGHT, []) if name != LABEL_WEIGHT]
        if not call_count:
            return cls(names, decision="", chances={})
        for stem, columns in by_stem.items():
            is_chance_of_no_class = stem.startswith("chance") and stem not in chance_stems.values()
            if stem != LABEL_WEIGHT and not is_chance_of_no_class:
                names += columns[:call_count]
        latest = {stem: columns[0] for stem, columns in by_stem.items()}
        chances = {name: latest[stem] for name, stem in chance_stems.items()}
        return cls(sorted(names), latest.get("decision", ""), chances)


def _columns_by_stem(sheet: Sheet, label: str) -> dict[str, list[str]]:
    """The columns that have the name of an output. The latest call's comes first, as its name is the longest."""
    by_stem: dict[str, list[str]] = {}
    for name in sorted(sheet.headers.keys() - {label}, key=len, reverse=True):
        stem = output_name(name)
        if stem:
            by_stem.setdefault(stem, []).append(name)
    return by_stem


def _chance_stems(sheet: Sheet, label: str, by_stem: dict[str, list[str]]) -> dict[str, str]:
    """By the normal value of a class that the label has, or POSITIVE: the stem of its chance."""
    stems = {}
    if "chance" in by_stem:
        stems[POSITIVE] = "chance"
    by_class = {normal_value(stem.removeprefix("chance_")): stem for stem in by_stem if stem.startswith("chance_")}
    if by_class:
        for name in label_categories(sheet, label, BLANK_LIKE).names:
            if name in by_class:
                stems[name] = by_class[name]
    return stems


def _call_count(sheet: Sheet, by_stem: dict[str, list[str]], chance_stems: dict[str, str]) -> int:
    """How many calls of `predict` wrote into the log. Each writes a score, a decision and a chance."""
    first_chance_stem = next(iter(chance_stems.values()), "chance")
    scores = len(by_stem.get("score", []))
    decisions = len(by_stem.get("decision", []))
    chances = len(by_stem.get(first_chance_stem, []))
    whole_sets = min(scores, decisions, chances)
    if LABEL_WEIGHT in sheet.headers and (decisions or chances):
        # That column shows where the log comes from, so a part of the set is enough.
        return max(whole_sets, 1)
    return whole_sets
