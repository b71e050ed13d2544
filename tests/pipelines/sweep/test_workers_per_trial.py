"""One trial on several workers, on real Ray."""

import pytest
import torch

import wauc
from comparing import CLAIMS
from studies import StudyFolder, assert_same_curves
from wauc.errors import InputError
from wauc_pipelines.cluster.process_group import interface_of

TWO_WORKERS = {"sweep.workers_per_trial": 2, "sweep.cpus": 2}
ONE_SEED = {"study.seeds": 1, "sweep.trials": 2, "sweep.space": {}}


@pytest.mark.slow
def test_networks_take_two_workers_and_trees_one_and_all_learn_what_one_worker_does(tmp_path):
    study = StudyFolder.create(tmp_path / "study", TWO_WORKERS | {"study.methods": ["aucm", "ce", "logistic"]})
    study.ready_to_sweep()
    alone = study.copy(tmp_path / "alone")
    study.run("wauc", "sweep")
    assert "without Ray, one worker trains each network" in alone.call("sweep")

    assert_same_curves(study, alone)
    records = study.records()
    workers = {record["method"]: record["place"].get("workers") for record in records.values()}
    assert workers == {"aucm": ["127.0.0.1"] * 2, "ce": ["127.0.0.1"] * 2, "logistic": None}
    # The number of workers is part of a network's identity, and of no other trial's.
    assert {records[trial]["method"] for trial in records.keys() & alone.records().keys()} == {"logistic"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep.cpus": 1}, "sweep.workers_per_trial: 2 workers need 2 CPUs, and this machine gives us only 1"),
        ({"sweep.gpus_per_trial": 0.5}, "sweep.gpus_per_trial: each of a trial's several workers needs a whole GPU"),
    ],
)
def test_workers_that_cannot_run_are_refused_before_any_work(tmp_path, changes, message):
    study = StudyFolder.create(tmp_path / "study", TWO_WORKERS | changes)
    assert message in study.call("check", status=2)


def test_a_dry_run_counts_the_trials_that_fit_at_once(tmp_path):
    study = StudyFolder.create(tmp_path / "study", TWO_WORKERS | {"sweep.cpus": 5})
    said = study.call("sweep", "--dry-run")
    assert "2 at a time" in said
    assert "exchange gradients" in said


def test_wauc_compare_refuses_several_workers():
    with pytest.raises(InputError, match="workers_per_trial"):
        wauc.compare(CLAIMS, label="fraud", set={"sweep.workers_per_trial": 2})


def test_the_workers_listen_on_the_interface_of_their_node():
    assert interface_of("127.0.0.1").startswith("lo")
    assert interface_of("127.0.0.2") == interface_of("127.0.0.1")
    assert interface_of("2001:db8::1") is None


@pytest.mark.chaos
def test_an_error_in_one_worker_fails_its_trial_with_that_error_and_the_others_go_on(study):
    study.change(TWO_WORKERS | ONE_SEED | {"study.methods": ["faulty:Faulty", "ce"], "sweep.trials": 1})
    (study.switches / "second-worker-raises").touch()
    study.ready_to_sweep()
    output = study.run("wauc", "sweep", status=None)
    assert "ZeroDivisionError: planted in the second worker" in output
    assert {record["method"]: record["status"] for record in study.records().values()} == {
        "faulty:Faulty": "failed",
        "ce": "completed",
    }


@pytest.mark.chaos
@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"sweep.scheduler": "asha", "sweep.trials": 8, "train.epochs": 9}, "pruned"),
        ({"sweep.time_budget": 60, "study.refit": True}, "completed"),
    ],
)
def test_a_scheduler_or_a_deadline_stops_all_workers_together(study, changes, status):
    study.change(TWO_WORKERS | ONE_SEED | {"study.methods": ["ce"]} | changes)
    assert "starting it again" not in study.repro()
    assert status in {record["status"] for record in study.records().values()}
    study.assert_tracked()


@pytest.mark.chaos
def test_each_worker_gets_a_card_of_its_own_and_too_few_cards_are_refused(study):
    study.change(TWO_WORKERS | ONE_SEED | {"study.methods": ["ce"], "sweep.gpus_per_trial": "auto", "sweep.gpus": 1})
    study.ready_to_sweep()
    assert "needs 2 workers, and there are GPUs and CPUs for only 1" in study.run("wauc", "sweep", status=2)
    study.change({"sweep.gpus": 2})
    study.run("wauc", "sweep")
    assert {record["place"]["visible_gpus"] for record in study.records().values()} <= {"0", "1"}


@pytest.mark.chaos
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_cards_learn_what_one_does(study, tmp_path):
    study.change(ONE_SEED | {"study.methods": ["ce", "aucm"], "sweep.gpus_per_trial": "auto", "sweep.cpus": 2})
    alone = study.copy(tmp_path / "alone")
    study.change(TWO_WORKERS)
    alone.repro("sweep")
    study.repro("sweep")
    assert {record["place"]["device"] for record in study.records().values()} == {"cuda"}
    assert_same_curves(study, alone)
