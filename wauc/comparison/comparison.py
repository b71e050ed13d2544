"""The candidates' results on one dataset under one set of costs: all that a report or an analysis may read."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from ..common.files import digest
from ..common.messages import StageError
from ..data.costs import priced_rows
from ..data.counts import has_counted_test_rows
from ..data.dataset import Dataset
from ..decisions.calibration import Calibration, to_scores
from ..decisions.costs import Costs
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule
from ..models.fitted import Fitted
from ..models.spec import ModelSpec
from ..settings.schema import Params
from .criterion import Criterion
from .ensemble import blend, member_calibrations
from .record import Record
from .result import BASELINE, ENSEMBLE, Result
from .store import WEIGHTS, TrialStore

# The method that every other is also compared with.
REFERENCE = "ce"
_CHECKED_ROWS = 5000
# A factor of two in the odds of a positive.
_MOST_SHIFT = np.log(2)
# Each dataset by name, with the costs made concrete for it.
Inputs = dict[str, tuple[Dataset, list[Costs]]]


@dataclass(frozen=True, eq=False)
class Comparison:
    params: Params
    dataset: str
    data: Dataset
    costs: Costs
    results: list[Result]
    store: TrialStore
    # Of all the study's trials, by id.
    records: dict[str, Record]
    # By trial, the name of the candidate whose search it is of.
    searched_by: dict[str, str]
    # A last sentence for the verdict.
    note: str = ""
    # If the sweep has not ended: which trials this rests on.
    partial: str = ""
    # By trial, whether a refit may be deployed. Copies of a comparison share what has been found.
    usable_refits: dict[str, bool] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.data.label(self.dataset)

    @property
    def title(self) -> str:
        return f"{self.label}, costs {self.costs.spec}{' (partial)' if self.partial else ''}"

    @cached_property
    def validation(self) -> PricedRows:
        return priced_rows(self.data, "val", self.costs)

    @cached_property
    def test(self) -> PricedRows:
        return replace(priced_rows(self.data, "test", self.costs), are_counts=has_counted_test_rows(self.data))

    @cached_property
    def criterion(self) -> Criterion:
        return Criterion.of(self.data, self.costs, self.params.study.select_by)

    @cached_property
    def constant_loss(self) -> float:
        """The loss per test row of the best constant action."""
        return self.test.mean(self.test.losses_always(self.test.best_constant()))

    @property
    def winner(self) -> Result | None:
        return next((result for result in self.results if result.winner), None)

    @property
    def measured(self) -> list[Result]:
        """The results that have test figures."""
        return [result for result in self.results if result.by_seed]

    @property
    def reference(self) -> Result | None:
        return next((result for result in self.measured if result.name == REFERENCE), None)

    @property
    def baselines(self) -> list[Result]:
        """The user's own scores and rules. The one that loses least on validation comes first."""
        own = (result for result in self.measured if result.method == BASELINE)
        return sorted(own, key=lambda result: result.row["val_loss"])

    def good_finals(self, result: Result) -> dict[int, list[str]]:
        """Its final trials by seed, without the seeds on which a member diverged or failed."""
        bad = {trial for trial in result.trials if self.records[trial].status != "completed"}
        return {seed: members for seed, members in enumerate(result.finals) if bad.isdisjoint(members)}

    def seconds(self, result: Result) -> float:
        heats = [self.records[trial] for trial in self.stopped_heats(result)]
        others = [self.records[trial] for trial in result.trials if not self.records[trial].folds]
        return sum(record.seconds for record in (*heats, *others))

    def stopped_heats(self, result: Result) -> list[str]:
        """Its heats that got no more folds. The others are part of a full trial."""
        continued = {digest(self.records[trial].settings) for trial in result.searched} if result.heats else set()
        return [trial for trial in result.heats if digest(self.records[trial].settings) not in continued]

    def judged_rows(self, trial: str) -> PricedRows:
        """The validation rows that a trial has scores for."""
        return self.validation.first(self.data.validation_rows(self.records[trial].folds or self.data.folds))

    def calibrations(self, members: list[str]) -> list[Calibration]:
        return member_calibrations(self.judged_rows(members[0]), [self.store.logits(trial)["val"] for trial in members])

    def scores(self, result: Result, seed: int = 0) -> dict[str, np.ndarray]:
        """Its scores under `val` and `test`."""
        members = result.finals[seed]
        calibrations, logits = self.calibrations(members), list(map(self.store.logits, members))
        return {split: blend(calibrations, [own[split] for own in logits], result.weights) for split in ("val", "test")}

    def rule(self, result: Result, seed: int = 0) -> DecisionRule:
        """Its decision rule. The first seed's is the one that is deployed."""
        rows = self.judged_rows(result.finals[seed][0])
        return DecisionRule.fit(rows, self.scores(result, seed)["val"], result.thresholds)

    def refits(self, result: Result) -> dict[str, str]:
        """For each of the winner's members that is deployed as trained on all rows, the trial that did so."""
        pairs = list(zip(result.finals[0], result.refits, strict=True)) if result.refits else []
        for member, refit in pairs:
            if refit not in self.usable_refits:
                self.usable_refits[refit] = self.records[refit].status == "completed" and self._agree(member, refit)
        return {member: refit for member, refit in pairs if self.usable_refits[refit]}

    def _agree(self, member: str, refit: str) -> bool:
        """Whether a refit keeps to its folds' calibration, which a loss that leaves the scores' scale free may not."""
        held = to_scores(self.store.logits(member)["val"])
        some = slice(None, None, -(-len(held) // _CHECKED_ROWS))
        model = Fitted(ModelSpec.from_json(self.records[refit].model), self.store.tensors(WEIGHTS, refit))
        calibration, weights = self.validation.calibration(held), self.validation.shares()[some]
        again = to_scores(model(self.data.array("val", "x")[some]))
        before, after = (logit(np.average(calibration.chances(scores), 0, weights)) for scores in (held[some], again))
        # Of more than two classes, each counts by its share, as a rare one's mean is noisy.
        shifts = np.abs(after - before)
        return bool((shifts @ self.validation.class_shares() if held.ndim == 2 else shifts) < _MOST_SHIFT)


def group_results(
    params: Params, inputs: Inputs, results: list[Result], store: TrialStore, records: dict[str, Record]
) -> list[Comparison]:
    """A study's comparisons: one for each dataset and cost specification."""
    searched_by = {trial: result.name for result in reversed(results) for trial in result.searched}
    comparisons = []
    for name, (data, resolved) in inputs.items():
        for costs in resolved:
            own = [result for result in results if (result.dataset, result.costs) == (name, costs.spec)]
            judging = replace(costs, for_profit=params.study.select_by == "profit")
            comparisons.append(Comparison(params, name, data, judging, own, store, records, searched_by))
    return comparisons


def monotone_note(params: Params, data: Dataset, compared: Collection[str]) -> str:
    """Says which directions the model keeps to, and which of the study's methods are not among those `compared`."""
    if not data.schema or not any(data.schema.directions):
        return ""
    pairs = zip(data.schema.columns, data.schema.directions, strict=True)
    kept = [
        f"never {'falls' if sign > 0 else 'rises'} as {data.schema.headers[it.name]} rises"
        for it, sign in pairs
        if sign
    ]
    left_out = [name for name in params.study.methods if name not in (*compared, ENSEMBLE)]
    without = f" Left out, as they cannot promise that: {', '.join(left_out)}." if left_out else ""
    return f"The score {', and '.join(kept)}.{without}"


def by_costs(comparisons: list[Comparison]) -> dict[str, list[Comparison]]:
    """For each cost specification, its comparison on each dataset."""
    specs = dict.fromkeys(comparison.costs.spec for comparison in comparisons)
    return {spec: [comparison for comparison in comparisons if comparison.costs.spec == spec] for spec in specs}


def under_first_costs(comparisons: list[Comparison]) -> list[Comparison]:
    """One comparison for each dataset."""
    return [comparison for comparison in comparisons if comparison.costs.spec == comparisons[0].costs.spec]


def require_good_trials(comparisons: list[Comparison]) -> None:
    failed = [result for comparison in comparisons for result in comparison.results if result.failed]
    if not failed:
        return
    records = [comparisons[0].records[trial] for trial in failed[0].trials]
    first = next((f" (the first: {record.error})" for record in records if record.error), "")
    diverged = f"every trial diverged{first}; lower its rate under sweep.space"
    cause = next((record.error for record in records if record.status == "failed"), diverged)
    names = ", ".join(dict.fromkeys(f"{result.name} on {result.dataset}" for result in failed))
    raise StageError(f"no good trial for {names}: {cause}")
