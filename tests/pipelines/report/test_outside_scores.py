import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from samples import write_csv
from studies import call


def test_evaluate_scores_any_models_file(tmp_path):
    random = np.random.default_rng(0)
    labels = random.random(200) < 0.3
    margins = (labels + random.normal(size=200)).round(2)
    rows = [
        ["Y", "Margin"],
        *([str(label), str(it).replace(".", ",")] for label, it in zip(labels, margins, strict=True)),
    ]
    path = write_csv(tmp_path / "a.csv", rows, delimiter=";")
    output = call("evaluate", path, "--label", "y", "--score", "margin", "--costs", "miss=9,alarm=1", "--json")
    metrics = json.loads(output.splitlines()[-1])
    least = min(9 * (labels & (margins <= cut)).sum() + (~labels & (margins > cut)).sum() for cut in (-9, *margins))
    assert metrics["auc"] == pytest.approx(roc_auc_score(labels, margins))
    assert [metrics["money_lost"], metrics["cost"], metrics["wauc"]] == [
        pytest.approx(least),
        pytest.approx(least / 2000),
        None,
    ]
