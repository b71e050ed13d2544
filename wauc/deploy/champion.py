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
from .scoring.fields import with_known_fields
from .scoring.request import Scoring
from .storage.loading import load_model

# A study's model lies in model/DATASET/COSTS.
_FOLDERS_BELOW_STUDY = 3


def champion_at(path: Path) -> Champion:
    """The champion in a study, or in a saved model's folder."""
    model = load_model(path)
    if model.learnt is None:
        model = replace(model, learnt=_learnt_rows_in_study(model, path.resolve()))
    return as_champion(model)


def _learnt_rows_in_study(model: Model, path: Path) -> LearntRows | None:
    """The rows of a model of an earlier release, which kept no record of them, if a study around `path` has them."""
    for study in (path, *path.parents[:_FOLDERS_BELOW_STUDY]):
        folder = study / "data" / model.dataset
        if not (folder / "meta.json").is_file():
            continue
        data = Dataset.open(folder)
        if data.is_typed and data.schema == model.schema:
            is_refitted = any(member.refitted for member in model.members)
            return LearntRows.of(data, is_refitted)
    return None


def as_champion(model: Model) -> Champion:
    """A function that gives the model's chances for those rows of a new comparison that it has not learnt from."""
    if model.schema is None:
        raise CannotCompare("the champion scores images, and the data is a table")

    def scores(challenge: Challenge, warnings: list[str]) -> ChampionScores:
        places = _places_of_outcomes(model, challenge.classes)
        # The champion's notes and history are not the challenger's.
        sheet = replace(challenge.sheet, notes=[], recent={})
        challenge = replace(challenge, sheet=with_known_fields(model, sheet))
        try:
            is_new = _rows_new_to(model, challenge, warnings)
            chances = _chances(model, challenge, is_new & challenge.is_ripe)
            return ChampionScores(chances[:, places] if model.classes > 2 else chances, is_new)
        except CannotCompare:
            raise
        except InputError as error:
            raise CannotCompare(f"the champion cannot score these rows: {error}") from None

    return scores


def _rows_new_to(model: Model, challenge: Challenge, warnings: list[str]) -> np.ndarray:
    """A mask of the rows that the champion has surely not learnt from."""
    sheet = challenge.sheet
    found = new_rows(model, sheet, row_times(model, sheet), challenge.id_column)
    if not found.doubt and (found.told_by in ("time", "id") or found.found_all):
        return found.mask
    if challenge.is_named_test.any():
        return _new_test_rows(model, challenge, warnings)
    if found.told_by is None:
        raise CannotCompare(
            "the champion is of an earlier release, which did not keep the rows that it learnt from. Name its "
            "study in place of its folder, or say which rows are new with --test, or with --time and --cut"
        )
    doubt = found.doubt or "not all the rows that it learnt from can be told here by their values, which may be revised"
    fix = "Give new rows as --test; or name each row's id with --id, as when the champion was trained"
    raise CannotCompare(f"it is not clear which rows are new to the champion: {doubt}. {fix}")


def _new_test_rows(model: Model, challenge: Challenge, warnings: list[str]) -> np.ndarray:
    """A mask of the test rows that the user named, and so vouches for, but for any that are shown to be old."""
    test_rows = challenge.sheet.filter(challenge.is_named_test)
    found = new_rows(model, test_rows, row_times(model, test_rows), challenge.id_column)
    if found.doubt:
        raise CannotCompare(f"the test rows are not all new to the champion: {found.doubt}. Give only new rows")
    if found.told_by is None:
        warnings.append("the champion did not keep its rows, and is taken not to have seen the test rows")
    is_new = challenge.is_named_test.copy()
    is_new[challenge.is_named_test] = found.mask
    return is_new


def _chances(model: Model, challenge: Challenge, is_new: np.ndarray) -> np.ndarray:
    """The champion's chances for the new rows, and 0 for the others. The whole table is the new rows' history."""
    shape = (len(is_new), model.classes) if model.classes > 2 else (len(is_new),)
    chances = np.zeros(shape)
    if is_new.any():
        scoring = Scoring(model, capacity="none")
        sheet = challenge.sheet.filter(is_new)
        sheet.recent = scoring.look_back(challenge.sheet, challenge.known_labels, is_new)
        chances[is_new] = model.rule.chances(model.scores(scoring.read(sheet)))
    return chances


def _places_of_outcomes(model: Model, labels: Labels) -> list[int]:
    """For each outcome whose chance the study gives, its place among the champion's. Both must have the same ones."""
    of_champion = _predicted_outcomes(model.roles.outcomes, model.roles.positive)
    of_study = _predicted_outcomes(labels.outcomes, labels.positive)
    if sorted(of_champion) != sorted(of_study):
        raise CannotCompare(
            f"the champion gives the chance of {', '.join(of_champion)}, and this study that of {', '.join(of_study)}"
        )
    if of_champion == of_study:
        # Two classes may have one spelling here, as 0 and -1 do.
        return list(range(len(of_study)))
    return [of_champion.index(outcome) for outcome in of_study]


def _predicted_outcomes(outcomes: list[str], positive: list[str]) -> list[str]:
    """The labels whose chance a model gives, each in one spelling: all of many classes, or else the positive ones."""
    names = outcomes if len(outcomes) > 2 else sorted(positive or outcomes[1:] or ["yes"])
    return [_in_one_spelling(name) for name in names]


def _in_one_spelling(label: str) -> str:
    value = normal_value(label)
    if value in YES:
        return "yes"
    if value in NO:
        return "no"
    return value
