"""What a Dataset keeps of the champion, the model in use, so that a challenger can be compared with it on new rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .splitting.folds import share_out
from .table.labels import Labels
from .table.sheet import Sheet

# The names of the champion's columns among a Dataset's `amounts`.
_UNSEEN_COLUMN = "unseen by the champion"
_CHANCE_COLUMN = "the champion's chance"
# Of the rows that the champion has not seen, at most this share is set aside to test. The challenger needs the rest.
_MOST_TESTED = 0.5
# With fewer rows that the champion has not seen, a comparison says nothing.
_LEAST_UNSEEN = 40
_LEAST_UNSEEN_TEST_ROWS = 20


class CannotCompare(InputError):
    """These rows allow no fair comparison with the champion, though they may do for training."""


@dataclass(frozen=True)
class Challenge:
    """The table of a challenger, as a champion needs it."""

    # All the rows, with those that await their labels, as history. A test file's rows come last.
    sheet: Sheet
    classes: Labels
    # For the history: 1 or 0, and NaN for a label that is not known.
    known_labels: np.ndarray
    # A mask of the rows that are as old as the label delay.
    is_ripe: np.ndarray
    # A mask of the test rows that the user named, by a file or a cut.
    is_named_test: np.ndarray
    id_column: str | None


@dataclass(frozen=True)
class ChampionScores:
    """The champion's chances for a challenger's rows, and which of the rows are new to the champion."""

    # As (rows,) or, with more than two classes, (rows, classes). Only those of new rows mean anything.
    chances: np.ndarray
    is_new: np.ndarray

    def of_rows(self, rows: np.ndarray) -> "ChampionScores":
        """The scores of some of the rows."""
        return ChampionScores(self.chances[rows], self.is_new[rows])

    def columns(self, test: np.ndarray) -> dict[str, np.ndarray]:
        """The columns to store among a Dataset's `amounts`. Refuses a mask of `test` rows with too few new ones."""
        new_test_rows = np.count_nonzero(self.is_new & test)
        if new_test_rows < _LEAST_UNSEEN_TEST_ROWS:
            raise _too_few_new(f"all but {new_test_rows:,} of the {np.count_nonzero(test):,} test rows")
        by_class = np.atleast_2d(self.chances.T)
        columns = {f"{_CHANCE_COLUMN} {number}": chances for number, chances in enumerate(by_class)}
        columns[_UNSEEN_COLUMN] = self.is_new.astype(float)
        return columns

    def test_rows(self, units: np.ndarray | None, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
        """A mask of test rows, all of which are new to the champion. Rows of the same unit stay together."""
        if units is None:
            units = np.arange(len(labels))
        seen_rows_by_unit = np.bincount(units, ~self.is_new)
        is_unseen = seen_rows_by_unit[units] == 0
        unseen_rows = np.count_nonzero(is_unseen)
        if unseen_rows < _LEAST_UNSEEN or len(np.unique(labels[is_unseen])) < 2:
            raise _too_few_new(f"all but {unseen_rows:,} of these {len(labels):,} rows")

        tested_share = min(share / is_unseen.mean(), _MOST_TESTED)
        _, unseen_units = np.unique(units[is_unseen], return_inverse=True)
        parts = share_out(unseen_units, labels[is_unseen], [tested_share, 1 - tested_share], seed)
        is_test = np.zeros(len(labels), bool)
        is_test[is_unseen] = parts == 0
        return is_test


# Scores a challenger's table, and adds any warnings to the list.
Champion = Callable[[Challenge, list[str]], ChampionScores]


def stored_champion(data: Dataset) -> ChampionScores | None:
    """The champion's scores of the test rows, or None if the data was prepared with no champion."""
    if _UNSEEN_COLUMN not in data.amounts:
        return None
    by_class = [data.column("test", name) for name in data.amounts if name.startswith(_CHANCE_COLUMN)]
    chances = np.column_stack(by_class)
    if data.classes == 2:
        chances = chances[:, 0]
    return ChampionScores(chances, is_new=data.column("test", _UNSEEN_COLUMN) == 1)


def _too_few_new(learnt: str) -> CannotCompare:
    return CannotCompare(f"the champion has learnt from {learnt}, so the two cannot be compared. Bring newer rows")
