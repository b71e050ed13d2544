"""From a user's file to a model that runs elsewhere, with the method and model of docs/extending.md."""

import json
import urllib.request

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import wauc
from pages import examples
from samples import claims, claims_frame, write_csv
from servers import answers, free_port, serving
from studies import StudyFolder, call, run
from wauc.errors import InputWarning
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.study import Study

pytestmark = pytest.mark.slow

BY_ROW, RANGE = "miss=0.1*amount,alarm=40", "a miss costs 200 to 500, a false alarm 60"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    study = StudyFolder(folder / "study")
    study.source = write_csv(folder / "my claims.csv", claims(3000), "cp1252", delimiter=";")
    study.folder.mkdir()
    (study / "mine.py").write_text("\n".join(examples("docs/extending.md", "python")))
    example = YAML(typ="safe").load(examples("docs/extending.md", "yaml")[0])
    methods = ",".join([*example["study"]["methods"], "gbdt", "ensemble"])
    options = ["--label", "Fraud", "--costs", RANGE, "--costs", BY_ROW, "--methods", methods]
    options += ["--trials", 2, "--seeds", 1, "--epochs", 4, "--no-refit"]
    options += ["--set", f"recipes={json.dumps(example['recipes'])}", "--set", "sweep.cpus=1"]
    options += ["--set", "tracking.register_as=claims", "--set", "sweep.space.gbdt.num_leaves=4"]
    # On Ray, whose workers must find the user's code.
    study.output = run("wauc", "compare", study.source, *options, "--out", study.folder)
    return study


def winner_scores(study, index):
    comparison = read_comparisons(Study.open(study.folder))[index]
    (row,) = (row for row in study.results() if row["winner"] == "True" and row["costs"] == comparison.costs.spec)
    return comparison.data, comparison.scores(comparison.winner), row


def test_the_costs_are_read_back_and_every_method_learns(study):
    assert "a miss costs 200 to 500 (uniform), a false alarm 60" in study.output
    assert "a miss costs 0.1 times amount, a false alarm 40 (each row's own, known when deciding)" in study.output
    assert len(study.results()) == 10
    assert all(float(row["auc"]) > 0.7 and float(row["money_saved"]) > 0 for row in study.results())


def test_predict_agrees_with_the_test_scores_and_the_money(study, tmp_path):
    call("predict", study.folder, study.source, "--costs", BY_ROW, "--out", tmp_path / "scored.csv")
    data, scores, row = winner_scores(study, 1)
    test = pd.read_csv(tmp_path / "scored.csv").iloc[data.array("test", "rows")]
    np.testing.assert_allclose(test.score, scores["test"], atol=1e-5)
    fraud, miss = test.fraud == "yes", 0.1 * test.amount
    lost = miss[fraud & (test.decision == 0)].sum() + 40 * (~fraud & (test.decision == 1)).sum()
    assert min(miss[fraud].sum(), 40 * (~fraud).sum()) - lost == pytest.approx(float(row["money_saved"]))


def test_predict_at_another_cost_keeps_the_users_columns(study, tmp_path):
    rows = [[*row, extra] for row, extra in zip(claims(50, seed=1), ["score", *["=1+1"] * 50], strict=True)]
    rows[1][2] = "atlantis"
    output = call(
        "predict", study.folder, write_csv(tmp_path / "new.csv", rows), "--costs", "0.999", "--out", tmp_path / "a.csv"
    )
    scored = pd.read_csv(tmp_path / "a.csv")
    assert "région: 1 row of a rare or unseen category" in output
    assert set(scored.score) == {"'=1+1"}
    assert scored.decision.mean() > 0.8
    assert scored.wauc_score.between(0, 1).all()
    absent = write_csv(tmp_path / "new.csv", [row[1:] for row in rows])
    assert "no column 'amount'" in call("predict", study.folder, absent, "--out", tmp_path / "b.csv", status=2)


def test_a_notebook_gives_the_table_that_the_pipeline_gives(study, monkeypatch):
    monkeypatch.syspath_prepend(study.folder)
    params = YAML(typ="safe").load(study / "params.yaml")
    frame = pd.read_csv(study.source, sep=";", encoding="cp1252")
    options = {"methods": params["study"]["methods"], "trials": 2, "epochs": 4, "set": {"recipes": params["recipes"]}}
    options["set"]["sweep.space.gbdt.num_leaves"] = 4
    report = wauc.compare(frame, label="Fraud", costs=[RANGE, BY_ROW], name="my-claims", **options)
    pd.testing.assert_frame_equal(report.results, pd.read_csv(study / "reports/results.csv"))


def test_what_if_promises_what_predict_then_saves(study, tmp_path):
    data, *_ = winner_scores(study, 0)
    rows = pd.read_csv(study.source, sep=";", encoding="cp1252").iloc[data.array("test", "rows")]
    flagged = wauc.load_model(study.folder).predict(rows, "beta(6,3)").decision == 1
    fraud = rows.fraud == "yes"
    saved = 1 - (2 * (fraud & ~flagged).sum() + (~fraud & flagged).sum()) / min(2 * fraud.sum(), (~fraud).sum())
    assert f"it saves {saved:.1%}" in study.call("whatif", "--costs", "beta(6,3)")


def test_a_studys_model_is_found_by_what_its_costs_mean(study):
    for spelt in ("miss = 0.1 * Amount, alarm = 40", "fp=40,fn=0.1*amount"):
        assert wauc.load_model(study.folder, costs=spelt).costs == BY_ROW
    with pytest.warns(InputWarning, match="has no model for the costs '0.3'"):
        assert wauc.load_model(study.folder, costs="0.3").costs == RANGE


def test_a_model_is_stored_without_pickle(study):
    assert {path.suffix for path in (study / "model").rglob("*.*")} == {".json", ".md", ".safetensors", ".txt", ".zip"}
    assert not list((study / "mlartifacts").rglob("*.pkl"))


def test_a_second_report_adds_no_model_and_clears_one_left_pending(study, tmp_path):
    from mlflow import MlflowClient

    copy = study.copy(tmp_path / "copy")
    client = MlflowClient(f"sqlite:///{copy / 'mlflow.db'}")
    before = {model.model_id: model for model in client.search_logged_models(["1"])}
    client.create_logged_model("1", "interrupted", next(iter(before.values())).source_run_id)
    copy.call("report")
    after = {model.model_id: model.status for model in client.search_logged_models(["1"])}
    assert after == dict.fromkeys(before, "READY")
    assert (len(before), len(client.search_model_versions())) == (2, 2)
    winner = client.get_model_version_by_alias("claims", "winner")
    assert before[winner.source.removeprefix("models:/")].params["costs"] == RANGE


def test_the_signature_takes_what_predict_takes(study, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{study / 'mlflow.db'}")
    logged = mlflow.pyfunc.load_model("models:/claims@winner")
    exported = wauc.load_model(study.folder)
    assert logged.metadata.get_input_schema().input_names() == ["amount", "age", "région", "filed"]
    assert len(logged.predict(logged.input_example)) == 1
    frame = claims_frame(40, seed=1).astype({"age": "Int64", "région": "category", "filed": "datetime64[s]"})
    for costs in (None, "0.3", BY_ROW):
        pd.testing.assert_frame_equal(
            logged.predict(frame, costs and {"costs": costs}).drop(columns="warning"),
            exported.predict(frame, costs),
            check_dtype=False,
        )
    texts = {name: values for name, *values in zip(*claims(40, seed=1), strict=True)}
    np.testing.assert_allclose(logged.predict(texts).score, exported.predict(frame).score)


def test_the_served_model_gives_the_scores_of_predict_and_of_the_test_rows(study, tmp_path):
    """The server is a new process, which knows the user's code only from the logged model."""
    path = write_csv(tmp_path / "new.csv", claims(30, seed=2))
    frame = claims_frame(30, seed=2)
    port = free_port()
    call("predict", study.folder, path, "--out", tmp_path / "scored.csv")
    expected = pd.read_csv(tmp_path / "scored.csv")
    records = json.loads(frame.to_json(orient="records"))
    split = json.loads(frame.to_json(orient="split"))
    columns = {name: [row[name] for row in records] for name in frame}
    bodies = [{"dataframe_records": records}, {"dataframe_split": split}, {"inputs": columns}, {"instances": records}]

    def ask(body, kind="application/json"):
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": kind})
        with urllib.request.urlopen(request) as reply:
            return pd.DataFrame(json.load(reply)["predictions"])

    with serving(
        *("mlflow", "models", "serve", "-m", "models:/claims/1", "--env-manager", "local", "--port", port),
        ready=lambda _: answers(f"http://127.0.0.1:{port}/ping"),
        cwd=tmp_path,
        env={"MLFLOW_TRACKING_URI": f"sqlite:///{study / 'mlflow.db'}"},
    ):
        for reply in [ask(path.read_bytes(), "text/csv"), *(ask(json.dumps(body).encode()) for body in bodies)]:
            pd.testing.assert_frame_equal(
                reply.drop(columns="warning"), expected[["score", "decision", "chance"]], atol=1e-6
            )
        assert ask(json.dumps(bodies[0] | {"params": {"costs": "1"}}).encode()).decision.all()
        every_row = ask(pd.read_csv(study.source, sep=";", encoding="cp1252").to_csv(index=False).encode(), "text/csv")
    data, scores, _ = winner_scores(study, 0)
    np.testing.assert_allclose(every_row.score[data.array("test", "rows")], scores["test"], atol=1e-5)
