"""What every kind of column can do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..encoding import Step, Style
from ..splitting.folds import FoldRows
from ..table.sheet import Sheet

# One row's item of a column's values. Each kind has its own type: a float, a vector or a text.
Value = Any
# By what is wrong with them, masks of the new rows whose cells could not be used.
Problems = dict[str, np.ndarray]
# How the problem starts, for a cell that holds something other than its column does.
UNREADABLE = "with no readable"
# The problem of a blank in a column that had none in training.
NEW_BLANK = "with a blank where training had none, taken as typical"
# Ends the message about a training cell that does not fit its column.
HOW_TO_FIX_A_CELL = ". Correct it, list the value under `missing`, or list the column under `categories`"

# The names of columns that say whose row it is.
ENTITY_NAME = re.compile(
    r"(^|[\W_])(id|key|no|nr|number|ssn|iban)$|(customer|client|user|account|card|merchant|terminal|device|member"
    r"|seller|patient|person|subject|employee|student|household|borrower|policy|e-?mail|phone)(id|[\W_]?name)?$"
)
# With this many distinct values, a column may be of entities whatever its name.
MANY_ENTITIES = 100
# With fewer distinct values than this, a column is not of entities, whatever its name.
LEAST_ENTITIES = 20

# The characters of a cell that a reason quotes.
_LONGEST_QUOTE = 80


class Bin(NamedTuple):
    """A range of a column's `measure`, which is watched for drift.

    A bin holds the rows strictly between its bounds. With two equal bounds it holds that one value, and with no bound
    it holds the blanks.
    """

    low: float | None
    high: float | None
    # Of the training rows.
    share: float


@dataclass(frozen=True)
class Column:
    """How one column of the training file was read. Its fields are stored as JSON, with the data and the model.

    A column's values are an array with an item for each row. Floats have NaN for a blank, and `object` holds text.

    In training, the first kind that `recognises` a column is asked to `learn` it, and then to `fit` it to the labels.
    Each fold then gets the `steps` that turn the values into features. A deployed model calls `read` for new rows,
    watches its `bins` for drift, and words a `reason` for a score.
    """

    name: str
    # The name under which the kind is stored and reported.
    kind: ClassVar[str]
    # Whether the `measure` has an order, or only names groups of rows.
    is_ordered: ClassVar[bool] = True
    # The packages that `read` needs, beyond those that every model does.
    libraries: ClassVar[tuple[str, ...]] = ()

    # Reading the training file.

    @classmethod
    def recognises(cls, sheet: Sheet, name: str) -> bool:
        """Whether a column of a training file is of this kind."""
        return False

    @classmethod
    def learn(cls, sheet: Sheet, name: str, warnings: list[str]) -> tuple[Self, np.ndarray]:
        """The column of a training file, and its values. A cell that cannot be read is an error."""
        raise NotImplementedError

    @classmethod
    def settle(cls, columns: list[Self]) -> list[Self]:
        """A training file's columns of this kind, after each has taken from the others what its cells left open."""
        return columns

    def describe(self, values: np.ndarray) -> str:
        """The column's name, and what the user should know of how it was read."""
        blanks = np.count_nonzero(np.isnan(self.measure(values)))
        return f"{self.name} ({blanks:,} missing)" if blanks else self.name

    def warnings(self, values: np.ndarray) -> Iterator[str]:
        """Doubts about the column's values in the training file."""
        yield from ()

    def looks_like_an_entity(self, values: np.ndarray) -> bool:
        """Whether the values seem to name customers, cards or the like, each with several rows."""
        return False

    def without_trend(self) -> Self | None:
        """The column without its growth over time, for when that growth must not be used. None if nothing is left."""
        return self

    # Values as floats.

    def keys(self, values: np.ndarray) -> np.ndarray:
        """A float for each value, such that two floats are equal just where the values are."""
        return values

    def identity(self, values: np.ndarray) -> np.ndarray | None:
        """A float for each fitted value, which a new file gives again for the same cell. None if there is no such."""
        is_one_float = values.dtype == float and values.ndim == 1
        return values if is_one_float else None

    def measure(self, values: np.ndarray) -> np.ndarray:
        """A float for each value, by which drift and a leak of the label are found. NaN stands for a blank."""
        return values

    # Making features.

    def fit(
        self, values: np.ndarray, labels: np.ndarray, folds: FoldRows, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        """The column after what it learns once for each fold, whatever the method; and its values from then on.

        Here and in `steps`, the rows' `weights` count within each class, and their scale makes no difference.
        """
        return self, values

    def in_fold(self, fold: int) -> Self:
        """The column whose steps use what `fit` learnt in this fold. The refit counts as the fold after the last."""
        return self

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        """The steps that make the column's features, fitted on a fold's training rows.

        Args:
            at: The column's position in the table.
            values: The training rows' values.
            labels: The training rows' labels.
            style: How the method wants its features.
            columns: How many columns the table has. A wide table can afford fewer features for each.
            weights: The training rows' weights, if they have any.
        """
        raise NotImplementedError

    @property
    def features(self) -> int:
        """About how many features the column makes, for the limit on a table's width."""
        return 1

    # Reading new rows.

    @property
    def inputs(self) -> list[str]:
        """The columns that a file of new rows must have, for this one to be read."""
        return [self.name]

    @classmethod
    def as_spelt_in(cls, columns: list[Self], sheet: Sheet, training_delimiter: str) -> list[Self]:
        """The columns of this kind, ready to read a new file that may come from another program or country."""
        return columns

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        """The values of new rows, and the cells that could not be used."""
        raise NotImplementedError

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """A mask of the new rows that `read` took as blank."""
        return np.isnan(self.measure(values))

    # Watching for drift, and giving reasons.

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        """The bins in which new rows are compared with these training rows."""
        is_blank = np.isnan(self.measure(values))
        return [Bin(None, None, weighted_share(is_blank, weights))]

    def describe_bin(self, low: float | None, high: float | None) -> str:
        """The end of the sentence "30% of the rows ...", for the rows in a bin."""
        if high is None:
            return "are blank" if low is None else f"are above {_written_bound(low)}"
        if low == high:
            return f"are {_written_bound(high)}"
        return f"are below {_written_bound(high)}"

    def typical(self, values: np.ndarray, weights: np.ndarray | None = None) -> Value:
        """The value of a typical row, in a form that JSON can hold."""
        return median_or_zero(values)

    def as_cell(self, value: Value) -> Value:
        """A typical value as a user's file would hold it."""
        return value

    def reason(self, sheet: Sheet, row: int, value: Value, raises: bool) -> str:
        """A row's value, as a reason for its score shows it. `raises` says which way the value moves the score."""
        header = sheet.headers[self.name]
        cell = sheet.column(self.name)[row].as_py()
        is_nan = cell != cell
        if cell in (None, "") or is_nan:
            return f"{header} = blank"
        if isinstance(cell, float):
            return f"{header} = {cell:.10g}"
        return f"{header} = {str(cell)[:_LONGEST_QUOTE]}"


def without_blanks(values: np.ndarray) -> np.ndarray:
    """The floats that are not NaN."""
    return values[~np.isnan(values)]


def median_or_zero(values: np.ndarray) -> float:
    """The median of the floats that are not blank, or 0 if all are."""
    present = without_blanks(values)
    return float(np.median(present)) if len(present) else 0.0


def weighted_share(mask: np.ndarray, weights: np.ndarray | None) -> float:
    """The share of the rows' weight for which a mask is true."""
    return float(np.average(mask, weights=weights))


def _written_bound(bound: float) -> str:
    """A bin's bound, with a rounding error about zero shown as 0."""
    return f"{round(bound, 12):zg}"
