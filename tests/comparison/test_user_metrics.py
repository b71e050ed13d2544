"""A user's metric: what it is given, which way is better, and what is refused. All rows are synthetic."""

import pickle
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

from samples import scored
from wauc.comparison.criterion import Criterion
from wauc.comparison.ensemble import choose_members
from wauc.comparison.study_metrics import metrics_for
from wauc.comparison.user_metrics import user_metric
from wauc.costs import cost_set
from wauc.decisions.calibration import Calibration
from wauc.decisions.costs import Costs
from wauc.decisions.metrics import built_in_metrics
from wauc.decisions.pricing import PricedRows
from wauc.errors import InputError
from wauc.settings.presets import preset_params

COSTS = Costs("", cost_set("uniform(0,1)"))
BRIER = "sklearn.metrics:brier_score_loss"


@pytest.fixture
def metric_of(monkeypatch):
    """Makes a metric of a function, as if a notebook had defined that."""

    def metric_of(function, classes=2, has_weights=False):
        monkeypatch.setattr(sys.modules["__main__"], "mine", function, raising=False)
        return user_metric("__main__:mine", classes, has_weights)

    return metric_of


@pytest.mark.parametrize(
    ("name", "classes", "greater_is_better"),
    [
        ("brier_score_loss", 2, False),
        ("log_loss", 2, False),
        ("log_loss", 40, False),
        ("mean_absolute_error", 2, False),
        ("roc_auc_score", 2, True),
        ("average_precision_score", 2, True),
        ("top_k_accuracy_score", 5, True),
    ],
)
def test_the_direction_of_scikit_learns_metrics_is_found(name, classes, greater_is_better):
    assert user_metric(f"sklearn.metrics:{name}", classes, has_weights=True).greater_is_better == greater_is_better


def test_the_direction_goes_by_what_a_function_does_unless_it_says_otherwise(metric_of):
    def error(y_true, y_score):
        return -torch.tensor(y_true - y_score).abs().mean()

    assert metric_of(error).greater_is_better
    error.greater_is_better = False
    assert not metric_of(error).greater_is_better
    error.greater_is_better = "no"
    with pytest.raises(InputError, match="has greater_is_better = 'no'"):
        metric_of(error)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y_true, y_score: abs(y_true.mean() - y_score.mean()), r"cannot tell.*mine.greater_is_better = True"),
        (lambda y_true, y_score: 1 / 0, r"raised ZeroDivisionError.*\(test_user_metrics.py, line \d+\)"),
        (lambda y_true, y_score: np.nan, "one finite number, and returned the float nan"),
        (lambda y_true, y_score: np.inf, "returned the float inf"),
        (lambda y_true, y_score: None, "returned the NoneType"),
        (lambda y_true, y_score: "0.5", "returned the str 0.5"),
        (lambda y_true, y_score: y_score, "returned the ndarray"),
        (lambda y_true: 0.5, "takes 1 positional argument.*each row's probability of 1"),
        (0.5, "is no function"),
    ],
)
def test_a_metric_that_cannot_work_is_refused_before_it_meets_any_data(metric_of, function, message):
    with pytest.raises(InputError, match=message):
        metric_of(function)


def test_weights_reach_the_function_and_are_never_dropped(metric_of):
    labels, chances = scored(0, 500)
    weights = np.random.default_rng(0).exponential(size=500)
    rows = PricedRows(COSTS, labels, weights=weights)
    metric = pickle.loads(pickle.dumps(user_metric(BRIER, 2, has_weights=True)))
    assert metric.function(rows, chances) == pytest.approx(np.average((labels - chances) ** 2, weights=weights))
    with pytest.raises(InputError, match="must take `sample_weight`"):
        metric_of(lambda y_true, y_score: brier_score_loss(y_true, y_score), has_weights=True)

    insisting = metric_of(lambda y_true, y_score, sample_weight: sample_weight @ (y_true - y_score) ** 2)
    assert insisting.function(PricedRows(COSTS, labels), chances) == pytest.approx(((labels - chances) ** 2).sum())


def test_a_function_gets_copies_and_no_row_whose_label_was_hidden(metric_of):
    def rows_given(y_true, y_score, sample_weight=None):
        y_true[:] = y_score[:] = 0
        return len(y_true)

    rows_given.greater_is_better = True
    labels, chances = np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.3, 0.4])
    metric = metric_of(rows_given)
    assert metric.function(PricedRows(COSTS, labels), chances) == 4
    assert (labels.sum(), chances.sum()) == (2, 1)
    hidden = PricedRows(COSTS, labels, weights=np.array([1.0, 1, 0, 5]), sizes=np.ones(4))
    assert metric.function(hidden, chances) == 3


def test_with_many_classes_one_may_be_missing_from_the_rows():
    random = np.random.default_rng(0)
    chances, labels = random.dirichlet(np.ones(4), 300), random.choice([0, 1, 3], 300)
    weights = random.exponential(size=300)
    rows = PricedRows(Costs("", cost_set(0.5), by_class=np.full((4, 1), 0.5)), labels, weights=weights)
    figure = user_metric("sklearn.metrics:log_loss", 4, True).function(rows, chances)
    assert figure == pytest.approx(log_loss(labels, chances, sample_weight=weights, labels=range(4)))
    for name, oracle in (("pauc", roc_auc_score), ("average_precision", average_precision_score)):
        by_class = [oracle(labels == label, chances[:, label], sample_weight=weights) for label in (0, 1, 3)]
        assert built_in_metrics(max_fpr=1)[name].function(rows, chances) == pytest.approx(np.mean(by_class))


@pytest.mark.parametrize("name", ["pauc", "average_precision", BRIER, "sklearn.metrics:roc_auc_score"])
def test_the_criterion_and_the_ensemble_prefer_signal_to_noise(name):
    labels, chances = scored(0, 2000)
    noise = np.random.default_rng(1).permutation(chances)
    criterion = Criterion(PricedRows(COSTS, labels), built_in_metrics().get(name) or user_metric(name, 2, False))
    assert criterion(chances)["objective"] < criterion(noise)["objective"]
    logits = {"noise": np.log(noise), "signal": np.log(chances)}
    assert list(choose_members(logits, criterion, 1, weighted=False)) == ["signal"]


def test_a_users_criterion_gets_calibrated_scores_and_other_criteria_compute_no_further_metric():
    labels, chances = scored(0, 2000)
    rows, squeezed = PricedRows(COSTS, labels), 0.5 + chances / 100
    calibrated = Calibration.fit(labels, squeezed).chances(squeezed)
    metrics = Criterion(rows, user_metric(BRIER, 2, False))(squeezed)
    assert metrics["objective"] == metrics[BRIER] == pytest.approx(brier_score_loss(labels, calibrated))
    assert Criterion(rows, built_in_metrics()["cost"])(squeezed).keys() == {"wauc", "cost", "auc", "objective"}


def test_a_function_that_has_another_metrics_name_is_headed_by_its_whole_name(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "auc", roc_auc_score, raising=False)
    names = ["__main__:auc", "wauc.metrics:pauc", BRIER]
    metrics = metrics_for(preset_params("quickstart", {"report.metrics": names}), 2, False)
    assert [metrics[name].heading for name in names] == ["__main__:auc", "wauc.metrics:pauc", "brier_score_loss"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("study.select_by", "pAUC0", "study.select_by: 'pAUC0' is neither built in nor your own module:function"),
        ("study.select_by", "savings", "Choose from: wauc, cost, auc, pauc"),
        ("report.metrics", ["average-precision"], "Did you mean 'average_precision'"),
        ("report.metrics", ["absent:metric"], "report.metrics: cannot import 'absent:metric'"),
        ("study.select_by", "sklearn.metrics:f1_score", "study.select_by: the metric sklearn.metrics:f1_score raised"),
        ("study.max_fpr", 0, "study.max_fpr: must be greater than 0"),
        ("study.max_fpr", 30, "study.max_fpr: must be less than or equal to 1"),
    ],
)
def test_a_bad_setting_is_refused_with_its_key(key, value, message):
    with pytest.raises(InputError, match=message):
        metrics_for(preset_params("quickstart", {key: value}), 2, False)
