"""A deployed model as the champion that a new comparison must beat."""

from dataclasses import replace
from pathlib import Path

from ..data.champion import Champion, ChampionScores
from ..data.dataset import Dataset
from ..data.table.categories import NO, YES, normal_value
from ..data.table.labels import Labels
from ..data.table.sheet import Sheet
from ..errors import InputError
from .export import seen_rows
from .loading import load_model
from .model import Model
from .scoring import Scoring


def champion_at(path: Path) -> Champion:
    """A model of an earlier release kept no record of its rows, but its study has them."""
    model = load_model(path)
    for study in (path.resolve(), *path.resolve().parents[:3]) if model.seen is None else ():
        if (study / "data" / model.dataset / "meta.json").is_file():
            data = Dataset.open(study / "data" / model.dataset)
            if data.is_typed and data.schema == model.schema:
                return as_champion(replace(model, seen=seen_rows(data, any(it.refitted for it in model.members))))
    return as_champion(model)


def as_champion(model: Model) -> Champion:
    if model.schema is None:
        raise InputError("the champion scores images, and the data is a table")

    def scores(sheet: Sheet, labels: Labels) -> ChampionScores:
        assert model.schema is not None
        _require_same_outcomes(model, labels)
        own = replace(sheet, notes=[], recent={})
        try:
            log = model.read_history(sheet.table) if model.schema.history else None
            scoring = Scoring(model, capacity="none", log=log)
            unseen, rows = scoring.unseen(own), scoring.read(own)
        except InputError as error:
            raise InputError(f"the champion cannot score these rows: {error}") from None
        return ChampionScores(model.rule.chances(model.scores(rows)), unseen)

    return scores


def _require_same_outcomes(model: Model, labels: Labels) -> None:
    def meaning(outcomes: list[str], positive: list[str]) -> list[str]:
        values = [
            normal_value(name)
            for name in (outcomes if len(outcomes) > 2 else sorted(positive or outcomes[1:] or ["yes"]))
        ]
        return ["yes" if value in YES else "no" if value in NO else value for value in values]

    theirs, ours = meaning(model.roles.outcomes, model.roles.positive), meaning(labels.outcomes, labels.positive)
    if theirs != ours:
        raise InputError(
            f"the champion gives the chance of {', '.join(theirs)}, and this study that of {', '.join(ours)}"
        )
