"""The worked example's commands in docs/time.md, as they stand there."""

import json
import re
import shutil
import urllib.error
import urllib.request

import numpy as np
import pandas as pd
import pytest

import wauc
from pages import commands, examples
from servers import answers, free_port, serving
from studies import call, run

pytestmark = pytest.mark.slow

WRITE, *COMMANDS = examples("docs/time.md", "sh", "A worked example")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    run("bash", "-c", WRITE, cwd=folder)
    return folder, [call(*commands(command)[0][1:], cwd=folder) for command in COMMANDS]


def test_it_goes_from_the_log_to_the_days_checks(example):
    folder, (compared, predicted) = example
    checks = pd.read_csv(folder / "checks.csv").query("decision == 1")
    assert re.search(r"use \w+: it saves", compared)
    assert "warning" not in predicted
    assert 0 < len(checks) <= 10
    assert checks.reason_1.str.contains("by this terminal|times this customer's mean").sum() >= 3


def test_a_server_follows_the_log_and_names_what_it_refuses(example, tmp_path):
    folder, _ = example
    port = free_port()
    path = tmp_path / "log.csv"
    (logged,) = folder.glob("study/mlartifacts/models/*/artifacts")
    log = (folder / "log.csv").read_text().splitlines(keepends=True)
    checks = pd.read_csv(folder / "checks.csv")
    rows = pd.read_csv(folder / "today.csv").to_dict("records")
    path.write_text("".join(log[:-4000]))

    def ask(row):
        body = json.dumps({"dataframe_records": [row]}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)["predictions"][0]

    with serving(
        *("mlflow", "models", "serve", "-m", logged, "--env-manager", "local", "--port", port),
        ready=lambda _: answers(f"http://127.0.0.1:{port}/ping"),
        cwd=tmp_path,
        env={"WAUC_HISTORY": str(path)},
    ):
        for row, cause in ((rows[0], "leaves a window empty"), (rows[0] | {"when": None}, "is no time")):
            with pytest.raises(urllib.error.HTTPError) as refused:
                ask(row)
            assert refused.value.code == 400
            assert cause in json.load(refused.value)["message"]
        with path.open("a", buffering=1) as file:
            file.write("".join(log[-4000:]))
            for row, score in zip(rows[:20], checks.score, strict=False):
                reply = ask(row)
                assert (reply["score"], reply["warning"]) == (pytest.approx(score, abs=1e-6), "")
                file.write(",".join(map(str, row.values())) + ",\n")


def test_the_served_model_takes_the_logs_columns_and_a_renewed_history(example, tmp_path):
    import mlflow
    from mlflow.pyfunc import scoring_server

    folder, _ = example
    checks = pd.read_csv(folder / "checks.csv")
    (original,) = folder.glob("study/mlartifacts/models/*/artifacts")
    logged = shutil.copytree(original, tmp_path / "logged")

    def served(body, kind):
        model = mlflow.pyfunc.load_model(str(logged))
        reply = scoring_server.invocations(body, kind, model, model.metadata.get_input_schema())
        return pd.DataFrame(json.loads(reply.response)["predictions"])

    assert "duckdb==" in (logged / "requirements.txt").read_text()
    today = (folder / "today.csv").read_text()
    # The model carries only the labels that were known when the log ended.
    log = pd.read_csv(folder / "log.csv", parse_dates=["when"])
    known = log.assign(fraud=log.fraud.where(log.when <= log.when.max() - pd.Timedelta("2D")))
    expected = wauc.load_model(folder / "study").predict(pd.read_csv(folder / "today.csv"), history=known)
    np.testing.assert_allclose(served(today, "text/csv").score, expected.score, atol=1e-6)
    assert len(served((logged / "serving_input_example.json").read_text(), "application/json")) == 1
    (data,) = logged.glob("data/*")
    wauc.load_model(data).with_history(pd.read_csv(folder / "log.csv").assign(fraud=1)).save(data)
    assert served(today, "text/csv").score.mean() > 2 * checks.score.mean()
