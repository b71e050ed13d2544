"""More than two classes, from `compare` to `monitor`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import log_loss, roc_auc_score
from torch import nn

import wauc
from applicants import JOBS, LENGTHS, jobs
from comparing import QUICK, winner
from samples import SMALL_TREES, prepared
from studies import call
from wauc.errors import InputError, InputWarning
from wauc.methods import METHOD_NAMES, LossMethod, get_method
from wauc.methods.base import Task
from wauc.models.rows import Rows
from wauc.models.spec import ModelSpec
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.batches import Batches, Classes

(GIVEN, _), (FRESH, TRUTH) = jobs(2000, 0), jobs(2000, 1)
CHANCES = [f"chance_{name}" for name in LENGTHS]
NUMBERS = FRESH.length.map(LENGTHS.index).to_numpy()
UNABLE = ("pdsg", "pdsg-l1", "fsauc", "opauc", "gbdt-tailored", "scorecard")
ABLE = [name for name in METHOD_NAMES if name not in UNABLE]
SHORT = {"folds": 1, "trials": 1, "refit": False, "race": False, "epochs": 4}


class Custom(LossMethod):
    """Written for two classes, with a number for its share and state of its own."""

    def setup(self):
        self.weight = float(self.positive_share)

    def loss(self, logits, classes):
        assert logits.shape == classes.labels.shape == (len(logits),)
        misses, alarms = nn.functional.softplus(-logits), nn.functional.softplus(logits)
        return self.weight * classes.positive_mean(misses) + (1 - self.weight) * classes.negative_mean(alarms)


def one_logit(shape):
    return nn.Linear(shape[0], 1)


@pytest.fixture(scope="module")
def report():
    methods = ["gbdt", "logistic", "ce", "ensemble"]
    return wauc.compare(
        GIVEN, "length", JOBS, methods=methods, trials=1, folds=3, epochs=5, test=FRESH, refit=False, set=SMALL_TREES
    )


def test_chances_sum_to_one_and_decide_by_the_table(report):
    predicted = report.model.predict(FRESH)
    chances = predicted[CHANCES].to_numpy()
    assert np.allclose(chances.sum(axis=1), 1)
    assert log_loss(NUMBERS, chances) < log_loss(NUMBERS, TRUTH) + 0.04
    assert list(predicted.decision) == list(np.array(LENGTHS)[(chances @ JOBS.to_numpy()).argmin(axis=1)])
    lost, row = JOBS.to_numpy()[NUMBERS, predicted.decision.map(LENGTHS.index)].mean(), winner(report)
    assert (row.cost, row.savings) == pytest.approx((lost, 1 - lost / JOBS.to_numpy()[NUMBERS].mean(axis=0).min()))
    assert row.deployed_saved_low < row.savings < row.deployed_saved_high
    assert row.auc == pytest.approx(roc_auc_score(NUMBERS, chances, multi_class="ovr"), abs=1e-6)


def test_other_costs_need_no_training(report):
    plain, balanced = (report.model.predict(FRESH, costs) for costs in ("errors", "balanced"))
    assert list(plain.decision) == list(np.array(LENGTHS)[plain[CHANCES].to_numpy().argmax(axis=1)])
    recalls = [(rows.decision == FRESH.length).groupby(FRESH.length).mean().mean() for rows in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.02
    with pytest.raises(InputError, match="has 4 classes, so give a cost table"):
        report.model.predict(FRESH, 0.9)


def test_saving_reasons_drift_and_monitoring(report, tmp_path):
    report.model.save(tmp_path)
    model = pickle.loads(pickle.dumps(wauc.load_model(tmp_path)))
    pd.testing.assert_frame_equal(model.predict(FRESH), report.model.predict(FRESH))
    explained = model.predict(FRESH[:2].assign(size=[-2.5, 0], depth=[0, 2.5]), explain=1)
    assert list(explained.reason_1) == ["size = -2.5 (raises the chance of VF)", "depth = 2.5 (raises the chance of F)"]
    with pytest.warns(InputWarning, match="drift.*depth"):
        model.predict(FRESH.assign(depth=FRESH.depth + 3))
    assert wauc.monitor(model, FRESH).share_saved.value == pytest.approx(winner(report).savings)
    assert report.details["columns"].column[0] == "size"


@pytest.mark.slow
def test_every_able_method_learns():
    methods = [*ABLE, "tabm", f"{__name__}:Custom", "sklearn.naive_bayes:GaussianNB", "penalised"]
    changes = SMALL_TREES | {
        "train.batch_size": 64,
        "recipes.penalised": {"method": "wauc-log", "space": {"inner": "penalty"}},
    }
    results = wauc.compare(GIVEN.drop(columns="user"), "length", JOBS, methods=methods, set=changes, **SHORT).results
    assert results.set_index("method").auc.loc[lambda auc: ~(auc > 0.75)].to_dict() == {}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["catboost", "forest", "tabm", "wauc-gau"])
def test_the_deployed_model_gives_the_reports_figures(method):
    report = wauc.compare(GIVEN, "length", methods=[method], test=FRESH, set=SMALL_TREES, **SHORT | {"epochs": 1})
    predicted = report.model.predict(FRESH)
    assert winner(report).cost == pytest.approx((predicted.decision != FRESH.length).mean())
    assert winner(report).auc == pytest.approx(roc_auc_score(NUMBERS, predicted[CHANCES], multi_class="ovr"), abs=1e-5)


@pytest.mark.parametrize("name", ["bce", "sqauc", "cs-hinge", "ecl", "nwauc", "tailored", "wauc-gau", "pauc-exp"])
def test_each_head_has_the_gradient_of_its_own_two_class_problem(name):
    random, method, options = np.random.default_rng(0), get_method(name), TrainOptions()
    rows, labels, costs = (
        np.zeros((90, 2), np.float32),
        np.repeat([0, 1, 2], [50, 30, 10]),
        random.uniform(0.2, 0.9, (3, 4)),
    )

    def gradient(labels, costs, outputs, logits, classes):
        task = Task(
            rows=rows, labels=labels, costs=costs, model=ModelSpec("linear", (2,), outputs=outputs), options=options
        )
        logits = logits.clone().requires_grad_()
        method(task, [defaults(method.search_space(options))]).loss(logits, classes).sum().backward()
        return logits.grad

    logits, one_hot = torch.tensor(random.normal(size=(3, 90))).float(), torch.eye(3)[:, labels]
    alone = [gradient(labels == head, costs[head], 1, logits[[head]], Classes(one_hot[head])) for head in range(3)]
    assert torch.allclose(gradient(labels, costs, 3, logits, Classes(one_hot)), torch.cat(alone), atol=1e-6)


def test_a_batch_has_every_class_and_its_weights_restore_their_shares():
    labels = np.repeat([0, 1, 2], [900, 97, 3])
    rows = Rows(labels[:, None].astype(np.float32), torch.device("cpu"))
    (batch,) = Batches(rows, labels, batch_size=50, least_share=0.2, augment=False, seed=0).draw(1, 0)
    assert batch.classes.positive_mean(batch.rows.T).ravel().tolist() == pytest.approx([0, 1, 2])
    assert batch.classes.negative_mean(batch.rows.T).ravel().tolist() == pytest.approx([103 / 100, 6 / 903, 97 / 997])


def test_folds_are_stratified_and_a_rare_class_is_named(tmp_path):
    frame = GIVEN.assign(length=GIVEN.length.mask(GIVEN.index < 1, "XL"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    data = prepared(tmp_path / "study", {"path": str(tmp_path / "a.csv"), "label": "length"}, costs="errors", folds=5)
    assert np.ptp(pd.crosstab(data.array("val", "fold"), data.array("val", "y")).to_numpy(), axis=0).max() <= 1
    assert "XL (1)" in data.warnings[-1]
    methods = ["gbdt", "logistic", "catboost", "forest", "ce", "ensemble"]
    report = wauc.compare(
        frame[:400], "length", methods=methods, trials=1, folds=2, epochs=2, race=False, set=SMALL_TREES
    )
    assert (report.results.failed.sum(), report.results.diverged.sum()) == (0, 0)
    assert report.model.predict(FRESH).chance_XL.mean() < 0.02


def test_text_learns_each_class():
    words = {"VF": "trivial", "F": "quick", "M": "moderate", "L": "enormous"}
    frame = pd.DataFrame(
        {"note": [f"a {words[length]} job for user {row * 7919}" for row, length in enumerate(GIVEN.length[:400])]}
    )
    model = wauc.compare(frame.assign(length=GIVEN.length), "length", text="note", folds=2, **QUICK).model
    notes = [f"a {word} job for user 12" for word in words.values()]
    predicted = model.predict(pd.DataFrame({"note": notes}), explain=1)
    assert list(predicted.decision) == LENGTHS
    assert "'enormous'" in predicted.reason_1[3]


def test_a_sample_of_a_large_table_keeps_the_chances_true(monkeypatch):
    monkeypatch.setattr("wauc.data.splitting.sampling.EVALUATED_ROWS", 2000)
    monkeypatch.setattr("wauc.sweep.policies.race._FIRST_SAMPLE", (3000, 3000))
    report = wauc.compare(
        jobs(12_000, 2)[0], "length", JOBS, methods=["logistic", "wauc-gau"], trials=1, folds=2, epochs=2
    )
    assert report.model.predict(FRESH)[CHANCES].mean().tolist() == pytest.approx(TRUTH.mean(axis=0), abs=0.02)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"methods": ["ce", "pdsg", "gbdt-tailored"]},
            "has 4 classes, and these methods learn only two: pdsg, gbdt-tailored",
        ),
        ({"set": {"train.model": f"{__name__}:one_logit"}, "methods": ["ce"]}, "must take `outputs`"),
        ({"costs": 0.9}, "are for two. Say which is positive"),
        ({"costs": JOBS[:3]}, "lacks 'L'"),
        ({"baseline": "user"}, "must hold the name of an action"),
        ({"label": "noise"}, "the limit is 100"),
    ],
)
def test_what_cannot_work_stops_before_training(options, expected):
    with pytest.raises(InputError, match=expected):
        wauc.compare(GIVEN[:600], **{"label": "length"} | options)


@pytest.mark.slow
def test_a_study_of_an_image_folder(tmp_path):
    random = np.random.default_rng(0)
    for channel, name in enumerate(["Red", "Green", "Blue"]):
        (tmp_path / "parts" / name).mkdir(parents=True)
        for at in range(40):
            pixels = random.integers(150, size=(8, 8, 3)) + 100 * (np.arange(3) == channel)
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"parts/{name}/{at}.png")
    options = ["--methods", "ce,wauc-gau,ensemble", "--trials", 1, "--seeds", 1, "--epochs", 4]
    options += ["--set", "datasets.parts.image_size=8", "--set", "train.batch_size=16"]
    assert "an error costs 1" in call("compare", "parts", *options, "--out", "study", cwd=tmp_path)
    call("predict", "study", "parts", "--out", "scored.csv", cwd=tmp_path)
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert list(scored) == ["path", "score", "decision", "chance_Blue", "chance_Green", "chance_Red"]
    assert (scored.decision == scored.path.str.split("/").str[-2]).mean() > 0.95
    assert "costs balanced" in call("whatif", "--costs", "balanced", cwd=tmp_path / "study")


def test_costs_for_two_classes_are_refused_even_if_they_are_the_default_for_two():
    with pytest.raises(InputError, match=r"the costs 'uniform\(0,1\)' are for two"):
        wauc.compare(GIVEN, "length", "uniform(0,1)")
