"""What holds under every policy, on real training in this process."""

from dataclasses import replace
from itertools import groupby

import pytest
import torch

from samples import claims_frame
from wauc.comparison.store import MemoryStore
from wauc.data.dataset import Dataset
from wauc.sweep import plan as planning
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.job import Job
from wauc.sweep.plan import Plan
from wauc.sweep.policies import EqualTrials, Policy, Race, SearcherTrials, TimeBudget
from wauc_pipelines.data.stage import open_prepared, prepare
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.counting import describe_size
from wauc_pipelines.sweep.searching import tune_searcher

GRID = {"search": "grid", "space": {"all": {"optimizer": ["sgd", "adam"], "momentum": [0, 0.9]}}}
POLICIES = {
    "equal": ({}, EqualTrials),
    "a scheduler turns the race off": ({"race": True, "scheduler": "asha"}, EqualTrials),
    "race": ({"race": True}, Race),
    "searcher": ({"race": True, "search": "optuna"}, SearcherTrials),
    "budget": ({"race": True, "time_budget": 1e6}, TimeBudget),
    "grid": ({"race": True, "trials": 1} | GRID, EqualTrials),
    "budget and grid": ({"time_budget": 1e6, "trials": 2} | GRID, TimeBudget),
    "budget and searcher": ({"time_budget": 1e6, "search": "optuna"}, TimeBudget),
}


def study_of(folder, sweep):
    costs = ["0.8", "0.6"]
    settings = {
        "study": {"datasets": ["mine"], "methods": ["ce", "bce", "ensemble"], "costs": costs, "folds": 2, "seeds": 2},
        "train": {"epochs": 1, "model": "linear", "features": "one-hot"},
        "sweep": {"trials": 4, **sweep},
        "datasets": {"mine": {"path": "claims.csv", "label": "fraud"}},
    }
    return Study.from_settings(folder, settings)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    claims_frame(1500).to_csv(folder / "claims.csv", index=False)
    prepare(study_of(folder, {}), "mine")
    return folder


def three_rates(search):
    """A searcher whose second batch depends on the results of its first, and that has no third."""

    def propose(records):
        rates = []
        if not records:
            rates = [0.001, 0.01]
        elif len(records) == 2:
            rates = [1.5 * min(records, key=lambda record: record.rank).settings["lr"]]
        return [search.drawn(0) | {"lr": rate} for rate in rates]

    return propose


def carry_out(study, store, slots=1, last_first=False, searcher=three_rates):
    """The finished plan, and how many jobs it took."""
    plan = Plan(study.params, open_prepared(study), {"mine": study.candidates("mine")}, store, None, False, searcher)
    dispatcher = Dispatcher(plan)
    dispatcher.begin(slots)
    jobs = 0
    while not dispatcher.finished:
        stack = dispatcher.take(dispatcher.waiting[-1 if last_first else 0])
        Job(stack, Dataset.open(stack.data), store, torch.device("cpu")).run().save(store)
        dispatcher.ended(stack)
        jobs += 1
    return plan, jobs


def results_of(plan):
    return [result.to_json() for selection in plan.selections for result in selection.results]


@pytest.mark.parametrize(("sweep", "expected"), POLICIES.values(), ids=POLICIES)
def test_the_order_of_jobs_changes_no_choice_and_a_second_sweep_trains_nothing(folder, sweep, expected):
    study = study_of(folder, sweep)
    store = MemoryStore()
    plan, jobs = carry_out(study, store)
    assert type(plan.policy) is expected
    assert jobs > 0
    assert all(comparison.winner for comparison in plan.comparisons())
    assert plan.total_trials() == len(plan.done)
    if expected is not Race:
        assert {len(search.trials) for search in plan.searches} == {3 if "search" in sweep else 4}

    again, jobs = carry_out(study, store)
    assert (jobs, results_of(again)) == (0, results_of(plan))
    reversed_plan, _ = carry_out(study, MemoryStore(), slots=3, last_first=True)
    assert results_of(reversed_plan) == results_of(plan)


def test_a_race_runs_its_heats_first_and_then_the_longest_folds(folder):
    study = study_of(folder, {"race": True})
    store = MemoryStore()
    dispatcher = Dispatcher(Plan(study.params, open_prepared(study), {"mine": study.candidates("mine")}, store))
    dispatcher.begin(slots=1)
    # The slower method is listed last.
    seconds = {"ce": 1.0, "bce": 5.0}
    while all(stack.first_spec.folds for stack in dispatcher.waiting):
        stack = dispatcher.take(dispatcher.waiting[0])
        outputs = Job(stack, Dataset.open(stack.data), store, torch.device("cpu")).run()
        outputs.save(store)
        for trial in outputs.trials:
            store.save(replace(trial.record, seconds=seconds[stack.method]), trial.scores)
        dispatcher.ended(stack)
    jobs = ["heat" if stack.first_spec.folds else stack.method for stack in dispatcher.waiting]
    assert [kind for kind, _ in groupby(jobs)] == ["heat", "bce", "ce"]


def test_a_new_policy_needs_only_to_ask_and_to_say_when_it_is_over(folder, monkeypatch):
    class Climb(Policy):
        """Tries the defaults, and then twice their rate."""

        def __init__(self, params, selections, *unused):
            self.searches = [search for selection in selections for search in selection.searches]

        def ask(self, done):
            ready = [search for search in self.searches if not search.is_running and len(search.trials) < 2]
            return [search.trial(search.drawn(0) | {"lr": 0.01 * 2 ** len(search.trials)}) for search in ready]

        def is_over(self, search):
            return len(search.trials) == 2 and not search.is_running

    monkeypatch.setattr(planning, "make_policy", Climb)
    plan, _ = carry_out(study_of(folder, {}), MemoryStore())
    for search in plan.searches:
        assert [plan.done[trial].settings["lr"] for trial in search.result.searched] == [0.01, 0.02]
        assert len(search.result.finals) == 2
    assert all(comparison.winner for comparison in plan.comparisons())


def test_a_grown_grid_trains_only_its_new_combinations_and_is_counted(folder, capsys):
    def with_rates(*rates):
        return study_of(folder, {"search": "grid", "space": {"ce": {"lr": list(rates), "weight_decay": [0, 0.1]}}})

    store = MemoryStore()
    carry_out(with_rates(0.01, 0.02), store)
    grown = with_rates(0.03, 0.01, 0.02)
    plan = Plan(grown.params, open_prepared(grown), {"mine": grown.candidates("mine")}, store)
    searched = {tuple(trial.spec.settings.values()) for trial in plan.advance() if trial.spec.is_searched}
    assert searched == {(0.03, 0), (0.03, 0.1)}
    # Under each of two costs: six trials of ce, one of bce, and a further seed of each.
    assert plan.total_trials() == 18
    assert describe_size(grown, True) == "The study has 18 trials, on 1 dataset."
    assert "do not apply: ce 6, bce 1." in "".join(capsys.readouterr())


@pytest.mark.parametrize("sweep", [{}, {"race": True}, {"search": "optuna", "trials": 12}], ids=str)
def test_each_trial_of_a_searched_optimiser_has_that_optimisers_ranges(folder, sweep):
    space = {"all": {"optimizer": ["sgd", "adamw"], "momentum": [0.5, 0.9]}, "bce": {"optimizer": "adam"}}
    study = study_of(folder, {"trials": 6, "space": space} | sweep)
    plan, _ = carry_out(study, MemoryStore(), searcher=tune_searcher)
    ranges = {"sgd": (1e-5, 1e-2, 1e-5, 1e-3), "adamw": (2e-4, 2e-2, 1e-4, 1), "adam": (2e-4, 2e-2, 1e-6, 1e-3)}
    assert {record.settings["optimizer"] for record in plan.done.values()} == set(ranges)
    for record in plan.done.values():
        settings = record.settings
        least_rate, most_rate, least_decay, most_decay = ranges[settings["optimizer"]]
        assert least_rate <= settings["lr"] <= most_rate
        assert least_decay <= settings["weight_decay"] <= most_decay
        assert ("momentum" in settings) == (settings["optimizer"] == "sgd")
        assert (record.status, record.options["optimizer"]) == ("completed", settings["optimizer"])
