"""The labels of a deployed model's later rows, of which some may be too young, missing, or hidden by a decision."""

from dataclasses import dataclass

import numpy as np

from ...common.messages import counted
from ...data.splitting.assignment import given_label_weights
from ...data.table.labels import read_later_classes, read_later_labels
from ...data.table.sheet import Sheet
from ...errors import InputError
from ..parts import ModelParts

# Stopped rows with no positive among them have lost their labels, if their chances expect this many positives.
_SURELY_SOME = 20
# The advice for a log whose stopped rows have no labels.
EXPLORE = "Let a random share of the stopped rows through with `predict --explore`, and keep its column label_weight"


@dataclass(frozen=True)
class LaterLabels:
    """The labels of a table's rows."""

    # Each row's class, or 0 for a row that is not `labelled`.
    codes: np.ndarray
    # The labels as a history takes them: 1, 0, or NaN for a row that has no label which counts.
    known: np.ndarray
    # The column `label_weight`: 0 for a row that was stopped, above 1 for one that was explored, and else 1.
    weights: np.ndarray
    # A mask of the rows that are as old as the label delay.
    ripe: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "LaterLabels":
        return LaterLabels(self.codes[rows], self.known[rows], self.weights[rows], self.ripe[rows])

    @property
    def labelled(self) -> np.ndarray:
        """A mask of the rows that have a label which counts."""
        return ~np.isnan(self.known)


def read_labels(model: ModelParts, sheet: Sheet, label: str, ripe: np.ndarray) -> tuple[LaterLabels, list[str]]:
    """The labels in the column `label`, and any warnings. The cells of young and stopped rows are not read."""
    roles = model.roles
    weights = np.nan_to_num(given_label_weights(sheet), nan=1)
    is_read = ripe & (weights > 0)
    read_rows = sheet.filter(is_read)
    has_label, is_positive, warnings = read_later_labels(
        read_rows, label, roles.positive, roles.classes, roles.blank_like_classes
    )
    codes = np.zeros(len(sheet), np.int8)
    codes[is_read] = read_later_classes(read_rows, label, roles.outcomes) if model.classes > 2 else is_positive
    known = np.full(len(sheet), np.nan)
    known[is_read] = np.where(has_label, is_positive, np.nan)
    return LaterLabels(codes, known, weights, ripe), list(warnings)


def require_labels_of_stopped_rows(
    model: ModelParts, sheet: Sheet, labels: LaterLabels, actions: np.ndarray, chances: np.ndarray
) -> None:
    """Refuses a table of two classes in which the labels that were hidden have been filled in as negatives."""
    stopped = labels.labelled & (actions != model.passing)
    has_only_passed_positives = labels.codes.any() and not labels.codes[stopped].any()
    if chances.ndim == 2 or not has_only_passed_positives:
        return
    expected_positives = chances[stopped].sum()
    if expected_positives >= _SURELY_SOME:
        problem = f"none of the {counted(int(stopped.sum()), 'row')} that the model stops is positive"
        fix = f"If stopping a row hides its label, leave that blank. {EXPLORE}"
        raise InputError(f"{sheet.path}: {problem}, where it expects {expected_positives:,.0f}. {fix}")
