"""What text, lists and vectors share: in each fold, a linear model sums up a cell's many numbers as one logit."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from ..encoding import Step, Style
from .base import Bin, Column, weighted_share

# The place in a fitted value of how unusual the cell is, which is NaN for a blank.
UNUSUALNESS = 0
# The shares of the rows that are more unusual than each of these quantiles are watched for drift.
_DRIFT_QUANTILES = (0.5, 0.75, 0.95)
# The typical value is that of at most this many rows.
_TYPICAL_SAMPLE = 50_000
# A feature that varies less than this is taken as constant, and is not scaled.
_LEAST_DEVIATION = 1e-6
# A standardised feature is cut off at this many deviations.
_MOST_DEVIATIONS = 10.0


@dataclass(frozen=True)
class Scored(Column):
    """A column that a linear model sums up in each fold.

    Once fitted, a value is a vector: how unusual the cell is, then the features that need no label, then each fold's
    logits. A fold's training rows have the logits of models that did not see them, so no label leaks into its own row.
    """

    # The place in a fitted value of the first feature.
    first_feature: ClassVar[int] = 1
    # How many of the last features before the logits only trees get.
    only_for_trees: ClassVar[int] = 0

    # What the column has learnt. `weights` holds the linear models' coefficients, with a column for each logit.
    arrays: dict[str, np.ndarray] = field(default_factory=dict, compare=False, repr=False)
    # The fold whose logits are used. The refit comes after the last fold.
    fold: int = 0
    # How many logits a fold has: one or, with more than two classes, one for each class.
    logits: int = 1

    def with_models(self, coefficients: np.ndarray, logits: int) -> Self:
        """The column with the coefficients of all its linear models, of which each fold has `logits`."""
        return replace(self, arrays=self.arrays | {"weights": coefficients}, logits=logits)

    def logit(self, values: np.ndarray, place: int = 0) -> np.ndarray:
        """Each row's logit in the column's fold. With more than two classes, that of the class at `place`."""
        return values[:, self._logits_of_fold(values)[place]]

    def describe(self, values: np.ndarray) -> str:
        return self.name

    def identity(self, values: np.ndarray) -> np.ndarray:
        """A sum of the features that need no label, under weights that make it differ for different cells."""
        features = values[:, self.first_feature : self._first_logit(values)].astype(float)
        weights = np.sqrt(np.arange(2, 2 + features.shape[1]))
        return (features @ weights).round(3)

    def measure(self, values: np.ndarray) -> np.ndarray:
        return values[:, UNUSUALNESS].astype(float)

    def in_fold(self, fold: int) -> Self:
        return replace(self, fold=fold)

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        if style == "bands":
            # A scorecard's points for a learnt score would explain nothing.
            return []
        end_of_features = self._first_logit(values)
        if style in ("one-hot", "splines"):
            end_of_features -= self.only_for_trees
        places = [*self._logits_of_fold(values), *range(self.first_feature, end_of_features)]
        picked = values[:, places]
        centres = picked.mean(axis=0, dtype=float)
        deviations = picked.std(axis=0, dtype=float)
        scales = np.where(deviations > _LEAST_DEVIATION, deviations, 1)
        return [Picked(at, places, centres.tolist(), scales.tolist())]

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        bins = super().bins(values, weights)
        unusualness = self.measure(values)
        edges = np.unique(np.nanquantile(unusualness, _DRIFT_QUANTILES, method="lower"))
        for edge in edges.tolist():
            bins.append(Bin(edge, None, weighted_share(unusualness > edge, weights)))
        return bins

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> list[float]:
        step = len(values) // _TYPICAL_SAMPLE + 1
        return np.median(np.nan_to_num(values[::step]), axis=0).tolist()

    def _first_logit(self, values: np.ndarray) -> int:
        """The place in a fitted value at which the logits start."""
        all_logits = self.arrays["weights"].shape[1]
        return values.shape[1] - all_logits

    def _logits_of_fold(self, values: np.ndarray) -> range:
        """The places in a fitted value of the logits of the column's fold."""
        start = self._first_logit(values) + self.fold * self.logits
        return range(start, start + self.logits)


@dataclass(frozen=True)
class Picked(Step):
    """Some places of a vector, standardised."""

    places: list[int]
    centres: list[float]
    scales: list[float]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        standardised = (values[:, self.places] - self.centres) / self.scales
        return standardised.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    @property
    def width(self) -> int:
        return len(self.places)
