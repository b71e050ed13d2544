"""`predict --explore`, on synthetic payments."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from deployed import trained_model
from logs import QUICK
from studies import call
from wauc.errors import InputError, InputWarning

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]


def payments(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"risk": random.normal(size=rows), "amount": random.lognormal(3, 1, rows).round(2)})
    frame["shop"] = random.choice(["007", "books", "food"], rows)
    return frame.assign(fraud=(random.random(rows) < expit(2 * frame.risk - 2)).astype(int))


NEW = payments(6000, 1)


@pytest.fixture(scope="module")
def model():
    return trained_model(payments(2000, 0), "fraud", "miss=amount,alarm=5", **QUICK | {"methods": "logistic"})


@pytest.mark.parametrize("capacity", ["none", "20%"])
def test_a_share_of_the_stopped_rows_passes_and_stands_for_the_rest(model, capacity):
    usual, explored = (model.predict(NEW, capacity=capacity, explore=share) for share in (None, "10%"))
    assert list(explored) == [*usual, "label_weight"]
    assert explored[["score", "chance"]].equals(usual[["score", "chance"]])
    drawn = explored.decision != usual.decision
    assert (usual.decision[drawn] == 1).all()
    assert explored.label_weight.tolist() == np.where(drawn, 10, 1 - usual.decision).tolist()
    stopped = usual.decision.sum()
    assert abs(drawn.sum() - 0.1 * stopped) < 4 * np.sqrt(0.09 * stopped)
    extra = usual.chance * NEW.amount - (1 - usual.chance) * 5
    assert explored.attrs["exploring"]["expected_cost"] == pytest.approx(extra[drawn].sum())
    assert explored.attrs["exploring"]["average_cost"] == pytest.approx(0.1 * extra[usual.decision == 1].sum())


def test_a_row_gets_the_same_draw_however_it_comes(model, tmp_path):
    expected = model.predict(NEW, explore=0.3).label_weight
    others = NEW.sample(frac=1, random_state=0).drop(columns="fraud").astype({"risk": "float32"})
    assert model.predict(others, explore="30%").label_weight.sort_index().equals(expected)
    through_json = pd.read_json(io.StringIO(NEW[:500].to_json()))
    assert model.predict(through_json, explore="30%").label_weight.equals(expected[:500])
    assert [model.predict(NEW[at : at + 1], explore=0.3).label_weight.item() for at in range(30)] == [*expected[:30]]
    model.save(tmp_path / "model")
    NEW.assign(label_weight=None).to_csv(tmp_path / "new.csv", index=False)
    done = call("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--explore", "30%")
    assert "expected cost" in done
    assert pd.read_csv(tmp_path / "out.csv").label_weight.tolist() == pytest.approx(expected.tolist())
    again = call(
        "predict", tmp_path / "model", tmp_path / "out.csv", "--out", tmp_path / "2.csv", "--explore", "30%", status=2
    )
    assert "Rename or remove it" in again


@pytest.mark.parametrize("share", [0, "0%", "101%", 5, "5", 1, -0.1, "some", float("nan"), True])
def test_bad_shares_are_refused(model, share):
    with pytest.raises(InputError, match="such as 5%"):
        model.predict(NEW, explore=share)


def test_rows_that_repeat_by_nature_are_drawn_by_their_id():
    rows = NEW.assign(risk=NEW.risk.round(), amount=1).drop(columns="amount")
    model = trained_model(rows[:2000], "fraud", "miss=4,alarm=1", **QUICK | {"methods": "logistic"})
    with pytest.raises(InputError, match="--id"):
        model.predict(rows, explore="10%")
    with pytest.raises(InputError, match="no column 'ref'"):
        model.predict(rows, explore="10%", id="ref")
    weights = model.predict(rows.assign(ref=rows.index), explore="10%", id="ref").label_weight
    assert weights.equals(
        model.predict(rows.assign(Ref=rows.index.map("{:05}".format)), explore=0.1, id="ref").label_weight
    )
    assert weights[rows.risk == 1].mean() == pytest.approx(1, abs=0.3)
    with pytest.warns(InputWarning, match="explored together"):
        model.predict(rows, explore="10%", id="shop")
