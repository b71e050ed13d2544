"""A new kind of column needs one class and one entry in KINDS, and its values need not be floats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import wauc
from samples import SMALL_TREES
from wauc.data.columns import KINDS, Column, Number
from wauc.data.encoding import Step
from wauc.errors import InputWarning


def redness(colours):
    return np.array([int(colour[1:3], 16) / 255 for colour in colours])


class Redness(Step):
    width = 1

    def __call__(self, values):
        return redness(values)[:, None]


@dataclass(frozen=True)
class Colour(Column):
    kind = "colour"

    @classmethod
    def recognises(cls, sheet, name):
        return all(cell.startswith("#") for cell in sheet.sample(name).to_pylist())

    @classmethod
    def learn(cls, sheet, name, warnings):
        return cls(name), cls(name).read(sheet)[0]

    def read(self, sheet):
        return np.array(sheet.text(self.name).to_pylist(), object), {}

    def steps(self, at, values, labels, style, columns, weights=None):
        return [Redness(at)]

    def keys(self, values):
        return np.array([float(int(colour[1:], 16)) for colour in values])

    def measure(self, values):
        return redness(values)

    def typical(self, values, weights=None):
        return "#808080"

    def bins(self, values, weights):
        return Number(self.name).bins(redness(values), weights)


@pytest.fixture
def registered():
    KINDS.insert(0, Colour)
    yield
    KINDS.remove(Colour)


@pytest.mark.usefixtures("registered")
def test_it_is_recognised_stored_learnt_from_explained_and_watched(tmp_path, capsys):
    random = np.random.default_rng(0)
    colours = [f"#{code:06x}" for code in random.integers(1 << 24, size=1000)]
    frame = pd.DataFrame(
        {"paint": colours, "size": random.random(1000), "y": random.random(1000) < redness(colours) ** 4}
    )
    report = wauc.compare(frame, "y", "0.5", methods="logistic,forest,ensemble", trials=1, folds=2, set=SMALL_TREES)
    assert "Read as colour: paint" in capsys.readouterr().err
    assert (report.results.auc.min() > 0.8, report.details["columns"].column[0]) == (True, "paint")
    report.model.save(tmp_path / "model")
    with pytest.warns(InputWarning, match="paint: 100% of the rows are above"):
        scored = wauc.load_model(tmp_path / "model").predict(frame[:99].assign(paint="#ff0000"), explain=1)
    assert {*scored.reason_1} == {"paint = #ff0000 (raises the score)"}
