"""Blends of trials. Each loss has a scale of its own, so members are calibrated before they are averaged."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..thresholds import Calibration, to_scores
from .judge import Judge


def member_calibrations(labels: np.ndarray, validation_logits: Sequence[np.ndarray]) -> list[Calibration]:
    """A lone member keeps its own scores."""
    if len(validation_logits) == 1:
        return [Calibration()]
    return [Calibration.fit(labels, to_scores(logits)) for logits in validation_logits]


def blend(calibrations: Sequence[Calibration], logits: Sequence[np.ndarray]) -> np.ndarray:
    if len(logits) == 1:
        return to_scores(logits[0])
    return np.mean([it.chances(to_scores(own)) for it, own in zip(calibrations, logits, strict=True)], axis=0)


def choose_members(validation_logits: Mapping[str, np.ndarray], judge: Judge, size: int) -> list[str]:
    """Adds the trial that helps most, `size` times, and keeps the best of the blends on the way."""
    chances = {
        trial: Calibration.fit(judge.validation.labels, to_scores(logits)).chances(to_scores(logits))
        for trial, logits in validation_logits.items()
    }
    members: list[str] = []
    objectives = []
    while len(members) < min(size, len(chances)):
        tried = {
            trial: judge(np.mean([chances[member] for member in (*members, trial)], axis=0))["objective"]
            for trial in chances
            if trial not in members
        }
        members.append(min(tried, key=tried.__getitem__))
        objectives.append(tried[members[-1]])
    return members[: 1 + int(np.argmin(objectives))]
