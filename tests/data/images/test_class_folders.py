"""Users' folders of images, one for each class. The pixels are synthetic."""

import numpy as np
import pytest
from PIL import Image

from samples import prepared
from studies import call
from wauc.data.images.pixels import read_image
from wauc.errors import InputError


def test_class_folders(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(40, 32, 32, 3), dtype=np.uint8)
    for index, name in enumerate(["Cat", "dog", "dog", "fish"] * 10):
        (tmp_path / "pets" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[index]).save(tmp_path / "pets" / name / f"{index:04}.png")
    settings = {"path": str(tmp_path / "pets"), "image_size": 16}
    assert prepared(tmp_path / "study", settings).classes == 3
    data = prepared(tmp_path / "study", settings | {"positive": "cat"})
    assert (data.shape, sum(counts["positives"] for counts in data.counts.values())) == ((3, 16, 16), 10)
    (tmp_path / "pets/dog/broken.jpg").write_text("no image")
    with pytest.raises(InputError, match=r"broken\.jpg"):
        prepared(tmp_path / "study", settings | {"positive": "cat"})


def test_transparency_lies_on_white_and_exif_turns_an_image(tmp_path):
    Image.new("RGBA", (8, 8), (10, 20, 30, 0)).save(tmp_path / "a.png")
    Image.new("P", (8, 8), 0).save(tmp_path / "b.png", transparency=0)
    assert [read_image(tmp_path / name, (3, 8, 8)).min() for name in ("a.png", "b.png")] == [255, 255]
    pixels, exif = np.arange(64, dtype=np.uint8).reshape(8, 8), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "c.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "c.png", (1, 8, 8))[0], np.rot90(pixels, -1))


@pytest.mark.parametrize(("kind", "white", "suffix"), [("u2", 4095, "png"), ("i4", 10**6, "tif"), ("f4", 0.02, "tif")])
def test_deep_images_keep_their_range_and_a_linked_class_is_read(kind, white, suffix, tmp_path):
    ramp = np.linspace(0, 1, 64).reshape(8, 8)
    for folder, brightness in (("images/yes", 1), ("elsewhere", 0.5)):
        (tmp_path / folder).mkdir(parents=True)
        for index in range(8):
            Image.fromarray((ramp * white * brightness).astype(kind)).save(tmp_path / folder / f"{index}.{suffix}")
    (tmp_path / "images/no").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "images/yes/loop").symlink_to(tmp_path / "images")
    data = prepared(tmp_path / "study", {"path": str(tmp_path / "images"), "image_size": 8})
    assert data.rows == 16
    for image, label in zip(data.everything("x"), data.everything("y"), strict=True):
        np.testing.assert_allclose(image[0], 255 * ramp * (1 if label else 0.5), atol=0.6)
    dim = data.everything("x")[data.everything("y") == 0][0]
    assert np.array_equal(read_image(tmp_path / f"elsewhere/0.{suffix}", (3, 8, 8), data.levels), dim)


def test_no_copy_of_an_image_is_in_two_splits(tmp_path):
    originals = np.random.default_rng(0).integers(256, size=(120, 8, 8), dtype=np.uint8)
    for index in range(180):
        (folder := tmp_path / "images" / ("yes" if index % 2 else "no")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(originals[index % 120]).save(folder / f"{index}.png")
    data = prepared(tmp_path / "study", {"path": str(tmp_path / "images"), "image_size": 8})
    by_split = [{image.tobytes() for image in data.array(split, "x")} for split in ("train", "val", "test")]
    assert sum(map(len, by_split)) == len(set.union(*by_split)) == 120


def test_an_option_that_a_folder_of_images_lacks_is_named(tmp_path):
    (tmp_path / "images/c3").mkdir(parents=True)
    (tmp_path / "images/c3/a.png").touch()
    options = ["--positive", "c3", "--group", "patient", "--out", "study"]
    assert "takes no `group`" in call("compare", "images", *options, cwd=tmp_path, status=2)
