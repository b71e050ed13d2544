"""What a Mac or Windows would do to the library, as far as Linux can act it out."""

import gc
import os
import sys
import tempfile
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest

import wauc
from deployed import trained_model
from folders import put, refuse_to_remove_open_files
from fraud_team import COSTS, GIVEN, QUICK
from samples import tiny_dino
from studies import ROOT, run
from wauc.common import files
from wauc.errors import InputError
from wauc.models.frozen import FrozenBackbone
from wauc.models.spec import describe_backbone
from wauc.settings.presets import preset_params
from wauc.sweep.job import Job

needs_list_of_maps = pytest.mark.skipif(sys.platform == "darwin", reason="psutil lists no maps on a Mac")


@pytest.mark.slow
@needs_list_of_maps
def test_the_library_needs_nothing_of_unix_and_no_console_of_unicode(tmp_path):
    script = ROOT / "tests/support/like_windows.py"
    environment = {"PYTHONIOENCODING": "ascii", "TMPDIR": str(tmp_path)}
    printed = run(sys.executable, "-X", "warn_default_encoding", script, cwd=tmp_path, env=environment)
    assert "miss=??,alarm=50" in printed
    assert len(pd.read_csv(tmp_path / "scored.csv").score) == 600
    assert not list(tmp_path.glob("wauc-*"))
    assert not list(tmp_path.glob("model/.*"))


@pytest.fixture
def compare_images(tmp_path, monkeypatch):
    """A call that trains on mapped files, in a process that would not remove those, nor free them by chance."""
    images = np.random.default_rng(0).integers(0, 256, (200, 8, 8, 3), np.uint8)
    labels = np.arange(200) % 2
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    refuse_to_remove_open_files(monkeypatch.setattr)
    gc.disable()
    yield lambda: wauc.compare(images, labels, methods="ce", trials=1, epochs=1, set={"train.model": "cnn"})
    gc.enable()


@needs_list_of_maps
def test_no_file_is_mapped_when_the_folder_of_a_comparison_goes(compare_images, tmp_path):
    assert compare_images().model
    assert not list(tmp_path.glob("wauc-*"))


@needs_list_of_maps
def test_nor_after_ctrl_c(compare_images, tmp_path, monkeypatch):
    def interrupt(job):
        raise KeyboardInterrupt

    monkeypatch.setattr(Job, "run_epoch", interrupt)
    with pytest.raises(KeyboardInterrupt):
        compare_images()
    assert not list(tmp_path.glob("wauc-*"))


@pytest.mark.slow
@needs_list_of_maps
def test_a_saved_backbone_keeps_no_map_of_its_temporary_copy(tmp_path, monkeypatch):
    folder, _ = tiny_dino(tmp_path)
    backbone = FrozenBackbone(describe_backbone(folder, (3, 28, 28), 28), folder).in_memory()
    refuse_to_remove_open_files(monkeypatch.setattr)
    assert backbone(np.zeros((2, 3, 28, 28), np.uint8)).shape == (2, 32)


def test_a_folder_that_finder_or_explorer_has_shown_is_still_empty(tmp_path):
    put(tmp_path, dict.fromkeys([".DS_Store", "Thumbs.db", "desktop.ini"], ""))
    assert files.all_files(tmp_path) == []
    model = trained_model(GIVEN[:600], "fraud", COSTS, **QUICK)
    model.save(tmp_path)
    assert wauc.load_model(tmp_path).predict(GIVEN[:3]).equals(model.predict(GIVEN[:3]))


def test_a_folders_files_come_in_the_same_order_on_windows(monkeypatch):
    class OnWindows(PureWindowsPath):
        def resolve(self):
            return self

    monkeypatch.setattr(files, "Path", OnWindows)
    monkeypatch.setattr(os, "walk", lambda *_, **__: [("cats", [], ["a.png", "B.png"])])
    assert [path.name for path in files.all_files("cats")] == ["B.png", "a.png"]


def test_datasets_that_differ_only_in_case_are_refused():
    with pytest.raises(InputError, match="'Claims' and 'claims' would share a folder"):
        preset_params("quickstart", {"study.datasets": ["Claims", "claims"]})
