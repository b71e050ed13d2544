"""Blends of trials. Each loss has a scale of its own, so members are calibrated before they are averaged."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..decisions.calibration import Calibration, to_scores
from ..decisions.pricing import PricedRows
from .criterion import Criterion

_STEPS = 25


def member_calibrations(validation: PricedRows, logits: Sequence[np.ndarray]) -> list[Calibration]:
    """Each member's calibration. A lone one keeps its own scores, unless it learnt from another mix of rows."""
    if len(logits) == 1 and validation.weights is None:
        return [Calibration()]
    return [validation.calibration(to_scores(own)) for own in logits]


def blend(
    calibrations: Sequence[Calibration], logits: Sequence[np.ndarray], weights: Sequence[float] = ()
) -> np.ndarray:
    if list(calibrations) == [Calibration()]:
        return to_scores(logits[0])
    chances = [calibration.chances(to_scores(own)) for calibration, own in zip(calibrations, logits, strict=True)]
    return np.average(chances, axis=0, weights=weights or None)


def takes_weights(criterion: Criterion, folds: int) -> bool:
    """Whether members get weights. Realised cost on one slice of the rows is too noisy to fit them to."""
    return criterion.is_smooth or folds > 1


def choose_members(
    validation_logits: Mapping[str, np.ndarray], criterion: Criterion, size: int, weighted: bool
) -> dict[str, float]:
    """Greedy selection (Caruana et al. 2004): adds the trial that helps most, and keeps the best blend on the way.

    If `weighted`, a trial may be added again, which raises its weight. Returns up to `size` members with their weights.
    """
    scores = {trial: to_scores(logits) for trial, logits in validation_logits.items()}
    chances = {trial: criterion.validation.calibration(own).chances(own) for trial, own in scores.items()}
    added: list[str] = []
    objectives, total = [], np.zeros_like(criterion.validation.blank_scores())
    while len(added) < (max(_STEPS, size) if weighted else min(size, len(chances))):
        allowed = [trial for trial in chances if (weighted if trial in added else len(set(added)) < size)]
        tried = {trial: criterion.objective((total + chances[trial]) / (len(added) + 1)) for trial in allowed}
        added.append(min(tried, key=tried.__getitem__))
        objectives.append(tried[added[-1]])
        total += chances[added[-1]]
    kept = added[: 1 + int(np.argmin(objectives))]
    return {trial: count / len(kept) for trial, count in Counter(kept).items()}
