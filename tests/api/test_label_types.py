"""Where the actions are the classes, a decision is a value of the label: from `compare` to `monitor`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wauc
from deployed import trained_model
from studies import call
from wauc.data.champion import Challenge
from wauc.data.table.frames import read_frame
from wauc.data.table.labels import read_classes
from wauc.deploy.champion import as_champion
from wauc.settings.datasets import Dialect

pytestmark = pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")

QUICK = {"methods": "logistic", "folds": 2, "trials": 1, "refit": False}


def graded(classes, seed):
    random = np.random.default_rng(seed)
    places = random.integers(0, len(classes), 300)
    return pd.DataFrame({"x": places + random.normal(0, 0.2, 300), "grade": np.array(classes)[places]})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained on a CSV file, which has no types."""
    folder = tmp_path_factory.mktemp("grades")
    graded([2, 9, 10], 0).to_csv(folder / "grades.csv", index=False)
    trained_model(folder / "grades.csv", "grade", "errors", **QUICK).save(folder / "model")
    return wauc.load_model(folder / "model")


def test_whole_numbers_are_decided_as_such_and_in_order(model):
    later = graded([2, 9, 10], 1)
    predicted = model.predict(later)
    assert list(predicted) == ["score", "decision", "chance_2", "chance_9", "chance_10"]
    assert (predicted.decision == later.grade).mean() > 0.95
    assert model.predict(later, capacity="10=5%").decision.value_counts()[10] == 15
    assert wauc.recalibrate(model, later).predict(later).decision.dtype == np.int64


def test_a_cost_table_keeps_the_type_only_if_all_its_actions_are_classes(model):
    later = graded([2, 9, 10], 1)
    distances = {label: {action: abs(label - action) for action in (10, 2, 9)} for label in (10, 2, 9)}
    assert (model.predict(later, costs=distances).decision == later.grade).mean() > 0.95
    with_review = {label: costs | {"review": 0.5} for label, costs in distances.items()}
    assert "10" in set(model.predict(later, costs=with_review).decision)


def test_the_command_writes_the_type_and_the_monitor_reads_it(model, tmp_path):
    model.save(tmp_path / "model")
    graded([2, 9, 10], 1).to_parquet(tmp_path / "later.parquet")
    call("predict", tmp_path / "model", tmp_path / "later.parquet", "--out", tmp_path / "out.parquet")
    decided = pd.read_parquet(tmp_path / "out.parquet")
    assert (decided.decision == decided.grade).mean() > 0.95
    assert "decisions are those in the column 'decision'" in str(wauc.monitor(model, decided))


def test_the_monitor_takes_no_flawless_decisions_for_a_persons(model):
    places = np.repeat([0, 1, 2, model.passing], [40, 40, 40, 30])
    later = pd.DataFrame({"x": places + np.linspace(0, 0.1, 150), "grade": np.array([2, 9, 10])[places]})
    assert "knows more" not in str(wauc.monitor(model, later.join(model.predict(later))))


def test_a_champion_whose_classes_stand_in_another_order_gives_each_its_chance(model):
    sheet = read_frame(graded([2, 9, 10], 1), Dialect())
    classes = read_classes(sheet, "grade", [])
    # As if the model had learnt these names, in the order of their text.
    earlier = replace(model, roles=replace(model.roles, outcomes=["10", "2", "9"], label_type=""))
    everything = np.ones(len(sheet), bool)
    challenge = Challenge(
        sheet=sheet, classes=classes, known_labels=None, is_ripe=everything, is_named_test=everything, id_column=None
    )
    chances = as_champion(earlier)(challenge, []).chances
    assert (chances.argmax(axis=1) == (classes.codes - 1) % 3).mean() > 0.95


def test_a_class_named_null_is_decided_priced_and_monitored():
    names = ["east", "null", "west"]
    costs = pd.DataFrame(1 - np.eye(3), names, names)
    model = trained_model(graded(names, 0), "grade", costs, **QUICK)
    later = graded(names, 1)
    decided = later.join(model.predict(later))
    assert (decided.decision == decided.grade).mean() > 0.95
    monitored = wauc.monitor(model, decided)
    assert "decisions are those in the column 'decision'" in str(monitored)
    assert monitored.rows == len(later)
