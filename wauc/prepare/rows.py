"""A table while it is being prepared: its labelled rows, what its columns are for, and its split."""

from dataclasses import dataclass, field

import numpy as np

from ..data.champion import ChampionScores
from ..data.columns import Typed
from ..data.history.features import History
from ..data.splitting.assignment import row_sizes
from ..data.splitting.folds import TEST, TEST_SPLIT, TRAIN_SPLIT, FoldRows, as_binary, identical_rows
from ..data.table.categories import read_groups
from ..data.table.labels import Labels
from ..data.table.sheet import Sheet
from ..data.weights import tempered
from ..settings.datasets import TableSettings
from .hidden_labels import LabelWeights
from .timeline import Timeline


@dataclass
class Rows:
    """Everything that has one entry for each row of the Dataset."""

    sheet: Sheet
    labels: np.ndarray
    # Each row's place among the rows that were read.
    places: np.ndarray
    from_test_file: np.ndarray
    # How many real rows each stands for, if that is not one each.
    weights: np.ndarray | None
    # By name, the columns that are stored beside the features: those that the costs name, and those with a role.
    beside: dict[str, np.ndarray]
    # The feature columns, each with its values.
    typed: list[Typed] = field(default_factory=list)
    champion: ChampionScores | None = None
    # Set if decisions hid some labels. They are part of `weights` too.
    label_weights: LabelWeights | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_test_file(self) -> bool:
        """Whether the test rows came in a file of their own."""
        return bool(self.from_test_file.any())

    @property
    def splits_by_file(self) -> np.ndarray | None:
        """TEST_SPLIT for a test file's rows and TRAIN_SPLIT for the others, or None if there is no test file."""
        if not self.has_test_file:
            return None
        return np.where(self.from_test_file, TEST_SPLIT, TRAIN_SPLIT)

    @property
    def strata(self) -> np.ndarray:
        """Each row's kind. Every part of a split should get its share of each kind."""
        if self.label_weights:
            return self.label_weights.strata(self.labels)
        return self.labels

    @property
    def has_label(self) -> np.ndarray:
        """A mask of the rows whose label is real, and no placeholder for a hidden one."""
        if self.label_weights:
            return ~self.label_weights.is_hidden
        return np.ones(len(self), bool)

    @property
    def training_weights(self) -> np.ndarray | None:
        """The weights to train with, in which an explored row counts for less than in `weights`."""
        if self.weights is None or self.label_weights is None:
            return self.weights
        return tempered(self.weights, self.label_weights.weights)

    def identical(self, *more: np.ndarray) -> np.ndarray:
        """A number for each row, shared by the rows that have the same features and the same values in `more`."""
        keys = [column.keys(values) for column, values in self.typed]
        keys.extend(more)
        return identical_rows(keys) if keys else np.arange(len(self))

    def keep_groups(self, name: str | None) -> np.ndarray | None:
        """Stores the column of groups beside the features, and returns each row's group. None if no column is named."""
        if not name:
            return None
        groups = read_groups(self.sheet, name)
        self.beside[self.sheet.find(name)] = groups.astype(float)
        return groups

    def take(self, rows: np.ndarray) -> "Rows":
        """The rows of these numbers, which are in order and may repeat."""
        return Rows(
            sheet=self.sheet.take(rows),
            labels=self.labels[rows],
            places=self.places[rows],
            from_test_file=self.from_test_file[rows],
            weights=None if self.weights is None else self.weights[rows],
            beside={name: values[rows] for name, values in self.beside.items()},
            typed=[(column, values[rows]) for column, values in self.typed],
            champion=self.champion.of_rows(rows) if self.champion else None,
            label_weights=self.label_weights.of_rows(rows) if self.label_weights else None,
        )


@dataclass(frozen=True)
class ColumnNames:
    """A table's columns by what they are for. Each goes by its key in the sheet's `headers`."""

    label: str
    in_costs: list[str]
    # Named as features by the user, so the audit asks nothing about them.
    vouched_for: set[str]
    # Kept from the features: they have another role, were dropped, or will not be known when a row is decided.
    withheld: list[str]
    # A data frame's index that was saved with no name.
    index: list[str]


@dataclass
class TrainingTable:
    """A user's table on its way to a Dataset. The steps of `prepare_table` add to it."""

    settings: TableSettings
    # All rows that were read, with those of a test file last.
    whole: Sheet
    # A mask of the rows of `whole` that are as old as the label delay. The others are only history.
    is_ripe: np.ndarray
    names: ColumnNames
    classes: Labels
    # The ripe rows, and their times if the table has a time column.
    rows: Rows
    timeline: Timeline | None
    history: History | None = None

    @property
    def sheet(self) -> Sheet:
        """The cells of `rows`. Its notes become those of the Dataset."""
        return self.rows.sheet

    def known_labels(self) -> np.ndarray:
        """The label of each row of `whole`, as a history takes it: 1 or 0, and NaN where it is not known."""
        labels = np.full(len(self.whole), np.nan)
        labels[self.is_ripe] = np.where(self.rows.has_label, as_binary(self.rows.labels), np.nan)
        return labels

    def sizes(self) -> np.ndarray | None:
        """How many real rows each of `rows` is, with a label or without. None if that is one each.

        In a log that has all its stopped rows, an explored row is one row, as any other.
        """
        label_weights = self.rows.label_weights
        if label_weights and label_weights.is_whole_log and not self.settings.true_share:
            return row_sizes(self.settings, self.sheet)
        return self.rows.weights

    def given_splits(self) -> np.ndarray | None:
        """The split of each of `rows`, if the user has fixed the test rows by a file or by cuts."""
        if self.timeline and not self.rows.has_test_file:
            return self.timeline.splits_by_cuts(self.settings)
        return self.rows.splits_by_file


@dataclass
class Split:
    """Where each of a table's rows goes."""

    # Each row's fold, TRAINING_ONLY or TEST.
    parts: np.ndarray
    # A number for each row, shared by the rows that must stay together in any further split.
    units: np.ndarray
    # What the Dataset stores as its groups: the units of a random split, if it needed any, or in time the days.
    groups: np.ndarray | None = None

    # The others are set only in time. As (rows, 2): the first and the last fold that each row trains.
    trains_in: np.ndarray | None = None
    # Each validation and test row's period.
    periods: np.ndarray | None = None
    # A mask of the rows before the test period. With groups, some rows of that period are no test rows.
    is_before_test: np.ndarray | None = None

    @property
    def is_test(self) -> np.ndarray:
        """A mask of the test rows."""
        return self.parts == TEST

    def fold_rows(self, rows: Rows) -> FoldRows:
        """The masks of each fold's rows. The refit trains on the test rows too, unless they came in a file."""
        return FoldRows.of(self.parts, self.trains_in, refits_on_test=not rows.has_test_file)
