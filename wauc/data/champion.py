"""What prepared data keeps of the model in use, so that the report can compare with it on rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .folds import share_out
from .table.labels import Labels
from .table.sheet import Sheet

_UNSEEN, _CHANCE = "unseen by the champion", "the champion's chance"
# Of the rows that the champion has not seen, at most this share is set aside to test. The challenger needs the rest.
_MOST_TESTED = 0.5
_LEAST_UNSEEN = 40


@dataclass(frozen=True)
class ChampionScores:
    # As (rows,) or, with more than two classes, (rows, classes).
    chances: np.ndarray
    # None for a model that did not keep which rows it learnt from.
    unseen: np.ndarray | None

    def of_rows(self, rows: np.ndarray) -> "ChampionScores":
        return ChampionScores(self.chances[rows], None if self.unseen is None else self.unseen[rows])

    def columns(self, test: np.ndarray) -> dict[str, np.ndarray]:
        """To store beside the features. A champion with no record of its rows counts as new to the test rows."""
        by_class = {f"{_CHANCE} {at}": own for at, own in enumerate(np.atleast_2d(self.chances.T))}
        unseen = test if self.unseen is None else self.unseen
        if np.count_nonzero(unseen & test) < _LEAST_UNSEEN // 2:
            counts = f"all but {np.count_nonzero(unseen & test):,} of the {np.count_nonzero(test):,} test rows"
            raise InputError(f"the champion has learnt from {counts}, so the two cannot be compared. Bring newer rows")
        return by_class | {_UNSEEN: unseen + 0.0}

    def test_rows(self, units: np.ndarray | None, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
        """A mask of test rows, all of which are new to the champion. `units` stay whole."""
        if self.unseen is None:
            raise InputError(
                "the champion is of an earlier release, which did not keep the rows that it learnt from. Name its "
                "study in place of its folder, or say which rows are new with --test, or with --time and --cut"
            )
        units = np.arange(len(labels)) if units is None else units
        unseen = np.bincount(units, ~self.unseen)[units] == 0
        if np.count_nonzero(unseen) < _LEAST_UNSEEN or len(np.unique(labels[unseen])) < 2:
            counts = f"all but {np.count_nonzero(unseen):,} of these {len(labels):,} rows"
            raise InputError(f"the champion has learnt from {counts}, so the two cannot be compared. Bring newer rows")
        share = min(share / unseen.mean(), _MOST_TESTED)
        test = np.zeros(len(labels), bool)
        test[unseen] = (
            share_out(np.unique(units[unseen], return_inverse=True)[1], labels[unseen], [share, 1 - share], seed) == 0
        )
        return test


# From the whole table and its labels. Rows that await their labels are among them, as history.
Champion = Callable[[Sheet, Labels], ChampionScores]


def stored_champion(data: Dataset) -> ChampionScores | None:
    """Of the test rows."""
    if _UNSEEN not in data.amounts:
        return None
    chances = np.column_stack([data.column("test", name) for name in data.amounts if name.startswith(_CHANCE)])
    return ChampionScores(chances if data.classes > 2 else chances[:, 0], data.column("test", _UNSEEN) == 1)
