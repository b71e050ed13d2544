"""A study as an ordinary DVC project, on synthetic claims."""

import csv
import io
import json

import pytest

import wauc
from samples import claims, claims_frame, open_study, write_csv
from sessions import users_code_forgotten
from studies import ROOT, StudyFolder, call, run
from wauc.common.messages import StageError
from wauc.prepare import dataset
from wauc_pipelines.data import stage as data_stage
from wauc_pipelines.study.study import Study

pytestmark = pytest.mark.slow

METHOD = """
from helper import scale
from wauc.methods.pointwise import CrossEntropy

class Scaled(CrossEntropy):
    def loss(self, logits, classes):
        return super().loss(scale() * logits, classes)
"""
FIGURES = ("cost", "wauc", "auc")


def compare_claims(folder):
    """A committed study of the user's own method and costs. Its table lies beside it, outside its repository."""
    study = StudyFolder(folder / "study")
    study.folder.mkdir()
    (study / "mine.py").write_text(METHOD)
    (study / "helper.py").write_text("def scale():\n    from deeper import SCALE\n    return SCALE\n")
    (study / "deeper.py").write_text("SCALE = 1.0\n")
    (study / "costs.csv").write_text("c\n0.7\n0.8\n")
    options = ["--label", "fraud", "--costs", study / "costs.csv", "--methods", "ce,mine:Scaled", "--folds", 1]
    options += ["--trials", 1, "--epochs", 2, "--no-refit", "--set", "sweep.storage=my [own] store", "--in-process"]
    with users_code_forgotten():
        call("compare", write_csv(folder / "claims.csv", claims(600)), "--out", study.folder, *options)
    study.commit()
    return study


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return compare_claims(tmp_path_factory.mktemp("dvc"))


@pytest.fixture
def study(original, tmp_path):
    return original.copy(tmp_path / "study")


def first_weights(study):
    return min(study.folder.glob("model/*/*/*.safetensors")).read_bytes()


def test_git_gets_no_output_and_no_path_of_this_machine(original):
    tracked = {name.split("/")[0] for name in original.run("git", "ls-files").splitlines()}
    ours = {".dvc", ".dvcignore", ".gitignore", ".inputs", "data", "dvc.lock", "dvc.yaml", "params.yaml"}
    assert tracked == ours | {"mine.py", "helper.py", "deeper.py", "costs.csv"}
    for name in ("dvc.lock", "dvc.yaml"):
        text = (original / name).read_text()
        assert not any(path in text for path in (str(original.folder.parent), str(ROOT), ".wauc"))
    targets = {path.resolve() for path in (original / ".inputs").rglob("*") if path.is_symlink()}
    outside = {target for target in targets if not target.is_relative_to(original.folder)}
    assert outside == {original.folder.parent / "claims.csv"}


def test_a_colleague_pulls_the_results_and_trains_only_what_they_change(study, tmp_path):
    study.dvc("remote", "add", "-d", "shelf", tmp_path / "shelf")
    study.commit()
    study.dvc("push")
    clone = StudyFolder(tmp_path / "deeper" / "clone")
    run("git", "clone", "--quiet", study.folder, clone.folder)
    clone.dvc("pull")
    assert (clone / "reports/index.html").read_text() == (study / "reports/index.html").read_text()
    theirs = wauc.load_model(clone.folder).predict(claims_frame(9))
    assert theirs.equals(wauc.load_model(study.folder).predict(claims_frame(9)))
    assert clone.stale_stages() == set()
    assert "Running stage" not in clone.dvc("repro")
    assert clone.run("git", "status", "--porcelain") == ""

    (clone / "deeper.py").write_text("SCALE = 3.0\n")
    output = clone.dvc("repro", "sweep")
    assert "1 trained now, 1 reused" in output
    assert "Stage 'prepare@claims' didn't change" in output


def test_an_experiment_compares_the_winner_and_plots_every_method_and_can_be_applied(study):
    before = study.results()
    weights = first_weights(study)
    study.dvc("exp", "run", "--temp", "-n", "longer", "-S", "train.epochs=6")
    assert study.results() == before
    shown = {row["Experiment"]: row for row in csv.DictReader(io.StringIO(study.dvc("exp", "show", "--csv")))}
    changes = json.loads(study.dvc("metrics", "diff", "HEAD", "longer", "--json"))["reports/metrics.json"]
    plots = json.loads(study.dvc("plots", "diff", "HEAD", "longer", "--json"))["data"]

    study.dvc("exp", "apply", "longer")
    assert study.stale_stages() == set()
    assert first_weights(study) != weights
    bars = {
        (bar["rev"], bar["result"].split(": ")[-1]): bar["auc"]
        for bar in plots["reports/auc.csv"][0]["content"]["data"]["values"]
    }
    for old, new in zip(before, study.results(), strict=True):
        assert float(new["wauc"]) != float(old["wauc"])
        assert [bars[rev, new["method"]] for rev in ("HEAD", "longer")] == [old["auc"], new["auc"]]
    old_winner, new_winner = (row for row in [*before, *study.results()] if row["winner"] == "True")
    assert shown["longer"]["claims.costs.csv.method"] == new_winner["method"]
    for figure in FIGURES:
        key = f"claims.costs.csv.{figure}"
        assert float(shown["longer"][key]) == pytest.approx(float(new_winner[figure]), abs=1e-6)
        assert changes[key]["old"] == pytest.approx(float(old_winner[figure]), abs=1e-6)
        assert changes[key]["new"] == pytest.approx(float(new_winner[figure]), abs=1e-6)

    commit = study.run("git", "rev-parse", "HEAD").strip()
    tagged = [logged.data.tags for logged in study.runs() if logged.data.tags.get("dvc.exp_name") == "longer"]
    assert sorted(tags["wauc.kind"] for tags in tagged) == ["report", "sweep", "sweep", "trial", "trial"]
    assert {tags["mlflow.source.git.commit"] for tags in tagged} == {commit}


def test_an_edit_that_dvc_took_for_the_file_that_was_read_still_reruns(tmp_path):
    """As when the file changes between the last look of `prepare` and DVC's."""
    study = compare_claims(tmp_path)
    write_csv(tmp_path / "claims.csv", claims(550))
    data_stage.prepare(Study.open(study.folder), "claims")
    write_csv(tmp_path / "claims.csv", claims(500))
    study.dvc_commit("prepare")
    assert "claims.csv has changed since it was prepared" in study.dvc("repro", status=255)
    assert "Running stage 'prepare@claims'" in study.dvc("repro", "prepare")
    counts = json.loads((study / "data/claims/meta.json").read_text())["counts"]
    assert sum(split["rows"] for split in counts.values()) == 500


def test_a_file_that_is_edited_while_it_is_prepared_leaves_nothing(tmp_path, monkeypatch):
    path = write_csv(tmp_path / "a.csv", claims())
    prepare = dataset.prepare

    def prepare_and_edit(*arguments):
        prepare(*arguments)
        write_csv(path, claims(seed=1))

    monkeypatch.setattr(dataset, "prepare", prepare_and_edit)
    study = open_study(tmp_path / "study", {"path": str(path), "label": "fraud"})
    with pytest.raises(StageError, match=r"a\.csv changed during `wauc prepare`"):
        data_stage.prepare(study, "mine")
    assert not study.prepared("mine").exists()


def test_costs_that_are_edited_during_a_sweep_leave_no_manifest(tmp_path):
    folder = StudyFolder.create(tmp_path / "study", {"study.methods": ["editor:Editor"], "study.costs": ["c.csv"]})
    (folder / "c.csv").write_text("c\n0.7\n")
    edit = f"    def setup(self): __import__('pathlib').Path({str(folder / 'c.csv')!r}).write_text('c\\n0.25\\n')"
    (folder / "editor.py").write_text(
        f"from wauc.methods.pointwise import CrossEntropy\nclass Editor(CrossEntropy):\n{edit}"
    )
    folder.ready_to_sweep()
    assert "c.csv changed during the sweep" in folder.call("sweep", "--in-process", status=1)
    assert not (folder / "sweep.json").exists()
