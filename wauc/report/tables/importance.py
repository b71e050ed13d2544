"""Which settings mattered: Optuna's functional ANOVA (Hutter et al. 2014), which fits all of them at once."""

import math
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ...comparison.comparison import Comparison
from ...comparison.record import Record
from ..words.labels import short_label
from .trials import comparable_trials

_LEAST_TRIALS, _TRIALS_A_SETTING = 12, 4
# The analysis takes time with the square of the trials.
_MOST_TRIALS, _TREES = 150, 32
# Unless a forest foresees this share of the variance in trials that it has not seen, the differences are luck.
_LEAST_FORESEEN = 0.1


def importances(space: dict[str, dict[str, Any]], trials: list[Record]) -> dict[str, float]:
    """Each setting's share of the variance in the trials' ranks, or nothing if the trials are too few.

    Trials that diverged rank last. The shares are not scaled to sum to 1, so a setting with no effect stays small.
    """
    trials, names = _usable(space, trials)
    if not names or len(trials) < _trials_needed(names):
        return {}
    import optuna
    from sklearn.ensemble import RandomForestRegressor

    trials = trials[:: -(-len(trials) // _MOST_TRIALS)]
    ranks = rankdata([math.inf if own.status == "diverged" else own.best["objective"] for own in trials])
    places = np.column_stack([_places(space[name], [own.settings[name] for own in trials]) for name in names])
    forest = RandomForestRegressor(2 * _TREES, oob_score=True, random_state=0)
    if not np.ptp(ranks) or forest.fit(places, ranks).oob_score_ < _LEAST_FORESEEN:
        return dict.fromkeys(names, 0.0)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, ranges = optuna.create_study(), dict.fromkeys(names, optuna.distributions.FloatDistribution(0, 1))
    for own, rank in zip(places.tolist(), ranks.tolist(), strict=True):
        settings = dict(zip(names, own, strict=True))
        study.add_trial(optuna.trial.create_trial(params=settings, distributions=dict(ranges), value=rank))
    evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=_TREES, max_depth=6, seed=0)
    return {name: float(share) for name, share in evaluator.evaluate(study).items()}


def importance_note(comparison: Comparison) -> str:
    """Names the methods whose trials are too few to tell which settings mattered."""
    needed = {}
    for result in comparison.results:
        trials, names = _usable(result.space, comparable_trials(comparison, result))
        if result.space and len(trials) < _trials_needed(names):
            needed[short_label(comparison, result)] = _trials_needed(names or list(result.space))
    if not needed:
        return ""
    fix = f"Raise sweep.trials to {max(needed.values())} or more"
    fix += ", and set sweep.race to false" if comparison.params.sweep.race else ""
    return f"The trials are too few to tell which settings matter to {', '.join(needed)}. {fix}."


def _usable(space: dict[str, dict[str, Any]], trials: list[Record]) -> tuple[list[Record], list[str]]:
    """The trials that say something of their settings, and the settings that all of those have and that vary."""
    trials = [own for own in trials if own.status not in ("failed", "unfinished")]
    shared = [name for name in space if all(name in own.settings for own in trials)]
    return trials, [name for name in shared if len({repr(own.settings[name]) for own in trials}) > 1]


def _trials_needed(names: list[str]) -> int:
    return max(_LEAST_TRIALS, _TRIALS_A_SETTING * len(names))


def _places(searched: dict[str, Any], values: list[Any]) -> np.ndarray:
    """Where the values lie in the range that was searched, from 0 to 1."""
    if "choices" in searched:
        choices = searched["choices"]
        return np.array([choices.index(value) for value in values]) / (len(choices) - 1)
    scale = np.log if searched["log"] else np.asarray
    low, high = scale([searched["low"], searched["high"]])
    return ((scale(values) - low) / (high - low)).clip(0, 1)
