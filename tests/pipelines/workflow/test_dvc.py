"""A study as an ordinary DVC project, on synthetic claims. The tests share one study, and run in order."""

import csv
import io
import json

import pytest

import wauc
from samples import claims, claims_frame, open_study, write_csv
from studies import IN_PROCESS, ROOT, StudyFolder, call, run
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


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dvc")
    study = StudyFolder(folder / "study")
    study.folder.mkdir()
    (study / "mine.py").write_text(METHOD)
    (study / "helper.py").write_text("def scale():\n    from deeper import SCALE\n    return SCALE\n")
    (study / "deeper.py").write_text("SCALE = 1.0\n")
    (study / "costs.csv").write_text("c\n0.7\n0.8\n")
    options = ["--label", "fraud", "--costs", study / "costs.csv", "--methods", "ce,mine:Scaled", "--folds", 1]
    options += ["--trials", 1, "--epochs", 2, "--no-refit", "--set", "sweep.storage=my [own] store", "--in-process"]
    call("compare", write_csv(folder / "claims.csv", claims(600)), "--out", study.folder, *options)
    study.run("dvc", "remote", "add", "-d", "shelf", folder / "shelf")
    study.commit()
    return study


def test_git_gets_no_output_and_no_path_of_this_machine(study):
    tracked = {name.split("/")[0] for name in study.run("git", "ls-files").splitlines()}
    ours = {".dvc", ".dvcignore", ".gitignore", ".inputs", "data", "dvc.lock", "dvc.yaml", "params.yaml"}
    assert tracked == ours | {"mine.py", "helper.py", "deeper.py", "costs.csv"}
    for name in ("dvc.lock", "dvc.yaml"):
        assert not any(it in (study / name).read_text() for it in (str(study.folder.parent), str(ROOT), ".wauc"))
    targets = {path.resolve() for path in (study / ".inputs").rglob("*") if path.is_symlink()}
    assert {it for it in targets if not it.is_relative_to(study.folder)} == {study.folder.parent / "claims.csv"}


def test_a_colleague_pulls_the_results_and_trains_only_what_they_change(study, tmp_path):
    study.run("dvc", "push")
    clone = StudyFolder(tmp_path / "deeper" / "clone")
    run("git", "clone", "--quiet", study.folder, clone.folder)
    clone.run("dvc", "pull")
    assert (clone / "reports/index.html").read_text() == (study / "reports/index.html").read_text()
    assert (
        wauc.load_model(clone.folder)
        .predict(claims_frame(9))
        .equals(wauc.load_model(study.folder).predict(claims_frame(9)))
    )
    assert clone.stale_stages() == set()
    assert "Running stage" not in clone.repro()
    assert clone.run("git", "status", "--porcelain") == ""

    (clone / "deeper.py").write_text("SCALE = 3.0\n")
    output = clone.repro("sweep", env=IN_PROCESS)
    assert "1 trained now, 1 reused" in output
    assert "Stage 'prepare@claims' didn't change" in output


def test_an_experiment_compares_the_winner_and_plots_every_method_and_can_be_applied(study):
    before, weights = study.results(), sorted(study.folder.glob("model/*/*/*.safetensors"))[0].read_bytes()
    study.run("dvc", "exp", "run", "--temp", "-n", "longer", "-S", "train.epochs=6", env=IN_PROCESS)
    assert study.results() == before
    shown = {row["Experiment"]: row for row in csv.DictReader(io.StringIO(study.run("dvc", "exp", "show", "--csv")))}
    changes = json.loads(study.run("dvc", "metrics", "diff", "HEAD", "longer", "--json"))["reports/metrics.json"]
    plots = json.loads(study.run("dvc", "plots", "diff", "HEAD", "longer", "--json"))["data"]

    study.run("dvc", "exp", "apply", "longer")
    assert study.stale_stages() == set()
    assert sorted(study.folder.glob("model/*/*/*.safetensors"))[0].read_bytes() != weights
    bars = {
        (it["rev"], it["result"].split(": ")[-1]): it["auc"]
        for it in plots["reports/auc.csv"][0]["content"]["data"]["values"]
    }
    for old, new in zip(before, study.results(), strict=True):
        assert float(new["wauc"]) != float(old["wauc"])
        assert [bars[rev, new["method"]] for rev in ("HEAD", "longer")] == [old["auc"], new["auc"]]
    winners = [row for rows in (before, study.results()) for row in rows if row["winner"] == "True"]
    assert shown["longer"]["claims.costs.csv.method"] == winners[1]["method"]
    for figure in FIGURES:
        key, values = f"claims.costs.csv.{figure}", [float(row[figure]) for row in winners]
        assert float(shown["longer"][key]) == pytest.approx(values[1], abs=1e-6)
        assert [changes[key]["old"], changes[key]["new"]] == pytest.approx(values, abs=1e-6)

    commit = study.run("git", "rev-parse", "HEAD").strip()
    tagged = [it.data for it in study.runs() if it.data.tags.get("dvc.exp_name") == "longer"]
    assert sorted(it.tags["wauc.kind"] for it in tagged) == ["report", "sweep", "sweep", "trial", "trial"]
    assert {it.tags["mlflow.source.git.commit"] for it in tagged} == {commit}


def test_an_edit_that_dvc_took_for_the_file_that_was_read_still_reruns(study):
    """As when the file changes between the last look of `prepare` and DVC's."""
    write_csv(study.folder.parent / "claims.csv", claims(550))
    data_stage.prepare(Study.open(study.folder), "claims")
    write_csv(study.folder.parent / "claims.csv", claims(500))
    study.dvc_commit("prepare")
    assert "claims.csv has changed since it was prepared" in study.repro(status=255)
    assert "Running stage 'prepare@claims'" in study.repro("prepare")
    assert sum(it["rows"] for it in json.loads((study / "data/claims/meta.json").read_text())["counts"].values()) == 500


def test_a_file_that_is_edited_while_it_is_prepared_leaves_nothing(tmp_path, monkeypatch):
    path, prepare = write_csv(tmp_path / "a.csv", claims()), dataset.prepare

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
