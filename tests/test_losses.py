import pytest
import torch
from sklearn.metrics import log_loss, roc_auc_score

from toy_training import COSTS, table, trainer_for
from wauc.errors import InputError
from wauc.losses import WAUCLoss
from wauc.training.batches import Classes

ROWS, LABELS = (torch.tensor(array) for array in table(400, 0))


@pytest.mark.parametrize(("kind", "rate"), [("SGD", 0.5), ("Adam", 0.02), ("RMSprop", 0.01)])
def test_learns_with_an_ordinary_optimiser(kind, rate):
    torch.manual_seed(0)
    model = torch.nn.Linear(6, 1)
    loss = WAUCLoss(COSTS, 0.2)
    optimizer = getattr(torch.optim, kind)(model.parameters(), lr=rate)
    for _ in range(100):
        optimizer.zero_grad()
        loss(model(ROWS), LABELS).backward()
        optimizer.step()
    assert roc_auc_score(LABELS, model(ROWS).detach()) > 0.88


@pytest.mark.parametrize(("name", "kernel"), [("wauc-gau", "gaussian"), ("wauc-log", "logistic")])
@pytest.mark.parametrize("anchor", [{}, {"anchor": 0}, {"anchor": 2.0}])
def test_equals_the_registered_method(name, kernel, anchor):
    logits = ROWS[:, 0].clone().requires_grad_()
    ours = WAUCLoss(COSTS, 0.2, kernel=kernel, **anchor)(logits, LABELS)
    theirs = trainer_for(name, anchor).method.loss(logits[None], Classes(LABELS.float())).sum()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


def test_the_anchor_adds_log_loss_as_a_share_of_the_entropy():
    literal, anchored = (WAUCLoss(COSTS, 0.2, anchor=anchor)(ROWS[:, 0], LABELS).item() for anchor in (0, 3))
    assert LABELS.float().mean() == pytest.approx(0.2)
    expected = 3 * log_loss(LABELS, ROWS[:, 0].sigmoid()) / log_loss(LABELS, [0.2] * len(LABELS))
    assert anchored - literal == pytest.approx(expected, rel=1e-5)


def test_thresholds_move_only_in_training_and_are_saved():
    loss, fresh = WAUCLoss(COSTS, 0.2), WAUCLoss(COSTS, 0.2)
    loss.eval()(ROWS[:, 0], LABELS)
    assert torch.equal(loss.thresholds, fresh.thresholds)
    loss.train()(ROWS[:, 0], LABELS)
    assert not torch.equal(loss.thresholds, fresh.thresholds)
    fresh.load_state_dict(loss.state_dict())
    assert fresh(ROWS[:, 0], LABELS) == loss(ROWS[:, 0], LABELS)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
@pytest.mark.parametrize("labels", [LABELS.bool(), torch.zeros(400, 1), torch.ones(400)], ids=["both", "0", "1"])
def test_any_precision_one_class_and_saturation_give_finite_gradients(dtype, labels):
    logits = (ROWS[:, :1] * 1e3).to(dtype).requires_grad_()
    value = WAUCLoss("normal(0.5,1)", 0.2)(logits, labels)
    value.backward()
    assert value.shape == ()
    assert value.isfinite()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize(
    "change", [{"kernel": "gauss"}, {"positive_share": 1}, {"bandwidth": 0}, {"inner_steps": 1.5}, {"inner_rate": -1}]
)
def test_bad_settings_are_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        WAUCLoss(**{"costs": 0.5, "positive_share": 0.2} | change)


def test_two_logits_a_row_are_refused():
    with pytest.raises(InputError, match="one logit per label"):
        WAUCLoss(0.5, 0.2)(ROWS[:, :2], LABELS)


def test_labels_of_minus_one_are_negatives_and_others_are_refused():
    signs = 2 * LABELS.long() - 1
    assert WAUCLoss(COSTS, 0.2)(ROWS[:, 0], signs) == WAUCLoss(COSTS, 0.2)(ROWS[:, 0], LABELS)
    with pytest.raises(InputError, match=r"got \[1, 2\]"):
        WAUCLoss(COSTS, 0.2)(ROWS[:, 0], LABELS.long() + 1)
