"""Blends of trials. Each loss has a scale of its own, so members are calibrated before they are averaged."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..thresholds import Calibration, to_scores
from .judge import Judge

_STEPS = 25


def member_calibrations(
    labels: np.ndarray, validation_logits: Sequence[np.ndarray], weights: np.ndarray | None = None
) -> list[Calibration]:
    """A lone member keeps its own scores, unless weights say that it learnt from another mix of rows."""
    if len(validation_logits) == 1 and weights is None:
        return [Calibration()]
    return [Calibration.fit(labels, to_scores(logits), weights) for logits in validation_logits]


def blend(
    calibrations: Sequence[Calibration], logits: Sequence[np.ndarray], weights: Sequence[float] = ()
) -> np.ndarray:
    if list(calibrations) == [Calibration()]:
        return to_scores(logits[0])
    chances = [it.chances(to_scores(own)) for it, own in zip(calibrations, logits, strict=True)]
    return np.average(chances, axis=0, weights=weights or None)


def choose_members(
    validation_logits: Mapping[str, np.ndarray], judge: Judge, size: int, weighted: bool
) -> dict[str, float]:
    """Greedy selection (Caruana et al. 2004): adds the trial that helps most, and keeps the best blend on the way.

    If `weighted`, a trial may be added again, which raises its weight. Returns up to `size` members with their weights.
    """
    chances = {
        trial: judge.validation.calibration(to_scores(logits)).chances(to_scores(logits))
        for trial, logits in validation_logits.items()
    }
    added: list[str] = []
    objectives, total = [], np.zeros(len(judge.validation.labels))
    while len(added) < (max(_STEPS, size) if weighted else min(size, len(chances))):
        allowed = [it for it in chances if (weighted if it in added else len(set(added)) < size)]
        tried = {trial: judge.objective((total + chances[trial]) / (len(added) + 1)) for trial in allowed}
        added.append(min(tried, key=tried.__getitem__))
        objectives.append(tried[added[-1]])
        total += chances[added[-1]]
    kept = added[: 1 + int(np.argmin(objectives))]
    return {trial: count / len(kept) for trial, count in Counter(kept).items()}
