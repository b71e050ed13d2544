"""The benchmark beside LibAUC, on synthetic images and without LibAUC."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.beside_libauc.__main__ import table
from benchmarks.beside_libauc.contenders import CONTENDERS, Contender
from benchmarks.beside_libauc.protocol import MAX_FPR, Split, Splits, Trained, measure
from benchmarks.beside_libauc.runs import Bench
from wauc.metrics import pauc


@pytest.fixture
def bench(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (3, 16, 3, 8, 8), dtype=np.uint8)
    labels = np.arange(16, dtype=np.int8) % 2
    return Bench(Splits(*(Split(of_split, labels) for of_split in images)), tmp_path, epochs=1, batch_size=8)


def test_its_partial_auc_is_the_one_that_wauc_reports():
    random = np.random.default_rng(0)
    labels = random.random(200) < 0.3
    scores = (labels + random.normal(size=200)).round(1)
    assert measure(labels, scores)["pauc"] == pytest.approx(pauc(labels, scores, MAX_FPR))


def test_our_side_trains_and_each_part_of_its_time_is_counted(bench):
    (aucm,) = [contender for contender in CONTENDERS if contender.name == "aucm"]
    result = bench.result(aucm, aucm.settings[0], seed=0)
    (epoch,) = result["history"]
    assert result["validation"] == epoch["auc"] == -epoch["objective"]
    assert all(seconds > 0 for seconds in result["cpu_seconds"].values())


def test_validation_chooses_the_settings_and_no_run_is_trained_twice(bench):
    trained = []

    def train(run, splits, watch):
        """The setting that is better on the validation rows is the worse on the test rows."""
        trained.append((run.settings["sign"], run.seed))
        return Trained([{"auc": 0.5 + 0.1 * run.settings["sign"]}], -run.settings["sign"] * splits.test.labels)

    contender = Contender("made-up", "auc", train, [{"sign": -1}, {"sign": 1}])
    bench.compare([contender], seeds=2)
    results = bench.compare([contender], seeds=3)
    assert trained == [(-1, 0), (1, 0), (1, 1), (1, 2)]
    assert "| made-up | sign 1 | 0.000 ± 0.000 | " in table(results)

    replace(bench, epochs=2).compare([contender], seeds=1)
    assert len(trained) == 6
