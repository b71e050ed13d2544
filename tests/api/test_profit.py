"""Studies of synthetic trades that select by profit, against sums over the raw file."""

import json
import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from plots import without_plots
from safetensors.numpy import load_file
from scipy import stats

from samples import costs_of, prepared
from studies import StudyFolder, call
from wauc.comparison.bootstrap import Bootstrap
from wauc.comparison.criterion import Criterion
from wauc.comparison.ensemble import choose_members
from wauc.comparison.measuring import measure
from wauc.comparison.whatif import what_if
from wauc.data.dataset import Dataset
from wauc.decisions.cost_sets import cost_set
from wauc.decisions.costs import Costs
from wauc.decisions.metrics import built_in_metrics
from wauc.decisions.pricing import PricedRows
from wauc.errors import InputError
from wauc.report.plots.comparisons import figures
from wauc.report.purpose import Purpose
from wauc.report.tables.published import published_for
from wauc_pipelines.data.synthetic import synthesize
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.report import stage as report_stage
from wauc_pipelines.study.study import Study
from wauc_pipelines.tracking.views import save_views

SMALL = {
    "study.methods": ["ce", "sqauc", "ensemble"],
    "study.costs": ["from-data", "0.9"],
    "study.select_by": "profit",
    "study.seeds": 1,
    "sweep.trials": 2,
    "sweep.cpus": 1,
    "train.epochs": 3,
    "train.hidden": [8],
    "train.batch_size": 128,
    "train.optimizer": "adamw",
}


def most_profit(scores, returns):
    return max(0, np.cumsum(np.asarray(returns)[np.argsort(-scores)]).max())


def test_the_ensemble_takes_the_member_that_earns_and_not_the_one_that_is_mostly_right():
    # The first member is right on all but the largest trade, and the second only on the two largest.
    returns = np.array([1.0, 1, 1, 1, -1, -1, -1, -1, 3, -20])
    logits = {"right": np.array([2.0, 2, 2, 2, -2, -2, -2, -2, 2, 3]), "earns": np.array([0.0] * 8 + [1, -1])}
    rows = PricedRows(Costs("", cost_set(0.5)), (returns > 0).astype(np.int8), returns=returns)
    assert list(choose_members(logits, Criterion(rows, built_in_metrics()["cost"]), 1, weighted=False)) == ["right"]
    assert list(choose_members(logits, Criterion(rows, built_in_metrics()["profit"]), 1, weighted=False)) == ["earns"]


def test_profit_is_refused_without_returns_before_any_work(tmp_path):
    output = call("init", tmp_path / "study", "--set", "study.select_by=profit", status=2)
    assert "study.select_by: profit needs each trade's return" in output
    assert not (tmp_path / "study/data").exists()


def test_profit_is_refused_with_more_than_two_actions(tmp_path):
    source = synthesize(tmp_path / "raw", "2020-parquet", rows=300, days=20, features=16)
    data = prepared(tmp_path / "study", {}, "jane-street", sources={"jane_street": str(source)})
    (tmp_path / "costs.csv").write_text("label,pass,ask,buy\n0,0,0.5,2\n1,2,0.5,0\n")
    study = {"datasets": ["jane-street"], "methods": ["ce"], "costs": ["costs.csv"], "select_by": "profit"}
    with pytest.raises(InputError, match="profit takes a trade or passes it"):
        costs_of(Study.from_settings(tmp_path, {"study": study}), data)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = StudyFolder.create(tmp_path_factory.mktemp("profit") / "trades", SMALL, "jane-street", base={})
    synthesize(study / "raw/jane-street", "2020-parquet", rows=12_000, days=200, features=16)
    study.ready_to_sweep()
    study.call("sweep")
    with without_plots():
        study.call("report")
    return study


@pytest.fixture(scope="module")
def comparison(study):
    """Measured, under the data's own costs."""
    return measure(read_comparisons(Study.open(study.folder))[0])


@pytest.fixture(scope="module")
def trades(study):
    """The raw file's validation rows and test rows, with what each trade earns."""
    frame, data = pd.read_parquet(study / "raw/jane-street/train.parquet"), Dataset.open(study / "data/jane-street")
    frame = frame.assign(earns=frame.weight * frame.resp).query("weight > 0")
    return {split: frame[frame.date.isin(data.array(split, "groups"))] for split in ("val", "test")}


def results(study, costs):
    frame = pd.read_csv(study / "reports/results.csv", dtype={"costs": str})
    return frame[frame.costs == costs].set_index("method")


@pytest.mark.slow
def test_validation_profit_chooses_epochs_settings_and_the_winner(study, trades):
    logged = {run.data.tags.get("wauc.trial"): run.data.metrics for run in study.runs()}
    best = {}
    for name, record in study.records().items():
        earned = most_profit(load_file(study / f"trials/scores/{name}.safetensors")["val"], trades["val"].earns)
        assert earned == pytest.approx(max(epoch["profit"] for epoch in record["history"]), rel=1e-4)
        assert logged[name]["best_val_profit"] == pytest.approx(earned, rel=1e-4)
        best[record["method"]] = max(earned, best.get(record["method"], 0))
    rows = results(study, "from-data")
    assert (-rows.val_objective[list(best)]).to_dict() == pytest.approx(best, rel=1e-4)
    assert rows.val_objective[rows.winner].item() == rows.val_objective.min()


@pytest.mark.slow
@pytest.mark.parametrize("costs", SMALL["study.costs"])
def test_the_exported_model_takes_the_trades_whose_profit_is_reported(costs, study, trades):
    test, rows = trades["test"], results(study, costs)
    test.to_csv(study / "later.csv", index=False)
    study.call("predict", ".", "later.csv", "--costs", costs, "--out", f"taken-{costs}.csv")
    taken, winner = pd.read_csv(study / f"taken-{costs}.csv").decision.to_numpy(), rows[rows.winner].iloc[0]
    assert 0 < taken.mean() < 1
    for name, earned in {"profit": test.earns * taken, "profit_over_every": test.earns * (taken - 1)}.items():
        daily = earned.groupby(test.date).sum()
        margin = stats.t.ppf(0.975, len(daily) - 1) * daily.std() * len(daily) ** 0.5
        assert winner[name] == pytest.approx(daily.sum(), rel=1e-5)
        assert winner[f"{name}_high"] - winner[f"{name}_low"] == pytest.approx(2 * margin, rel=0.1)
    assert winner.first_seed_profit == winner.profit > max(winner.profit_take_every_trade, 0)
    assert winner.profit_take_every_trade == pytest.approx(test.earns.sum(), rel=1e-4)
    # Ties are decided by the difference in profit.
    np.testing.assert_allclose(rows.vs_winner * len(test), winner.profit - rows.profit, atol=1e-6)


@pytest.mark.slow
def test_profit_stands_in_mlflow_and_in_every_format(study):
    rows = results(study, "from-data")
    logged = {run.data.params["method"]: run.data.metrics for run in study.summaries() if "from-" in run.info.run_name}
    for name in ("profit", "utility", "profit_low", "profit_over_every_high"):
        assert {method: logged[method][f"test_{name}"] for method in logged} == pytest.approx(rows[name].to_dict())
    assert rows.synthetic.all()
    for name in ("tables.md", "tables.tex", "index.html"):
        text = (study / "reports" / name).read_text()
        assert all(words in text for words in ("(synthetic)", "take every trade", "take none"))
        header = next(line for line in text.splitlines() if "over taking every trade" in line)
        assert re.findall("profit|utility|WAUC", header) == ["profit", "utility", "WAUC"]
        shown = re.search(r"CE\b.*?(-?[\d,.]+)\D*\((-?[\d,.]+) to (-?[\d,.]+)\)", re.sub(r"<[^>]*>", " ", text))
        numbers = [float(number.replace(",", "")) for number in shown.groups()]
        assert numbers == pytest.approx(list(rows.loc["ce", ["profit", "profit_low", "profit_high"]]), abs=0.5)


@pytest.mark.slow
def test_the_table_of_intervals_gives_profit_in_total(study):
    rows, text = results(study, "from-data"), (study / "reports/tables.md").read_text()
    line = re.search(r"from-data: how sure.*?\| SqAUC \|([^\n]*)", text, re.DOTALL)[1]
    profit, _, _, gain, low, high = (float(found.replace(",", "")) for found in re.findall(r"-?\d[\d,.]*", line))
    assert (profit, gain) == pytest.approx((rows.profit["sqauc"], rows.profit["sqauc"] - rows.profit["ce"]), abs=0.5)
    assert low < gain < high


@pytest.mark.slow
def test_the_plots_show_profit_beside_taking_every_trade(comparison, trades):
    plots = {plot.name: plot.figure for plot in figures(comparison, Purpose.METHODS)}
    assert "savings" not in plots
    (every_trade,) = (line for line in plots["profit"].axes[0].lines if line.get_label() == "take every trade")
    assert every_trade.get_xdata()[0] == pytest.approx(trades["test"].earns.sum(), rel=1e-4)
    assert plots["learning"].axes[0].get_ylabel() == "validation profit"


@pytest.mark.slow
def test_taking_every_trade_is_resampled_once_for_a_whole_report(comparison):
    with (
        patch("wauc.comparison.profit.Bootstrap", wraps=Bootstrap) as bootstrap,
        without_plots(),
    ):
        report_stage.report_files([replace(comparison)], [])
    assert bootstrap.call_count == 1


@pytest.mark.slow
def test_the_ui_lists_the_most_profit_first(study):
    client = study.client()
    save_views(client, "1", "profit")
    for key, metric in (("methods", "test_profit"), ("trials", "best_val_profit")):
        view = json.loads(json.loads(client.get_experiment("1").tags[f"mlflow.sharedViewState.{key}"])["state"])
        order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
        runs = client.search_runs(["1"], view["searchFilter"], order_by=[order])
        profits = [run.data.metrics[metric] for run in runs if run.data.params["costs"] == "from-data"]
        assert view["selectedColumns"][0] == f"metrics.`{metric}`"
        assert len(profits) > 2
        assert profits == sorted(profits, reverse=True)


@pytest.mark.slow
def test_with_capacity_for_one_trade_the_profit_is_that_of_one_trade(study, trades):
    (limited,) = what_if(read_comparisons(Study.open(study.folder)), "from-data", study / "from-data", "1")
    assert np.abs(trades["test"].earns - limited.winner.row["profit"]).min() < 1e-6
    assert np.isnan(limited.winner.row["profit_over_every"])


@pytest.mark.slow
def test_only_the_competitions_own_trades_get_the_published_figures(comparison):
    real = replace(comparison.data, synthetic=False)
    whole = replace(real, shape=(130,), counts={"train": {"rows": 1_900_000}})
    found = [published_for(replace(comparison, data=data)) for data in (real, replace(whole, synthetic=True), whole)]
    assert found[:2] == [None, None]
    assert found[2].figures == {"sqauc": {"wauc": 0.508, "cost": 0.246, "auc": 0.526, "profit": 5183}}
