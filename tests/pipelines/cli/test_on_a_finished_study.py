"""The commands that work from a study's records, and train nothing."""

import csv
import json
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit

from studies import call, run

pytestmark = pytest.mark.slow


@pytest.fixture
def study(finished_study, tmp_path):
    return finished_study.copy(tmp_path / "study")


def analysed(study, name):
    """The analysis's rows for randhie."""
    study.call("analyse", name)
    assert list((study / f"analyses/{name}/plots").glob("*.png"))
    with (study / f"analyses/{name}/results.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["dataset"] == "randhie"]


@pytest.mark.parametrize(("name", "count"), [("convergence", 6 * 2), ("sensitivity", 2 * 2)])
def test_an_analysis_has_a_row_for_each_point(study, name, count):
    assert len(analysed(study, name)) == count


def test_no_penalty_finds_better_thresholds_than_the_exact_ones(study):
    rows = analysed(study, "penalty-gap")
    assert len(rows) == 36
    assert all(float(row["cost_at_its_thresholds"]) >= float(row["exact_cost"]) for row in rows)


def test_robustness_gives_the_reports_own_figure_where_nothing_is_shifted(study):
    rows = analysed(study, "robustness")
    unshifted = [row for row in rows if row["test_costs"] == row["trained_costs"] and row["method"] == "ce"][4:6]
    assert [float(row["cost"]) for row in unshifted] == pytest.approx([float(study.results()[0]["cost"])] * 2)


def test_what_if_agrees_with_the_report_and_trains_nothing(study):
    before = study.stamps()
    same = study.call("whatif", "--costs", "uniform(0.5,1)")
    assert all(f"{float(row['cost']):.4f}" in same for row in study.results())
    other = study.call("whatif", "--costs", "miss=200..500,alarm=50")
    assert "a miss costs 200 to 500 (uniform), a false alarm 50" in other
    assert "per 1,000 rows" in other
    assert study.stamps() == before


def test_predict_scores_images(study, tmp_path):
    images = tmp_path / "images"
    images.mkdir()
    for number, image in enumerate(np.load(study / "data/digits/test_x.npy")[:5]):
        Image.fromarray(image[0]).save(images / f"{number}.png")
    call("predict", study.folder, images, "--out", study / "scored.csv")
    model = json.loads(next((study / "model/digits").glob("*/model.json")).read_text())
    logits = load_file(study / f"trials/scores/{model['members'][0]['trial']}.safetensors")["test"][:5]
    assert list(pd.read_csv(study / "scored.csv").score) == pytest.approx(expit(logits), abs=1e-5)


@pytest.mark.parametrize("command", ["check", "sweep"])
def test_a_command_with_nothing_to_train_imports_neither_torch_nor_ray(study, command):
    script = (
        "import atexit, sys; from wauc_pipelines.cli import main; "
        "atexit.register(lambda: print('imported:', {'torch', 'ray'} & set(sys.modules))); main()"
    )
    assert "imported: set()" in run(sys.executable, "-c", script, command, "--study", study.folder)
