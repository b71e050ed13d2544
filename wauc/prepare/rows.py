"""A table's labelled rows, while they are being prepared."""

from dataclasses import dataclass, field

import numpy as np

from ..data.champion import ChampionScores
from ..data.columns import Typed
from ..data.splitting.folds import twins
from ..data.table.categories import read_groups
from ..data.table.sheet import Sheet
from ..data.weights import tempered
from .hidden_labels import LabelWeights


@dataclass
class Rows:
    """Everything that has one entry for each row."""

    sheet: Sheet
    labels: np.ndarray
    # Each row's place among those that were read.
    places: np.ndarray
    from_test_file: np.ndarray
    # How many real rows each stands for, if that is not one each.
    weights: np.ndarray | None
    # By name, the columns that are stored beside the features: those that the costs name, and those with a role.
    beside: dict[str, np.ndarray]
    typed: list[Typed] = field(default_factory=list)
    champion: ChampionScores | None = None
    # Set if decisions hid some labels. They are part of `weights` too.
    label_weights: LabelWeights | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def stages(self) -> np.ndarray | None:
        """As `assign` takes them, if a file holds the test rows."""
        return 2 * self.from_test_file if self.from_test_file.any() else None

    @property
    def strata(self) -> np.ndarray:
        """The kinds of row that each part of a split should get its share of."""
        return self.label_weights.strata(self.labels) if self.label_weights else self.labels

    @property
    def has_label(self) -> np.ndarray:
        return ~self.label_weights.is_hidden if self.label_weights else np.ones(len(self), bool)

    @property
    def training_weights(self) -> np.ndarray | None:
        if self.weights is None or self.label_weights is None:
            return self.weights
        return tempered(self.weights, self.label_weights.weights)

    def identical(self, *more: np.ndarray) -> np.ndarray:
        """A number for each row, shared by those that have the same features and the same values in `more`."""
        keys = [*(column.keys(values) for column, values in self.typed), *more]
        return twins(keys) if keys else np.arange(len(self))

    def groups(self, name: str | None) -> np.ndarray | None:
        """Each row's group, if a column is named for that. The column is then stored too."""
        if not name:
            return None
        groups = read_groups(self.sheet, name)
        self.beside[self.sheet.find(name)] = groups + 0.0
        return groups

    def take(self, rows: np.ndarray) -> "Rows":
        """These rows, which are in order and may repeat."""
        return Rows(
            self.sheet.take(rows),
            self.labels[rows],
            self.places[rows],
            self.from_test_file[rows],
            None if self.weights is None else self.weights[rows],
            {name: values[rows] for name, values in self.beside.items()},
            [(column, values[rows]) for column, values in self.typed],
            self.champion and self.champion.of_rows(rows),
            self.label_weights and self.label_weights.of_rows(rows),
        )
