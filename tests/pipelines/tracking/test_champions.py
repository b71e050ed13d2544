"""The registered winner as the champion, and champions at MLflow addresses. All data is synthetic."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest
from mlflow import MlflowClient
from plots import without_plots

import wauc
from folders import contents, unpack
from fraud_team import COSTS, claims, lost
from servers import PASSWORD, free_port, mlflow_server
from studies import ROOT, StudyFolder, call, empty_database
from wauc.data.dataset import Dataset
from wauc.settings.presets import changed_text
from wauc_pipelines.workflow import creation

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

FEATURES = ["Risk", "Noise", "Loan", "fraud"]
OLD, SAME, NEW = (claims(rows, seed)[FEATURES] for seed, rows in enumerate((2000, 1000, 6000)))
# Fraud has moved to another column.
MOVED = NEW.assign(Risk=NEW.Noise, Noise=NEW.Risk)
QUICK = ["--label", "fraud", "--methods", "logistic", "--folds", 2, "--trials", 1]
OTHER_COSTS = "miss=300,alarm=60"
REGISTERED = ["--costs", COSTS, "--set", "tracking.register_as=claims", "--set", "tracking.uri=sqlite:///../runs.db"]


class Team:
    """A folder with a growing table, an MLflow store and studies."""

    def __init__(self, folder):
        self.folder = folder
        self.study = StudyFolder(folder / "study")
        if not (folder / "runs.db").exists():
            (folder / "runs.db").write_bytes(empty_database())
        self.client = MlflowClient(f"sqlite:///{folder}/runs.db")

    def write(self, *parts):
        pd.concat(parts).to_csv(self.folder / "claims.csv", index=False)

    def compare(self, *options, out="study", status=0):
        return call("compare", "claims.csv", *QUICK, *options, "--out", out, cwd=self.folder, status=status)

    def stages(self, *names):
        return "".join(self.study.call(name) for name in names or ("prepare", "sweep", "report"))

    def change(self, changes):
        path = self.study / "params.yaml"
        path.write_text(changed_text(path.read_text(), changes))

    def holder(self, name="claims"):
        return int(self.client.get_model_version_by_alias(name, "winner").version)

    def versions(self):
        return len(self.client.search_model_versions("name = 'claims'"))

    def report(self):
        return (self.study / "reports/index.html").read_text()


@pytest.fixture(scope="module", autouse=True)
def no_plots():
    with without_plots():
        yield


@pytest.fixture(scope="module")
def first_month(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("first"))
    team.write(OLD)
    assert "Version 1 of claims has the alias" in team.compare(*REGISTERED)
    return team


@pytest.fixture
def team(first_month, tmp_path):
    """A copy, in which the paths that MLflow has stored are out of date."""
    team = Team(shutil.copytree(first_month.folder, tmp_path / "team", symlinks=True))
    team.change({"datasets.claims.path": str(team.folder / "claims.csv")})
    return team


def test_month_by_month_the_alias_moves_only_to_a_challenger_that_wins(team):
    assert team.holder() == 1
    team.write(OLD, SAME)
    assert "stays where it is: it does not beat the champion" in team.stages()
    assert (team.holder(), team.versions()) == (1, 2)

    team.write(OLD, SAME, MOVED)
    team.stages()
    assert (team.holder(), team.versions()) == (3, 3)
    assert "compared with the champion" in team.report()
    # Preparing again finds no row that is new to version 3, and must not change the folds.
    trained = team.study.records().keys()
    assert "stays" not in team.stages()
    assert team.study.records().keys() == trained
    assert (team.holder(), team.versions()) == (3, 3)
    assert "champions.json" not in team.study.run("git", "status", "--porcelain", "--untracked-files=all")

    # This one beats version 1 too, but was never compared with version 3.
    team.change({"study.refit": False})
    assert "version 3 has it, and was not the champion" in team.stages("sweep", "report")
    assert team.study.results()[0]["beats_champion"] == "True"
    assert (team.holder(), team.versions()) == (3, 4)


def test_an_alias_that_was_moved_or_removed_meanwhile_is_left_alone(team):
    team.write(OLD, MOVED)
    team.change({"datasets.claims.champion": "models:/claims@winner"})
    team.stages("prepare", "sweep")
    team.client.create_model_version("claims", str(team.folder / "theirs"))
    team.client.set_registered_model_alias("claims", "winner", 2)
    assert "version 2 has it" in team.stages("report")
    assert "dvc repro --force" in team.report()
    assert (team.holder(), team.versions()) == (2, 3)
    team.client.delete_registered_model_alias("claims", "winner")
    assert "taken from version 1" in team.stages("report")
    assert not team.client.get_registered_model("claims").aliases


def test_with_no_new_rows_the_alias_stays_until_it_is_moved_on_purpose(team):
    before = team.study.records().keys()
    assert "stays where it is" not in team.stages("prepare", "sweep", "report").split("prepared without")[1]
    assert (team.study.records().keys(), team.versions()) == (before, 1)

    team.change({"study.refit": False})
    for text in (team.stages("sweep", "report"), team.report()):
        assert "the champion has learnt from all but 0" in text
        assert "--champion none" in text
    assert (team.holder(), team.versions()) == (1, 2)

    team.change({"tracking.champion": "none"})
    assert "unchecked" in team.stages()
    assert (team.holder(), team.versions()) == (2, 2)


def test_the_same_command_takes_another_champion_for_one_run(team, monkeypatch):
    started = []

    def repro(command, **_):
        started.append((team.study / "params.yaml").read_text())
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(creation, "subprocess", SimpleNamespace(run=repro))
    team.compare(*REGISTERED, "--champion", "none")
    team.compare(*REGISTERED, "--champion", "models:/claims/9", status=2)
    team.compare(*REGISTERED, "--champion", "models:/claims/1")
    team.compare(*REGISTERED)
    assert ["champion: none" in text for text in started] == [True, False, False]
    assert ["models:/claims/1" in text for text in started] == [False, True, False]
    assert "would overwrite" in team.compare(*REGISTERED, "--seeds", 2, status=2)


def test_each_of_several_costs_meets_the_holder_of_its_own_alias(team):
    team.change({"study.costs": [COSTS, OTHER_COSTS]})
    team.write(OLD, MOVED[:5000])
    team.stages()
    (second,) = {model.name for model in team.client.search_registered_models()} - {"claims"}
    assert [row["beats_champion"] for row in team.study.results()] == ["True", ""]
    assert (team.holder(), team.holder(second)) == (2, 1)

    # The first name goes back to the old model, which is easy to beat. The second one's holder is not.
    team.client.set_registered_model_alias("claims", "winner", 1)
    team.write(OLD, MOVED)
    team.stages()
    assert [row["beats_champion"] for row in team.study.results()] == ["True", "False"]
    assert (team.holder(), team.holder(second)) == (3, 1)


def test_an_address_gives_what_the_models_folder_gives_and_none_of_its_code_runs(team):
    model_id = team.client.get_model_version("claims", "1").source.removeprefix("models:/")
    for code in (team.folder / "mlartifacts").rglob("*.py"):
        code.write_text("raise SystemExit('the logged code ran')")
    shutil.copytree(team.study / "model", team.folder / "saved")
    team.write(OLD, MOVED)
    prepared = set()
    for champion in ("../saved", "models:/claims@winner", "models:/claims/1", f"models:/{model_id}", None):
        team.change({"datasets.claims.champion": champion})
        team.stages("prepare")
        prepared.add(Dataset.open(team.study / "data/claims").fingerprint)
    assert len(prepared) == 1


def test_a_named_champion_that_lacks_the_alias_decides(team):
    team.client.create_model_version("claims", str(team.folder / "theirs"))
    team.client.set_registered_model_alias("claims", "winner", 2)
    MOVED[:2000].to_csv(team.folder / "test.csv", index=False)
    team.write(OLD, MOVED[2000:])
    team.compare(*REGISTERED, "--champion", "models:/claims/1", "--test", "test.csv", out="next")
    assert team.holder() == 3
    models = (wauc.load_model(team.folder / name) for name in ("study", "next"))
    old, new = (lost(MOVED[:2000], model.predict(MOVED[:2000]).decision) for model in models)
    gain = float(StudyFolder(team.folder / "next").results()[0]["champion_gain"])
    assert gain == pytest.approx((old - new) / 2000, rel=0.15)


def test_a_bad_address_is_refused_before_anything_is_written(team, monkeypatch):
    (team.folder / "theirs").mkdir()
    (team.folder / "theirs/MLmodel").write_text("flavors: {python_function: {loader_module: mlflow.sklearn}}")
    team.client.create_model_version("claims", str(team.folder / "theirs"))
    for address, problem in {
        "models:/claim@winner": "has no registered model 'claim'",
        "models:/claims@best": "Its aliases are: winner",
        "models:/claims/7": "claims has no version 7",
        f"models:/m-{'0' * 32}": "has no logged model",
        "models:/claims": "write an MLflow address as",
        "models:/claims/2": "not a model of wauc's",
        "models:/claims/1": "the champion has learnt from all but 0",
    }.items():
        assert problem in team.compare(*REGISTERED, "--champion", address, out="next", status=2)
    assert "name its store in tracking.uri" in team.compare("--champion", "models:/claims/1", out="next", status=2)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{PASSWORD}@127.0.0.1:{free_port()}")
    for options in (["--champion", "models:/claims@winner"], ["--set", "tracking.register_as=claims"]):
        said = team.compare(*options, out="next", status=2)
        assert "cannot fetch the champion" in said
        assert PASSWORD not in said
    assert not (team.folder / "next").exists()

    team.client.set_registered_model_alias("claims", "winner", 2)
    assert "not a model of wauc's" in team.stages("prepare")


def test_data_that_is_no_table_of_the_users_keeps_its_alias(team):
    team.change({"study.datasets": ["randhie"], "datasets": {}, "study.costs": [OTHER_COSTS]})
    assert "only the models of your own tables can be compared" in team.stages()
    assert (team.holder(), team.versions()) == (1, 2)


def test_a_model_that_an_earlier_release_logged_is_a_champion(tmp_path):
    unpack(ROOT / "tests/released/e4c539a.tar.xz", tmp_path)
    (logged,) = (tmp_path / "log/mlartifacts/models").iterdir()
    changes = {"datasets.log.path": "../whole.csv", "datasets.log.champion": f"models:/{logged.name}"}
    params = tmp_path / "log/params.yaml"
    params.write_text(changed_text(params.read_text(), changes))
    call("prepare", cwd=params.parent)
    assert "unseen by the champion" in json.loads((tmp_path / "log/data/log/meta.json").read_text())["amounts"]


@pytest.mark.chaos
def test_a_server_holds_the_champion_and_its_password_reaches_no_file(tmp_path, monkeypatch):
    team = Team(tmp_path)
    port = free_port()
    options = ["--costs", COSTS, "--set", "tracking.register_as=claims"]

    def compare(*more, **keywords):
        # MLflow unsets the variable after each command in this process.
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{PASSWORD}@127.0.0.1:{port}")
        return team.compare(*options, *more, **keywords)

    with mlflow_server(f"sqlite:///{tmp_path}/runs.db", tmp_path / "artifacts", port):
        team.write(OLD)
        said = compare()
        team.write(OLD, MOVED[:3000])
        said += compare("--methods", "sklearn.linear_model:LogisticRegression", out="second")
        assert team.holder() == 2
        team.write(OLD, MOVED)
        said += compare(out="third")
        assert "it holds a pickled classifier" in said
        said += compare("--champion", "models:/claims@winner", out="fourth")
        assert StudyFolder(tmp_path / "fourth").results()[0]["champion_gain"]
        said += compare("--champion", "models:/claims/7", out="fifth", status=2)
    assert "claims has no version 7" in said
    assert PASSWORD not in said + str(contents(tmp_path))
