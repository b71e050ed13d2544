"""A log in which decisions hid some labels, as `predict --explore` marks it. Refuses one that would mislead."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainc, gammaincc

from ..common.messages import counted
from ..data.roles import LABEL_WEIGHT
from ..data.splitting.assignment import given_label_weights
from ..data.splitting.folds import TEST, uncommon
from ..data.table.categories import normal_value, read_categories
from ..data.table.labels import BLANK_LABELS, Labels, read_classes
from ..data.table.numbers import parse_numbers, read_numbers
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .predicted_columns import PredictedColumns

# Two amounts differ if the smaller is below this share of the larger, and chance gives such a gap this rarely.
_ALIKE, _BY_CHANCE = 0.8, 1e-4
# Rows of one decision that all have one label are suspect if their chances expect this many of another.
_EXPECTED_OTHERS = 15
# Stopped rows hardly move a figure if they are fewer than this share of the rarer class's labelled rows.
_NEGLIGIBLE = 0.05
_EXPLORE = (
    "a model that learns from the passed rows alone underrates those that were stopped. Decide with `predict "
    f"--explore 5%`, and give the log from then on with its column `{LABEL_WEIGHT}`"
)
_CHOICE = (
    "Why are labels missing?\n"
    "- If they are only late, give --time with --label-delay, long enough for every older row to have its label.\n"
    f"- If decisions hid them, as a declined payment never shows whether it was fraud: {_EXPLORE}.\n"
    "- If they are missing purely by accident, remove those rows."
)


@dataclass(frozen=True)
class LabelWeights:
    """For each row of a log, how many rows its label stands for: 0 if it has none, and above 1 if it was explored."""

    weights: np.ndarray
    # A mask of the rows whose labels a decision hid. Others may lack theirs by accident.
    is_stopped: np.ndarray
    # Whether the stopped rows are all there. If not, the explored rows stand for them in every way.
    is_whole_log: bool

    @property
    def is_hidden(self) -> np.ndarray:
        return self.weights == 0

    @property
    def is_explored(self) -> np.ndarray:
        return self.weights > 1

    def of_rows(self, rows: np.ndarray) -> "LabelWeights":
        return replace(self, weights=self.weights[rows], is_stopped=self.is_stopped[rows])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A number for each kind of row that a fold needs its share of: by class, and explored, passed or hidden."""
        kinds = np.where(self.is_hidden, -1, 2 * labels.astype(int) + self.is_explored)
        return np.unique(kinds, return_inverse=True)[1]

    def require_explored_rows(self, labels: np.ndarray, parts: np.ndarray) -> None:
        """Stops if no explored row stands for the stopped ones of the folds, or of the test rows."""
        for name, rows in (("test", parts == TEST), ("validation", parts >= 0)):
            stopped, rarer = (int(np.count_nonzero(kind & rows)) for kind in (self.is_stopped, uncommon(labels)))
            if stopped > _NEGLIGIBLE * rarer and not self.is_explored[rows].any():
                raise InputError(
                    f"the {name} rows include {counted(stopped, 'stopped row')} and no explored one, so what a model "
                    f"would save on them cannot be known. The whole log has {self.is_explored.sum():,} explored. "
                    "Explore a larger share, or for longer"
                )

    def note(self) -> str:
        hidden, explored = int(self.is_hidden.sum()), int(self.is_explored.sum())
        note = f"Labels count by `{LABEL_WEIGHT}`: {counted(explored, 'explored row')}, and {hidden:,} with no label."
        return note if self.is_whole_log else f"{note} Stopped rows are missing, so the log is a weighted sample."


def read_known_labels(
    sheet: Sheet, settings: TableSettings, has_cost_table: bool, predicted: PredictedColumns
) -> tuple[Labels, LabelWeights | None]:
    """The rows' classes, and their label weights unless those are all 1.

    A row with no label gets a placeholder, which its weight of 0 keeps from counting: negative, or the commonest class.
    """
    given, is_blank = given_label_weights(sheet), read_categories(sheet, settings.label).among(BLANK_LABELS)
    if np.isnan(given).all():
        sheet.require(settings.label, ~is_blank, "{} is no label", f". {_CHOICE}")
    weights = np.where(is_blank, 0, np.nan_to_num(given, nan=1))
    label_weights = None
    if (weights != 1).any():
        sizes = np.ones(len(sheet)) if sheet.stands_for is None else sheet.stands_for
        _require_labels_missing_alike(sheet, given, is_blank, sizes)
        label_weights = LabelWeights(weights, given == 0, _has_its_stopped_rows(sheet, settings, given, sizes))

    has_label = weights > 0
    labelled = sheet if has_label.all() else sheet.filter(has_label)
    classes = read_classes(labelled, settings.label, settings.positive, has_cost_table)
    placeholder = np.bincount(classes.codes).argmax() if len(classes.outcomes) > 2 else False
    codes = np.full(len(sheet), placeholder, classes.codes.dtype)
    codes[has_label] = classes.codes
    classes = replace(classes, codes=codes)
    _refuse_filled_in_labels(sheet, classes, predicted, has_label & np.isnan(given))
    if label_weights:
        sheet.notes.append(label_weights.note())
    return classes, label_weights


def _require_labels_missing_alike(sheet: Sheet, given: np.ndarray, is_blank: np.ndarray, sizes: np.ndarray) -> None:
    """Rows that were let through may lack labels by accident, but then every kind of them lacks about as many."""
    from scipy.stats import fisher_exact

    if is_blank[given != 0].all():
        raise InputError(f"{sheet.path}: no row that was let through has a label. {_CHOICE}")
    kinds = {"explored rows": given > 1, "passed rows": (given > 0) & (given <= 1)}
    kinds[f"rows with no `{LABEL_WEIGHT}`"] = np.isnan(given)
    missing = {name: np.average(is_blank[rows], weights=sizes[rows]) for name, rows in kinds.items() if rows.any()}
    for worse, better in ((one, other) for one in missing for other in missing if missing[one] > missing[other]):
        # Where nothing marks the stopped rows, even a few blanks may be all of those.
        is_far = np.isnan(given[kinds[worse]]).any() or 1 - missing[worse] < _ALIKE * (1 - missing[better])
        counts = [
            np.count_nonzero(kinds[name]) * np.array([missing[name], 1 - missing[name]]) for name in (worse, better)
        ]
        if missing[worse] == 1 or (is_far and fisher_exact(np.round(counts), "greater").pvalue < _BY_CHANCE):
            shares = f"{missing[worse]:.1%} of the {worse} have no label, and {missing[better]:.1%} of the {better}"
            raise InputError(f"{sheet.path}: {shares}, so the labelled rows cannot stand for all. {_CHOICE}")


def _has_its_stopped_rows(sheet: Sheet, settings: TableSettings, given: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether there are about as many stopped rows as the explored ones stand for. Far more are refused."""
    is_stopped, is_explored = given == 0, given > 1
    stopped = counted(int(is_stopped.sum()), "row")
    if not is_explored.any():
        if is_stopped.any():
            raise InputError(f"{sheet.path}: `{LABEL_WEIGHT}` says {stopped} stopped and none explored, and {_EXPLORE}")
        return True
    if not is_stopped.any():
        return False
    if settings.weight:
        sizes = sizes * np.nan_to_num(read_numbers(sheet, settings.weight)).clip(1e-12)
    stands_for = (sizes * (given - 1))[is_explored]
    ratio = stands_for.sum() / sizes[is_stopped].sum()
    # The number of explored rows is about a Poisson count.
    found = stands_for.sum() ** 2 / (stands_for @ stands_for)
    if ratio < _ALIKE and gammaincc(found + 1, found / ratio) < _BY_CHANCE:
        problem = f"`{LABEL_WEIGHT}` says {stopped} stopped, and the explored rows stand for only {ratio:.0%} of those"
        fix = "Give all the rows that `predict --explore` decided, with the weights that it wrote"
        raise InputError(f"{sheet.path}: {problem}. {fix}")
    return not (ratio > 1 / _ALIKE and gammainc(found, found / ratio) < _BY_CHANCE)


def _refuse_filled_in_labels(sheet: Sheet, classes: Labels, predicted: PredictedColumns, among: np.ndarray) -> None:
    """Stops if the rows of one decision all have one label against their chances, as when a warehouse wrote a 0."""
    if not (predicted.decision and predicted.chances):
        return
    decisions = read_categories(sheet, predicted.decision)
    for code, decision in enumerate(decisions.names):
        rows = among & (decisions.codes == code)
        if not decision or len(found := np.unique(classes.codes[rows])) != 1:
            continue
        has_many = len(classes.outcomes) > 2
        name = classes.outcomes[found[0]] if has_many else "positive" if found[0] else "negative"
        if column := predicted.chances.get(normal_value(name) if has_many else ""):
            chances = parse_numbers(sheet, column, None)[0][rows]
            others = np.nansum(1 - chances if has_many or found[0] else chances)
            if others >= _EXPECTED_OTHERS:
                problem = (
                    f"all {np.count_nonzero(rows):,} rows with the decision {decision!r} are labelled {name}, where "
                    f"their chances expect {others:,.0f} that are not. The decision seems to have hidden their labels"
                )
                fix = f"If the labels are true, remove the column {sheet.headers[predicted.decision]!r}"
                raise InputError(f"{sheet.path}: {problem}, and {_EXPLORE}. {fix}")
