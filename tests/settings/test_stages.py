"""A change to a setting reruns the stages that its field names, and no others."""

import pytest

from wauc.settings.declarations import Stage
from wauc.settings.named_datasets import KINDS
from wauc.settings.presets import params_text, parse_yaml, preset_params
from wauc.settings.section import Section
from wauc_pipelines.study.study import Study
from wauc_pipelines.workflow.dvc_inputs import write_inputs

# A table, and images that keep a single split.
BASE = {
    "study.datasets": ["mine", "digits"],
    "study.methods": ["gbdt", "trees"],
    "study.costs": ["miss=100,alarm=5"],
    "recipes.trees.method": "gbdt",
    "datasets.mine.path": "rows.csv",
}


def digests(folder, changes):
    write_inputs(Study.from_settings(folder, parse_yaml(params_text("own-data", BASE | changes))))
    return {path.name: path.read_text() for path in (folder / ".inputs/digests").rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    for path in (folder / "rows.csv", folder / "moved/rows.csv"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("amount,label\n1,0\n2,1\n")
    return folder


@pytest.fixture(scope="module")
def unchanged(folder):
    return digests(folder, {})


@pytest.mark.parametrize(
    ("key", "value", "stale"),
    [
        ("sweep.cpus", 1, ""),
        ("datasets.mine.path", "moved/rows.csv", ""),
        ("sweep.trials", 5, "sweep"),
        ("datasets.digits.train", {"epochs": 2}, "sweep"),
        ("recipes.trees.space", {"num_leaves": 4}, "sweep"),
        ("study.costs", ["miss=200,alarm=5"], "sweep"),
        ("recipes.trees.label", "Trees", "report"),
        ("study.capacity", "5%", "report"),
        ("tracking.uri", "sqlite:///other.db", "report"),
        ("study.capacity", "5% per amount", "mine digits report"),
        ("tracking.register_as", "claims", "mine digits report"),
        ("datasets.mine.reasons", {"amount": "The sum"}, "mine report"),
        ("study.costs", ["miss=amount,alarm=5"], "mine digits sweep report"),
        ("study.folds", 3, "mine sweep report"),
        ("study.sample_cells", 1000, "mine sweep report"),
        ("datasets.digits.positive", [3], "digits report"),
        # These change no trial, and so leave sweep.json as it was.
        ("datasets.mine.synthetic", True, "mine report"),
        ("datasets.mine.rows_are", "payments", "mine report"),
    ],
)
def test_a_setting_changes_the_digests_of_its_stages(folder, unchanged, key, value, stale):
    changed = digests(folder, {key: value})
    assert {stage for stage in unchanged if changed[stage] != unchanged[stage]} == set(stale.split())


def test_every_field_names_its_stages():
    params = preset_params("own-data", BASE)
    fields = [(setting.key, setting.field) for setting in params.all_settings()]
    fields += [field for kind in KINDS.values() for field in kind.model_fields.items()]
    assert "recipes.trees.label" in dict(fields)
    assert [key for key, field in fields if not any(isinstance(entry, Stage) for entry in field.metadata)] == []


def test_a_field_that_names_no_stage_reruns_them_all():
    class Forgetful(Section):
        depth: int = 3

    for stage in (Stage.PREPARE, Stage.SWEEP, Stage.REPORT):
        assert Forgetful().values_affecting(stage) == {"depth": 3}


def test_the_bound_of_pauc_reruns_the_sweep_only_where_that_is_the_criterion(folder):
    for select_by, stale in (("cost", {"report"}), ("pauc", {"sweep", "report"})):
        before, after = (digests(folder, {"study.select_by": select_by, "study.max_fpr": bound}) for bound in (0.3, 1))
        assert {stage for stage in before if before[stage] != after[stage]} == stale
