"""What every kind of column can do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..encoding import Step, Style
from ..splitting.folds import FoldRows
from ..table.sheet import Sheet

# For a drift profile: a lower and an upper bound, and the share of the rows that lie strictly between them.
# With two equal bounds it holds that one value, and with none the blanks.
Bin = tuple[float | None, float | None, float]
# The cells of new rows that could not be used, by what is wrong with them.
Problems = dict[str, np.ndarray]
# How the problem starts, for a cell that holds something else than its column does.
UNREADABLE = "with no readable"
NEW_BLANK = "with a blank where training had none, taken as typical"
# The names of columns that say whose row it is.
ENTITY_NAME = re.compile(
    r"(^|[\W_])(id|key|no|nr|number|ssn|iban)$|(customer|client|user|account|card|merchant|terminal|device|member"
    r"|seller|patient|person|subject|employee|student|household|borrower|policy|e-?mail|phone)(id|[\W_]?name)?$"
)
# With so many values, a column may be of entities whatever its name. With fewer than the least, it is not.
MANY_ENTITIES, LEAST_ENTITIES = 100, 20
DECLARE_IT = ". Correct it, list the value under `missing`, or list the column under `categories`"


@dataclass(frozen=True)
class Column:
    """How one column of the training file was read. Its fields are stored as JSON, with the data and the model.

    Its values are stored as their dtype says. Floats have NaN for a blank, and `object` holds text.
    """

    name: str
    kind: ClassVar[str]
    # Whether its `measure` has an order, or only names groups of rows.
    is_ordered: ClassVar[bool] = True
    # The packages that `read` needs, beyond those that every model does.
    libraries: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        """Whether a column of a training file is of this kind."""
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        """The column of a training file, and its values. A cell that cannot be read stops the reading."""
        raise NotImplementedError

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        """The column after what it learns once for each fold, whatever the method; and its values from then on.

        Here and in `steps`, the rows' `weights` count within each class, and their scale makes no difference.
        """
        return self, values

    def in_fold(self, fold: int) -> Self:
        """The column whose steps use what it learnt in this fold. The refit comes after the last."""
        return self

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        """A training file's columns of this kind, where each takes from the others what it left open."""
        return columns

    @classmethod
    def as_spelt_in(cls, columns: list[Self], sheet: Sheet, training_delimiter: str) -> list[Self]:
        """The columns of this kind, ready to read a new file that may come from another program or country."""
        return columns

    @property
    def inputs(self) -> list[str]:
        """The columns that a file of new rows must have for it."""
        return [self.name]

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        """The values of new rows."""
        raise NotImplementedError

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """True for the new rows that `read` took as blank."""
        return np.isnan(self.measure(values))

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        """The steps that make its features, fitted on a fold's training rows. It is number `at` of `columns`."""
        raise NotImplementedError

    @property
    def features(self) -> int:
        """About how many features it makes, for the limit on a table's width."""
        return 1

    def keys(self, values: np.ndarray) -> np.ndarray:
        """A float for each value, which is equal just where the values are."""
        return values

    def identity(self, values: np.ndarray) -> np.ndarray | None:
        """A float for each fitted value, which a new file gives again for the same cell. None if there is none."""
        return values if values.dtype == float and values.ndim == 1 else None

    def measure(self, values: np.ndarray) -> np.ndarray:
        """A float for each value, by which drift and a leak of the label are found."""
        return values

    def describe(self, values: np.ndarray) -> str:
        """Its name, and what the user should know of how it was read."""
        blanks = np.count_nonzero(np.isnan(self.measure(values)))
        return f"{self.name} ({blanks:,} missing)" if blanks else self.name

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        """Whether its values seem to name customers, cards or the like, each with several rows."""
        return False

    def without_trend(self) -> Self | None:
        """What is left of it if it grows with time and that is not to be used. None leaves it out."""
        return self

    def warnings(self, values: np.ndarray) -> Iterator[str]:
        """Doubts about its values in the training file."""
        yield from ()

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> Any:
        """The value of a typical row, which JSON must be able to hold."""
        present = values[~np.isnan(values)]
        return float(np.median(present)) if len(present) else 0.0

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        """The shares of the training rows that new rows are compared with, by their `measure`."""
        return [(None, None, float(np.average(np.isnan(self.measure(values)), weights=weights)))]

    def describe_bin(self, low: float | None, high: float | None) -> str:
        """The end of the sentence "30% of the rows ..."."""
        if high is not None and low == high:
            return f"are {round(high, 12):zg}"
        if high is not None:
            return f"are below {round(high, 12):zg}"
        return "are blank" if low is None else f"are above {round(low, 12):zg}"

    def as_cell(self, value: Any) -> Any:
        """A value as a user's file would hold it."""
        return value

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        """A row's value, as a reason for its score shows it. `raises` is the way in which it moves the score."""
        header, cell = sheet.headers[self.name], sheet.column(self.name)[row].as_py()
        if cell in (None, "") or cell != cell:
            return f"{header} = blank"
        return f"{header} = {cell:.10g}" if isinstance(cell, float) else f"{header} = {str(cell)[:80]}"
