"""Studies within a user's own DVC project, fed by a stage of theirs. The claims are synthetic."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from folders import put
from samples import claims_frame
from studies import AUTHOR, StudyFolder, call, dvc, run
from wauc_pipelines.study.study import Study
from wauc_pipelines.workflow.upstream import join_upstream

pytestmark = pytest.mark.slow

STAGES = {
    "features": {
        "cmd": "mkdir -p data && head -n ${lines} raw.csv > data/claims.csv",
        "deps": ["raw.csv"],
        "outs": ["data/claims.csv"],
    },
    "publish": {
        "cmd": "cp study/reports/results.csv published.csv",
        "deps": ["study/model", "study/reports/results.csv"],
        "outs": ["published.csv"],
    },
}
QUICK = ["datasets.mine.label=fraud", "study.methods=[logistic]", "study.folds=2", "study.refit=false"]


def init(root, name, *more):
    return call("init", name, "--preset", "own-data", *(f"--set={setting}" for setting in (*QUICK, *more)), cwd=root)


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

    def rows():
        counts = json.loads((root / "study/data/mine/meta.json").read_text())["counts"]
        return sum(split["rows"] for split in counts.values())

    dvc("repro", "-P", cwd=root)
    first = (root / "published.csv").read_text()
    assert (rows(), first) == (600, (root / "study/reports/results.csv").read_text())
    assert (root / "study/.inputs/sources/mine").readlink() == Path("../../../data/claims.csv")
    run("bash", "-c", "git add --all && git commit -qm Run", cwd=root, env=AUTHOR)

    dvc("exp", "run", "-n", "more", "-S", "lines=801", "-S", "study/params.yaml:study.folds=3", cwd=root)
    assert rows() == 800
    assert first != (root / "published.csv").read_text() == (root / "study/reports/results.csv").read_text()
    assert "up to date" in dvc("status", cwd=root)
    shown = list(csv.DictReader(io.StringIO(dvc("exp", "show", "--csv", cwd=root))))
    assert [(row["lines"], row["study.folds"]) for row in shown] == [("801", "3"), ("601", "2"), ("801", "3")]
    assert len([column for column in shown[0] if column.startswith("mine.")]) == 6
    assert "folds" not in (root / "study/dvc.lock").read_text()

    study = StudyFolder(root / "study")
    summaries = study.summaries()
    current = {summary.data.tags["wauc.current"]: summary.data.metrics["test_cost"] for summary in summaries}
    assert current["True"] == pytest.approx(float(study.results()[0]["cost"]))
    assert (len(summaries), set(current)) == (2, {"True", "False"})

    remote = tmp_path_factory.mktemp("remote")
    dvc("remote", "add", "-d", "ours", remote, cwd=root)
    dvc("push", cwd=root)
    assert (root / "study/reports/results.csv").read_bytes() in {path.read_bytes() for path in remote.rglob("*/*/*/*")}


def test_two_studies_share_a_repository_that_had_no_dvc(tmp_path):
    run("git", "init", "-q", cwd=tmp_path)
    for name in ("a", "b/c"):
        init(tmp_path, name)
    assert [path.parent for path in tmp_path.rglob(".dvc")] == [tmp_path]
    assert {"a/dvc.yaml:sweep", "b/c/dvc.yaml:sweep"} <= set(
        dvc("stage", "list", "--all", "--fail", cwd=tmp_path).split()
    )


def test_stages_that_run_wauc_are_upstream_too_unless_they_are_the_studys(root):
    stages = {"score": {"cmd": "wauc predict old raw.csv --out scored.csv", "outs": ["scored.csv"]}}
    YAML().dump({"stages": stages}, root / "dvc.yaml")
    init(root, "first", "datasets.mine.path=../scored.csv")
    init(root, "second", "datasets.mine.path=../raw.csv", "datasets.mine.champion=../first/model")
    assert edges(root) >= {("score", "check"), ("score", "prepare@mine"), ("report", "check")}


def test_a_stage_that_is_added_to_a_study_of_its_own_is_upstream(tmp_path):
    call("init", tmp_path, "--preset", "jane-street")
    with (tmp_path / "dvc.yaml").open("a") as file:
        file.write("  trades:\n    cmd: wauc synthesize raw/jane-street\n    outs: [raw/jane-street]\n")
    assert join_upstream(Study.open(tmp_path)) == ["raw/jane-street"]
    assert ("trades", "prepare@jane-street") in edges(tmp_path)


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
    assert "study/dvc.yaml" not in dvc("status", cwd=root)


@pytest.fixture
def uncommitted(root):
    """A study in a repository with one commit. Git tracks neither the study's table nor any file named params.yaml."""
    put(root, {".gitignore": "params.yaml\n", "conf/config.yaml": "rate: 0.1\n"})
    (root / "dvc.yaml").unlink()
    run("bash", "-c", "git add .dvc .gitignore conf && git commit -qm Start", cwd=root, env=AUTHOR)
    said = init(root, "study", "datasets.mine.path=../raw.csv", "sweep.trials=1")
    assert "`git commit`" in said
    assert "--no-hydra" in said
    assert run("git", "rev-list", "--count", "HEAD", cwd=root) == "1\n"
    with (root / "study/params.yaml").open("a") as file:
        file.write("# An edit of mine.\n")
    return root / "study"


def test_an_experiment_in_a_copy_runs_before_the_study_is_committed(uncommitted):
    settings = (uncommitted / "params.yaml").read_text()
    dvc("exp", "run", "--temp", "-n", "more", "-S", "study.folds=3", "prepare", cwd=uncommitted)
    assert (uncommitted / "params.yaml").read_text() == settings
    (name,) = run("git", "for-each-ref", "--format=%(refname)", "refs/exps/**/more", cwd=uncommitted).split()
    assert "folds: 3" in run("git", "show", f"{name}:study/params.yaml", cwd=uncommitted)
    assert "prepare@mine" in run("git", "show", f"{name}:study/dvc.lock", cwd=uncommitted)
    assert run("git", "show", f"{name}:study/.inputs/sources/mine", cwd=uncommitted) == "../../../raw.csv"


def test_a_stage_that_comes_to_make_the_table_is_joined_before_the_sweep(uncommitted, monkeypatch):
    for stage in ("check", "prepare"):
        call(stage, cwd=uncommitted)
    YAML().dump({"stages": {"export": {"cmd": "true", "outs": ["raw.csv"]}}}, uncommitted.parent / "dvc.yaml")
    monkeypatch.setenv("DVC_STAGE", "sweep")
    monkeypatch.setattr("wauc_pipelines.common.interrupts.stop_with_dvc", lambda: None)
    assert "Run `dvc repro` again" in call("sweep", cwd=uncommitted, status=1)
    assert ("export", "prepare@mine") in edges(uncommitted.parent)


def test_hydra_leaves_the_settings_of_an_uncommitted_study_and_dvc_names_the_option(uncommitted):
    settings = (uncommitted / "params.yaml").read_text()
    put(uncommitted.parent, {".dvc/config.local": "[hydra]\nenabled = true\n"})
    assert "run `dvc exp run --no-hydra`" in dvc("exp", "run", cwd=uncommitted, status=255)
    assert (uncommitted / "params.yaml").read_text() == settings


def test_check_has_git_track_and_dvc_show_the_settings_of_an_earlier_release(uncommitted):
    stages = YAML().load(uncommitted / "dvc.yaml")
    del stages["params"]
    YAML().dump(stages, uncommitted / "dvc.yaml")
    run("git", "rm", "-rqf", "--cached", ".", cwd=uncommitted)
    put(uncommitted, {"notes.md": "mine"})
    assert "added to Git" in call("check", cwd=uncommitted)
    tracked = run("git", "ls-files", cwd=uncommitted).split()
    assert {"params.yaml", "dvc.yaml"} <= set(tracked)
    assert "notes.md" not in tracked
    assert YAML().load(uncommitted / "dvc.yaml")["params"] == ["params.yaml"]
    assert "added to Git" not in call("check", cwd=uncommitted)
