"""The audit before training. It stops to ask where the saving depends much on something that only the user knows.

A column's values raise the doubt. The probe then measures the saving under both answers, without the test rows.
"""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.columns import Category, Clock, Date, Number, Recent, Text, Typed
from ..data.splitting.folds import FoldRows, against_rest, cut_runs, uncommon
from ..errors import InputError
from .entities import may_be_a_measure
from .giveaways import Screen
from .ids import looks_like_a_time
from .probe import Predictions, Probe
from .rows import Rows

# A saving depends much on the answer if it moves by this share of the cost, and by this many standard errors.
# The test rows are far fewer, so a smaller move lies within the interval that they give.
_MUCH, _STANDARD_ERRORS = 0.05, 4
# A column that tells the label may only be a good one, so it must move the saving further.
_MUCH_FOR_A_GIVEAWAY = 0.1
# The costs of a false alarm at which savings are measured, as multiples of that at which flagging all breaks even.
_ALARM_COSTS = (1, 2, 4)
_SCREENED_ROWS, _LEAST_OF_A_CLASS, _MOST_FOLDS = 20_000, 20, 5
# A date is cut into so many periods, of which the last are judged.
_PERIODS, _JUDGED_PERIODS = 5, 3
_LEAST_DATES, _MOST_BLANK_DATES = 8, 0.1


@dataclass(frozen=True)
class Gap:
    """The share of the cost that the probe saves as the table stands, and if the doubt is well founded."""

    hoped: float
    feared: float
    standard_error: float

    @classmethod
    def between(cls, hoped: Predictions, feared: Predictions) -> "Gap":
        """From two sets of predictions for the same rows."""
        hoped_gains, feared_gains = _gains(hoped), _gains(feared)
        error = np.sqrt(len(hoped_gains)) * np.std(hoped_gains - feared_gains)
        return cls(float(hoped_gains.sum()), float(feared_gains.sum()), float(error))

    def exceeds(self, least: float) -> bool:
        return self.hoped - self.feared >= max(least, _STANDARD_ERRORS * self.standard_error)


@dataclass(frozen=True)
class Audit:
    """A table's fitted columns, with what is needed to try them."""

    rows: Rows
    folds: FoldRows
    # A number for each row, shared by those that must stay together.
    units: np.ndarray
    # By name, the codes of each column that may be a repeating id.
    ids: dict[str, np.ndarray]
    # The columns that the user has vouched for.
    kept: Collection[str]
    # Whether the folds run forward in time. They then show what ids and dates are worth, with no question.
    is_in_time: bool

    def run(self) -> None:
        """Raises one InputError with every question, if there are any."""
        questions = dict(self._about_giveaways())
        probe = self._probe(uncommon(self.rows.labels))
        if probe and not self.is_in_time:
            features = self._features_without(questions)
            questions |= dict(self._about_ids(probe, features, questions))
            questions |= dict(self._about_dates(probe, self._features_without(questions)))
        if questions:
            opening = (
                "the saving depends on something that only you know. The figures are a quick model's, at costs "
                "under which both errors weigh much. Each option is also a key of the dataset in params.yaml."
            )
            raise InputError("\n- ".join([opening, *questions.values()]))

    def _about_giveaways(self) -> Iterator[tuple[str, str]]:
        asked = set()
        for place, is_of_class in enumerate(against_rest(self.rows.labels).values()):
            if not (probe := self._probe(is_of_class)):
                continue
            suspects = {column.name: (column, values) for column, values in self._giveaways(probe, place)}
            others = self._features_without(suspects)
            # A table's only columns are what the user means to decide by, and so is a text beside useless ones.
            gaps = self._gaps_of_adding(probe, others, suspects, _MUCH_FOR_A_GIVEAWAY) if others else {}
            for name, gap in gaps.items():
                if name in asked or (isinstance(suspects[name][0], Text) and gap.feared < _MUCH):
                    continue
                asked.add(name)
                finding = f"gives the label away. With it the model saves {gap.hoped:z.0%} of the cost"
                finding += f", and without it {gap.feared:z.0%}"
                answers = {
                    "--drop": "it is filled in after the outcome",
                    "--keep": "it will be there, and like this, when rows are decided",
                }
                yield name, self._question(name, finding, answers)

    def _about_ids(self, probe: Probe, features: list[Typed], asked: Collection[str]) -> Iterator[tuple[str, str]]:
        doubtful = {name: codes for name, codes in self.ids.items() if name not in {*self.kept, *asked}}
        suspects: dict[str, Typed] = {name: (Category(name), codes) for name, codes in doubtful.items()}
        # A measure stays among the features, so that only what its exact value adds is put down to an id.
        others = [
            (column, values) for column, values in features if column.name not in suspects or may_be_a_measure(column)
        ]
        for name, gap in self._gaps_of_adding(probe, others, suspects, _MUCH).items():
            finding = "looks like an id that repeats."
            if name in {column.name for column, _ in others}:
                finding = "repeats as an id does, so rows with the same value may be one customer's."
            finding += f" The model saves {gap.hoped:z.0%} of the cost where it knows the id, and {gap.feared:z.0%}"
            finding += " where it does not"
            answers = {"--group": "the rows to decide will have new ids", "--keep": "they will have these same ids"}
            yield name, self._question(name, finding, answers)

    def _about_dates(self, probe: Probe, features: list[Typed]) -> Iterator[tuple[str, str]]:
        for column, values in features:
            is_a_date = type(column) is Date or (type(column) is Number and looks_like_a_time(column.name, values))
            if column.name in self.kept or not is_a_date:
                continue
            gap = self._gap_of_going_forward(probe, features, values)
            if gap and gap.exceeds(_MUCH):
                finding = f"is a date, and the rows would be split at random. The model saves {gap.hoped:z.0%} of the"
                finding += f" cost on dates like those it learnt from, and {gap.feared:z.0%} on later ones"
                answers = {"--time": "the rows to decide will be later", "--keep": "they will have dates like these"}
                yield column.name, self._question(column.name, finding, answers)

    def _question(self, name: str, finding: str, answers: dict[str, str]) -> str:
        """`answers` says, for each option, when it is the right one."""
        header = self.rows.sheet.headers.get(name, name)
        choices = [f"If {case}, give {option} {shlex.quote(header)}." for option, case in answers.items()]
        return " ".join([f"{header!r} {finding}.", *choices])

    def _probe(self, is_of_class: np.ndarray) -> Probe | None:
        """The probe of a class against the rest, with the rarer side as positive. None if either side is too small."""
        labels, usable = is_of_class.astype(bool), self._usable
        if min(np.count_nonzero(labels & usable), np.count_nonzero(~labels & usable)) < _LEAST_OF_A_CLASS:
            return None
        weights = usable if self.rows.weights is None else usable * self.rows.weights
        is_rarer = np.average(labels, weights=weights) <= 0.5
        return Probe(labels if is_rarer else ~labels, self.rows.weights)

    def _features_without(self, names: Collection[str]) -> list[Typed]:
        """A history is left out too, as it may be made of those columns."""
        return [
            (column, values)
            for column, values in self.rows.typed
            if column.name not in names and not isinstance(column, Recent)
        ]

    def _giveaways(self, probe: Probe, place: int) -> Iterator[Typed]:
        """The columns that alone tell the probe's class, which is number `place` of those that a text has learnt."""
        rows, weights = probe.sample(self._usable, _SCREENED_ROWS)
        screen = Screen(probe.labels[rows], weights, self._half[rows])
        for column, values in self._features_without(self.kept):
            if isinstance(column, Clock):
                continue
            is_id = column.name in self.ids and not may_be_a_measure(column)
            if screen.finds(column, values[rows], is_id) or (
                isinstance(column, Text) and screen.finds_words(column.logit(values[rows], place))
            ):
                yield column, values

    def _gaps_of_adding(
        self, probe: Probe, others: list[Typed], suspects: dict[str, Typed], least: float
    ) -> dict[str, Gap]:
        """The suspects that raise the saving much. Each is tried with no other, as one may stand in for another."""
        folds = [fold for fold in range(len(self.folds.validation)) if probe.can_learn_from(self.folds.training[fold])]
        if not suspects or not folds:
            return {}

        def predict(typed: list[Typed]) -> Predictions:
            return Predictions.joined(
                probe.predict(typed, self.folds.training[fold], self.folds.validation[fold], fold)
                for fold in folds[-_MOST_FOLDS:]
            )

        without = predict(others)
        together = Gap.between(predict([*others, *suspects.values()]), without)
        if not together.exceeds(least):
            return {}
        if len(suspects) == 1:
            return dict.fromkeys(suspects, together)
        gaps = {name: Gap.between(predict([*others, suspect]), without) for name, suspect in suspects.items()}
        return {name: gap for name, gap in gaps.items() if gap.exceeds(least)}

    def _gap_of_going_forward(self, probe: Probe, features: list[Typed], dates: np.ndarray) -> Gap | None:
        """Half the rows of the last periods are judged by a model of all other rows, and by one of the earlier rows."""
        dated = self._usable & ~np.isnan(dates)
        _, ranks, sizes = np.unique(dates[dated], return_inverse=True, return_counts=True)
        if len(sizes) < _LEAST_DATES or np.isnan(dates).mean() > _MOST_BLANK_DATES:
            return None
        periods = np.full(len(dates), -1)
        periods[dated] = cut_runs(sizes, np.ones(_PERIODS))[ranks]
        first = _PERIODS - _JUDGED_PERIODS
        shuffled = dated & ~(self._half & (periods >= first))
        at_random, forward = [], []
        for period in range(first, _PERIODS):
            earlier, judged = dated & (periods < period), self._half & (periods == period)
            if judged.any() and probe.can_learn_from(earlier):
                at_random.append(probe.predict(features, shuffled, judged))
                forward.append(probe.predict(features, earlier, judged))
        return Gap.between(Predictions.joined(at_random), Predictions.joined(forward)) if forward else None

    @cached_property
    def _usable(self) -> np.ndarray:
        """A mask of the rows that may have a say."""
        return ~self.folds.test if self.rows.weights is None else ~self.folds.test & (self.rows.weights > 0)

    @cached_property
    def _half(self) -> np.ndarray:
        """A mask of a random half of the rows, in whole units."""
        return (np.random.default_rng(0).random(self.units.max() + 1) < 0.5)[self.units]


def _gains(predictions: Predictions) -> np.ndarray:
    """Each row's part in the share of the cost that is saved, where a miss costs 1."""
    labels, weights = predictions.labels, predictions.weights
    positives, negatives = weights[labels].sum(), weights[~labels].sum()
    gains = np.zeros(len(labels))
    if not (positives and negatives):
        return gains
    for multiple in _ALARM_COSTS:
        alarm = multiple * positives / negatives
        gains += (predictions.logits > np.log(alarm)) * np.where(labels, 1, -alarm)
    return weights * gains / (positives * len(_ALARM_COSTS))
