"""One small study through real DVC, Ray and MLflow. The tests that change it come last."""

import csv
import json
import re
import shutil
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from safetensors.numpy import load_file
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from servers import answers, browser_page, free_port, serving
from studies import Command, StudyFolder, call, run
from wauc.metrics import evaluate, optimal_thresholds

pytestmark = pytest.mark.slow

NAME = "it's <b>50%</b> & `more`"
CHANGES = {
    "study.name": NAME,
    "study.datasets": ["randhie", "digits"],
    "study.methods": ["ce", "adacos", "wauc-gau", "pdsg", "smoothing"],
    "study.thresholds": "empirical",
    "study.analyses": ["sensitivity"],
    "study.costs": ["uniform(0.5,1)"],
    "recipes.smoothing": {"method": "wauc-log", "space": {"inner": "smooth"}, "vary": {"beta": [3, 9]}},
    "sweep.trials": 2,
    "datasets.digits.train": {"batch_size": 128, "augment": False, "epochs": 1},
}


def listening(command):
    addresses = set()
    for process in command.processes():
        with suppress(psutil.Error):
            addresses |= {it.laddr for it in process.net_connections("tcp") if it.status == psutil.CONN_LISTEN}
    return addresses


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repro")
    study = StudyFolder.create(folder / "my study", CHANGES)
    (study / "pipelines").mkdir()
    (study / "pipelines/__init__.py").write_text("raise ImportError('this package is the user\\'s')")
    long_temp = folder / ("t" * max(90 - len(str(folder)), 1))
    long_temp.mkdir()
    command = study.start("dvc", "repro", env={"TMPDIR": str(long_temp)})
    command.wait_for(study.records)
    study.listened = listening(command)
    study.output = command.finish()
    return study


def test_it_listens_on_loopback_only(study):
    assert len(study.listened) >= 3
    assert {address.ip.removeprefix("::ffff:") for address in study.listened} <= {"127.0.0.1", "::1"}


def test_the_guard_refuses_other_addresses():
    # Only the audit event is raised: no socket is made.
    command = Command(sys.executable, "-c", "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))")
    assert command.process.wait() == 1
    assert command.refused == "socket.connect 192.0.2.1\n"


def test_the_table_follows_from_the_stored_scores(study):
    rows, records = study.results(), study.records()
    assert len(rows) == 12
    assert "PDSG (linear)" in study.output
    costs = 0.5 + (np.arange(50) + 0.5) / 100
    for cell, row in zip(json.loads((study / "sweep.json").read_text())["cells"], rows, strict=True):
        best = min(
            cell["searched"], key=lambda it: min((epoch["cost"], -epoch["auc"]) for epoch in records[it]["history"])
        )
        assert cell["finals"][0] == [best]
        labels = {split: np.load(study / f"data/{row['dataset']}/{split}_y.npy") for split in ("val", "test")}
        seeds = []
        for (trial,) in cell["finals"]:
            scores = {
                split: expit(it.astype(float))
                for split, it in load_file(study / f"trials/scores/{trial}.safetensors").items()
            }
            cuts = 1 - costs if row["method"] == "adacos" else optimal_thresholds(labels["val"], scores["val"], costs)
            seeds.append(
                [
                    evaluate(labels["test"], scores["test"], costs, cuts).cost,
                    roc_auc_score(labels["test"], scores["test"]),
                ]
            )
        assert [float(row[name]) for name in ("cost", "auc")] == pytest.approx(np.mean(seeds, axis=0))
        assert float(row["cost_sd"]) == pytest.approx(np.std(seeds, axis=0, ddof=1)[0], abs=1e-9)
    for dataset in ("randhie", "digits"):
        own = [row for row in rows if row["dataset"] == dataset]
        assert [float(it["val_objective"]) for it in own if it["winner"] == "True"] == [
            min(float(it["val_objective"]) for it in own)
        ]
        lowest = f"{min(float(row['cost']) for row in own):.4f}"
        assert f"**{lowest}**" in study.tables()[1]
        assert rf"\textbf{{{lowest}}}" in study.tables()[2]


def test_every_trial_is_a_run_under_its_sweep(study):
    study.assert_tracked()
    runs = {run.info.run_id: run for run in study.runs()}
    for trial in [it for it in runs.values() if it.data.tags["wauc.kind"] == "trial"]:
        parent = runs[trial.data.tags["mlflow.parentRunId"]]
        assert parent.data.params["dataset"] == trial.data.params["dataset"]
        assert {"val_wauc", "val_cost", "val_auc"} <= trial.data.metrics.keys()
        assert "test_cost" in parent.data.metrics.keys() - trial.data.metrics.keys()
    commit = study.run("git", "rev-parse", "HEAD").strip()
    assert {it.data.tags["mlflow.source.git.commit"] for it in runs.values()} == {commit}
    summaries = [it for it in runs.values() if it.data.tags["wauc.kind"] == "sweep"]
    assert {
        (it.inputs.dataset_inputs[0].dataset.name, it.data.params["method"]): it.data.metrics["test_cost"]
        for it in summaries
    } == {(row["dataset"], row["method"]): pytest.approx(float(row["cost"])) for row in study.results()}
    assert len(summaries) == 12
    assert study.client().get_experiment_by_name(NAME)


def test_stacked_trials_are_each_a_tune_trial(study):
    for cell in json.loads((study / "sweep.json").read_text())["cells"]:
        folders = [next((study / "tune").glob(f"{cell['dataset']}_*/{trial}")) for trial in cell["searched"]]
        assert {it for it in folders[0].parent.iterdir() if it.is_dir()} == set(folders)
        for folder in folders:
            logged = [json.loads(line)["val_auc"] for line in (folder / "result.json").read_text().splitlines()]
            assert logged == [epoch["auc"] for epoch in study.records()[folder.name]["history"]]


def test_every_trial_has_a_line_with_its_settings_and_metrics(study):
    trials, records = pd.read_csv(study / "reports/trials.csv", dtype={"trial": str}), study.records()
    assert set(trials.trial) == records.keys()
    for row in trials.to_dict("records"):
        record = records[row["trial"]]
        best = min(record["history"], key=lambda epoch: (epoch["objective"], -epoch["auc"]))
        expected = {f"val_{name}": best[name] for name in ("cost", "wauc", "auc")} | record["settings"]
        assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert trials.groupby(["dataset", "method"]).chosen.sum().eq(2).all()


def test_the_chosen_settings_are_columns_of_the_summaries(study):
    summaries = {(it.data.params["dataset"], it.data.params["method"]): it.data for it in study.summaries()}
    for row in study.results():
        logged = summaries[row["dataset"], row["method"]]
        settings = {f"chosen.{name}": value for name, value in json.loads(row["settings"]).items()}
        assert {name: (logged.metrics | logged.tags)[name] for name in settings} == settings


def test_every_plot_is_a_pdf_too(study):
    plots, pdfs = ({it.stem for it in (study / "reports").glob(pattern)} for pattern in ("plots/*.png", "paper/*.pdf"))
    assert plots == {name for name in pdfs if not name.startswith("sensitivity-")} != pdfs
    assert {name.rsplit("-", 1)[1] for name in plots} >= {"trials", "smoothing", "compute"}
    assert "the datasets are too few" in study.tables()[1]
    assert "The trials are too few" in (study / "reports/index.html").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(study, tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{study.tables()[2]}\\end{{document}}")
    said = run("pdflatex", "-halt-on-error", "paper.tex", cwd=tmp_path)
    assert ("Output written" in said, "Float too large" in said) == (True, False)
    assert "Sensitivity on randhie" in study.tables()[2]


def test_dvc_shows_metrics_and_plots_and_has_nothing_left_to_do(study):
    assert "randhie.uniform(0.5,1).savings" in study.run("dvc", "metrics", "show")
    study.run("dvc", "plots", "show")
    assert "savings.csv" in (study / "dvc_plots/index.html").read_text()
    assert "Running stage" not in study.repro()


def test_what_if_agrees_with_the_report_and_trains_nothing(study):
    before = study.stamps()
    same, other = (study.call("whatif", "--costs", it) for it in ("uniform(0.5,1)", "miss=200..500,alarm=50"))
    assert all(f"{float(row['cost']):.4f}" in same for row in study.results())
    assert "a miss costs 200 to 500 (uniform), a false alarm 50" in other
    assert "per 1,000 rows" in other
    assert study.stamps() == before


def test_the_page_works_offline_in_a_browser(study):
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((study / "reports/index.html").as_uri())
        assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
        assert "saves" in page.inner_text("#verdict")
        assert NAME in page.inner_text("header")
        page.click("details:last-of-type summary")
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == len(
            list((study / "reports/paper").glob("*.pdf"))
        )
        assert "Sensitivity on digits" in page.inner_text("body")
        page.set_viewport_size({"width": 1400, "height": 800})
        assert page.evaluate("[...document.querySelectorAll('.scroll')].every(it => it.scrollWidth <= it.clientWidth)")
        page.set_viewport_size({"width": 420, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_the_ui_rebuilds_a_deleted_database_and_compares_methods_and_trials(study, tmp_path):
    port, copy = free_port(), study.copy(tmp_path / "copy")
    (copy / "mlflow.db").unlink()
    with serving(
        "wauc", "ui", "--port", port, cwd=copy.folder, ready=lambda _: answers(f"http://127.0.0.1:{port}/health")
    ) as ui:
        assert {address.ip for address in listening(ui)} == {"127.0.0.1"}
        with browser_page() as page:
            page.set_viewport_size({"width": 1400, "height": 1400})
            page.goto(f"http://127.0.0.1:{port}")
            page.wait_for_selector("text=wauc-gau | digits", timeout=90_000)
            listed = re.findall(r"^(.+) \| (\w+) \|", page.inner_text("body"), re.MULTILINE)
            groups = re.findall(r"dataset: (\w+), costs: uniform", page.inner_text("body"))
            page.click("button:has-text('Methods')")
            page.get_by_text("Trials: digits, uniform(0.5,1)").click()
            page.wait_for_selector("text=seed 0")
            trials = re.findall(r" ([0-9a-f]{6}) seed", page.inner_text("body"))
            assert {"best_val_cost", "lr", "bandwidth"} <= set(page.inner_text("body").split())
            page.goto(f"http://127.0.0.1:{port}/#/experiments/1")
            page.wait_for_url("**/experiments/1/runs?workflowType=machine_learning*")
    costs = {(row["method"], row["dataset"]): float(row["cost"]) for row in study.results()}
    assert groups == ["digits", "randhie"]
    assert [(it[1], costs[it]) for it in listed] == sorted((dataset, cost) for (_, dataset), cost in costs.items())
    searched = {name[:6]: it for name, it in study.records().items() if (it["dataset"], it["seed"]) == ("digits", 0)}
    least_costs = [min(epoch["cost"] for epoch in searched[name]["history"]) for name in trials]
    assert (sorted(trials), least_costs) == (sorted(searched), sorted(least_costs))
    copy.assert_tracked()


@pytest.mark.parametrize("name", ["convergence", "sensitivity", "penalty-gap", "robustness"])
def test_analyses(study, name):
    from wauc_pipelines.analyses.stage import analyse
    from wauc_pipelines.study.study import Study

    analyse(Study.open(study.folder), name)
    assert list((study / f"analyses/{name}/plots").glob("*.png"))
    with (study / f"analyses/{name}/results.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == "randhie"]
    if name == "robustness":
        # With nothing shifted, it must give the report's own figure.
        unshifted = [it for it in rows if it["test_costs"] == it["trained_costs"] and it["method"] == "ce"][4:6]
        assert [float(it["cost"]) for it in unshifted] == pytest.approx([float(study.results()[0]["cost"])] * 2)
    elif name == "penalty-gap":
        assert len(rows) == 36
        assert all(float(it["cost_at_its_thresholds"]) >= float(it["exact_cost"]) for it in rows)
    else:
        assert len(rows) == {"convergence": 6 * 2, "sensitivity": 2 * 2}[name]


def test_a_moved_study_reruns_only_the_dataset_that_changed(study, tmp_path):
    moved, before = study.copy(tmp_path / "elsewhere"), study.stamps()
    moved.change({"datasets.randhie.at_least": 10})
    assert "Stage 'prepare@digits' didn't change" in moved.repro("prepare")
    assert moved.stale_stages() == {"sweep"}
    moved.call("sweep")
    assert "report" in moved.stale_stages()
    moved.call("report")
    assert before.items() <= moved.stamps().items()
    assert {it["dataset"] for name, it in moved.records().items() if name not in before} == {"randhie"}
    assert moved.results()[6:] != []
    assert [row["cost"] for row in moved.results()[6:]] == [row["cost"] for row in study.results()[6:]]
    moved.assert_tracked()
    assert all(run.info.artifact_uri.startswith((moved / "mlartifacts").as_uri()) for run in moved.runs())


def test_predict_scores_images(study, tmp_path):
    from PIL import Image

    for at, image in enumerate(np.load(study / "data/digits/test_x.npy")[:5]):
        Image.fromarray(image[0]).save(tmp_path / f"{at}.png")
    call("predict", study.folder, tmp_path, "--out", study / "scored.csv")
    model = json.loads(next((study / "model/digits").glob("*/model.json")).read_text())
    logits = load_file(study / f"trials/scores/{model['members'][0]['trial']}.safetensors")["test"][:5]
    with (study / "scored.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == pytest.approx(expit(logits), abs=1e-5)
