"""How a comparison's rows are resampled: alone, in groups or in days, and period by period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..data.explored import telling_rows
from .bootstrap import RESAMPLES, Bootstrap, CountsBootstrap, Deviations, Losses
from .comparison import Comparison
from .periods import Periods

# Fewer days or months than this cannot show how days or months differ. That is then left to the periods.
_LEAST_TIMES = 4


def resampled_groups(data: Dataset, split: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
    """The groups of rows that are resampled whole: the user's or, in time, the days. None if rows are drawn alone."""
    if "groups" not in data.arrays:
        return None
    groups = data.array(split, "groups")[rows]
    is_in_time = "periods" in data.arrays
    if is_in_time and len(np.unique(groups)) < _LEAST_TIMES:
        return None
    return groups


@dataclass(frozen=True)
class Resampler:
    """Resamples a comparison's losses."""

    test: Bootstrap
    # Set under per-row amounts or label weights, where the validation rows also show how heavy the tails are.
    validation: Bootstrap | None
    # Set for rows in time.
    periods: Periods | None = None
    validation_rows: int = 0

    @classmethod
    def of(cls, comparison: Comparison) -> "Resampler":
        """The resampler that suits a comparison's rows and costs."""
        data = comparison.data
        if comparison.test.are_counts:
            return cls(CountsBootstrap(data.array("test", "weights")), validation=None)
        test = _bootstrap(data, "test", RESAMPLES)
        may_have_heavy_tails = comparison.costs.per_row or data.roles.has_label_weights
        validation = _bootstrap(data, "val", resamples=0) if may_have_heavy_tails else None
        periods = _periods(data) if "periods" in data.arrays else None
        return cls(test, validation, periods, validation_rows=data.counts["val"]["rows"])

    def __call__(self, by_seed: Mapping[int, Sequence[np.ndarray]]) -> Losses:
        """The resampled losses, from each seed's pair of row losses: on the validation rows, and on the test rows."""
        on_validation = {seed: validation for seed, (validation, _) in by_seed.items()}
        on_test = {seed: test for seed, (_, test) in by_seed.items()}
        losses = self.test.resample(on_test.items())

        validation = np.mean(list(on_validation.values()), axis=0)
        test = np.mean(list(on_test.values()), axis=0)
        if len(validation) < self.validation_rows:
            # The method was beaten on its first folds, so its intervals rest on the test rows alone.
            return losses
        if self.periods:
            losses = replace(losses, by_period=self.periods(np.concatenate([validation, test])))
        if self.validation:
            deviations = Deviations(
                measured=self.test.deviations(test, len(test)),
                similar=self.validation.deviations(validation, len(test)),
            )
            losses = replace(losses, deviations=deviations)
        return losses


def _bootstrap(data: Dataset, split: str, resamples: int) -> Bootstrap:
    return Bootstrap(
        rows=data.counts[split]["rows"],
        groups=resampled_groups(data, split),
        resamples=resamples,
        weights=data.weights(split),
        effective_size=telling_rows(data, ("val", "test")),
    )


def _periods(data: Dataset) -> Periods:
    def validation_and_test(name: str) -> np.ndarray:
        return np.concatenate([data.array("val", name), data.array("test", name)])

    periods = validation_and_test("periods")
    weights = validation_and_test("weights") if "weights" in data.arrays else np.ones(len(periods))
    return Periods(periods, validation_and_test("groups"), weights)
