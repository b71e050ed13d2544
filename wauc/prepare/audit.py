"""The audit before training. It stops to ask where the saving depends much on something that only the user knows.

A column's values raise the doubt. The probe then measures the saving under both answers, without the test rows.
"""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.columns import Category, Clock, Column, Date, DateGap, Number, Recent, Typed
from ..data.columns.tokens import Tokens
from ..data.splitting.folds import FoldRows, against_rest, as_binary, cut_runs
from ..errors import InputError
from .entities import may_be_a_measure
from .giveaways import Screen
from .ids import looks_like_a_time
from .probe import Predictions, Probe
from .rows import Rows, Split, TrainingTable

# A saving depends much on the answer if it moves by this share of the cost. The test rows are far fewer, so a smaller
# move lies within the interval that they give.
_MUCH = 0.05
# A column that tells the label may only be a good one, so it must move the saving further.
_MUCH_FOR_A_GIVEAWAY = 0.1
# The move must also be of this many standard errors.
_STANDARD_ERRORS = 4
# The costs of a false alarm at which savings are measured, as multiples of that at which flagging all breaks even.
_ALARM_COSTS = (1, 2, 4)
# Single columns are screened on a sample of so many rows, and savings are measured in so many folds, to save time.
_SCREENED_ROWS = 20_000
_MOST_FOLDS = 5
# With fewer rows of a class than this, the probe can show nothing about it.
_LEAST_OF_A_CLASS = 20
# A date is cut into so many periods,
_PERIODS = 5
# of which the last so many are scored.
_SCORED_PERIODS = 3
# A date can order the rows if it has so many values,
_LEAST_DATES = 8
# and is missing in no more than this share of the rows.
_MOST_MISSING_DATES = 0.1

_OPENING = (
    "the saving depends on something that only you know. The figures are a quick model's, at costs under which both "
    "errors weigh much. Each option is also a key of the dataset in params.yaml."
)
# For each kind of question: by option, the case in which that option is the right answer.
_GIVEAWAY_ANSWERS = {
    "--drop": "it is filled in after the outcome",
    "--keep": "it will be there, and like this, when rows are decided",
}
_ID_ANSWERS = {"--group": "the rows to decide will have new ids", "--keep": "they will have these same ids"}
_DATE_ANSWERS = {"--time": "the rows to decide will be later", "--keep": "they will have dates like these"}


def audit(table: TrainingTable, split: Split, possible_ids: dict[str, np.ndarray]) -> None:
    """Raises one InputError with every question about a table's fitted columns, if there are any.

    `possible_ids` has, by name, the codes of each column that may be a repeating id.
    """
    auditor = _Auditor(table.rows, split.fold_rows(table.rows), split.units, possible_ids, table.names.vouched_for)
    questions = auditor.about_giveaways()
    # Folds that run forward in time show what ids and dates are worth, with no question.
    if not table.timeline:
        questions |= auditor.about_ids(asked=questions)
        questions |= auditor.about_dates(asked=questions)
    if questions:
        raise InputError("\n- ".join([_OPENING, *questions.values()]))


@dataclass(frozen=True)
class _Gap:
    """The share of the cost that the probe saves as the table stands, and the share if a doubt is well founded."""

    hoped: float
    feared: float
    # Of the difference between the two.
    standard_error: float

    @classmethod
    def between(cls, hoped: Predictions, feared: Predictions) -> "_Gap":
        """The gap between two sets of predictions for the same rows."""
        hoped_savings = _savings(hoped)
        feared_savings = _savings(feared)
        standard_error = np.sqrt(len(hoped_savings)) * np.std(hoped_savings - feared_savings)
        return cls(float(hoped_savings.sum()), float(feared_savings.sum()), float(standard_error))

    def exceeds(self, least: float) -> bool:
        """Whether the two savings lie at least this far apart, and further than chance would put them."""
        return self.hoped - self.feared >= max(least, _STANDARD_ERRORS * self.standard_error)


@dataclass(frozen=True)
class _Auditor:
    """Tries a table's fitted columns. Each kind of question comes as a dict from a column's name to its question."""

    rows: Rows
    folds: FoldRows
    # A number for each row, shared by the rows that must stay together.
    units: np.ndarray
    # By name, the codes of each column that may be a repeating id.
    possible_ids: dict[str, np.ndarray]
    # The columns that the user has named as features.
    vouched_for: Collection[str]

    def about_giveaways(self) -> dict[str, str]:
        """The questions about columns that alone tell a class, and much raise the saving."""
        questions = {}
        for class_number, is_of_class in enumerate(against_rest(self.rows.labels).values()):
            probe = self._probe(is_of_class)
            if not probe:
                continue
            suspects = self._suspected_giveaways(probe, class_number)
            others = self._features_without(suspects)
            # A table's only columns are what the user means to decide by, and so is a text beside useless ones.
            if not others:
                continue
            for name, gap in self._gaps_of_adding(probe, others, suspects, _MUCH_FOR_A_GIVEAWAY).items():
                column, _ = suspects[name][0]
                is_text_beside_useless = isinstance(column, Tokens) and gap.feared < _MUCH
                if name in questions or is_text_beside_useless:
                    continue
                how = f", through the {column.name}" if isinstance(column, DateGap) else ""
                finding = (
                    f"gives the label away{how}. With it the model saves {gap.hoped:z.0%} of the cost, and without it "
                    f"{gap.feared:z.0%}"
                )
                questions[name] = self._question(name, finding, _GIVEAWAY_ANSWERS)
        return questions

    def about_ids(self, asked: Collection[str]) -> dict[str, str]:
        """The questions about repeating ids that much raise the saving. Columns already `asked` about are left out."""
        probe = self._overall_probe
        if not probe:
            return {}
        suspects: dict[str, list[Typed]] = {
            name: [(Category(name), codes)]
            for name, codes in self.possible_ids.items()
            if name not in self.vouched_for and name not in asked
        }
        # A measure stays among the features, so that only what its exact value adds is put down to an id.
        others = [
            (column, values)
            for column, values in self._features_without(asked)
            if column.name not in suspects or may_be_a_measure(column)
        ]
        still_features = {column.name for column, _ in others}

        questions = {}
        for name, gap in self._gaps_of_adding(probe, others, suspects, _MUCH).items():
            doubt = "looks like an id that repeats."
            if name in still_features:
                doubt = "repeats as an id does, so rows with the same value may be one customer's."
            finding = (
                f"{doubt} The model saves {gap.hoped:z.0%} of the cost where it knows the id, and {gap.feared:z.0%} "
                "where it does not"
            )
            questions[name] = self._question(name, finding, _ID_ANSWERS)
        return questions

    def about_dates(self, asked: Collection[str]) -> dict[str, str]:
        """The questions about dates that the saving depends much on. Columns already `asked` about are left out."""
        probe = self._overall_probe
        if not probe:
            return {}
        features = self._features_without(asked)
        questions = {}
        for column, values in features:
            if column.name in self.vouched_for or not _is_a_date(column, values):
                continue
            gap = self._gap_of_going_forward(probe, features, values)
            if gap and gap.exceeds(_MUCH):
                finding = (
                    f"is a date, and the rows would be split at random. The model saves {gap.hoped:z.0%} of the cost "
                    f"on dates like those it learnt from, and {gap.feared:z.0%} on later ones"
                )
                questions[column.name] = self._question(column.name, finding, _DATE_ANSWERS)
        return questions

    def _question(self, name: str, finding: str, answers: dict[str, str]) -> str:
        header = self.rows.sheet.headers.get(name, name)
        choices = [f"If {case}, give {option} {shlex.quote(header)}." for option, case in answers.items()]
        return " ".join([f"{header!r} {finding}.", *choices])

    def _probe(self, is_of_class: np.ndarray) -> Probe | None:
        """The probe of a class against the rest, with the rarer side as positive. None if either side is too small."""
        labels = is_of_class.astype(bool)
        usable = self._usable
        if min(np.count_nonzero(labels & usable), np.count_nonzero(~labels & usable)) < _LEAST_OF_A_CLASS:
            return None
        weights = usable if self.rows.weights is None else usable * self.rows.weights
        if np.average(labels, weights=weights) > 0.5:
            labels = ~labels
        return Probe(labels, self.rows.weights)

    def _features_without(self, names: Collection[str]) -> list[Typed]:
        """The features apart from these and their gaps. A history is left out too, as it may be made of them."""
        return [
            (column, values)
            for column, values in self.rows.typed
            if not any(name in names for name in _sources(column)) and not isinstance(column, Recent)
        ]

    def _suspected_giveaways(self, probe: Probe, class_number: int) -> dict[str, list[Typed]]:
        """By the name of a column of the table, the features made of it that alone tell the probe's class.

        `class_number` is the place of that class among those that a text has learnt.
        """
        sample, weights = probe.sample(self._usable, _SCREENED_ROWS)
        screen = Screen(probe.labels[sample], weights, self._half[sample])
        suspects: dict[str, list[Typed]] = {}
        by_themselves = set()
        # Gaps come after the dates that they are made of.
        for column, values in self._features_without([]):
            doubted = [name for name in _sources(column) if name not in self.vouched_for]
            if isinstance(column, Clock) or not doubted:
                continue
            is_id = column.name in self.possible_ids and not may_be_a_measure(column)
            gives_away = screen.finds(column, values[sample], is_id)
            if not gives_away and isinstance(column, Tokens):
                gives_away = screen.finds_words(column.logit(values[sample], class_number))
            if not gives_away:
                continue
            by_themselves.add(column.name)
            # Either date of a gap may be at fault, unless one gives the label away by itself.
            for name in [name for name in doubted if name in by_themselves] or doubted:
                suspects.setdefault(name, []).append((column, values))
        return suspects

    def _gaps_of_adding(
        self, probe: Probe, others: list[Typed], suspects: dict[str, list[Typed]], least: float
    ) -> dict[str, _Gap]:
        """By name, the gap of each suspect that raises the saving of the `others` by at least so much.

        Each suspect is tried with no other, as one may stand in for another.
        """
        all_folds = range(len(self.folds.validation))
        folds = [fold for fold in all_folds if probe.can_learn_from(self.folds.training[fold])]
        if not suspects or not folds:
            return {}

        def out_of_fold(typed: list[Typed]) -> Predictions:
            by_fold = [
                probe.predict(typed, self.folds.training[fold], self.folds.validation[fold], fold)
                for fold in folds[-_MOST_FOLDS:]
            ]
            return Predictions.joined(by_fold)

        without = out_of_fold(others)
        all_suspects = [typed for suspect in suspects.values() for typed in suspect]
        together = _Gap.between(out_of_fold([*others, *all_suspects]), without)
        if not together.exceeds(least):
            return {}
        if len(suspects) == 1:
            return dict.fromkeys(suspects, together)
        gaps = {name: _Gap.between(out_of_fold([*others, *suspect]), without) for name, suspect in suspects.items()}
        return {name: gap for name, gap in gaps.items() if gap.exceeds(least)}

    def _gap_of_going_forward(self, probe: Probe, features: list[Typed], dates: np.ndarray) -> _Gap | None:
        """The gap between a random split and one in time, or None if these dates cannot order the rows.

        Half the rows of the last periods are scored by a model of all other rows, and by one of the earlier rows.
        """
        is_dated = self._usable & ~np.isnan(dates)
        distinct_dates, rows_by_date = np.unique(dates[is_dated], return_counts=True)
        if len(rows_by_date) < _LEAST_DATES or np.isnan(dates).mean() > _MOST_MISSING_DATES:
            return None
        period_of_date = cut_runs(rows_by_date, np.ones(_PERIODS))
        # The first date of each period after the first, or infinity for a last period that has no dates.
        starts = np.append(distinct_dates, np.inf)[np.searchsorted(period_of_date, np.arange(1, _PERIODS))]
        periods = np.where(is_dated, np.searchsorted(starts, dates, "right"), -1)
        first_scored = _PERIODS - _SCORED_PERIODS
        is_scored = self._half & (periods >= first_scored)

        scored_periods = []
        forward = []
        for period in range(first_scored, _PERIODS):
            is_earlier = is_dated & (periods < period)
            held_out = is_scored & (periods == period)
            if held_out.any() and probe.can_learn_from(is_earlier):
                scored_periods.append(held_out)
                forward.append(probe.predict(features, is_earlier, held_out))
        if not forward:
            return None
        at_random = probe.predict_each(features, is_dated & ~is_scored, scored_periods)
        return _Gap.between(at_random, Predictions.joined(forward))

    @cached_property
    def _overall_probe(self) -> Probe | None:
        """The probe of the labels as two classes."""
        return self._probe(as_binary(self.rows.labels))

    @cached_property
    def _usable(self) -> np.ndarray:
        """A mask of the rows that may have a say: those of some weight that are no test rows."""
        if self.rows.weights is None:
            return ~self.folds.test
        return ~self.folds.test & (self.rows.weights > 0)

    @cached_property
    def _half(self) -> np.ndarray:
        """A mask of a random half of the rows, in whole units."""
        is_unit_drawn = np.random.default_rng(0).random(self.units.max() + 1) < 0.5
        return is_unit_drawn[self.units]


def _sources(column: Column) -> list[str]:
    """The table's columns that the user can drop or keep, to answer for a feature."""
    return column.inputs if isinstance(column, DateGap) else [column.name]


def _is_a_date(column: Column, values: np.ndarray) -> bool:
    if type(column) is Number:
        return looks_like_a_time(column.name, values)
    return type(column) is Date


def _savings(predictions: Predictions) -> np.ndarray:
    """Each row's part in the share of the cost that is saved, where a miss costs 1."""
    labels = predictions.labels
    weights = predictions.weights
    positive_weight = weights[labels].sum()
    negative_weight = weights[~labels].sum()
    savings = np.zeros(len(labels))
    if not (positive_weight and negative_weight):
        return savings
    for multiple in _ALARM_COSTS:
        alarm_cost = multiple * positive_weight / negative_weight
        is_flagged = predictions.logits > np.log(alarm_cost)
        savings += is_flagged * np.where(labels, 1, -alarm_cost)
    return weights * savings / (positive_weight * len(_ALARM_COSTS))
