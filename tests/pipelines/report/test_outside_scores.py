import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from samples import write_csv
from studies import call
from wauc.errors import InputError
from wauc.metrics import optimal_thresholds
from wauc.settings.datasets import Dialect
from wauc_pipelines.report.outside_scores import evaluate_file


def test_evaluate_scores_any_models_file(tmp_path):
    random = np.random.default_rng(0)
    labels = random.random(200) < 0.3
    margins = (labels + random.normal(size=200)).round(2)
    rows = [[str(label), str(margin).replace(".", ",")] for label, margin in zip(labels, margins, strict=True)]
    path = write_csv(tmp_path / "a.csv", [["Y", "Margin"], *rows], delimiter=";")
    output = call("evaluate", path, "--label", "y", "--score", "margin", "--costs", "miss=9,alarm=1", "--json")
    metrics = json.loads(output.splitlines()[-1])
    least = min(9 * (labels & (margins <= cut)).sum() + (~labels & (margins > cut)).sum() for cut in (-9, *margins))
    assert metrics["auc"] == pytest.approx(roc_auc_score(labels, margins))
    assert metrics["cost_oracle"] == pytest.approx(least / 2000)
    assert metrics["money_lost"] == pytest.approx(2000 * metrics["cost"])
    assert least < metrics["money_lost"] < 1.3 * least
    assert metrics["wauc"] is None


def evaluate(path, frame, costs, validation=None):
    frame.to_csv(path, index=False)
    return evaluate_file(path, validation, "y", ["score"], [], costs, Dialect())["score"]


def noise(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"y": np.arange(120) % 6 == 0, "score": random.random(120), "amount": 5.0})


@pytest.mark.parametrize("costs", ["miss=5,alarm=1", "fn=amount,fp=1,known=no", "beta(10,2)"])
def test_scores_that_are_noise_save_nothing_on_average(tmp_path, costs):
    columns = {f"score{seed}": noise(seed).score for seed in range(12)}
    noise(0).assign(**columns).to_csv(tmp_path / "a.csv", index=False)
    found = pd.DataFrame(evaluate_file(tmp_path / "a.csv", None, "y", list(columns), [], costs, Dialect()).values())
    assert len(found) == 12
    assert found.savings.mean() < 0.03
    assert found.cost_oracle.mean() < 0.92 * found.cost.mean()


def test_the_order_of_the_file_changes_nothing_and_other_rows_give_their_thresholds(tmp_path):
    rows, other = noise(0), noise(1)
    assert evaluate(tmp_path / "a.csv", rows, "0.8") == pytest.approx(evaluate(tmp_path / "a.csv", rows[::-1], "0.8"))
    other.to_csv(tmp_path / "other.csv", index=False)
    flagged = rows.score > optimal_thresholds(other.y, other.score, 0.85)[0]
    cost = (0.85 * (rows.y & ~flagged) + 0.15 * (~rows.y & flagged)).mean()
    assert evaluate(tmp_path / "a.csv", rows, "0.85", tmp_path / "other.csv")["cost"] == pytest.approx(cost)
    with pytest.raises(InputError, match="only 1 row, too few"):
        evaluate(tmp_path / "a.csv", rows[:6], "0.8")
