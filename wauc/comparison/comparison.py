"""The candidates' results on one dataset under one set of costs: all that a report or an analysis may read."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from ..common.files import digest
from ..common.messages import StageError
from ..data.columns import Number
from ..data.costs import RETURN, priced_rows
from ..data.counts import has_counted_test_rows
from ..data.dataset import Dataset
from ..decisions.calibration import Calibration, to_scores
from ..decisions.costs import Costs
from ..decisions.metrics import Metric
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule
from ..models.fitted import Fitted
from ..models.spec import ModelSpec
from ..settings.schema import Params
from .criterion import Criterion
from .ensemble import blend, member_calibrations
from .profit import constant_trade_metrics
from .record import Record
from .result import BASELINE, ENSEMBLE, SCORECARD, Result, Scores
from .store import WEIGHTS, TrialStore
from .study_metrics import study_metrics

# The method that every other is also compared with.
REFERENCE = "ce"
# A refit's calibration is checked on at most this many validation rows.
_CHECKED_ROWS = 5000
# A refit may move the mean chance by this much, in logits: a factor of two in the odds of a positive.
_MOST_SHIFT = np.log(2)

# Each dataset by name, with the costs made concrete for it.
Inputs = dict[str, tuple[Dataset, list[Costs]]]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The candidates' results on one dataset under one set of costs, with the rows and records behind them.

    A sweep gives the results their trials and the winner. `measure` makes a copy in which they have test figures.
    """

    params: Params
    # The dataset's name.
    dataset: str
    data: Dataset
    costs: Costs
    results: list[Result]
    store: TrialStore
    # The records of all the study's trials, by id.
    records: dict[str, Record]
    # By trial, the name of the candidate whose search tried it.
    searched_by: dict[str, str]
    # A last sentence for the verdict.
    note: str = ""
    # If the sweep has not ended: words that say which trials the comparison rests on.
    partial: str = ""
    # By trial, whether a refit may be deployed. Copies of a comparison share what has been found.
    usable_refits: dict[str, bool] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """What the report calls the dataset."""
        return self.data.label(self.dataset)

    @property
    def title(self) -> str:
        """What the report calls the comparison: its dataset and costs."""
        title = f"{self.label}, costs {self.costs.spec}"
        return f"{title} (partial)" if self.partial else title

    @cached_property
    def validation(self) -> PricedRows:
        """The validation rows, with their costs. With folds, these are the out-of-fold rows."""
        return priced_rows(self.data, "val", self.costs)

    @cached_property
    def test(self) -> PricedRows:
        """The test rows, with their costs."""
        rows = priced_rows(self.data, "test", self.costs)
        return replace(rows, are_counts=has_counted_test_rows(self.data))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The built-in metrics and the user's, by name."""
        return study_metrics(self.params, self.data)

    @property
    def select_by(self) -> Metric:
        """The metric by which validation chooses."""
        return self.metrics[self.params.study.select_by]

    @cached_property
    def criterion(self) -> Criterion:
        """The objective by which validation chooses."""
        return Criterion.of(self.data, self.costs, self.select_by)

    @cached_property
    def constant_loss(self) -> float:
        """The loss per test row of the best constant action."""
        return self.test.mean(self.test.losses_always(self.test.best_constant()))

    @property
    def has_trades(self) -> bool:
        """Whether the rows are trades, each with a return."""
        return RETURN in self.data.amounts

    @cached_property
    def constant_trades(self) -> dict[str, dict[str, float]]:
        """The test profit and utility of taking every trade, and of taking none. Empty if the rows are no trades."""
        return constant_trade_metrics(self.data, self.costs) if self.has_trades else {}

    @property
    def winner(self) -> Result | None:
        """The result that validation chose, or None if no trial was good."""
        return next((result for result in self.results if result.winner), None)

    @property
    def measured(self) -> list[Result]:
        """The results that have test figures."""
        return [result for result in self.results if result.by_seed]

    @property
    def reference(self) -> Result | None:
        """The result of the `REFERENCE` method, if that has test figures."""
        return next((result for result in self.measured if result.name == REFERENCE), None)

    @property
    def baselines(self) -> list[Result]:
        """The user's own scores and rules. The one that loses least on validation comes first."""
        baselines = [result for result in self.measured if result.method == BASELINE]
        return sorted(baselines, key=lambda result: result.row["val_loss"])

    def good_finals(self, result: Result) -> dict[int, list[str]]:
        """A result's final trials by seed, without the seeds on which a member diverged or failed."""
        bad = {trial for trial in result.trials if self.records[trial].status != "completed"}
        return {seed: members for seed, members in enumerate(result.finals) if bad.isdisjoint(members)}

    def seconds(self, result: Result) -> float:
        """How long a result's trials trained. A heat that went on is counted in its full trial."""
        full_trials = [trial for trial in result.trials if not self.records[trial].folds]
        return sum(self.records[trial].whole_seconds for trial in [*self.stopped_heats(result), *full_trials])

    def stopped_heats(self, result: Result) -> list[str]:
        """A result's heats that got no more folds. Its other heats are part of a full trial."""
        if not result.heats:
            return []
        continued = {digest(self.records[trial].settings) for trial in result.searched}
        return [trial for trial in result.heats if digest(self.records[trial].settings) not in continued]

    def scored_rows(self, trial: str) -> PricedRows:
        """The validation rows that a trial has scores for: all of them, or for a heat those of the first folds."""
        folds = self.records[trial].folds or self.data.folds
        return self.validation.first(self.data.validation_rows(folds))

    def calibrations(self, members: list[str]) -> list[Calibration]:
        """The calibration that each of these trials gets before their scores are blended."""
        logits = [self.store.logits(trial)["val"] for trial in members]
        return member_calibrations(self.scored_rows(members[0]), logits)

    def scores(self, result: Result, seed: int = 0) -> Scores:
        """A result's scores, under `val` and `test`."""
        members = result.finals[seed]
        calibrations = self.calibrations(members)
        member_logits = [self.store.logits(trial) for trial in members]
        return {
            split: blend(calibrations, [logits[split] for logits in member_logits], result.weights)
            for split in ("val", "test")
        }

    def rule(self, result: Result, seed: int = 0) -> DecisionRule:
        """A result's decision rule. The first seed's is the one that is deployed."""
        members = result.finals[seed]
        return DecisionRule.fit(self.scored_rows(members[0]), self.scores(result, seed)["val"], result.thresholds)

    def refits(self, result: Result) -> dict[str, str]:
        """For each of the winner's members that is deployed as trained on all rows, the trial that did so."""
        if not result.refits:
            return {}
        usable = {}
        for member, refit in zip(result.finals[0], result.refits, strict=True):
            if refit not in self.usable_refits:
                is_completed = self.records[refit].status == "completed"
                self.usable_refits[refit] = is_completed and self._keeps_calibration(member, refit)
            if self.usable_refits[refit]:
                usable[member] = refit
        return usable

    def _keeps_calibration(self, member: str, refit: str) -> bool:
        """Whether a refit keeps to its folds' calibration, which a loss that leaves the scores' scale free may not."""
        fold_scores = to_scores(self.store.logits(member)["val"])
        checked = slice(None, None, math.ceil(len(fold_scores) / _CHECKED_ROWS))
        model = Fitted(ModelSpec.from_json(self.records[refit].model), self.store.tensors(WEIGHTS, refit))
        refit_scores = to_scores(model(self.data.array("val", "x")[checked]))
        calibration = self.validation.calibration(fold_scores)
        weights = self.validation.shares()[checked]

        def logit_of_mean_chance(scores: np.ndarray) -> np.ndarray:
            return logit(np.average(calibration.chances(scores), axis=0, weights=weights))

        shift = np.abs(logit_of_mean_chance(refit_scores) - logit_of_mean_chance(fold_scores[checked]))
        if fold_scores.ndim == 2:
            # Of more than two classes, each counts by its share, as a rare one's mean is noisy.
            shift = shift @ self.validation.class_shares()
        return bool(shift < _MOST_SHIFT)


def group_results(
    params: Params, inputs: Inputs, results: list[Result], store: TrialStore, records: dict[str, Record]
) -> list[Comparison]:
    """A study's comparisons: one for each dataset and cost specification."""
    searched_by: dict[str, str] = {}
    for result in results:
        for trial in result.searched:
            searched_by.setdefault(trial, result.name)

    for_profit = params.study.select_by == "profit"
    comparisons = []
    for dataset, (data, all_costs) in inputs.items():
        for costs in all_costs:
            comparison = Comparison(
                params=params,
                dataset=dataset,
                data=data,
                costs=replace(costs, for_profit=for_profit),
                results=[result for result in results if result.dataset == dataset and result.costs == costs.spec],
                store=store,
                records=records,
                searched_by=searched_by,
            )
            comparisons.append(comparison)
    return comparisons


def monotone_note(params: Params, data: Dataset, compared: Collection[str]) -> str:
    """Sentences on the directions that the model keeps to, and on the study's methods that are not among `compared`."""
    schema = data.schema
    if not schema or not any(schema.directions):
        return ""
    promises = []
    for column, direction in zip(schema.columns, schema.directions, strict=True):
        if direction:
            verb = "falls" if direction > 0 else "rises"
            promises.append(f"never {verb} as {schema.headers.get(column.name, column.name)} rises")
    note = f"The score {', and '.join(promises)}."
    for column in schema.columns:
        if SCORECARD in compared and isinstance(column, Number) and column.direction and column.codes:
            codes = ", ".join(f"{code:.7g}" if code % 1 else f"{code:.0f}" for code in column.codes)
            header = schema.headers.get(column.name, column.name)
            note += f" In a scorecard, the codes of {header} ({codes}) stand outside that order."
    left_out = [name for name in params.study.methods if name not in compared and name != ENSEMBLE]
    if left_out:
        note += f" Left out, as they cannot promise that: {', '.join(left_out)}."
    return note


def by_costs(comparisons: list[Comparison]) -> dict[str, list[Comparison]]:
    """For each cost specification, its comparison on each dataset."""
    grouped: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        grouped.setdefault(comparison.costs.spec, []).append(comparison)
    return grouped


def under_first_costs(comparisons: list[Comparison]) -> list[Comparison]:
    """One comparison for each dataset: that under the study's first costs."""
    return [comparison for comparison in comparisons if comparison.costs.spec == comparisons[0].costs.spec]


def require_good_trials(comparisons: list[Comparison]) -> None:
    """Raises a `StageError` that names the candidates with no good trial, if there are any, and the first's cause."""
    failed = [result for comparison in comparisons for result in comparison.results if result.failed]
    if not failed:
        return
    names = dict.fromkeys(f"{result.name} on {result.dataset}" for result in failed)
    records = comparisons[0].records
    cause = _cause_of_failure([records[trial] for trial in failed[0].trials])
    raise StageError(f"no good trial for {', '.join(names)}: {cause}")


def _cause_of_failure(records: list[Record]) -> str:
    """Why none of these trials is good: the error of the first that failed, or else that all diverged."""
    for record in records:
        if record.status == "failed":
            return record.error
    errors = [record.error for record in records if record.error]
    first = f" (the first: {errors[0]})" if errors else ""
    return f"every trial diverged{first}; lower its rate under sweep.space"
