"""ResNet-18 against torchvision's, and the augmentation of its images.

Gradients are compared in float64. In float32, rounding switches a few ReLUs, which hides small mistakes.
"""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from wauc.errors import InputError
from wauc.models import resnet18
from wauc.models.convolution import Convolution
from wauc.models.products import product
from wauc.training.augment import draw_transforms, transform

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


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
    outputs, gradients = map(error, with_gradients(ours, images), with_gradients(lambda it: stock(it)[:, 0], images))
    assert outputs < 1e-4
    assert gradients < 0.05


@pytest.mark.parametrize(
    ("built_for", "height", "width"), [(32, 32, 32), (64, 64, 64), (8, 8, 8), (28, 28, 28), (40, 20, 40)]
)
def test_training_steps_end_at_torchvision_weights(original, built_for, height, width):
    images, labels = torch.randn(6, 3, height, width).double(), torch.tensor([0.0, 1.0] * 3).double()
    ours, stock = pair(original, built_for, torch.float64)
    for model in (ours, stock):
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, nesterov=True, fused=model is ours)
        for _ in range(3 if built_for == 32 else 1):
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(model(images).flatten(), labels).backward()
            optimizer.step()
    start, reached = original.state_dict(), ours.torchvision_weights()
    for name, weight in stock.state_dict().items():
        assert error((reached[name] - start[name]).double(), (weight - start[name]).double()) < 1e-7, name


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


def test_transforms_flip_shift_and_turn_exactly():
    images = torch.randint(256, (1, 3, 8, 8), dtype=torch.uint8)
    maps = torch.tensor(
        [[[1, 0, 0], [0, 1, 0]], [[-1, 0, 0], [0, 1, 0]], [[1, 0, 0.5], [0, 1, 0]], [[0, -1, 0], [1, 0, 0]]]
    )
    shifted = torch.cat([images[..., 2:], images[..., 6:].flip(3)], dim=3)
    expected = torch.cat([images, images.flip(3), shifted, images.rot90(1, (2, 3))])
    assert torch.equal(transform(images.expand(4, -1, -1, -1), maps), expected.float())


def test_drawn_transforms_are_small_rigid_motions_even_of_oblong_images():
    maps = draw_transforms(np.random.default_rng(0), 1000, 20, 40)
    sides = np.array([40, 20])
    in_pixels = maps[:, :, :2] * sides[:, None] / sides
    assert np.allclose(in_pixels @ in_pixels.mT, np.eye(2), atol=1e-6)
    assert 0.45 < np.mean(np.linalg.det(in_pixels) < 0) < 0.55
    assert 14 < np.degrees(np.arccos(in_pixels[:, 1, 1])).max() < 15.01
    assert 0.24 < np.abs(maps[:, :, 2]).max() <= 0.25
