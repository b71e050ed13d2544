"""What every registered method must do."""

import numpy as np
import pytest
import torch

from toy_training import batch_of, current_logits, finish, images, table, trainer_for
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
SMALLER = {"catboost": {"depth": 2}, "forest": {"trees": 30}}
IMAGES = {"data": images(40, 0), "validation": images(20, 1), "batch_size": 20}


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
def test_learns_with_tabms_heads(name, settings):
    trainer = finish(trainer_for(name, settings, model="tabm", epochs=10, batch_size=32, hidden=(64,)))
    assert max(epoch["auc"] for epoch in trainer.outcomes[0][0].history) > 0.8


def with_short_stages(name, settings):
    """So that a few steps cross the borders of stages."""
    return settings | ({"stage_steps": 2} if "stage_steps" in get_method(name).space else {})


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_learns_with_its_defaults(name, settings):
    trainer = finish(trainer_for(name, settings, epochs=10, batch_size=32, hidden=(64,)))
    outcome = trainer.outcomes[0][0]
    assert outcome.history[outcome.best_epoch - 1]["auc"] > 0.86
    assert trainer.logits(outcome, table(400, 1)[0]) == pytest.approx(outcome.validation_logits, abs=1e-5)


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_repeats_under_a_seed(name, settings):
    settings = settings | SMALLER.get(name, {})
    first, again, other = (current_logits(finish(trainer_for(name, settings, seed=it, epochs=2))) for it in (3, 3, 4))
    assert np.array_equal(first, again)
    assert np.array_equal(first, other) == (name in ("logistic", "scorecard"))


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
@pytest.mark.parametrize("label", [0, 1])
def test_survives_a_class_of_one_row(name, settings, label):
    rows, _ = table(60, 0)
    labels = np.where(np.arange(60) == 0, label, 1 - label)
    assert np.isfinite(current_logits(finish(trainer_for(name, settings, data=(rows, labels), epochs=2)))).all()


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
def test_survives_one_class_batches_and_saturated_scores(name, settings):
    method, (rows, labels) = trainer_for(name, settings).method, table(40, 2)
    # Past the warm-up of the partial AUC losses.
    method.steps_done = method.total_steps // 2
    for scale in (1, 1e6):
        for batch_labels in (labels, np.zeros(40), np.ones(40)):
            method.update(batch_of(rows * np.float32(scale), batch_labels))
            assert all(tensor.isfinite().all() for tensor in method.state())


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_stacked_member_equals_its_solo_run(name, settings, optimizer):
    method, probe = get_method(name), trainer_for(name, with_short_stages(name, settings), optimizer=optimizer).method
    shared = {key: probe.settings[key] for key in method.shared_settings}
    drawn = (draw(method.search_space(probe.task.options), trial) | shared for trial in range(100))
    members = [probe.settings, next(it for it in drawn if not method.objection(it))]
    stacked = current_logits(finish(trainer_for(name, *members, optimizer=optimizer, epochs=2)))
    for member, logits in zip(members, stacked, strict=True):
        solo = current_logits(finish(trainer_for(name, member, optimizer=optimizer, epochs=2)))
        assert logits == pytest.approx(solo[0], abs=1e-4)


@pytest.mark.parametrize(("name", "settings"), ON_BATCHES)
@pytest.mark.parametrize(
    "options",
    [{"average_weights": True}, IMAGES, IMAGES | {"optimizer": "sgd", "average_weights": True}],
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
    ours, theirs = restored.outcomes[0][0], unbroken.outcomes[0][0]
    assert ours.history == theirs.history
    torch.testing.assert_close(ours.weights, theirs.weights, rtol=0, atol=0)


@pytest.mark.parametrize("name", [name for name in METHOD_NAMES if get_method(name).own_model])
def test_methods_with_their_own_model_learn_from_pixels(name):
    data = {"data": images(400, 0, side=4), "validation": images(100, 1, side=4)}
    trainer = finish(trainer_for(name, SMALLER.get(name, {}), **data))
    assert trainer.outcomes[0][0].history[-1]["auc"] > 0.95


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
def test_a_stored_forest_scores_blanks_as_scikit_learn_does(splits):
    def with_blanks(rows, labels):
        return np.where(np.random.default_rng(0).random(rows.shape) < 0.2, np.nan, rows), labels

    held = with_blanks(*table(400, 1))
    trainer = finish(
        trainer_for("forest", {"splits": splits}, data=with_blanks(*table(640, 0)), validation=held, epochs=1)
    )
    assert trainer.logits(trainer.outcomes[0][0], held[0]) == pytest.approx(current_logits(trainer)[0], abs=1e-6)
