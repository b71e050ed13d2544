"""What a user's loss may have: variables that train, the rows' indices, and a step of its own."""

import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import softplus

from benchmarks.gpu.replay import replayed
from pages import examples
from toy_training import current_logits, finish, outcome_of, table, trainer_for
from wauc.errors import InputError
from wauc.methods import GradientMethod, LossMethod
from wauc.methods.aucm import margin_objective
from wauc.methods.base import Task
from wauc.models.rows import Rows
from wauc.models.spec import ModelSpec
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.sweep.candidates import Candidate
from wauc.sweep.rehearsal import rehearse
from wauc.training.batches import Batches

FEW_ROWS = {"data": table(120, 0), "validation": table(50, 1), "batch_size": 40}
LARGE = {"model": f"{__name__}:small_network"}


def small_network(shape):
    return nn.Sequential(nn.Linear(shape[0], 8), nn.Tanh(), nn.Linear(8, 1))


@pytest.fixture(scope="module")
def manual():
    """The examples of docs/extending.md, as the module `manual`."""
    module = ModuleType("manual")
    for example in examples("docs/extending.md", "python"):
        exec(example, vars(module))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "manual", module)
        yield module


def log_loss(logits, classes):
    return classes.positive_mean(softplus(-logits)) + classes.negative_mean(softplus(logits))


def method_on(method, labels=None, device="cpu", members=1, **options):
    """The method on rows that hold their own index."""
    labels = np.repeat([0, 1], [50, 10]) if labels is None else labels
    options = TrainOptions(**{"batch_size": 20} | options)
    outputs = labels.max() + 1 if labels.max() > 1 else 1
    task = Task(
        rows=np.arange(len(labels), dtype=np.float32)[:, None] / 100,
        labels=labels,
        costs=None,
        model=ModelSpec("linear", (1,), outputs=outputs),
        options=options,
        device=torch.device(device),
    )
    return method(task, [defaults(method.search_space(options))] * members)


def rehearsed(name):
    options = TrainOptions()
    space = globals()[name].search_space(options)
    rehearse(Candidate(name, f"{__name__}:{name}", options, space, "auto", None, name, {}))


def test_the_manuals_min_max_loss_is_the_objective_of_aucm(manual):
    method = trainer_for("manual:Margin", {"margin": 0.7}).method
    (batch,) = method.batches.draw(1, 0)
    logits = torch.randn(80, generator=torch.Generator().manual_seed(0), requires_grad=True)
    variables = [method.a, method.b, method.alpha]
    for variable, value in zip(variables, (0.8, 0.3, 0.45), strict=True):
        variable.detach().fill_(value)

    shown = method.loss(logits, batch.classes)
    centres = torch.cat([method.a, method.b])[None]
    ours = margin_objective(logits.sigmoid()[None], batch.classes, centres, method.alpha[None], torch.tensor(0.7))[0]
    torch.testing.assert_close(shown, ours)
    torch.testing.assert_close(*(torch.autograd.grad(value, [logits, *variables]) for value in (shown, ours)))


def test_the_manuals_min_max_loss_finds_its_saddle_point(manual):
    trainer = finish(trainer_for("manual:Margin", epochs=12, batch_size=32, hidden=(64,)))
    method = trainer.method
    rows, labels = table(640, 0)
    scores = method.network(torch.from_numpy(rows))[0].sigmoid().detach().numpy()
    a, b = scores[labels == 1].mean(), scores[labels == 0].mean()
    assert [method.a.item(), method.b.item(), method.alpha.item()] == pytest.approx([a, b, 1 + b - a], abs=0.03)
    assert outcome_of(trainer).history[-1]["auc"] > 0.88


@pytest.mark.parametrize("name", ["Margin", "Persistent", "SignDescent"])
@pytest.mark.parametrize("options", [{"average_weights": True}, LARGE], ids=["mlp", "large"])
def test_the_manuals_methods_learn_and_resume(manual, name, options):
    unbroken, restored = (trainer_for(f"manual:{name}", {"lr": 0.02}, **options) for _ in range(2))
    unbroken.run_epoch()
    restored.restore(unbroken.checkpoint())
    torch.testing.assert_close(finish(restored).method.state(), finish(unbroken).method.state(), rtol=0, atol=0)
    assert outcome_of(restored).history[-1]["auc"] > 0.85


class Bowls(LossMethod):
    """Each variable has its optimum at 3, whatever the model does."""

    stackable = True

    def setup(self):
        self.falling = self.keep(nn.Parameter(torch.ones(self.problems, 1)))
        self.rising = self.keep(nn.Parameter(torch.ones(self.problems)), ascend=True, lr=2 * self.column("lr"))
        self.held = self.keep(nn.Parameter(torch.full((self.problems, 1), -1.0)), bounds=(0, 0.125))
        self.unused = self.keep(nn.Parameter(torch.ones(self.problems)))

    def loss(self, logits, classes):
        bowls = (self.falling - 3) ** 2 - (self.rising[:, None] - 3) ** 2 + (self.held - 3) ** 2
        return log_loss(logits, classes) + bowls


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
@pytest.mark.parametrize(("rates", "options"), [([0.02, 0.05], {}), ([0.02], LARGE)], ids=["stack", "large"])
def test_variables_move_as_under_torchs_optimiser_with_no_decay(optimizer, rates, options):
    def by_torch(rate):
        variable = torch.ones(1, requires_grad=True)
        if optimizer == "sgd":
            oracle = torch.optim.SGD([variable], rate, momentum=0.9, nesterov=True)
        else:
            oracle = torch.optim.Adam([variable], rate)
        for _ in range(12):
            oracle.zero_grad()
            ((variable - 3) ** 2).backward()
            oracle.step()
        return variable.item()

    members = [{"lr": rate, "weight_decay": 0.5} for rate in rates]
    options = options | FEW_ROWS | {"optimizer": optimizer, "schedule": "constant"}
    method = finish(trainer_for(f"{__name__}:Bowls", *members, **options)).method
    assert method.falling.ravel().tolist() == pytest.approx([by_torch(rate) for rate in rates], rel=1e-5)
    assert method.rising.tolist() == pytest.approx([by_torch(2 * rate) for rate in rates], rel=1e-5)
    assert (method.held == 0.125).all()
    assert (method.unused == 1).all()


class Tempered(LossMethod):
    stackable = True

    def setup(self):
        self.scale = self.keep(nn.Parameter(torch.ones(self.problems, 1)))

    def loss(self, logits, classes):
        return log_loss(self.scale * logits, classes)


def test_a_stacked_member_with_a_variable_equals_its_solo_run():
    members = [{"lr": 0.05}, {"lr": 0.01}]
    stacked = finish(trainer_for(f"{__name__}:Tempered", *members, **FEW_ROWS))
    solo = [current_logits(finish(trainer_for(f"{__name__}:Tempered", member, **FEW_ROWS))) for member in members]
    np.testing.assert_allclose(current_logits(stacked), np.concatenate(solo), atol=1e-5)


class Offset(nn.Module):
    def __init__(self):
        super().__init__()
        self.value = nn.Parameter(torch.zeros(()))


def kept_then_marked(method):
    return method.keep(torch.zeros(())).requires_grad_()


def assigned(holder):
    def make(method):
        variable = nn.Parameter(torch.zeros(()))
        method.holder = holder(variable)
        return variable

    return make


def assigned_module(method):
    method.module = Offset()
    return method.module.value


SPELLINGS = {
    "parameter": lambda method: method.keep(nn.Parameter(torch.zeros(()))),
    "requires-grad": lambda method: method.keep(torch.zeros((), requires_grad=True, dtype=torch.float64)),
    "marked-later": kept_then_marked,
    "kept-twice": lambda method: method.keep(method.keep(nn.Parameter(torch.zeros(())))),
    "kept-module": lambda method: method.keep(Offset()).value,
    "assigned": assigned(lambda variable: variable),
    "assigned-within": assigned(lambda variable: {"offsets": [variable]}),
    "assigned-module": assigned_module,
}


def pulled_to_the_share(make_variable):
    class Pulled(LossMethod):
        def setup(self):
            variable = make_variable(self)
            # A closure, so that only the spelling decides whether the method holds the variable.
            self.variable = lambda: variable

        def loss(self, logits, classes):
            return log_loss(logits, classes) + (self.variable() - self.positive_share) ** 2

    return Pulled


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_variable_is_trained_once_saved_and_placed(spelling):
    method = method_on(pulled_to_the_share(SPELLINGS[spelling]), schedule="constant")
    method.update(next(method.batches.draw(1, 0)))
    assert method.variable().item() == pytest.approx(method.settings["lr"], rel=1e-4)
    assert sum(tensor is method.variable() for tensor in method.state()) == 1

    elsewhere = method_on(type(method), device="meta")
    elsewhere.run_epoch(0)
    assert all(tensor.is_meta for tensor in (elsewhere.variable(), *elsewhere.state()))


def test_each_class_trains_a_variable_of_its_own():
    variables = []

    def noted(method):
        variables.append(method.keep(nn.Parameter(torch.zeros(())), lr=0.1))
        return variables[-1]

    method = method_on(pulled_to_the_share(noted), np.repeat([0, 1, 2], [30, 18, 12]), optimizer="sgd", epochs=15)
    for epoch in range(15):
        method.run_epoch(epoch)
    assert [variable.item() for variable in variables] == pytest.approx([0.5, 0.3, 0.2], abs=0.01)


def test_a_variable_that_the_users_optimiser_holds_is_left_to_it():
    class Dual(LossMethod):
        def setup(self):
            self.dual = self.keep(nn.Parameter(torch.zeros(())))
            self.ascent = torch.optim.SGD([self.dual], 0.25, maximize=True)

        def loss(self, logits, classes):
            return log_loss(logits, classes) + self.dual

        def training_step(self, batch):
            super().training_step(batch)
            self.ascent.step()
            self.ascent.zero_grad()

    method = method_on(Dual)
    method.run_epoch(0)
    assert method.dual.item() == 0.75


OUTSIDE = nn.Parameter(torch.zeros(()))


@pytest.mark.parametrize(
    ("make_variable", "message"),
    [
        (lambda method: OUTSIDE, "that nothing trains. Make it in `setup`"),
        (lambda method: method.keep(2 * OUTSIDE), "computed from one with a gradient"),
        (lambda method: setattr(method, "scaled", 2 * OUTSIDE), "`setup` assigns a tensor that is computed"),
        (lambda method: method.keep([OUTSIDE]), "takes a tensor or a module, got a list"),
        (lambda method: method.keep(torch.zeros(1), ascend=True), "Give a Parameter"),
        (lambda method: method.keep(Offset(), bounds=(1, 0)), r"bounds must be .* got \(1, 0\)"),
        (lambda method: method.keep(Offset(), bounds=0), "bounds must be"),
        (lambda method: method.keep(Offset(), lr=-1), "lr must be a finite number above 0"),
    ],
)
def test_a_variable_that_cannot_be_trained_is_refused(make_variable, message):
    with pytest.raises(InputError, match=message):
        method_on(pulled_to_the_share(make_variable)).run_epoch(0)


class OfTheClass(LossMethod):
    shift = torch.zeros(1, requires_grad=True)

    def loss(self, logits, classes):
        return log_loss(logits + self.shift, classes)


class KeptLate(LossMethod):
    def loss(self, logits, classes):
        return log_loss(logits + self.keep(nn.Parameter(torch.zeros(1))), classes)


class SharedByTheStack(Tempered):
    def setup(self):
        self.scale = self.keep(nn.Parameter(torch.ones(1)))


class Forgetful(GradientMethod):
    def setup(self):
        self.shift = self.keep(nn.Parameter(torch.ones(1)))

    def training_step(self, batch):
        log_loss(self.network(batch.rows) + self.shift, batch.classes).sum().backward()


class ByRow(Bowls):
    def setup(self):
        super().setup()
        self.counts = self.keep(torch.zeros(self.training_rows))

    def loss(self, logits, classes):
        self.counts.index_add_(0, classes.indices, torch.ones_like(classes.labels))
        inner = logits.detach().requires_grad_()
        return super().loss(logits, classes) + inner.mean(-1, keepdim=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("OfTheClass", "nothing trains"),
        ("KeptLate", "after `setup`"),
        ("SharedByTheStack", "first axis of self.problems"),
        ("Forgetful", "never applies it"),
    ],
)
def test_the_rehearsal_finds_an_untrained_variable(name, message):
    with pytest.raises(InputError, match=f"{name} fails on one batch: .*{message}"):
        rehearsed(name)


def test_the_rehearsal_gives_a_sound_loss_its_indices(monkeypatch):
    seen = []
    loss = ByRow.loss
    monkeypatch.setattr(ByRow, "loss", lambda method, *batch: seen.append(method.counts) or loss(method, *batch))
    rehearsed("ByRow")
    (counts,) = seen
    assert counts.tolist() == [1] * 64


class OnTheHost(Rows):
    on_device = False

    def prefetched(self, batches):
        return (self.tensor[indices] for indices in batches)


@pytest.mark.parametrize("holder", [Rows, OnTheHost])
@pytest.mark.parametrize("heads", [1, 3])
@pytest.mark.parametrize("counts", [[57, 3], [40, 17, 3]])
def test_indices_name_the_rows_of_the_logits(holder, heads, counts):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))
    rows = holder(np.arange(60, dtype=np.float32)[:, None], torch.device("cpu"))
    batches = Batches(rows, labels, batch_size=30, least_share=0.3, augment=False, seed=0, heads=heads)
    # All are drawn first, as a later batch must not change an earlier one's indices.
    for batch in list(batches.draw(3, 0)):
        expected = batch.rows[:, 0].long().tolist() * heads
        assert batch.classes.indices.tolist() == expected
        by_label = dict(enumerate(batch.classes.by_class)) or {1: batch.classes}
        for label, classes in by_label.items():
            assert classes.indices.tolist() == expected
            assert classes.labels.tolist() == (labels[expected] == label).tolist()


def test_a_replayed_step_has_each_batchs_indices_and_trains_its_variables(monkeypatch):
    monkeypatch.setattr("wauc.models.products._onednn_is_exact", lambda: False)
    eager, captured = (trainer_for(f"{__name__}:ByRow", {}, {"lr": 0.01}, epochs=2, **FEW_ROWS) for _ in range(2))
    captured.method.recorder = replayed
    torch.testing.assert_close(finish(captured).method.state(), finish(eager).method.state())
    assert captured.method.captured
    assert captured.method.counts.tolist() == [2] * 120
