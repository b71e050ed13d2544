"""Which settings mattered: Optuna's functional ANOVA (Hutter et al. 2014), which fits all of them at once."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.record import Record
from ..words.labels import short_label
from .trials import comparable_trials

# The analysis needs this many trials,
_LEAST_TRIALS = 12
# and this many for each setting.
_TRIALS_PER_SETTING = 4
# More trials than this are thinned out, as the analysis takes time with the square of their number.
_MOST_TRIALS = 150
# The size of the forest that the analysis fits.
_TREES = 32
# Unless a forest foresees this share of the variance in trials that it has not seen, the differences are luck.
_LEAST_FORESEEN = 0.1

# By name, each searched setting as `Result.space` describes it.
_Space = dict[str, dict[str, Any]]


def importances(space: _Space, trials: list[Record]) -> dict[str, float]:
    """Each setting's share of the variance in the trials' ranks, or nothing if the trials are too few.

    Trials that diverged rank last. The shares are not scaled to sum to 1, so a setting with no effect stays small.
    """
    trials = _informative(trials)
    names = _varied_settings(space, trials)
    if not names or len(trials) < _trials_needed(names):
        return {}
    trials = trials[:: math.ceil(len(trials) / _MOST_TRIALS)]
    objectives = [math.inf if trial.status == "diverged" else trial.best["objective"] for trial in trials]
    ranks = pd.Series(objectives).rank().to_numpy()
    places = np.column_stack([_places(space[name], [trial.settings[name] for trial in trials]) for name in names])
    if _is_luck(places, ranks):
        return dict.fromkeys(names, 0.0)
    return _functional_anova(names, places, ranks)


def importance_note(comparison: Comparison) -> str:
    """Sentences that name the methods whose trials are too few to tell which settings mattered, if there are any."""
    needed = {}
    for result in comparison.results:
        trials = _informative(comparable_trials(comparison, result))
        names = _varied_settings(result.space, trials)
        if result.space and len(trials) < _trials_needed(names):
            # Of a single trial, no setting varies yet.
            needed[short_label(comparison, result)] = _trials_needed(names or list(result.space))
    if not needed:
        return ""
    remedy = f"Raise sweep.trials to {max(needed.values())} or more"
    if comparison.params.sweep.search == "grid":
        remedy = f"Give the grid {max(needed.values())} combinations or more"
    elif comparison.params.sweep.race:
        remedy += ", and set sweep.race to false"
    return f"The trials are too few to tell which settings matter to {', '.join(needed)}. {remedy}."


def _informative(trials: list[Record]) -> list[Record]:
    """The trials that say something of their settings."""
    return [trial for trial in trials if trial.status not in ("failed", "unfinished")]


def _varied_settings(space: _Space, trials: list[Record]) -> list[str]:
    """The settings that all the trials have, and in which they differ."""
    shared = [name for name in space if all(name in trial.settings for trial in trials)]
    return [name for name in shared if len({repr(trial.settings[name]) for trial in trials}) > 1]


def _trials_needed(names: list[str]) -> int:
    return max(_LEAST_TRIALS, _TRIALS_PER_SETTING * len(names))


def _places(searched: dict[str, Any], values: list[Any]) -> np.ndarray:
    """Where the values lie in the range that was searched, from 0 to 1."""
    if "choices" in searched:
        choices = searched["choices"]
        return np.array([choices.index(value) for value in values]) / (len(choices) - 1)
    scale = np.log if searched["log"] else np.asarray
    low, high = scale([searched["low"], searched["high"]])
    return ((scale(values) - low) / (high - low)).clip(0, 1)


def _is_luck(places: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether the settings, as (trials, settings), say next to nothing of the trials' ranks."""
    from sklearn.ensemble import RandomForestRegressor

    if not np.ptp(ranks):
        return True
    forest = RandomForestRegressor(2 * _TREES, oob_score=True, random_state=0)
    return forest.fit(places, ranks).oob_score_ < _LEAST_FORESEEN


def _functional_anova(names: list[str], places: np.ndarray, ranks: np.ndarray) -> dict[str, float]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study()
    unit_range = optuna.distributions.FloatDistribution(0, 1)
    for trial_places, rank in zip(places.tolist(), ranks.tolist(), strict=True):
        settings = dict(zip(names, trial_places, strict=True))
        trial = optuna.trial.create_trial(params=settings, distributions=dict.fromkeys(names, unit_range), value=rank)
        study.add_trial(trial)
    evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=_TREES, max_depth=6, seed=0)
    return {name: float(share) for name, share in evaluator.evaluate(study).items()}
