"""What prepared data keeps of the model in use, so that the report can compare with it on rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .splitting.folds import share_out
from .table.labels import Labels
from .table.sheet import Sheet

_UNSEEN, _CHANCE = "unseen by the champion", "the champion's chance"
# Of the rows that the champion has not seen, at most this share is set aside to test. The challenger needs the rest.
_MOST_TESTED = 0.5
_LEAST_UNSEEN = 40


class CannotCompare(InputError):
    """These rows allow no fair comparison with the champion, though they may do for training."""


@dataclass(frozen=True)
class Challenge:
    """The table of a challenger, as a champion needs it."""

    # All its rows. Those that await their labels are among them, as history, and a test file's come last.
    sheet: Sheet
    classes: Labels
    # For the history: 1 or 0, and NaN for a label that is not known.
    known_labels: np.ndarray
    # Masks of the rows that are as old as the label delay, and of the test rows that the user named by a file or a cut.
    is_ripe: np.ndarray
    is_named_test: np.ndarray
    id_column: str | None


@dataclass(frozen=True)
class ChampionScores:
    # As (rows,) or, with more than two classes, (rows, classes). Only those of new rows mean anything.
    chances: np.ndarray
    is_new: np.ndarray

    def of_rows(self, rows: np.ndarray) -> "ChampionScores":
        return ChampionScores(self.chances[rows], self.is_new[rows])

    def columns(self, test: np.ndarray) -> dict[str, np.ndarray]:
        """To store beside the features."""
        by_class = {f"{_CHANCE} {at}": chances for at, chances in enumerate(np.atleast_2d(self.chances.T))}
        if (new := np.count_nonzero(self.is_new & test)) < _LEAST_UNSEEN // 2:
            raise _too_few_new(f"all but {new:,} of the {np.count_nonzero(test):,} test rows")
        return by_class | {_UNSEEN: self.is_new + 0.0}

    def test_rows(self, units: np.ndarray | None, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
        """A mask of test rows, all of which are new to the champion. `units` stay whole."""
        units = np.arange(len(labels)) if units is None else units
        unseen = np.bincount(units, ~self.is_new)[units] == 0
        if np.count_nonzero(unseen) < _LEAST_UNSEEN or len(np.unique(labels[unseen])) < 2:
            raise _too_few_new(f"all but {np.count_nonzero(unseen):,} of these {len(labels):,} rows")
        share = min(share / unseen.mean(), _MOST_TESTED)
        test = np.zeros(len(labels), bool)
        test[unseen] = (
            share_out(np.unique(units[unseen], return_inverse=True)[1], labels[unseen], [share, 1 - share], seed) == 0
        )
        return test


# Scores a challenger's table, and adds any warnings to the list.
Champion = Callable[[Challenge, list[str]], ChampionScores]


def _too_few_new(learnt: str) -> CannotCompare:
    return CannotCompare(f"the champion has learnt from {learnt}, so the two cannot be compared. Bring newer rows")


def stored_champion(data: Dataset) -> ChampionScores | None:
    """Of the test rows."""
    if _UNSEEN not in data.amounts:
        return None
    chances = np.column_stack([data.column("test", name) for name in data.amounts if name.startswith(_CHANCE)])
    return ChampionScores(chances if data.classes > 2 else chances[:, 0], data.column("test", _UNSEEN) == 1)
