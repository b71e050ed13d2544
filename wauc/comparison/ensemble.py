"""Blends of trials. Each loss has a scale of its own, so members are calibrated before they are averaged."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..decisions.calibration import Calibration, to_scores
from ..decisions.pricing import PricedRows
from .criterion import Criterion

# How many additions a weighted selection makes, which sets how fine the weights are.
_WEIGHTED_STEPS = 25


def member_calibrations(validation: PricedRows, logits: Sequence[np.ndarray]) -> list[Calibration]:
    """Each member's calibration. A lone member keeps its own scores, unless it learnt from another mix of rows."""
    if len(logits) == 1 and validation.weights is None:
        return [Calibration()]
    return [validation.calibration(to_scores(member_logits)) for member_logits in logits]


def blend(
    calibrations: Sequence[Calibration], logits: Sequence[np.ndarray], weights: Sequence[float] = ()
) -> np.ndarray:
    """The mean of the members' calibrated chances. Without `weights`, all members count alike."""
    is_lone_and_uncalibrated = list(calibrations) == [Calibration()]
    if is_lone_and_uncalibrated:
        return to_scores(logits[0])
    chances = [
        calibration.chances(to_scores(member_logits))
        for calibration, member_logits in zip(calibrations, logits, strict=True)
    ]
    return np.average(chances, axis=0, weights=weights or None)


def takes_weights(criterion: Criterion, folds: int) -> bool:
    """Whether members get weights. Realised cost on one slice of the rows is too noisy to fit weights to."""
    return criterion.is_smooth or folds > 1


def choose_members(
    validation_logits: Mapping[str, np.ndarray], criterion: Criterion, size: int, weighted: bool
) -> dict[str, float]:
    """Up to `size` of the trials, with their weights, by greedy selection (Caruana et al. 2004).

    Each step adds the trial that helps most, and the best blend on the way is kept. If `weighted`, a trial may be
    added again, which raises its weight.
    """
    chances = {}
    for trial, logits in validation_logits.items():
        scores = to_scores(logits)
        chances[trial] = criterion.validation.calibration(scores).chances(scores)

    steps = max(_WEIGHTED_STEPS, size) if weighted else min(size, len(chances))
    added: list[str] = []
    objective_by_step = []
    summed_chances = np.zeros_like(criterion.validation.uninformative_scores())
    for step in range(1, steps + 1):
        objectives = {
            trial: criterion.objective((summed_chances + chances[trial]) / step)
            for trial in chances
            if _may_add(trial, added, size, weighted)
        }
        best = min(objectives, key=lambda trial: objectives[trial])
        added.append(best)
        objective_by_step.append(objectives[best])
        summed_chances += chances[best]

    kept = added[: 1 + int(np.argmin(objective_by_step))]
    return {trial: count / len(kept) for trial, count in Counter(kept).items()}


def _may_add(trial: str, added: list[str], size: int, weighted: bool) -> bool:
    if trial in added:
        return weighted
    return len(set(added)) < size
