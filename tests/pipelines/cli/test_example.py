"""The worked example's commands in docs/start.md, as they stand there."""

import json
import re
import shutil

import pandas as pd
import pytest

from pages import commands, examples
from servers import answers, browser_page, free_port, serving
from studies import StudyFolder, call, dvc, run

pytestmark = pytest.mark.slow

WRITE, COMPARE, *USES, SERVE, ASK = examples("docs/start.md", "sh", "From a table to a served model")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder, and what each command printed."""
    folder = tmp_path_factory.mktemp("example")
    run("bash", "-c", WRITE, cwd=folder)
    _, *arguments = commands(COMPARE)[0]
    compared = call(*arguments, cwd=folder)
    # Each has a process of its own, in which no other command has imported anything.
    return folder, [compared, *(run("bash", "-c", step, cwd=folder) for step in USES)]


def test_every_step_says_what_the_page_tells(example):
    folder, (compared, what_if, _, monitored) = example
    calls = pd.read_csv(folder / "calls.csv")
    assert "Switching from physlm saves" in compared
    assert "10% (yours)" in what_if
    assert "tp=40, use " in compared
    assert calls.decision.sum() == len(calls) // 20
    assert calls.reason_2.dropna().str.split(" = ").str[0].isin(calls.columns).all()
    assert f"or {calls.decision @ (calls.heavy * (300 + 10 * calls.disea) - 40):,.0f} in all" in monitored
    assert StudyFolder(folder / "study").stale_stages() == set()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_served_model_decides_as_the_command_did(example):
    folder, _ = example
    port = str(free_port())
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    up = {"ready": lambda _: answers(f"http://127.0.0.1:{port}/ping"), "cwd": folder, "env": quiet}
    with serving("bash", "-c", SERVE.replace("5001", port), **up):
        reply = run("bash", "-c", f"{ASK.strip().replace('5001', port)} --silent --noproxy '*'", cwd=folder)
    served = pd.DataFrame(json.loads(reply)["predictions"])
    calls = pd.read_csv(folder / "calls.csv")
    pd.testing.assert_frame_equal(served.drop(columns="warning"), calls[["score", "decision", "chance"]])


def test_a_phones_first_screen_has_the_answer_and_no_jargon(example):
    with browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto((example[0] / "study/reports/index.html").as_uri())
        cards = page.locator(".cards").bounding_box()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert cards["y"] + cards["height"] < 700
        first = page.locator("h1").inner_text() + page.locator(".cards").inner_text()
        assert "your physlm" in first
        assert not re.search("AUC|gbdt|logistic|ensemble|validation", first)
        assert "The 3 methods save from" in page.locator("header").inner_text()
        chosen = page.locator("table").first.locator("tr", has_text="†").all_inner_texts()
    results = pd.read_csv(example[0] / "study/reports/results.csv")
    assert [row.split()[0] for row in chosen] == list(results.method[results.winner])


def test_another_capacity_or_test_file_reruns_only_what_it_must(example, tmp_path):
    study = shutil.copytree(example[0] / "study", tmp_path / "study", symlinks=True)
    settings = (study / "params.yaml").read_text()
    (study / "params.yaml").write_text(settings.replace("5%", "200"))
    assert re.findall(r"Running stage '(\w+)", dvc("repro", cwd=study)) == ["check", "report"]
    assert "200 (yours)" in (study / "reports/tables.md").read_text()
    later = shutil.copy(example[0] / "later.csv", study)
    (study / "params.yaml").write_text(settings.replace("label: heavy", "label: heavy\n    test: later.csv"))
    assert f"test {len(pd.read_csv(later)):,} (" in dvc("repro", "prepare", cwd=study)
    pd.read_csv(later)[:4000].to_csv(later, index=False)
    assert "test 4,000 (" in dvc("repro", "prepare", cwd=study)


def test_evaluate_shows_every_score(example):
    command = ("evaluate", example[0] / "calls.csv", "--label", "heavy", "--score", "score", "--score", "disea")
    found = json.loads(next(line for line in call(*command, "--json").splitlines() if line.startswith("{")))
    assert list(found) == ["score", "disea"]
    assert found["score"]["auc"] != found["disea"]["auc"]
    assert re.search(r"auc +0\.\d+ +0\.\d+", call(*command))
