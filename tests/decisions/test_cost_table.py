import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from wauc.data.cost_tables import as_spec, read_cost_table, table_for
from wauc.data.roles import Roles
from wauc.decisions.break_even import class_costs, never_best
from wauc.decisions.calibration import Calibration
from wauc.decisions.cost_table import CostTable
from wauc.errors import InputError

CREDIT = "label,approve,review,decline\ngood,0,3,0.2*amount\nbad,amount,3+0.1*amount,0\n"


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "costs.csv").write_text(text, encoding)
    return read_cost_table("costs.csv", path)


def test_cells_are_numbers_ranges_or_arithmetic(tmp_path):
    table = read(tmp_path, CREDIT.replace("good,0,3", "good,0,2..4"))
    assert table.of(lambda name: np.array([100.0]), 1).tolist() == [[[0, 3, 20], [100, 13, 0]]]
    assert str(table).startswith(
        "if the label is good, approve costs 0, review 2 to 4 (uniform), decline 0.2 times amount; if"
    )


def test_a_table_means_the_same_however_it_comes(tmp_path):
    mapping = {"good": {"approve": 0, "decline": 2.5}, "bad": {"approve": 1200, "decline": 0}}
    frame = pd.DataFrame.from_dict(mapping, orient="index")
    tables = [CostTable.parse(as_spec(form)) for form in (mapping, frame, frame.rename_axis("label").reset_index())]
    tables.append(read(tmp_path, "Label;approve;decline\r\n Good ;0;2,5\r\nbad;1.200,00 €;0\r\n\r\n", "utf-16"))
    assert {(str(table.labels), str(table.actions), str(table.matrix.tolist())) for table in tables} == {
        ("['good', 'bad']", "['approve', 'decline']", "[[0.0, 2.5], [1200.0, 0.0]]")
    }


def test_a_file_of_sampled_costs_is_no_table(tmp_path):
    assert read(tmp_path, "label,miss,alarm\na,5,1\nb,6,1\n") is read(tmp_path, "c\n0.9\n0.8\n") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("label,a,b\ngood,0,\nbad,1,0\n", "column 'b', row 2: an empty cell is no cost"),
        ("label,a,b\ngood,0,1\nGood,1,0\n", "'Good' has a row already"),
        ("label,a,b\ngood,0,1+\nbad,1,0\n", "cannot read the cost '1\\+'"),
        (
            "label,a,b\ngood,0,1\nbda,1,0\n",
            "lacks 'bad' and has 'bda'.*data has the labels 'good', 'bad', and the table 'good', 'bda'",
        ),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, expected):
    (path := tmp_path / "costs.csv").write_text(text)
    with pytest.raises(InputError, match=expected):
        table_for("costs.csv", path, Roles(outcomes=["good", "bad"]), list)


def test_the_cost_set_has_the_chances_at_which_the_best_action_changes():
    costs = np.array([[[0, 3, 20], [100, 13, 0.0]]])
    # Approve and review meet at 3 / 90, and review and decline at 17 / 30. The slope falls by 90 and by 30 there.
    values, counts = np.unique(class_costs(costs, np.array([0.9, 0.1]), 100)[1], return_counts=True)
    assert (list(values), list(counts)) == (pytest.approx([1 - 17 / 30, 1 - 3 / 90]), [25, 75])
    assert class_costs(1 - np.eye(4)[None], np.full(4, 0.25), 50).tolist() == [[0.5]] * 4


def test_an_action_may_be_beaten_by_a_mix_of_others_and_by_none_alone():
    assert never_best(np.array([[[0, 6, 10], [10, 6, 0.0]]])) == [1]
    assert never_best(np.array([[[0, 6, 10], [10, 6, 0.0]], [[0, 4, 10], [10, 4, 0]]])) == []


def test_classes_are_calibrated_together():
    random = np.random.default_rng(0)
    logits = random.normal([0, -1, -2, -4], 1.5, (20_000, 4))
    truth = softmax(logits, axis=1)
    labels = (truth.cumsum(axis=1) < random.random((20_000, 1))).sum(axis=1)
    scores = softmax(3 * logits + [1, 4, -2, 9], axis=1)
    calibration = Calibration.fit(labels, scores)
    chances = calibration.chances(scores)
    assert calibration.slope == pytest.approx(1 / 3, abs=0.01)
    assert np.allclose(chances.sum(axis=1), 1)
    assert np.abs(chances - truth).mean() < 0.004
    assert log_loss(labels, chances) <= log_loss(labels, truth) + 1e-4
    doubled = Calibration.fit(np.append(labels, labels[labels == 3]), np.vstack([scores, scores[labels == 3]]))
    assert np.allclose(
        Calibration.fit(labels, scores, 1.0 + (labels == 3)).chances(scores), doubled.chances(scores), atol=1e-3
    )
