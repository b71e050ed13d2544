"""A log in which decisions hid some labels, as `predict --explore` marks it. Refuses one that would mislead.

A *stopped* row was flagged, so its outcome never showed. An *explored* row would have been stopped, but was let through
at random, and its label stands for those of the stopped rows. The other rows *passed*.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy.special import gammainc, gammaincc

from ..common.messages import counted
from ..data.roles import LABEL_WEIGHT
from ..data.splitting.assignment import given_label_weights
from ..data.splitting.folds import TEST, as_binary, dense_ranks
from ..data.table.categories import normal_value
from ..data.table.label_cells import BLANK_LIKE, blank_like_classes, label_categories
from ..data.table.labels import Labels, read_classes
from ..data.table.numbers import parse_numbers, read_numbers
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .predicted_columns import POSITIVE, PredictedColumns

# Two amounts differ if the smaller is below this share of the larger,
_ALIKE = 0.8
# and chance gives such a gap this rarely.
_BY_CHANCE = 1e-4
# Rows of one decision that all have one label are suspect if their chances expect this many of another.
_EXPECTED_OTHERS = 15
# Stopped rows hardly move a figure if they are fewer than this share of the rarer class's labelled rows.
_NEGLIGIBLE = 0.05
_EXPLORE = (
    "a model that learns from the passed rows alone underrates those that were stopped. Decide with `predict "
    f"--explore 5%`, and give the log from then on with its column `{LABEL_WEIGHT}`"
)
_WHY_MISSING = (
    "Why are labels missing?\n"
    "- If they are only late, give --time with --label-delay, long enough for every older row to have its label.\n"
    f"- If decisions hid them, as a declined payment never shows whether it was fraud: {_EXPLORE}.\n"
    "- If they are missing purely by accident, remove those rows."
)


@dataclass(frozen=True)
class LabelWeights:
    """For each row of a log, how many rows its label stands for: 0 if it has none, and above 1 if it was explored."""

    weights: np.ndarray
    # A mask of the rows whose labels a decision hid. Other rows may lack theirs by accident.
    is_stopped: np.ndarray
    # Whether the stopped rows are all there. If not, the explored rows stand for them in every way.
    is_whole_log: bool

    @property
    def is_hidden(self) -> np.ndarray:
        """A mask of the rows with no label, for whatever reason."""
        return self.weights == 0

    @property
    def is_explored(self) -> np.ndarray:
        """A mask of the explored rows that have a label."""
        return self.weights > 1

    def of_rows(self, rows: np.ndarray) -> "LabelWeights":
        """The label weights of some of the rows."""
        return replace(self, weights=self.weights[rows], is_stopped=self.is_stopped[rows])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A number for each kind of row that a fold needs its share of: by class, and explored, passed or hidden."""
        labelled_kinds = 2 * labels.astype(int) + self.is_explored
        return dense_ranks(np.where(self.is_hidden, -1, labelled_kinds))

    def require_explored_rows(self, labels: np.ndarray, parts: np.ndarray) -> None:
        """Stops if no explored row stands for the stopped ones of the folds, or of the test rows."""
        for name, rows in (("test", parts == TEST), ("validation", parts >= 0)):
            stopped_count = int(np.count_nonzero(self.is_stopped & rows))
            rarer_count = np.count_nonzero(as_binary(labels) & rows)
            if stopped_count > _NEGLIGIBLE * rarer_count and not self.is_explored[rows].any():
                raise InputError(
                    f"the {name} rows include {counted(stopped_count, 'stopped row')} and no explored one, so what a "
                    f"model would save on them cannot be known. The whole log has {self.is_explored.sum():,} explored. "
                    "Explore a larger share, or for longer"
                )

    def note(self) -> str:
        """How the labels count, in words."""
        explored = counted(int(self.is_explored.sum()), "explored row")
        note = f"Labels count by `{LABEL_WEIGHT}`: {explored}, and {self.is_hidden.sum():,} with no label."
        if not self.is_whole_log:
            note += " Stopped rows are missing, so the log is a weighted sample."
        return note


def read_known_labels(
    sheet: Sheet, settings: TableSettings, priced: Collection[str], predicted: PredictedColumns
) -> tuple[Labels, LabelWeights | None]:
    """The rows' classes, and their label weights unless those are all 1. `priced` has the cost tables' labels."""
    given_weights = given_label_weights(sheet)
    is_before_exploring = np.isnan(given_weights)
    is_stopped = given_weights == 0
    let_through = sheet.filter(~is_stopped) if is_stopped.any() else sheet
    blank_like = blank_like_classes(let_through, settings.label, settings.positive, priced)
    lacks_label = label_categories(sheet, settings.label, blank_like).among([""])
    if is_before_exploring.all():
        _require_labels(sheet, settings.label, lacks_label)
    weights = np.where(lacks_label, 0, np.nan_to_num(given_weights, nan=1))

    label_weights = None
    if (weights != 1).any():
        sizes = np.ones(len(sheet)) if sheet.stands_for is None else sheet.stands_for
        _require_labels_missing_alike(sheet, given_weights, lacks_label, sizes)
        is_whole_log = _has_its_stopped_rows(sheet, settings, given_weights, sizes)
        label_weights = LabelWeights(weights, is_stopped=is_stopped, is_whole_log=is_whole_log)

    has_label = weights > 0
    classes = _classes_with_placeholders(sheet, settings, priced, has_label)
    _refuse_filled_in_labels(sheet, classes, predicted, has_label & is_before_exploring)
    if label_weights:
        sheet.notes.append(label_weights.note())
    return classes, label_weights


def _require_labels(sheet: Sheet, label: str, lacks_label: np.ndarray) -> None:
    """Stops if any row lacks a label, with the causes that there may be."""
    if not lacks_label.any():
        return
    advice = f". {_WHY_MISSING}"
    if not label_categories(sheet, label, BLANK_LIKE).among([""])[lacks_label.argmax()]:
        advice += "\n- If that word is a class, rename it, or give it a row in a cost table."
    sheet.require(label, ~lacks_label, "{} is no label", advice)


def _classes_with_placeholders(
    sheet: Sheet, settings: TableSettings, priced: Collection[str], has_label: np.ndarray
) -> Labels:
    """The rows' classes. A row with no label is negative, or of the commonest class, and its weight of 0 hides that."""
    labelled = sheet if has_label.all() else sheet.filter(has_label)
    classes = read_classes(labelled, settings.label, settings.positive, bool(priced), priced)
    placeholder = np.bincount(classes.codes).argmax() if len(classes.outcomes) > 2 else False
    codes = np.full(len(sheet), placeholder, classes.codes.dtype)
    codes[has_label] = classes.codes
    return replace(classes, codes=codes)


def _require_labels_missing_alike(
    sheet: Sheet, given_weights: np.ndarray, lacks_label: np.ndarray, sizes: np.ndarray
) -> None:
    """Stops if one kind of the rows that were let through lacks far more labels than another, which is no accident."""
    from scipy.stats import fisher_exact

    was_let_through = given_weights != 0
    if lacks_label[was_let_through].all():
        raise InputError(f"{sheet.path}: no row that was let through has a label. {_WHY_MISSING}")
    unmarked = f"rows with no `{LABEL_WEIGHT}`"
    kinds = {
        "explored rows": given_weights > 1,
        "passed rows": (given_weights > 0) & (given_weights <= 1),
        unmarked: np.isnan(given_weights),
    }
    missing = {kind: np.average(lacks_label[rows], weights=sizes[rows]) for kind, rows in kinds.items() if rows.any()}

    def without_and_with_labels(kind: str) -> np.ndarray:
        return np.round(np.count_nonzero(kinds[kind]) * np.array([missing[kind], 1 - missing[kind]]))

    for worse, better in permutations(missing, 2):
        if missing[worse] <= missing[better]:
            continue
        # Where nothing marks the stopped rows, even a few missing labels may be all of those.
        is_far = worse == unmarked or 1 - missing[worse] < _ALIKE * (1 - missing[better])
        counts = [without_and_with_labels(worse), without_and_with_labels(better)]
        if missing[worse] == 1 or (is_far and fisher_exact(counts, "greater").pvalue < _BY_CHANCE):
            shares = f"{missing[worse]:.1%} of the {worse} have no label, and {missing[better]:.1%} of the {better}"
            raise InputError(f"{sheet.path}: {shares}, so the labelled rows cannot stand for all. {_WHY_MISSING}")


def _has_its_stopped_rows(sheet: Sheet, settings: TableSettings, given_weights: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether there are about as many stopped rows as the explored ones stand for. Far more are refused."""
    is_stopped = given_weights == 0
    is_explored = given_weights > 1
    if not is_stopped.any():
        return not is_explored.any()
    says_stopped = f"`{LABEL_WEIGHT}` says {counted(int(is_stopped.sum()), 'row')} stopped"
    if not is_explored.any():
        raise InputError(f"{sheet.path}: {says_stopped} and none explored, and {_EXPLORE}")

    if settings.weight:
        sizes = sizes * np.nan_to_num(read_numbers(sheet, settings.weight)).clip(1e-12)
    # For each explored row, how many stopped rows it stands for.
    stands_for = (sizes * (given_weights - 1))[is_explored]
    covered_share = stands_for.sum() / sizes[is_stopped].sum()
    # The effective number of explored rows is about a Poisson count.
    found = stands_for.sum() ** 2 / (stands_for @ stands_for)
    expected = found / covered_share
    chance_of_so_few = gammaincc(found + 1, expected)
    chance_of_so_many = gammainc(found, expected)

    if covered_share < _ALIKE and chance_of_so_few < _BY_CHANCE:
        problem = f"{says_stopped}, and the explored rows stand for only {covered_share:.0%} of those"
        fix = "Give all the rows that `predict --explore` decided, with the weights that it wrote"
        raise InputError(f"{sheet.path}: {problem}. {fix}")
    lacks_stopped_rows = covered_share > 1 / _ALIKE and chance_of_so_many < _BY_CHANCE
    return not lacks_stopped_rows


def _refuse_filled_in_labels(sheet: Sheet, classes: Labels, predicted: PredictedColumns, among: np.ndarray) -> None:
    """Stops if the rows of one decision all have one label against their chances, as when a warehouse wrote a 0."""
    if not (predicted.decision and predicted.chances):
        return
    decisions = label_categories(sheet, predicted.decision, BLANK_LIKE)
    for code, decision in enumerate(decisions.names):
        rows = among & (decisions.codes == code)
        labels = np.unique(classes.codes[rows])
        if not decision or len(labels) != 1:
            continue
        (label,) = labels
        others = _expected_of_other_classes(sheet, classes, predicted, label, rows)
        if others >= _EXPECTED_OTHERS:
            problem = (
                f"all {np.count_nonzero(rows):,} rows with the decision {decision!r} are labelled "
                f"{_class_name(classes, label)}, where their chances expect {others:,.0f} that are not. The decision "
                "seems to have hidden their labels"
            )
            fix = f"If the labels are true, remove the column {sheet.headers[predicted.decision]!r}"
            raise InputError(f"{sheet.path}: {problem}, and {_EXPLORE}. {fix}")


def _expected_of_other_classes(
    sheet: Sheet, classes: Labels, predicted: PredictedColumns, label: int, rows: np.ndarray
) -> float:
    """How many of a mask's rows the logged chances expect not to have this label. 0 if the log lacks those chances."""
    has_many_classes = len(classes.outcomes) > 2
    column = predicted.chances.get(normal_value(classes.outcomes[label]) if has_many_classes else POSITIVE)
    if not column:
        return 0
    chances = parse_numbers(sheet, column, None)[0][rows]
    is_chance_of_label = has_many_classes or label == 1
    return np.nansum(1 - chances if is_chance_of_label else chances)


def _class_name(classes: Labels, label: int) -> str:
    if len(classes.outcomes) > 2:
        return classes.outcomes[label]
    return "positive" if label else "negative"
