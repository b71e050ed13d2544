"""Studies within a user's own DVC project, fed by a stage of theirs. The claims are synthetic."""

import json
import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from samples import claims_frame
from studies import AUTHOR, IN_PROCESS, StudyFolder, call, empty_database, run

pytestmark = pytest.mark.slow

STAGES = {
    "features": {"cmd": "mkdir -p data && head -n ${lines} raw.csv > data/claims.csv", "outs": ["data/claims.csv"]},
    "publish": {"cmd": "cp study/reports/results.csv published.csv", "outs": ["published.csv"]},
}
STAGES["features"]["deps"], STAGES["publish"]["deps"] = ["raw.csv"], ["study/model", "study/reports/results.csv"]
QUICK = ["datasets.mine.label=fraud", "study.methods=[logistic]", "study.folds=2", "study.refit=false"]


def init(root, name, *more):
    return call("init", name, "--preset", "own-data", *(f"--set={it}" for it in (*QUICK, *more)), cwd=root)


def dvc(root, *arguments, status=0):
    return run("dvc", *arguments, cwd=root, env=AUTHOR | IN_PROCESS, status=status)


def edges(root):
    from dvc.repo import Repo

    with Repo(str(root)) as repo:
        return {(first.name, then.name) for then, first in repo.index.graph.edges}


@pytest.fixture
def root(tmp_path):
    from dvc.repo import Repo

    run("git", "init", "-q", cwd=tmp_path)
    Repo.init(str(tmp_path)).close()
    claims_frame(900).to_csv(tmp_path / "raw.csv", index=False)
    (tmp_path / "params.yaml").write_text("lines: 601\n")
    YAML().dump({"stages": STAGES}, tmp_path / "dvc.yaml")
    return tmp_path


def test_a_change_upstream_reruns_the_study_and_what_follows_it(root, tmp_path_factory):
    assert "part of the DVC project" in init(root, "study", "datasets.mine.path=../data/claims.csv")
    assert not (root / "study/.dvc").exists()
    assert edges(root) >= {("features", "check"), ("features", "prepare@mine"), ("report", "publish")}
    (root / "study/mlflow.db").write_bytes(empty_database())

    def rows():
        return sum(it["rows"] for it in json.loads((root / "study/data/mine/meta.json").read_text())["counts"].values())

    dvc(root, "repro", "-P")
    first = (root / "published.csv").read_text()
    assert (rows(), first) == (600, (root / "study/reports/results.csv").read_text())
    assert (root / "study/.inputs/sources/mine").readlink() == Path("../../../data/claims.csv")
    run("bash", "-c", "git add --all && git commit -qm Run", cwd=root, env=AUTHOR)

    dvc(root, "exp", "run", "-S", "lines=801")
    assert rows() == 800
    assert first != (root / "published.csv").read_text() == (root / "study/reports/results.csv").read_text()
    assert "up to date" in dvc(root, "status")

    study = StudyFolder(root / "study")
    current = {it.data.tags["wauc.current"]: it.data.metrics["test_cost"] for it in study.summaries()}
    assert current["True"] == pytest.approx(float(study.results()[0]["cost"]))
    assert (len(study.summaries()), set(current)) == (2, {"True", "False"})

    remote = tmp_path_factory.mktemp("remote")
    dvc(root, "remote", "add", "-d", "ours", remote)
    dvc(root, "push")
    assert (root / "study/reports/results.csv").read_bytes() in {it.read_bytes() for it in remote.rglob("*/*/*/*")}


def test_two_studies_share_a_repository_that_had_no_dvc(tmp_path):
    run("git", "init", "-q", cwd=tmp_path)
    for name in ("a", "b/c"):
        init(tmp_path, name)
    assert [it.parent for it in tmp_path.rglob(".dvc")] == [tmp_path]
    assert {"a/dvc.yaml:sweep", "b/c/dvc.yaml:sweep"} <= set(dvc(tmp_path, "stage", "list", "--all", "--fail").split())


def test_a_folder_that_git_ignores_stays_on_its_own(root):
    (root / ".gitignore").write_text("/scratch\n")
    init(root, "scratch/study")
    assert (root / "scratch/study/.dvc").is_dir()


def test_check_follows_a_renamed_dataset_and_never_lets_dvc_go_on_with_a_stale_table(root, monkeypatch):
    init(root, "study")
    params = root / "study/params.yaml"
    params.write_text(re.sub(r"\bmine\b(?!\.)", "claims", params.read_text()).replace("mine.csv", "../data/claims.csv"))
    monkeypatch.setenv("DVC_STAGE", "check")
    monkeypatch.setattr("wauc_pipelines.common.interrupts.stop_with_dvc", lambda: None)
    assert "Run `dvc repro` again" in call("check", cwd=root / "study", status=1)
    assert ("features", "prepare@claims") in edges(root)


def test_compare_joins_and_keeps_its_path_relative(root):
    (root / "data").mkdir()
    shutil.copy(root / "raw.csv", root / "data/claims.csv")
    options = ["--label", "fraud", "--methods", "logistic", "--folds", 2, "--no-refit", "--out", "study"]
    call("compare", "data/claims.csv", *options, cwd=root)
    assert "path: ../data/claims.csv" in (root / "study/params.yaml").read_text()
    assert ("features", "prepare@claims") in edges(root)
    assert "study/dvc.yaml" not in dvc(root, "status")
