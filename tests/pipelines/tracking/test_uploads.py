"""A report keeps the user's files where they are, and MLflow gets none of them. The log is synthetic."""

import shutil
import subprocess

import pytest

from folders import contents, put, unpack
from studies import ROOT, StudyFolder

pytestmark = pytest.mark.slow

MODEL = "model/log/miss-100-alarm-15-761b"
MINE = "a file of the user's"
NAMES = ["reports/notes.md", "reports/plots/mine.png", "reports/paper/draft.tex", "reports/drafts/a.md"]
NAMES += [f"{MODEL}/notes.md", f"{MODEL}/backbone/config.json", "model/mine/model.json", "model/log/mine/notes.md"]


def test_a_report_neither_deletes_nor_uploads_what_it_did_not_write(tmp_path):
    unpack(ROOT / "tests/released/e4c539a.tar.xz", tmp_path)
    study = StudyFolder(tmp_path / "log")
    shutil.rmtree(study / "mlartifacts")
    mine = put(study.folder, dict.fromkeys(NAMES, MINE))
    # As if the last report had had other costs, and so another plot and another model.
    put(study.folder, {"reports/plots/old.png": "", "reports/.written.json": '{"files": ["plots/old.png"]}'})
    shutil.copytree(study / MODEL, study / "model/log/old")
    put(study.folder, {"model/index.json": '{"format": 4, "models": ["log/old"]}'})
    for command in (["init", "-q"], ["remote", "add", "origin", "https://me:hunter2@127.0.0.1/study.git"]):
        subprocess.run(["git", *command], cwd=study.folder, check=True)
    # Another capacity makes a new report and a new model, and trains nothing.
    (study / "params.yaml").write_text((study / "params.yaml").read_text().replace("3 per day", "4 per day"))

    assert "cannot log" not in study.call("report")
    assert mine.items() <= contents(study.folder).items()
    assert not (study / "reports/plots/old.png").exists()
    assert set(contents(study / "model/log/old")) == {"notes.md", "backbone/config.json"}
    uploaded = contents(study / "mlartifacts")
    assert {"index.html", "results.csv", "model.json", "card.md"} <= {name.split("/")[-1] for name in uploaded}
    assert [name for name, content in uploaded.items() if content == MINE.encode()] == []
    assert b"hunter2" not in b"".join([*uploaded.values(), (study / "mlflow.db").read_bytes()])
    assert b"@example.com" not in (study / "mlflow.db").read_bytes()
