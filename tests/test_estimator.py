import numpy as np
import pytest
import torch
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from toy_training import table
from wauc.errors import InputError, InputWarning
from wauc.estimator import WAUCClassifier

pytestmark = pytest.mark.slow

ROWS, LABELS = table(1_500, 0)
NEW_ROWS, NEW_LABELS = table(1_000, 1)


# A few large steps reach the accuracy that the checks ask for.
@parametrize_with_checks([WAUCClassifier(hidden=(16,), epochs=5, settings={"lr": 0.05})])
@pytest.mark.filterwarnings("ignore:the positive label is 1")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["wauc-gau", "bce", "pauci", "ppd-sg", "fsauc", "gbdt", "forest"])
def test_each_family_gives_calibrated_chances(method):
    chances = WAUCClassifier(method, random_state=0).fit(ROWS, LABELS).predict_proba(NEW_ROWS)[:, 1]
    assert roc_auc_score(NEW_LABELS, chances) > 0.88
    assert chances.mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("cost", [0.0, 0.2, 0.9, 1.0])
def test_decides_at_its_cost(cost):
    model = WAUCClassifier("ce", cost, epochs=3, random_state=0).fit(ROWS, np.where(LABELS, "yes", "no"))
    assert np.array_equal(model.predict(NEW_ROWS) == "yes", model.predict_proba(NEW_ROWS)[:, 1] > 1 - cost)


def test_works_in_a_pipeline_under_grid_search():
    rows = np.where(np.random.default_rng(0).random(ROWS.shape) < 0.02, np.nan, ROWS)
    pipeline = make_pipeline(SimpleImputer(), WAUCClassifier(hidden=(16,), epochs=5, random_state=0))
    grid = [{"lr": rate, "inner_steps": np.int64(2)} for rate in np.array([1e-7, 0.02])]
    search = GridSearchCV(pipeline, {"waucclassifier__settings": grid}, scoring="roc_auc", cv=2, error_score="raise")
    assert search.fit(rows, LABELS).best_index_ == 1
    assert search.score(NEW_ROWS, NEW_LABELS) > 0.88


def test_leaves_the_torch_generator_alone():
    before = torch.get_rng_state()
    WAUCClassifier(epochs=1).fit(ROWS, LABELS).predict(ROWS)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"settings": {"bandwith": 0.1}}, "Did you mean 'bandwidth'"),
        ({"settings": {"lr": -1}}, "'lr' of wauc-gau must be above 0"),
        ({"method": "pauci", "settings": {"k": 9}}, "k\\^3"),
        ({"method": "opauc", "settings": {"rate": 1024}}, "diverged"),
        ({"validation_fraction": 0.9}, "validation_fraction"),
        ({"costs": 5}, "got 5"),
    ],
)
def test_bad_parameters_are_explained(parameters, message):
    with pytest.raises(InputError, match=message):
        WAUCClassifier(**parameters).fit(ROWS, LABELS)


def test_the_positive_label_is_a_setting_and_a_doubtful_default_is_warned_of():
    rows, labels = table(400, 0)
    words, options = np.where(labels, "fraud", "ok"), {"method": "ce", "costs": 0.9, "epochs": 3, "random_state": 0}
    with pytest.warns(InputWarning, match="the positive label is 'ok', the commoner one"):
        WAUCClassifier(**options).fit(rows, words)
    named = WAUCClassifier(positive="fraud", **options).fit(rows, words)
    plain = WAUCClassifier(**options).fit(rows, labels)
    assert np.array_equal(named.predict(rows) == "fraud", plain.predict(rows))
    np.testing.assert_allclose(named.predict_proba(rows), plain.predict_proba(rows)[:, ::-1])
    assert np.array_equal(named.decision_function(rows) > 0, named.predict(rows) == named.classes_[1])
    with pytest.raises(InputError, match="y holds 'fraud' and 'ok'"):
        WAUCClassifier(positive="frod").fit(rows, words)
