"""What every registered method must do."""

import numpy as np
import pytest
import torch

from toy_training import batch_of, current_logits, finish, images, outcome_of, table, trainer_for
from wauc.errors import InputError
from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.gradient import GradientMethod
from wauc.space import draw

pytestmark = pytest.mark.slow

PENALTY = {"inner": "penalty", "M": 32, "M_prime": 1024}
TWO_WAY = {"positive_share": 0.5, "negative_share": 0.5}
VARIANTS = [pytest.param(name, {}, id=name) for name in METHOD_NAMES] + [
    pytest.param("wauc-gau", PENALTY, id="wauc-gau-penalty"),
    pytest.param("pauci", TWO_WAY, id="pauci-two-way"),
    pytest.param("pauc-poly", {"sides": 1}, id="pauc-poly-one-way"),
]
ON_BATCHES = [case for case in VARIANTS if issubclass(get_method(case.values[0]), GradientMethod)]
# For checks that do not depend on the size of the model.
SMALLER = {
    "catboost": {"depth": 2},
    "forest": {"trees": 30},
    "gbdt": {"num_leaves": 4},
    "gbdt-tailored": {"num_leaves": 4},
}
# For checks that do not depend on learning. An epoch of the table has three steps, and one of the images two.
FEW_ROWS = {"data": table(120, 0), "validation": table(50, 1), "batch_size": 40}
FEW_IMAGES = {"data": images(20, 0, side=4), "validation": images(10, 1, side=4), "batch_size": 10}


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
def test_learns_with_tabms_heads(name, settings):
    trainer = trainer_for(name, settings, model="tabm", epochs=10, batch_size=32, hidden=(64,))
    auc = 0
    while auc <= 0.8 and not trainer.finished:
        trainer.run_epoch()
        auc = outcome_of(trainer).history[-1]["auc"]
    assert auc > 0.8


def with_short_stages(name, settings):
    """So that a few steps cross the borders of stages."""
    return settings | ({"stage_steps": 2} if "stage_steps" in get_method(name).space else {})


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_learns_with_its_defaults(name, settings):
    trainer = finish(trainer_for(name, settings, epochs=10, batch_size=32, hidden=(64,)))
    outcome = outcome_of(trainer)
    assert outcome.history[outcome.best_epoch - 1]["auc"] > 0.86
    held_rows, _ = table(400, 1)
    np.testing.assert_allclose(trainer.logits(outcome, held_rows), outcome.validation_logits, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_repeats_under_a_seed(name, settings):
    def logits_under(seed):
        trainer = trainer_for(name, settings | SMALLER.get(name, {}), seed=seed, epochs=2, **FEW_ROWS)
        return current_logits(finish(trainer))

    first = logits_under(3)
    assert np.array_equal(first, logits_under(3))
    assert np.array_equal(first, logits_under(4)) == (name in ("logistic", "scorecard"))


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
@pytest.mark.parametrize("label", [0, 1])
def test_survives_a_class_of_one_row(name, settings, label):
    rows, _ = table(60, 0)
    labels = np.where(np.arange(60) == 0, label, 1 - label)
    trainer = trainer_for(name, settings | SMALLER.get(name, {}), data=(rows, labels), epochs=2)
    assert np.isfinite(current_logits(finish(trainer))).all()


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
def test_survives_one_class_batches_and_saturated_scores(name, settings):
    method = trainer_for(name, settings).method
    rows, labels = table(40, 2)
    # Past the warm-up of the partial AUC losses.
    method.steps_done = method.total_steps // 2
    for scale in (1, 1e6):
        for batch_labels in (labels, np.zeros(40), np.ones(40)):
            method.update(batch_of(rows * np.float32(scale), batch_labels))
            assert all(tensor.isfinite().all() for tensor in method.state())


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_stacked_member_equals_its_solo_run(name, settings, optimizer):
    def trained(*members):
        # Twelve steps, which reach the third stage.
        return finish(trainer_for(name, *members, optimizer=optimizer, epochs=2, **FEW_ROWS | {"batch_size": 20}))

    first = trained(with_short_stages(name, settings))
    method = first.method
    shared = {key: method.settings[key] for key in method.shared_settings}
    draws = (draw(method.search_space(first.task.options), trial) | shared for trial in range(100))
    other_settings = next(drawn for drawn in draws if not method.conflict_in(drawn))
    solo = np.concatenate([current_logits(first), current_logits(trained(other_settings))])
    stacked = current_logits(trained(method.settings, other_settings))
    np.testing.assert_allclose(stacked, solo, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
@pytest.mark.parametrize(
    "options",
    [FEW_ROWS | {"average_weights": True}, FEW_IMAGES, FEW_IMAGES | {"optimizer": "sgd", "average_weights": True}],
    ids=["mlp", "cnn", "cnn-sgd"],
)
def test_a_restored_run_equals_an_unbroken_one(name, settings, options):
    def new_trainer():
        return trainer_for(name, with_short_stages(name, settings), epochs=4, **options)

    unbroken = new_trainer()
    unbroken.run_epoch()
    unbroken.run_epoch()
    checkpoint = unbroken.checkpoint()
    finish(unbroken)
    restored = new_trainer()
    restored.restore(checkpoint)
    finish(restored)

    assert np.array_equal(current_logits(restored), current_logits(unbroken))
    ours, theirs = outcome_of(restored), outcome_of(unbroken)
    assert ours.history == theirs.history
    torch.testing.assert_close(ours.weights, theirs.weights, rtol=0, atol=0)


@pytest.mark.parametrize("name", [name for name in METHOD_NAMES if get_method(name).fixed_model])
def test_methods_with_a_fixed_model_learn_from_pixels(name):
    data = {"data": images(400, 0, side=4), "validation": images(100, 1, side=4)}
    trainer = finish(trainer_for(name, SMALLER.get(name, {}), **data))
    assert outcome_of(trainer).history[-1]["auc"] > 0.95


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wauc_gau", "Did you mean 'wauc-gau'"),
        ("no_such_module:Loss", "cannot import"),
        ("json:loads", "subclass"),
        ("wauc.methods:LossMethod", "defines loss"),
    ],
)
def test_unknown_methods_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        get_method(name)


@pytest.mark.parametrize("splits", ["best", "random"])
def test_a_stored_forest_scores_missing_values_as_scikit_learn_does(splits):
    def with_gaps(rows, labels):
        return np.where(np.random.default_rng(0).random(rows.shape) < 0.2, np.nan, rows), labels

    held = with_gaps(*table(400, 1))
    trainer = finish(
        trainer_for("forest", {"splits": splits}, data=with_gaps(*table(640, 0)), validation=held, epochs=1)
    )
    assert trainer.logits(outcome_of(trainer), held[0]) == pytest.approx(current_logits(trainer)[0], abs=1e-6)
