"""CIFAR's layouts, filled with synthetic pixels."""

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

from folders import unpack
from samples import prepared
from wauc.data.dataset import SPLITS
from wauc.data.splitting import splits
from wauc.errors import InputError
from wauc_pipelines.data.cifar import long_tail_sizes
from wauc_pipelines.data.cifar_sources import EDITIONS, read_pool

BATCHES = {"cifar10": [*(f"data_batch_{at}" for at in range(1, 6)), "test_batch"], "cifar100": ["train", "test"]}

# Enough for each of CIFAR-100's classes, and a multiple of both editions' batches.
IMAGES = 120


def pool(kind):
    images = np.random.default_rng(0).integers(256, size=(IMAGES, 3, 32, 32), dtype=np.uint8)
    images[-1] = images[2]
    return images, np.arange(IMAGES) % EDITIONS[kind].classes


def png(image):
    content = io.BytesIO()
    Image.fromarray(image.transpose(1, 2, 0)).save(content, "png")
    return content.getvalue()


def write_archive(folder, kind, binary=False):
    folder.mkdir(exist_ok=True)
    edition = EDITIONS[kind]
    path = folder / (edition.binary_archive if binary else edition.python_archive)
    parts = (np.split(array, len(BATCHES[kind])) for array in pool(kind))
    with tarfile.open(path, "w:gz") as archive:
        for name, images, classes in zip(BATCHES[kind], *parts, strict=True):
            rows = images.reshape(len(images), -1)
            content = pickle.dumps({"data": rows, edition.pickle_key: classes.tolist()}, protocol=2)
            if binary:
                labels = [classes // 5, classes] if kind == "cifar100" else [classes]
                content = np.column_stack([*labels, rows]).astype(np.uint8).tobytes()
            member = tarfile.TarInfo(f"batches/{name}.bin" if binary else f"batches/{name}")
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
    unpack(archive, tmp_path / "unpacked")
    (tmp_path / "hub").mkdir()
    cells = [{"bytes": png(image), "path": ""} for image in images]
    table = pa.table({"img": cells, EDITIONS[kind].parquet_column: classes})
    pq.write_table(table[:100], tmp_path / "hub/train-00000-of-00001.parquet")
    pq.write_table(table[100:], tmp_path / "hub/test-00000-of-00001.parquet")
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
    assert [len(train), *(np.sum(train == label) for label in (2, 1, 3))] == [10_417, 1509, 2517, 904]
    assert long_tail_sizes("cifar100", 0.01)[::99] == [600, 10]


@pytest.mark.slow
def test_an_absent_archive_is_downloaded_and_no_image_is_in_two_splits(tmp_path, monkeypatch):
    import torchvision

    archive = write_archive(tmp_path / "served", "cifar10")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(
            torchvision.datasets.CIFAR10, "url", f"http://127.0.0.1:{server.server_port}/{archive.name}"
        )
        with pytest.raises(InputError, match=r"cannot download .* Set sources\.cifar10"):
            prepared(tmp_path / "study", {}, "cifar10-lt-1")
        monkeypatch.setattr(torchvision.datasets.CIFAR10, "tgz_md5", hashlib.md5(archive.read_bytes()).hexdigest())
        data = prepared(tmp_path / "study", {}, "cifar10-lt-1")
        server.shutdown()
    images = [image.tobytes() for split in SPLITS for image in data.array(split, "x")]
    assert len(images) == len(set(images)) == IMAGES - 1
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


def test_a_subset_of_the_paper_is_known_by_its_set_of_classes(tmp_path):
    sources = {"cifar10": str(write_archive(tmp_path / "raw", "cifar10"))}

    def notes(positive):
        return " ".join(prepared(tmp_path / "study", {"kind": "cifar10", "positive": positive}, sources=sources).notes)

    assert "Table 4 has 904 / 9,511" in notes([3, 3])
    assert "Table 4" not in notes([3, 4])
