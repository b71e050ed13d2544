"""Arrays of features or images, and images that a table lists. All are synthetic."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import wauc
from comparing import QUICK
from samples import prepared
from studies import StudyFolder, call
from wauc.errors import InputError

SMALL = {
    "methods": ["ce"],
    "trials": 1,
    "seeds": 1,
    "epochs": 5,
    "set": {"train.model": "linear", "train.batch_size": 16},
}


def features(count, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 3))
    return rows, (rows[:, 0] + random.normal(size=count) > 1).astype(int)


def pictures(count, seed):
    """As (images, height, width, channels). The positives are brighter."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    return (random.integers(150, size=(count, 8, 8, 3)) + 60 * labels[:, None, None, None]).astype(np.uint8), labels


def test_arrays_give_what_the_same_frame_gives():
    (rows, labels), (test_rows, test_labels) = features(600, 0), features(200, 1)
    groups = np.arange(600) // 3
    arrays = wauc.compare(
        rows, labels, group=groups, test=(test_rows, test_labels, np.arange(200) + 600), folds=2, **QUICK
    )
    frame = pd.DataFrame(rows).assign(label=labels, group=groups)
    test = pd.DataFrame(test_rows).assign(label=test_labels, group=np.arange(200) + 600)
    framed = wauc.compare(frame, "label", group="group", test=test, folds=2, **QUICK)
    pd.testing.assert_frame_equal(arrays.results, framed.results)
    pd.testing.assert_frame_equal(arrays.model.predict(test_rows), framed.model.predict(test))
    assert arrays.trials.val_objective.item() == pytest.approx(arrays.results.val_objective.item())


def test_an_array_of_images_in_any_layout_and_range_gives_the_same_model():
    (images, labels), (fresh, truth) = pictures(150, 0), pictures(60, 1)
    images[0, 0, 0], images[1, 0, 0] = 0, 255
    scores = wauc.compare(images, labels, **SMALL).model.predict(fresh).score
    assert roc_auc_score(truth, scores) > 0.95
    other = wauc.compare(images.transpose(0, 3, 1, 2) / 255, labels, **SMALL).model
    assert list(other.predict(fresh.transpose(0, 3, 1, 2) / 255).score) == pytest.approx(list(scores))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"frame": np.ones((9, 2)), "label": np.ones(8)}, "one value for each of the 9 rows"),
        ({"frame": np.ones((9, 5, 5, 5)), "label": np.arange(9) % 2}, "1 or 3 channels"),
        ({"frame": np.ones((9, 2)), "label": np.ones(9), "test": np.ones((9, 2))}, r"\(rows, label\)"),
        ({"frame": pd.DataFrame({"y": [0, 1]}), "label": pd.Series([0, 1], name="y")}, "have a column 'y' too"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, expected):
    with pytest.raises(InputError, match=expected):
        wauc.compare(**arguments)


@pytest.fixture
def listed(tmp_path):
    """A folder with scans.csv and later.csv. Each patient has three images."""
    (tmp_path / "scans").mkdir()
    images, labels = pictures(180, 0)
    for at, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"scans/{at}.png")
    frame = pd.DataFrame(
        {"file": [f"scans/{at}.png" for at in range(180)], "ill": labels, "patient": np.arange(180) // 3}
    )
    frame[:150].to_csv(tmp_path / "scans.csv", index=False)
    frame[150:].to_csv(tmp_path / "later.csv", index=False)
    return tmp_path


def test_listed_images_keep_their_groups_and_their_test_set(listed):
    settings = {"path": "scans.csv", "image": "file", "label": "ill", "group": "patient", "image_size": 8}
    data = prepared(listed, settings | {"test": "later.csv"})
    train, val, test = (set(data.array(split, "groups")) for split in ("train", "val", "test"))
    assert len(train) + len(val) + len(test) == len(train | val | test) == 60
    assert (data.array("test", "x") == pictures(180, 0)[0][150:].transpose(0, 3, 1, 2)).all()
    (listed / "scans/7.png").unlink()
    with pytest.raises(InputError, match=r"row 9: 'scans/7\.png' is no file"):
        prepared(listed, settings)


@pytest.mark.slow
def test_the_command_finds_the_paths_scores_a_list_and_sees_an_image_change(listed):
    options = ["--label", "ill", "--group", "patient", "--methods", "ce", "--trials", 1, "--seeds", 1, "--epochs", 5]
    options += ["--set", "train.model=linear", "--set", "train.batch_size=16"]
    call("compare", "scans.csv", *options, "--out", "study", cwd=listed)
    call("predict", "study", "later.csv", "--out", "scored.csv", cwd=listed)
    scored = pd.read_csv(listed / "scored.csv")
    assert roc_auc_score(scored.ill, scored.score) > 0.95
    study = StudyFolder(listed / "study")
    digest = (study / ".inputs/digests/datasets/scans").read_text()
    assert not study.stale_stages()
    Image.new("RGB", (8, 8)).save(listed / "scans/0.png")
    assert "prepare@scans" in study.stale_stages()
    study.call("check")
    assert (study / ".inputs/digests/datasets/scans").read_text() != digest
