import numpy as np
import torch

from wauc.training.augment import draw_transforms, transform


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
