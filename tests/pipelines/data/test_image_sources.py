"""CIFAR's layouts, filled with synthetic pixels, and users' class folders."""

import hashlib
import io
import os
import pickle
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from samples import prepared
from wauc.data.dataset import SPLITS
from wauc.data.images.files import read_image
from wauc.data.splitting import splits
from wauc.errors import InputError
from wauc_pipelines.data.cifar import long_tail_sizes
from wauc_pipelines.data.cifar_sources import EDITIONS, read_pool

BATCHES = {"cifar10": [*(f"data_batch_{at}" for at in range(1, 6)), "test_batch"], "cifar100": ["train", "test"]}


def pool(kind):
    images = np.random.default_rng(0).integers(256, size=(600, 3, 32, 32), dtype=np.uint8)
    images[-1] = images[2]
    return images, np.arange(600) % EDITIONS[kind].classes


def png(image):
    content = io.BytesIO()
    Image.fromarray(image.transpose(1, 2, 0)).save(content, "png")
    return content.getvalue()


def write_archive(folder, kind, binary=False):
    folder.mkdir(exist_ok=True)
    edition, path = EDITIONS[kind], folder / EDITIONS[kind].archives[binary]
    parts = (np.split(it, len(BATCHES[kind])) for it in pool(kind))
    with tarfile.open(path, "w:gz") as archive:
        for name, images, classes in zip(BATCHES[kind], *parts, strict=True):
            rows = images.reshape(len(images), -1)
            content = pickle.dumps({"data": rows, edition.label_keys[0]: classes.tolist()}, protocol=2)
            if binary:
                labels = [classes // 5, classes] if kind == "cifar100" else [classes]
                content = np.column_stack([*labels, rows]).astype(np.uint8).tobytes()
            member = tarfile.TarInfo(f"batches/{name}{'.bin' * binary}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def write_folders(folder, images, names):
    for at, (image, name) in enumerate(zip(images, names, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / f"{at:04}.png").write_bytes(png(image))


@pytest.mark.parametrize("kind", EDITIONS)
def test_every_layout_gives_the_same_pool(kind, tmp_path):
    images, classes = pool(kind)
    archive = write_archive(tmp_path / "python", kind)
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path / "unpacked", filter="data")
    (tmp_path / "hub").mkdir()
    table = pa.table({"img": [{"bytes": png(it), "path": ""} for it in images], EDITIONS[kind].label_keys[1]: classes})
    pq.write_table(table[:500], tmp_path / "hub/train-00000-of-00001.parquet")
    pq.write_table(table[500:], tmp_path / "hub/test-00000-of-00001.parquet")
    for source in (
        archive,
        archive.parent,
        write_archive(tmp_path / "bin", kind, True),
        tmp_path / "unpacked",
        tmp_path / "hub",
    ):
        for read, expected in zip(read_pool(EDITIONS[kind], source), (images, classes), strict=True):
            np.testing.assert_array_equal(read, expected)
    write_folders(tmp_path / "folders", images, map(str, classes))
    np.testing.assert_array_equal(read_pool(EDITIONS[kind], tmp_path / "folders")[0], images)


def test_the_long_tail_has_the_papers_counts():
    classes = np.repeat(range(10), long_tail_sizes("cifar10", 0.01))
    train = classes[splits.stratified(classes, (0.7, 0.15, 0.15), 0) == 0]
    assert [len(train), *(np.sum(train == it) for it in (2, 1, 3))] == [10_417, 1509, 2517, 904]
    assert long_tail_sizes("cifar100", 0.01)[::99] == [600, 10]


@pytest.mark.slow
def test_an_absent_archive_is_downloaded_and_no_image_is_in_two_splits(tmp_path, monkeypatch):
    import torchvision

    archive = write_archive(tmp_path / "served", "cifar10")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(
            torchvision.datasets.CIFAR10, "url", f"http://127.0.0.1:{server.server_port}/{archive.name}"
        )
        with pytest.raises(InputError, match=r"cannot download .* Set sources\.cifar10"):
            prepared(tmp_path / "study", {}, "cifar10-lt-1")
        monkeypatch.setattr(torchvision.datasets.CIFAR10, "tgz_md5", hashlib.md5(archive.read_bytes()).hexdigest())
        data = prepared(tmp_path / "study", {}, "cifar10-lt-1")
        server.shutdown()
    images = [image.tobytes() for split in SPLITS for image in data.array(split, "x")]
    assert len(images) == len(set(images)) == 599
    assert any("Table 4 has 1,508 / 8,907" in note for note in data.notes)


def test_a_pickle_cannot_run_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name in BATCHES["cifar100"]:
        (tmp_path / name).write_bytes(pickle.dumps(Planted()))
    with pytest.raises(InputError, match="no CIFAR batch does"):
        read_pool(EDITIONS["cifar100"], tmp_path)
    assert not (tmp_path / "ran").exists()


def test_class_folders(tmp_path):
    write_folders(tmp_path / "pets", pool("cifar10")[0][:40], ["Cat", "dog", "dog", "fish"] * 10)
    settings = {"path": str(tmp_path / "pets"), "image_size": 16}
    assert prepared(tmp_path / "study", settings).classes == 3
    data = prepared(tmp_path / "study", settings | {"positive": "cat"})
    assert (data.shape, sum(it["positives"] for it in data.counts.values())) == ((3, 16, 16), 10)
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
