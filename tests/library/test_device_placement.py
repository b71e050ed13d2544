"""What a GPU needs of an epoch, checked on meta tensors: they have a device, but no values to wait for."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from wauc.methods import METHOD_NAMES, LossMethod, get_method
from wauc.methods.base import Task
from wauc.methods.gradient import GradientMethod
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults

GRADIENT_METHODS = [name for name in METHOD_NAMES if issubclass(get_method(name), GradientMethod)]
# Within four steps, these reach the branches that the defaults would not.
SHORT_STAGES = {"stage_steps": 1}


class PlacementError(Exception):
    pass


class OnDeviceOnly(TorchDispatchMode):
    """Refuses what would make the host wait for a GPU, or mix the two. Sending data to the device is allowed."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if any(tensor.is_meta for tensor in tensors):
            if any(not tensor.is_meta and tensor.ndim for tensor in tensors):
                raise PlacementError(f"{operation} mixes devices")
            if needs_values(operation, tensors) or kwargs.get("device") == torch.device("cpu"):
                raise PlacementError(f"{operation} waits for the device")
        return operation(*args, **kwargs)


def needs_values(operation, tensors):
    if operation.__name__.startswith(("index.", "index_put")):
        return any(tensor.dtype == torch.bool for tensor in tensors[1:])
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags))


def run_on_meta(method, shape=(5,), members=1, changes=SHORT_STAGES, epochs=2, **options):
    """Epochs of two steps each."""
    options = TrainOptions(epochs=epochs, batch_size=8, hidden=(4,), **options)
    task = Task(
        rows=np.zeros((16, *shape), np.uint8 if len(shape) == 3 else np.float32),
        labels=np.array([1, 0, 0, 0] * 4),
        costs=np.array([0.3, 0.7]) if method.uses_costs else None,
        model=describe_model(options, shape),
        options=options,
        device=torch.device("meta"),
    )
    running = method(task, [defaults(method.search_space(options)) | changes] * members)
    with OnDeviceOnly():
        for epoch in range(epochs):
            running.run_epoch(epoch)
    return running


def trained_on_device(method):
    return method.steps_done == method.total_steps and all(tensor.is_meta for tensor in method.state() if tensor.ndim)


@pytest.mark.parametrize("name", GRADIENT_METHODS)
def test_every_method_stays_on_the_device(name):
    method = get_method(name)
    assert trained_on_device(run_on_meta(method, members=2 if method.stackable else 1))


def test_the_penalty_problem_and_weight_averaging_stay_on_the_device():
    method = run_on_meta(get_method("wauc-gau"), changes={"inner": "penalty"}, optimizer="sgd", average_weights=True)
    assert trained_on_device(method)


@pytest.mark.parametrize(("name", "model"), [("wauc-gau", "resnet18"), ("ppd-sg", "cnn"), ("aucm", "cnn")])
def test_augmented_images_stay_on_the_device(name, model):
    method = run_on_meta(get_method(name), (3, 32, 32), epochs=1, model=model, optimizer="sgd", input_size=40)
    assert trained_on_device(method)


@pytest.mark.parametrize(
    ("faulty_loss", "complaint"),
    [
        (lambda logits, labels: logits.sum() / labels.sum().item(), "waits"),
        (lambda logits, labels: logits.sum() if labels.any() else logits.mean(), "waits"),
        (lambda logits, labels: logits[labels == 1].mean(), "waits"),
        (lambda logits, labels: logits.cpu().sum(), "waits"),
        (lambda logits, labels: logits @ torch.ones(len(labels)), "mixes"),
    ],
    ids=["item", "branch", "boolean mask", "copy to the host", "tensor made on the host"],
)
def test_the_check_catches(faulty_loss, complaint):
    class Faulty(LossMethod):
        def loss(self, logits, classes):
            return faulty_loss(logits, classes.labels)

    with pytest.raises(PlacementError, match=complaint):
        run_on_meta(Faulty)
