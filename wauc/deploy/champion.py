"""A deployed model as the champion that a new comparison must beat."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.champion import CannotCompare, Challenge, Champion, ChampionScores
from ..data.dataset import Dataset
from ..data.learnt import LearntRows
from ..data.table.categories import NO, YES, normal_value
from ..data.table.labels import Labels
from ..errors import InputError
from .model import Model
from .monitoring.new_rows import new_rows, row_times
from .scoring.request import Scoring
from .storage.loading import load_model


def champion_at(path: Path) -> Champion:
    """A model of an earlier release kept no record of its rows, but its study has them."""
    model = load_model(path)
    for study in (path.resolve(), *path.resolve().parents[:3]) if model.learnt is None else ():
        if (study / "data" / model.dataset / "meta.json").is_file():
            data = Dataset.open(study / "data" / model.dataset)
            if data.is_typed and data.schema == model.schema:
                is_refitted = any(member.refitted for member in model.members)
                return as_champion(replace(model, learnt=LearntRows.of(data, is_refitted)))
    return as_champion(model)


def as_champion(model: Model) -> Champion:
    if model.schema is None:
        raise CannotCompare("the champion scores images, and the data is a table")

    def scores(challenge: Challenge, warnings: list[str]) -> ChampionScores:
        _require_same_outcomes(model, challenge.classes)
        challenge = replace(challenge, sheet=replace(challenge.sheet, notes=[], recent={}))
        try:
            is_new = _new_to(model, challenge, warnings)
            return ChampionScores(_chances(model, challenge, is_new & challenge.is_ripe), is_new)
        except CannotCompare:
            raise
        except InputError as error:
            raise CannotCompare(f"the champion cannot score these rows: {error}") from None

    return scores


def _new_to(model: Model, challenge: Challenge, warnings: list[str]) -> np.ndarray:
    """A mask of the rows that the champion has surely not learnt from."""
    sheet = challenge.sheet
    found = new_rows(model, sheet, row_times(model, sheet), challenge.id_column)
    if not found.doubt and (found.told_by in ("time", "id") or found.found_all):
        return found.mask
    is_test = challenge.is_named_test.copy()
    if is_test.any():
        # The user vouches for these, so they count as new unless they are shown to be old.
        tested = sheet.filter(is_test)
        found = new_rows(model, tested, row_times(model, tested), challenge.id_column)
        if found.doubt:
            raise CannotCompare(f"the test rows are not all new to the champion: {found.doubt}. Give only new rows")
        if not found.told_by:
            warnings.append("the champion did not keep its rows, and is taken not to have seen the test rows")
        is_test[is_test] = found.mask
        return is_test
    if not found.told_by:
        raise CannotCompare(
            "the champion is of an earlier release, which did not keep the rows that it learnt from. Name its "
            "study in place of its folder, or say which rows are new with --test, or with --time and --cut"
        )
    doubt = found.doubt or "not all the rows that it learnt from can be told here by their values, which may be revised"
    fix = "Give new rows as --test; or name each row's id with --id, as when the champion was trained"
    raise CannotCompare(f"it is not clear which rows are new to the champion: {doubt}. {fix}")


def _chances(model: Model, challenge: Challenge, is_new: np.ndarray) -> np.ndarray:
    """The champion's chances for the new rows, and 0 for the others. The whole table is their history."""
    chances = np.zeros((len(is_new), model.classes) if model.classes > 2 else len(is_new))
    if is_new.any():
        scoring, new = Scoring(model, capacity="none"), challenge.sheet.filter(is_new)
        new.recent = scoring.look_back(challenge.sheet, challenge.known_labels, is_new)
        chances[is_new] = model.rule.chances(model.scores(scoring.read(new)))
    return chances


def _require_same_outcomes(model: Model, labels: Labels) -> None:
    def meaning(outcomes: list[str], positive: list[str]) -> list[str]:
        values = [
            normal_value(name)
            for name in (outcomes if len(outcomes) > 2 else sorted(positive or outcomes[1:] or ["yes"]))
        ]
        return ["yes" if value in YES else "no" if value in NO else value for value in values]

    theirs, ours = meaning(model.roles.outcomes, model.roles.positive), meaning(labels.outcomes, labels.positive)
    if theirs != ours:
        raise CannotCompare(
            f"the champion gives the chance of {', '.join(theirs)}, and this study that of {', '.join(ours)}"
        )
