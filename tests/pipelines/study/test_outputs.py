"""A study replaces only what it wrote."""

import sqlite3
from contextlib import closing

import pytest

from folders import contents, put
from samples import claims_frame
from studies import StudyFolder, call, run

OWN_DATA = ["--preset", "own-data", "--set", "datasets.mine.label=fraud"]


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """The outputs of a study with one analysis, as DVC itself reads them."""
    from dvc.repo import Repo

    folder = tmp_path_factory.mktemp("declared")
    call("init", folder, *OWN_DATA, "--set", "study.analyses=[rates]")
    with Repo(str(folder)) as repo:
        return [output.def_path for output in repo.index.outs]


def assert_refused(folder, *options, saying="would overwrite"):
    before = contents(folder)
    assert saying in call("init", folder, *OWN_DATA, *options, status=2)
    assert contents(folder) == before


def test_every_output_that_dvc_knows_is_refused_where_the_user_has_it(declared, tmp_path):
    assert {"reports/metrics.json", "reports/auc.csv", "data/mine", "analyses/rates/plots"} <= set(declared)
    for index, name in enumerate(declared):
        put(tmp_path / str(index), {name: "mine"})
        assert_refused(tmp_path / str(index), "--set", "study.analyses=[rates]")


@pytest.mark.parametrize(
    "name",
    [
        *("dvc.lock", "reports", "reports/partial/index.html", "tune/.gitignore", ".features/.gitignore"),
        *("trials/store.json", "trials/checkpoints/best.safetensors", "trials/logs/1.log"),
    ],
)
def test_what_is_written_beside_the_declared_outputs_is_refused_too(tmp_path, name):
    put(tmp_path, {name: "mine"})
    assert_refused(tmp_path)


def test_a_file_that_is_no_store_of_mlflows_is_refused(tmp_path):
    put(tmp_path, {"mlflow.db": "my notes on MLflow"})
    assert_refused(tmp_path, saying="not a database of MLflow's")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE orders (amount)")
    assert_refused(tmp_path, "--set", "tracking.uri=sqlite:///shop.db", saying="not a database of MLflow's")


@pytest.mark.parametrize("setting", ["sweep.storage=model/trials", "tracking.uri=sqlite:///reports/plots/runs.db"])
def test_trials_and_runs_may_not_lie_where_dvc_would_delete_them(tmp_path, setting):
    assert_refused(tmp_path, "--set", setting, saying="would be deleted")


def test_the_users_other_files_and_ignore_rules_stay_and_git_still_sees_them(tmp_path):
    mine = put(tmp_path, dict.fromkeys(["reports/notes.md", "analyses/mine/notes.md", "trials/2024.csv"], "mine"))
    rules = b"# caf\xe9\r\n*.log"
    (tmp_path / ".gitignore").write_bytes(rules)
    (tmp_path / ".dvcignore").write_text("/scratch")
    call("init", tmp_path, *OWN_DATA)
    assert mine.items() <= contents(tmp_path).items()
    assert (tmp_path / ".gitignore").read_bytes().startswith(rules + b"\n")
    assert (tmp_path / ".dvcignore").read_text().startswith("/scratch\n")
    put(tmp_path, dict.fromkeys(["reports/metrics.json", "analyses/rates/plots/a.png", "a.log"], ""))
    seen = run("git", "ls-files", "--others", "--exclude-standard", cwd=tmp_path).split()
    assert seen == ["analyses/mine/notes.md", "reports/notes.md"]


@pytest.mark.parametrize(
    ("files", "changes", "saying"),
    [
        (["analyses/rates/results.csv"], {"study.analyses": ["rates"]}, "results.csv exists"),
        (["analyses/rates/plots/mine.png"], {"study.analyses": ["rates"]}, "mine.png exists"),
        (["data/digits/meta.json", "data/digits/my_scans.npy"], {"study.datasets": ["digits"]}, "files of yours"),
        (["reports/cost.csv"], {"study.costs": ["reports/cost.csv"]}, "would replace the input"),
        (["model/rows.csv"], {"datasets.mine.test": "model/rows.csv"}, "would replace the input"),
        (["data/rows.csv"], {"datasets.mine.path": "data"}, "within the input"),
        (["runs/checkpoints/best.safetensors"], {"sweep.storage": "runs"}, "checkpoints exists"),
    ],
)
def test_check_refuses_a_later_setting_that_would_cost_a_file(tmp_path, files, changes, saying):
    claims_frame(50).to_csv(tmp_path / "mine.csv", index=False)
    study = StudyFolder.create(tmp_path, preset="own-data", base={"datasets.mine.path": "mine.csv"})
    put(tmp_path, dict.fromkeys(files, "mine"))
    study.change(changes)
    before = contents(tmp_path)
    assert saying in study.call("check", status=2)
    assert contents(tmp_path) == before


def test_an_analysis_that_an_earlier_release_wrote_by_hand_may_be_added(tmp_path):
    study = StudyFolder.create(tmp_path)
    put(tmp_path, {"analyses/rates/results.csv": "dataset,method,n,gap,slope\n", "analyses/rates/plots/a.png": ""})
    study.change({"study.analyses": ["rates"]})
    study.call("check")
    assert (study / ".inputs/digests/report").is_file()
