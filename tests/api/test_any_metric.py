"""Partial AUC, average precision and a user's metric, as columns and as the criterion. The claims are synthetic."""

import csv
import io
import json
import re
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from plots import without_plots
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

import wauc
from samples import claims_frame
from sessions import users_code_forgotten
from studies import StudyFolder, empty_database
from wauc.comparison.measuring import measure
from wauc.errors import InputError
from wauc.report.plots.comparisons import figures
from wauc.report.purpose import Purpose
from wauc.report.tables.methods import terminal_grids
from wauc.report.tables.ranks import rank_grids
from wauc.report.tables.significance import significance
from wauc.report.tables.trials import trials_csv
from wauc.report.words.study_verdict import study_verdict
from wauc.sweep import job
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.results import tune_results
from wauc_pipelines.tracking.views import save_views

pytestmark = pytest.mark.slow

BRIER = "sklearn.metrics:brier_score_loss"
CLAIMS = claims_frame(900)
NOISE = np.random.default_rng(0).normal(0, 0.3, len(CLAIMS))
QUICK = {"trials": 2, "folds": 2, "epochs": 3, "set": {"train.hidden": [4]}}
CRITERION = "def squared_error(y_true, y_score):\n    return ((y_true - y_score) ** 2).mean()\n"
COLUMN = "def margin(y_true, y_score):\n    return 100 * (y_score[y_true == 1].mean() - y_score[y_true == 0].mean())\n"


def standardised(pauc, bound):
    return (1 + (pauc - bound / 2) / (1 - bound / 2)) / 2


def test_compare_selects_by_pauc_and_shows_further_metrics_of_weighted_rows(comparisons, capsys):
    frame = CLAIMS.assign(times=np.random.default_rng(0).uniform(1, 3, len(CLAIMS)))
    asked = {"select_by": "pauc", "max_fpr": 0.1, "metrics": ["pauc", "average_precision", brier_score_loss]}
    report = wauc.compare(frame, "fraud", "0.8", weight="times", methods="ce,logistic,ensemble", **asked, **QUICK)
    (comparison,) = comparisons
    labels, weighted = comparison.test.labels, {"sample_weight": comparison.test.weights}
    for result, row in zip(comparison.results, report.results.to_dict("records"), strict=True):
        scores = result.scores["test"]
        assert standardised(row["pauc"], 0.1) == pytest.approx(roc_auc_score(labels, scores, max_fpr=0.1, **weighted))
        assert row["average_precision"] == pytest.approx(average_precision_score(labels, scores, **weighted))
        assert row[BRIER] == pytest.approx(brier_score_loss(labels, result.rule.chances(scores), **weighted))
    validation = comparison.validation
    by_oracle = {
        result: roc_auc_score(validation.labels, result.scores["val"], max_fpr=0.1, sample_weight=validation.weights)
        for result in comparison.results
    }
    assert by_oracle[comparison.winner] == pytest.approx(max(by_oracle.values()))
    assert report.trials.val_pauc.tolist() == pytest.approx((-report.trials.val_objective).tolist())
    assert report.trials[f"val_{BRIER}"].between(0, 0.25).all()
    assert "chosen by pAUC@0.1" in report.verdict
    assert f"a test pAUC@0.1 of {comparison.winner.row['pauc']:.4f}" in report.verdict
    assert re.search("pAUC@0.1 +average precision +brier_score_loss +validation pAUC@0.1", capsys.readouterr().out)


def test_a_notebooks_loss_is_minimised_among_three_classes_and_the_model_needs_it_no_more(monkeypatch, tmp_path):
    def miss(y_true, y_score):
        return 1 - y_score[np.arange(len(y_true)), y_true].mean()

    frame = CLAIMS.assign(fraud=np.digitize(CLAIMS.amount.rank(pct=True) + NOISE, [0.4, 0.8]))
    with monkeypatch.context() as notebook:
        notebook.setattr(sys.modules["__main__"], "miss", miss, raising=False)
        report = wauc.compare(frame, "fraud", methods="ce,logistic", select_by="__main__:miss", race=False, **QUICK)
    assert "chosen by the lowest __main__:miss" in report.verdict
    assert report.results.val_objective.min() == report.trials["val___main__:miss"].min()
    assert report.results[report.results.winner].val_objective.item() == report.results.val_objective.min()
    assert report.results[["pauc", "average_precision", "__main__:miss"]].stack().between(0, 1).all()
    report.model.save(tmp_path / "model")
    assert len(wauc.load_model(tmp_path / "model").predict(frame.drop(columns="fraud").head(3))) == 3


def test_compare_refuses_a_column_that_cannot_work_before_it_trains():
    with patch.object(job.Job, "__init__") as started, pytest.raises(InputError, match=r"report\.metrics: the metric"):
        wauc.compare(CLAIMS, "fraud", methods="logistic", metrics="auc,sklearn.metrics:f1_score", folds=1)
    assert not started.called
    with pytest.raises(InputError, match="Define it with `def` at the top level"):
        wauc.compare(CLAIMS, "fraud", select_by=lambda y_true, y_score: 0.0)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A study that a user's loss has chosen, and to which a column of the user's was added once it had finished."""
    changes = {
        "study.datasets": ["claims"],
        "study.methods": ["ce", "bce", "logistic"],
        "study.select_by": "chooser:squared_error",
        "study.seeds": 1,
        "sweep.trials": 1,
        "datasets.claims": {"path": "claims.csv", "label": "fraud"},
    }
    study = StudyFolder.create(tmp_path_factory.mktemp("metrics") / "study", changes)
    CLAIMS.to_csv(study / "claims.csv", index=False)
    (study / "chooser.py").write_text(CRITERION)
    (study / "shown.py").write_text(COLUMN)
    (study / "mlflow.db").write_bytes(empty_database())
    with without_plots():
        study.dvc("repro")
    study.first_stamps = study.stamps()
    study.change({"report.metrics": ["shown:margin", "chooser:squared_error", "pauc"], "study.max_fpr": 0.2})
    with without_plots():
        study.output = study.dvc("repro")
    return study


def ran(output):
    return re.findall(r"Running stage '(\w+)", output)


def test_a_column_and_a_bound_are_added_to_a_finished_study_by_its_report_alone(study):
    assert ran(study.output) == ["check", "report"]
    assert study.stamps() == study.first_stamps
    rows = study.results()
    best_margin = max(float(row["shown:margin"]) for row in rows)
    least_error = min(float(row["chooser:squared_error"]) for row in rows)
    _, markdown, latex = study.tables()
    assert r"| margin ↑ | squared\_error ↓ | pAUC@0.2 ↑ |" in markdown
    assert r"margin $\uparrow$ & squared\_error $\downarrow$ & pAUC@0.2 $\uparrow$" in latex
    assert "squared_error ↓" in (study / "reports/index.html").read_text()
    bold = [float(figure) for figure in re.findall(r"\*\*([\d.]+)\*\*", markdown)]
    assert min(abs(figure - best_margin) for figure in bold) < 0.01
    assert round(least_error, 4) in bold
    assert [row["mean_rank"] for row in rows if float(row["chooser:squared_error"]) == least_error] == ["1"]
    (winner,) = json.loads((study / "reports/metrics.json").read_text())["claims"].values()
    assert {"shown:margin", "pauc"} <= winner.keys()


def test_mlflow_and_tune_have_the_metrics_under_keys_with_no_colon(study):
    summaries = {run.data.params["method"]: run.data.metrics for run in study.summaries()}
    for row in study.results():
        for name in ("shown:margin", "chooser:squared_error", "pauc", "average_precision"):
            assert summaries[row["method"]][f"test_{name.replace(':', '.')}"] == pytest.approx(float(row[name]))
    records = study.records()
    for run in study.runs():
        if record := records.get(run.data.tags.get("wauc.trial")):
            least = min(epoch["chooser:squared_error"] for epoch in record["history"])
            assert run.data.metrics["best_val_chooser.squared_error"] == least
    for record in read_comparisons(Study.open(study.folder))[0].records.values():
        last = tune_results(record)[-1]
        assert last["best_val_objective"] == last["best_val_chooser.squared_error"]

    client = study.client()
    assert save_views(client, "1", "chooser:squared_error") == "methods"
    listed = client.search_runs(["1"], "tags.`wauc.kind` = 'sweep'", order_by=["tags.`wauc.order`"])
    errors = [run.data.metrics["test_chooser.squared_error"] for run in listed]
    assert errors == sorted(errors)


def test_across_datasets_the_least_of_a_loss_ranks_first(study):
    (comparison,) = map(measure, read_comparisons(Study.open(study.folder)))
    several = [replace(comparison, dataset=name) for name in ("a", "b", "c")]
    by_error = sorted(comparison.results, key=lambda result: result.row["chooser:squared_error"])
    (test,) = significance(several)
    assert (test.metric, list(test.ranks)) == ("squared_error", [result.name for result in by_error])
    assert "has a squared_error of" in study_verdict(several)[0]
    assert [len(grid.header) for grid in terminal_grids(several, Purpose.METHODS)] == [1 + 6, 1 + 3]
    assert rank_grids(several)[0].title.startswith("Ranks by test squared_error")


def test_the_plots_are_of_the_criterion(study):
    (comparison,) = map(measure, read_comparisons(Study.open(study.folder)))
    labels = {plot.name: plot.figure.axes[0].get_ylabel() for plot in figures(comparison, Purpose.METHODS)}
    assert (labels["learning"], labels["compute"]) == ("validation squared_error", "test squared_error")


def test_trials_csv_gives_a_column_the_figure_that_it_would_have_as_the_criterion(study):
    (comparison,) = map(measure, read_comparisons(Study.open(study.folder)))
    by_trial = {result.best_trial: result for result in comparison.results}
    for row in csv.DictReader(io.StringIO(trials_csv([comparison]))):
        expected = roc_auc_score(comparison.validation.labels, by_trial[row["trial"]].scores["val"], max_fpr=0.2)
        assert standardised(float(row["val_pauc"]), 0.2) == pytest.approx(expected)


def test_an_edit_reruns_the_report_for_a_column_and_the_trials_for_the_criterion(study, tmp_path):
    copy = study.copy(tmp_path / "study")
    before = pd.read_csv(copy / "reports/results.csv")
    with users_code_forgotten(), without_plots():
        (copy / "shown.py").write_text(COLUMN.replace("100", "1000"))
        assert ran(copy.dvc("repro")) == ["check", "report"]
    after = pd.read_csv(copy / "reports/results.csv")
    assert after["shown:margin"].tolist() == pytest.approx((10 * before["shown:margin"]).tolist())

    with users_code_forgotten():
        (copy / "chooser.py").write_text(CRITERION.replace("** 2", "** 4"))
        assert "3 trained now" in copy.dvc("repro", "sweep")
    with users_code_forgotten():
        (copy / "shown.py").write_text(COLUMN.replace("100", "float('nan')"))
        assert "report.metrics: the metric shown:margin must return one finite number" in copy.call("check", status=2)
    with users_code_forgotten():
        (copy / "shown.py").unlink()
        (copy / "chooser.py").unlink()
        copy.call("predict", ".", "claims.csv", "--out", tmp_path / "scored.csv")


def test_a_race_searches_the_best_by_a_criterion_that_disagrees_with_log_loss(comparisons, monkeypatch):
    def error(y_true, y_score):
        return brier_score_loss(y_true, y_score)

    error.greater_is_better = True
    monkeypatch.setattr(sys.modules["__main__"], "error", error, raising=False)
    # The networks learn next to nothing, and so have the greatest error.
    settings = {"train.hidden": [4], "sweep.space.all.lr": {"low": 1e-7, "high": 1e-6}}
    options = {"trials": 2, "folds": 2, "epochs": 1, "refit": False, "set": settings}
    wauc.compare(claims_frame(2000), "fraud", methods="logistic,bce,sqauc", select_by="__main__:error", **options)
    (comparison,) = comparisons
    assert {result.name: len(result.heats) for result in comparison.results} == {"logistic": 1, "bce": 2, "sqauc": 2}
    assert comparison.winner.name != "logistic"
