import numpy as np
import pytest
import torch

from wauc.models.rows import Rows
from wauc.training.batches import Batches, Classes

CPU = torch.device("cpu")


def numbered(positives, rows=1_000, *, batch_size=50, least_share=0.2, seed=0):
    """Batches of rows that hold their own index. The first rows are the positives."""
    table = Rows(np.arange(rows, dtype=np.float32)[:, None], CPU)
    labels = np.arange(rows) < positives
    return Batches(table, labels, batch_size=batch_size, least_share=least_share, augment=True, seed=seed)


def indices(batches, count, *stream):
    return np.array([batch.rows[:, 0].numpy() for batch in batches.draw(count, *stream)], dtype=int)


@pytest.mark.parametrize(
    ("positives", "least_share", "expected"),
    [(30, 0.2, 10), (400, 0.2, 20), (980, 0.2, 40), (100, 0, 5), (1, 0, 1), (999, 0, 49)],
)
def test_every_batch_holds_the_same_share_with_true_labels(positives, least_share, expected):
    for batch in numbered(positives, least_share=least_share).draw(20, 0):
        assert batch.classes.labels.tolist() == (batch.rows[:, 0] < positives).tolist()
        assert batch.classes.labels.sum() == expected


def test_an_epoch_at_the_natural_ratio_visits_every_row_once():
    batches = numbered(100, least_share=0)
    assert sorted(indices(batches, batches.per_epoch, 0).ravel()) == list(range(1_000))


def test_oversampled_rows_come_equally_often_in_a_long_draw():
    counts = np.bincount(indices(numbered(30), 1_500, 0).ravel())
    assert set(counts[:30]) == {500}
    assert np.ptp(counts[30:]) <= 1


def test_a_batch_is_no_larger_than_the_data():
    assert indices(numbered(3, rows=12, batch_size=256), 1, 0).shape == (1, 12)


def test_batches_depend_on_the_seed_and_stream_alone():
    used = numbered(100)
    first, *others = (indices(used, 3, *stream) for stream in [(0,), (1,), (0, 0)])
    assert np.array_equal(first, indices(used, 3, 0))
    assert not any(np.array_equal(first, other) for other in [*others, indices(numbered(100, seed=1), 3, 0)])


def test_memory_mapped_rows_are_not_copied(tmp_path):
    np.save(tmp_path / "rows.npy", np.ones((10, 3), dtype=np.float32))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert Rows(mapped, CPU).tensor.data_ptr() == mapped.ctypes.data


def test_the_mean_of_an_absent_class_is_zero():
    classes, values = Classes(torch.zeros(2)), torch.tensor([1.0, 3.0])
    assert (classes.positive_mean(values).item(), classes.negative_mean(values).item()) == (0, 2)
