from types import SimpleNamespace

import numpy as np
import pytest

from samples import prepared
from wauc_pipelines.analyses import rates


def test_the_gap_is_that_of_the_loss_over_all_pairs():
    random = np.random.default_rng(0)
    labels = np.arange(60) % 4 == 0
    rows = random.normal(size=(60, 3)) + labels[:, None]
    loss, weights = rates.SquareLoss(rows, labels), random.normal(size=3)

    def over_pairs(at):
        return np.mean(
            [(1 - at @ (positive - negative)) ** 2 for positive in rows[labels] for negative in rows[~labels]]
        )

    assert loss.gap(weights) == pytest.approx(over_pairs(weights) - over_pairs(loss.optimum))


@pytest.mark.slow
def test_every_learners_gap_falls_with_more_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(rates, "_SIZES", np.array([256, 8192]))
    gaps = rates._gaps(SimpleNamespace(data=prepared(tmp_path, {"at_least": 2}, "randhie")))
    assert list(gaps) == ["pdsg", "pdsg-l1", "fsauc", "opauc"]
    assert all(0 < many < few / 5 for few, many in gaps.values())
