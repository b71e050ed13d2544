"""ResNet-18 against torchvision's.

Gradients are compared in float64. In float32, rounding switches a few ReLUs, which hides small mistakes.
"""

import copy

import pytest
import torch
from torch.nn import functional

from wauc.errors import InputError
from wauc.models import resnet18
from wauc.models.convolution import Convolution
from wauc.models.products import product
from wauc.training.process import tune_process

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def seeded_and_tuned():
    torch.manual_seed(0)
    # As in a worker. Otherwise much of the time goes on faulting freed memory in again.
    tune_process(threads=torch.get_num_threads())


@pytest.fixture(scope="module")
def original():
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.resnet18(num_classes=1)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for tensor, mean in ((module.weight, 0.8), (module.bias, 0), (module.running_mean, 0)):
                torch.nn.init.normal_(tensor, mean, 0.4)
    return model


def pair(original, image_size=32, dtype=torch.float32):
    return resnet18(image_size, original.state_dict()).to(dtype), copy.deepcopy(original).to(dtype)


def error(values, reference):
    return float((values - reference).detach().norm() / reference.detach().norm())


def with_gradients(function, *inputs):
    outputs = function(*inputs)
    direction = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0)).to(outputs)
    return outputs, *torch.autograd.grad(outputs, inputs, direction)


@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (3, 2), (1, 2)])
@pytest.mark.parametrize("height", range(1, 10))
def test_convolution_and_its_gradients_are_right_to_float32_rounding(height, taps, stride):
    def exact(maps, weight):
        return functional.conv2d(maps.double(), weight.double().permute(3, 2, 0, 1), None, stride, taps // 2)

    convolution = Convolution(32, 48, taps, stride)
    for width in (height, 10 - height):
        inputs = torch.randn(20, 32, height, width, requires_grad=True), convolution.weight
        ours = with_gradients(lambda maps, _: convolution(maps), *inputs)
        assert max(map(error, ours, with_gradients(exact, *inputs))) < 1e-5


def test_products_keep_float32_digits_and_leave_torch_settings_alone():
    before = torch.backends.mkldnn.matmul.fp32_precision
    inputs = [torch.randn(4, 256, 256, requires_grad=True) for _ in range(2)]
    exact = with_gradients(lambda left, right: left.double() @ right.double(), *inputs)
    assert max(map(error, with_gradients(product, *inputs), exact)) < 1e-6
    assert torch.backends.mkldnn.matmul.fp32_precision == before


def test_float32_outputs_and_gradients_match(original):
    images = torch.randn(32, 3, 32, 32, requires_grad=True)
    ours, stock = pair(original)
    expected = with_gradients(lambda batch: stock(batch)[:, 0], images)
    outputs, gradients = map(error, with_gradients(ours, images), expected)
    assert outputs < 1e-4
    assert gradients < 0.05


@pytest.mark.parametrize(
    ("built_for", "height", "width"), [(32, 32, 32), (64, 64, 64), (8, 8, 8), (28, 28, 28), (40, 20, 40)]
)
def test_training_steps_end_at_torchvision_weights(original, built_for, height, width):
    images = torch.randn(4, 3, height, width).double()
    labels = torch.tensor([0.0, 1.0] * 2).double()
    ours, stock = pair(original, built_for, torch.float64)
    for model in (ours, stock):
        # Only the usual size takes several steps. In a single one, momentum would only scale the rate.
        steps, momentum = (3, 0.9) if built_for == 32 else (1, 0)
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum, nesterov=momentum > 0, fused=model is ours)
        for _ in range(steps):
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(model(images).flatten(), labels).backward()
            optimizer.step()
    start = original.state_dict()
    reached = ours.torchvision_weights()
    for name, weight in stock.state_dict().items():
        # In place, as these tensors are large.
        difference = reached[name].sub_(weight).double().norm()
        update = weight.sub_(start[name]).double().norm()
        assert difference / update < 1e-7, name


@torch.no_grad()
def test_one_model_evaluates_images_of_any_size(original):
    ours, stock = (model.eval() for model in pair(original))
    for shape in ((4, 3, 32, 32), (1, 3, 32, 32), (2, 3, 64, 64), (2, 3, 17, 45), (2, 3, 1, 1), (1, 3, 100, 100)):
        images = torch.randn(shape)
        assert error(ours(images), stock(images)[:, 0]) < 1e-4, shape
    assert ours(torch.empty(0, 3, 32, 32)).shape == (0,)


def test_training_can_follow_inference_mode():
    convolution, maps = Convolution(2, 2, 3, 1).double(), torch.randn(2, 2, 7, 5).double()
    with torch.inference_mode():
        convolution(maps)
    convolution(maps).sum().backward()
    assert convolution.weight.grad.all()


def test_weights_convert_back_unchanged_though_dead_taps_are_not_parameters(original):
    ours, stock = pair(original)
    stock.load_state_dict(ours.torchvision_weights())
    torch.testing.assert_close(stock.state_dict(), original.state_dict(), rtol=0, atol=0)
    assert sum(weight.numel() for weight in ours.parameters()) < 4.3e6


def test_a_head_of_many_classes_is_replaced(original):
    weights = original.state_dict() | {"fc.weight": torch.zeros(1000, 512), "fc.bias": torch.zeros(1000)}
    converted = resnet18(32, weights).torchvision_weights()
    assert converted["fc.weight"].shape == (1, 512)
    assert torch.equal(converted["conv1.weight"], weights["conv1.weight"])


def test_other_weights_are_refused(original):
    with pytest.raises(InputError, match="not the weights of a ResNet-18"):
        resnet18(32, original.state_dict() | {"layer1.0.conv1.weight": torch.zeros(3)})


def test_autocast_and_the_compiler_get_plain_convolutions(original):
    ours, stock = (model.eval() for model in pair(original))
    images, graphs = torch.randn(4, 3, 32, 32), []
    expected = stock(images)[:, 0]
    with torch.autocast("cpu", torch.bfloat16):
        assert error(ours(images), expected) < 0.05

    def record(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    assert error(torch.compile(ours, backend=record, fullgraph=True)(images), expected) < 1e-4
    assert sum(node.target is functional.conv2d for node in graphs[0].graph.nodes) == 20
