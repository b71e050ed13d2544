"""Saved models, and what they need in order to score."""

import json
import pickle
import resource
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wauc
from deployed import trained_model
from folders import contents, put, unpack
from fraud_team import COSTS, GIVEN, QUICK, TEST
from samples import SMALL_TREES
from studies import ROOT, run
from wauc.deploy.storage import runtime
from wauc.deploy.storage.model_files import model_files
from wauc.errors import InputError


@pytest.mark.slow
def test_a_saved_model_scores_with_only_what_it_lists_and_as_torch_does(tmp_path):
    import torch

    from wauc.models.fitted import ENCODING, split_folds
    from wauc.models.network import restore_network

    methods = "gbdt,forest,catboost,ce,tabm,ensemble"
    report = wauc.compare(
        GIVEN[:600], "fraud", COSTS, methods=methods, folds=2, trials=1, epochs=2, ensemble_size=2, set=SMALL_TREES
    )
    assert list(report.details["ensemble_size"].cap) == ["1", "2 (yours)", "none"]
    assert report.details["ensemble_size"].iloc[1, 2] == pytest.approx(1000 * report.results.deployed_gain.iloc[-1])
    members = [
        trained_model(GIVEN[:600], "fraud", methods=method, folds=2, trials=1, epochs=2).members[0]
        for method in ("ce", "tabm")
    ]
    for member in members:
        fitted, arrays = member.folds[0], split_folds(member.arrays)[0]
        features = np.random.default_rng(0).normal(size=(9, fitted.encoding.width)).astype(np.float32)
        weights = {name: torch.tensor(array) for name, array in arrays.items() if name != ENCODING}
        network = restore_network(replace(member.model, shape=features.shape[1:]), weights)
        np.testing.assert_allclose(fitted.scorer(features), network(torch.tensor(features))[0].detach(), atol=1e-5)
    (model := replace(report.model, members=report.model.members + members)).save(tmp_path / "model")
    TEST[:50].to_parquet(tmp_path / "new.parquet")
    listed = (tmp_path / "model/requirements.txt").read_text()
    absent = [
        "torch",
        "ray",
        "mlflow",
        "dvc",
        "sklearn",
        "PIL",
        "duckdb",
        "ruamel",
        "tabm",
        "filelock",
        "joblib",
        "rich",
    ]
    assert not any(name in listed for name in absent)
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); sys.path.insert(0, 'model/wauc.zip')\n"
        "import wauc, pandas; assert 'wauc.zip' in wauc.__file__\n"
        "print(list(wauc.load_model('model').predict(pandas.read_parquet('new.parquet'), explain=1).score))"
    )
    with warnings.catch_warnings(action="ignore"):
        expected = model.predict(TEST[:50]).score
        # It has predicted, and so holds the scorers of all these methods.
        assert pickle.loads(pickle.dumps(model)).predict(TEST[:50]).score.equals(expected)
    np.testing.assert_allclose(
        json.loads(run(sys.executable, "-Wignore", "-c", script, cwd=tmp_path)), expected, atol=1e-6
    )


@pytest.fixture(scope="module")
def two_models():
    return [trained_model(rows[:600], "fraud", COSTS, **QUICK) for rows in (GIVEN, TEST)]


def which_of(models, folder):
    """The place of the model that the folder holds."""
    scores = [tuple(model.predict(TEST[:3]).score) for model in (*models, wauc.load_model(folder))]
    return scores[:-1].index(scores[-1])


def test_a_model_is_whole_while_two_others_are_saved_over_it(two_models, tmp_path):
    folder, found = tmp_path / "model", set()
    two_models[0].save(folder)

    def save_often(model):
        for _ in range(15):
            model.save(folder)

    with ThreadPoolExecutor(2) as pool:
        saving = [pool.submit(save_often, model) for model in two_models]
        while not all(future.done() for future in saving):
            found.add(which_of(two_models, folder))
    assert [future.exception() for future in saving] == [None, None]
    assert found == {0, 1}
    assert len(list(folder.iterdir())) == 6


def test_a_model_is_saved_in_the_working_folder(two_models, tmp_path):
    with chdir(tmp_path):
        for at, model in enumerate(two_models):
            model.save(".")
            assert which_of(two_models, ".") == at


def test_a_save_on_a_full_disk_says_so_and_leaves_the_last_model(two_models, tmp_path):
    two_models[0].save(tmp_path)
    before, limits = sorted(tmp_path.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    # As on a full disk, a write fails part of the way through.
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot save the model in .*A model that was there is still whole"):
            two_models[1].save(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (which_of(two_models, tmp_path), sorted(tmp_path.iterdir())) == (0, before)


def test_damaged_weights_are_named(two_models, tmp_path):
    two_models[0].save(tmp_path)
    next(tmp_path.glob("member-*")).write_bytes(b"cut short")
    with pytest.raises(InputError, match="is missing or damaged"):
        wauc.load_model(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["model.json"],
        ["model.json", "requirements.txt", "card.md", "backbone/config.json", "code/train.py"],
        ["member-0.safetensors", "schema-of-mine.safetensors"],
        ["requirements.txt"],
    ],
)
def test_a_folder_of_the_users_is_refused_and_left_as_it_was(two_models, tmp_path, names):
    before = put(tmp_path, dict.fromkeys(names, '{"format": 1, "members": ["Ann"], "rule": "mine"}'))
    with pytest.raises(InputError, match="something other than a model"):
        two_models[0].save(tmp_path)
    assert contents(tmp_path) == before


def test_the_users_files_in_a_models_folder_outlast_a_new_model(two_models, tmp_path):
    two_models[1].save(tmp_path / "alone")
    two_models[0].save(folder := tmp_path / "model")
    names = ["notes.md", "backbone/config.json", "code/serve.py", "member-0.safetensors", "seen-it.safetensors"]
    mine = put(folder, dict.fromkeys(names, "mine"))
    two_models[1].save(folder)
    assert contents(folder) == contents(tmp_path / "alone") | mine


@pytest.mark.parametrize(
    ("name", "addition"),
    [("card.md", "Signed off by Ann.\n"), ("requirements.txt", "uvicorn==0.30.0\n"), ("wauc.zip", None)],
)
def test_a_models_file_that_the_user_changed_is_not_replaced(two_models, tmp_path, name, addition):
    two_models[0].save(tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text() + addition if addition else "mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} is not as wauc wrote it"):
        two_models[1].save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("release", ["f735381", "10f77fd", "e4c539a"])
def test_a_model_of_any_release_is_replaced_whole(two_models, tmp_path, release):
    unpack(ROOT / f"tests/released/{release}.tar.xz", tmp_path / "then")
    folder = min(tmp_path.glob("then/**/model/*/*/model.json")).parent
    for place in (folder, tmp_path / "alone"):
        two_models[0].save(place)
    assert contents(folder) == contents(tmp_path / "alone")


@pytest.mark.parametrize("loader", ["wauc/model/loading.py", "wauc/deploy/loading.py"])
def test_the_library_that_an_earlier_release_zipped_is_replaced(two_models, tmp_path, loader):
    two_models[0].save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model/wauc.zip", "w") as archive:
        for name in ("wauc/__init__.py", loader):
            archive.writestr(name, "")
    for place in ("model", "alone"):
        two_models[1].save(tmp_path / place)
    assert contents(tmp_path / "model") == contents(tmp_path / "alone")


def test_of_an_earlier_models_backbone_only_its_own_files_go(two_models, tmp_path):
    two_models[0].save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    # As 10f77fd stored it, in a folder of a fixed name.
    (tmp_path / "model.json").write_text(json.dumps(description | {"backbone": {"spec": {}}}))
    put(tmp_path, dict.fromkeys(["backbone/config.json", "backbone/LICENSE", "backbone-0123456789ab/config.json"], ""))
    two_models[1].save(tmp_path)
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.glob("backbone*/*")] == ["backbone/LICENSE"]
    assert not (tmp_path / "backbone-0123456789ab").exists()


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("stopped_at", ["model.json", "card.md"])
def test_a_save_that_was_cut_short_does_not_block_the_next(two_models, tmp_path, monkeypatch, stopped_at, is_first):
    folder, rename = tmp_path / "model", Path.replace
    if not is_first:
        two_models[1].save(folder)

    def interrupted(path, target):
        if target == folder / stopped_at:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        with pytest.raises(KeyboardInterrupt):
            two_models[0].save(folder)
    for place in (folder, tmp_path / "alone"):
        two_models[1].save(place)
    assert contents(folder) == contents(tmp_path / "alone")


def test_requirements_with_every_package_that_a_model_can_need_are_known_for_its_own(two_models, tmp_path):
    two_models[0].save(tmp_path)
    packages = {*runtime.ALWAYS_NEEDED, *runtime.NEEDED_BY_KIND.values(), "torch", "pillow", "threadpoolctl"}
    (tmp_path / "requirements.txt").write_text("".join(f"{name}==1.0\n" for name in sorted(packages)))
    assert model_files(tmp_path) == sorted(tmp_path.iterdir())
