"""Finds the columns that `predict` wrote into a log. The next model will not have them when it decides."""

from dataclasses import dataclass

from ..data.roles import LABEL_WEIGHT
from ..data.table.categories import normal_value, read_categories
from ..data.table.output_names import output_name
from ..data.table.sheet import Sheet


@dataclass(frozen=True)
class PredictedColumns:
    names: list[str]
    # Of the last call that wrote any. Empty if the log has not kept the column.
    decision: str
    # By the normal value of a class, the column of its chance. That of the positives is under the empty name.
    chances: dict[str, str]

    @classmethod
    def of(cls, sheet: Sheet, label: str) -> "PredictedColumns":
        """They are known as a set, so that a user's own `score` or `decision` stays a feature."""
        forms: dict[str, list[str]] = {}
        for name in sorted(sheet.headers.keys() - {label}, key=len, reverse=True):
            if stem := output_name(name):
                forms.setdefault(stem, []).append(name)
        chances = {"": "chance"} if "chance" in forms else {}
        if by_class := {normal_value(stem.removeprefix("chance_")): stem for stem in forms if stem[:7] == "chance_"}:
            chances |= {name: by_class[name] for name in read_categories(sheet, label).names if name in by_class}

        times = [len(forms.get(stem, ())) for stem in ("score", "decision", next(iter(chances.values()), "chance"))]
        calls = min(times)
        if LABEL_WEIGHT in sheet.headers and any(times[1:]):
            # That column shows where the log comes from, so a part of the set is enough.
            calls = max(calls, 1)
        # Of two columns of label weights, the first is that of the decisions which hid the labels.
        names = [name for name in forms.get(LABEL_WEIGHT, ()) if name != LABEL_WEIGHT]
        if not calls:
            return cls(names, "", {})
        for stem, found in forms.items():
            is_of_no_class = stem.startswith("chance") and stem not in chances.values()
            if stem != LABEL_WEIGHT and not is_of_no_class:
                names += found[:calls]
        last_chances = {name: forms[stem][0] for name, stem in chances.items()}
        return cls(sorted(names), forms.get("decision", [""])[0], last_chances)
