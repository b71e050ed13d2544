"""The runs that a real sweep leaves in MLflow, and the UI that shows them."""

import json
import re

import pytest

from finished import NAME
from servers import answers, browser_page, free_port, listening, serving

pytestmark = pytest.mark.slow


@pytest.fixture
def study(finished_study):
    return finished_study


def test_every_trial_is_a_run_under_its_sweep(study):
    study.assert_tracked()
    runs = {run.info.run_id: run for run in study.runs()}
    for trial in [run for run in runs.values() if run.data.tags["wauc.kind"] == "trial"]:
        parent = runs[trial.data.tags["mlflow.parentRunId"]]
        assert parent.data.params["dataset"] == trial.data.params["dataset"]
        assert [used.dataset.name for used in trial.inputs.dataset_inputs] == [trial.data.params["dataset"]]
        assert {"val_wauc", "val_cost", "val_auc"} <= trial.data.metrics.keys()
        assert "test_cost" in parent.data.metrics.keys() - trial.data.metrics.keys()
    commit = study.run("git", "rev-parse", "HEAD").strip()
    assert {run.data.tags["mlflow.source.git.commit"] for run in runs.values()} == {commit}
    summaries = [run for run in runs.values() if run.data.tags["wauc.kind"] == "sweep"]
    assert {
        (run.inputs.dataset_inputs[0].dataset.name, run.data.params["method"]): run.data.metrics["test_cost"]
        for run in summaries
    } == {(row["dataset"], row["method"]): pytest.approx(float(row["cost"])) for row in study.results()}
    assert len(summaries) == 12
    assert study.client().get_experiment_by_name(NAME)


def test_the_chosen_settings_are_columns_of_the_summaries(study):
    summaries = {(run.data.params["dataset"], run.data.params["method"]): run.data for run in study.summaries()}
    for row in study.results():
        logged = summaries[row["dataset"], row["method"]]
        settings = {f"chosen.{name}": value for name, value in json.loads(row["settings"]).items()}
        assert {name: (logged.metrics | logged.tags)[name] for name in settings} == settings


def test_the_ui_rebuilds_a_deleted_database_and_compares_methods_and_trials(study, tmp_path):
    copy = study.copy(tmp_path / "copy")
    (copy / "mlflow.db").unlink()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with serving("wauc", "ui", "--port", port, cwd=copy.folder, ready=lambda _: answers(f"{url}/health")) as ui:
        assert {address.ip for address in listening(ui)} == {"127.0.0.1"}
        with browser_page() as page:
            page.set_viewport_size({"width": 1400, "height": 1400})
            page.goto(url)
            page.wait_for_selector("text=wauc-gau | digits", timeout=90_000)
            methods_page = page.inner_text("body")
            page.click("button:has-text('Methods')")
            page.get_by_text("Trials: digits, uniform(0.5,1)").click()
            page.wait_for_selector("text=seed 0")
            trials_page = page.inner_text("body")
            page.goto(f"{url}/#/experiments/1")
            page.wait_for_url("**/experiments/1/runs?workflowType=machine_learning*")

    assert re.findall(r"dataset: (\w+), costs: uniform", methods_page) == ["digits", "randhie"]
    costs = {(row["method"], row["dataset"]): float(row["cost"]) for row in study.results()}
    listed = re.findall(r"^(.+) \| (\w+) \|", methods_page, re.MULTILINE)
    best_first = sorted((dataset, cost) for (_, dataset), cost in costs.items())
    assert [(dataset, costs[method, dataset]) for method, dataset in listed] == best_first

    assert {"best_val_cost", "lr", "bandwidth"} <= set(trials_page.split())
    trials = re.findall(r" ([0-9a-f]{6}) seed", trials_page)
    least_costs = {
        name[:6]: min(epoch["cost"] for epoch in record["history"])
        for name, record in study.records().items()
        if record["dataset"] == "digits" and record["seed"] == 0
    }
    assert sorted(trials) == sorted(least_costs)
    assert [least_costs[name] for name in trials] == sorted(least_costs.values())
    copy.assert_tracked()
