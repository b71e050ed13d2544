"""What `dvc repro` leaves in a study, through real DVC, Ray and MLflow, and what it runs again."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from finished import NAME
from servers import browser_page
from studies import run
from wauc.metrics import evaluate, optimal_thresholds

pytestmark = pytest.mark.slow


@pytest.fixture
def study(finished_study):
    return finished_study


def cells(study):
    return json.loads((study / "sweep.json").read_text())["cells"]


def test_it_listens_on_loopback_only(study):
    assert len(study.listened) >= 3
    assert {host.removeprefix("::ffff:") for host, _ in study.listened} <= {"127.0.0.1", "::1"}


def test_the_table_follows_from_the_stored_scores(study):
    rows = study.results()
    records = study.records()
    assert len(rows) == 12
    assert "PDSG (linear)" in study.output
    costs = 0.5 + (np.arange(50) + 0.5) / 100

    def rank(trial):
        return min((epoch["cost"], -epoch["auc"]) for epoch in records[trial]["history"])

    for cell, row in zip(cells(study), rows, strict=True):
        assert cell["finals"][0] == [min(cell["searched"], key=rank)]
        labels = {split: np.load(study / f"data/{row['dataset']}/{split}_y.npy") for split in ("val", "test")}
        seeds = []
        for (trial,) in cell["finals"]:
            stored = load_file(study / f"trials/scores/{trial}.safetensors")
            scores = {split: expit(logits.astype(float)) for split, logits in stored.items()}
            cuts = 1 - costs if row["method"] == "adacos" else optimal_thresholds(labels["val"], scores["val"], costs)
            cost = evaluate(labels["test"], scores["test"], costs, cuts).cost
            seeds.append([cost, roc_auc_score(labels["test"], scores["test"])])
        assert [float(row[name]) for name in ("cost", "auc")] == pytest.approx(np.mean(seeds, axis=0))
        assert float(row["cost_sd"]) == pytest.approx(np.std(seeds, axis=0, ddof=1)[0], abs=1e-9)


@pytest.mark.parametrize("dataset", ["randhie", "digits"])
def test_validation_chooses_the_winner_and_the_least_test_cost_is_bold(study, dataset):
    rows = [row for row in study.results() if row["dataset"] == dataset]
    winners = [float(row["val_objective"]) for row in rows if row["winner"] == "True"]
    assert winners == [min(float(row["val_objective"]) for row in rows)]
    lowest = f"{min(float(row['cost']) for row in rows):.4f}"
    _, markdown, latex = study.tables()
    assert f"**{lowest}**" in markdown
    assert rf"\textbf{{{lowest}}}" in latex


def test_stacked_trials_are_each_a_tune_trial(study):
    records = study.records()
    for cell in cells(study):
        folders = [next((study / "tune").glob(f"{cell['dataset']}_*/{trial}")) for trial in cell["searched"]]
        assert {path for path in folders[0].parent.iterdir() if path.is_dir()} == set(folders)
        for folder in folders:
            logged = [json.loads(line)["val_auc"] for line in (folder / "result.json").read_text().splitlines()]
            assert logged == [epoch["auc"] for epoch in records[folder.name]["history"]]


def test_every_trial_has_a_line_with_its_settings_and_metrics(study):
    trials = pd.read_csv(study / "reports/trials.csv", dtype={"trial": str})
    records = study.records()
    assert set(trials.trial) == records.keys()
    for row in trials.to_dict("records"):
        record = records[row["trial"]]
        best = min(record["history"], key=lambda epoch: (epoch["objective"], -epoch["auc"]))
        expected = {f"val_{name}": best[name] for name in ("cost", "wauc", "auc")} | record["settings"]
        assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert trials.groupby(["dataset", "method"]).chosen.sum().eq(2).all()


def test_every_plot_is_a_pdf_too(study):
    plots = {path.stem for path in (study / "reports/plots").glob("*.png")}
    pdfs = {path.stem: path.read_bytes() for path in (study / "reports/paper").glob("*.pdf")}
    assert plots == {name for name in pdfs if not name.startswith("sensitivity-")} != pdfs.keys()
    assert all(content.startswith(b"%PDF") for content in pdfs.values())
    assert {name.rsplit("-", 1)[1] for name in plots} >= {"trials", "smoothing", "compute"}
    assert "the datasets are too few" in (study / "reports/tables.md").read_text()
    assert "The trials are too few" in (study / "reports/index.html").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(study, tmp_path):
    tables = (study / "reports/tables.tex").read_text()
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\\end{{document}}")
    said = run("pdflatex", "-halt-on-error", "paper.tex", cwd=tmp_path)
    assert "Output written" in said
    assert "Float too large" not in said
    assert "Sensitivity on randhie" in tables


def test_the_page_works_offline_in_a_browser(study):
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((study / "reports/index.html").as_uri())
        assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
        assert "saves" in page.inner_text("#verdict")
        assert NAME in page.inner_text("header")
        page.click("details:last-of-type summary")
        shown = page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length")
        assert shown == len(list((study / "reports/paper").glob("*.pdf")))
        assert "Sensitivity on digits" in page.inner_text("body")
        page.set_viewport_size({"width": 1400, "height": 800})
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)"
        )
        page.set_viewport_size({"width": 420, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_dvc_shows_metrics_and_plots_and_has_nothing_left_to_do(study, tmp_path):
    copy = study.copy(tmp_path / "copy")
    assert "randhie.uniform(0.5,1).savings" in copy.dvc("metrics", "show")
    copy.dvc("plots", "show")
    assert "savings.csv" in (copy / "dvc_plots/index.html").read_text()
    said = copy.dvc("repro")
    assert "Stage 'report' didn't change" in said
    assert "Running stage" not in said


def test_a_moved_study_reruns_only_the_dataset_that_changed(study, tmp_path):
    moved = study.copy(tmp_path / "elsewhere")
    before = study.stamps()
    moved.change({"datasets.randhie.at_least": 10})
    assert "Stage 'prepare@digits' didn't change" in moved.dvc("repro", "prepare")
    assert moved.stale_stages() == {"sweep", "report", "analyse@sensitivity"}
    moved.call("sweep")
    moved.call("report")
    assert before.items() <= moved.stamps().items()
    assert {record["dataset"] for name, record in moved.records().items() if name not in before} == {"randhie"}
    assert moved.results()[6:] != []
    assert [row["cost"] for row in moved.results()[6:]] == [row["cost"] for row in study.results()[6:]]
    moved.assert_tracked()
    assert all(run.info.artifact_uri.startswith((moved / "mlartifacts").as_uri()) for run in moved.runs())
