"""All metrics on 10 million scores and 50 costs, against scikit-learn's AUC alone."""

import tracemalloc

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from wauc.costs import cost_set
from wauc.decisions.ranking import BANDWIDTH
from wauc.metrics import evaluate, optimal_thresholds

from ..timing import print_speed_up, race, require

ROWS = 10_000_000
POSITIVE_SHARE = 0.1
TOLERANCE = 1e-9


def direct_metrics(labels: np.ndarray, scores: np.ndarray, costs: np.ndarray) -> dict[str, float]:
    """AUC and cost from scikit-learn's ROC curve, and WAUC summed row by row."""
    fpr, tpr, _ = roc_curve(labels, scores)
    share = labels.mean()
    cost = np.mean([(c * share * (1 - tpr) + (1 - c) * (1 - share) * fpr).min() for c in costs])
    constant = np.minimum(costs * share, (1 - costs) * (1 - share)).mean()
    positives, negatives = scores[labels == 1], scores[labels == 0]
    terms = []
    for threshold in optimal_thresholds(labels, scores, costs):
        gaps = (negatives - np.clip(threshold, scores.min(), scores.max())) / BANDWIDTH
        terms.append((positives > threshold).mean() * np.exp(-gaps * gaps / 2).mean())
    wauc = np.mean(terms) / (BANDWIDTH * np.sqrt(2 * np.pi))
    return {"auc": np.trapezoid(tpr, fpr), "cost": cost, "savings": 1 - cost / constant, "wauc": wauc}


def main() -> None:
    random = np.random.default_rng(0)
    labels = (random.random(ROWS) < POSITIVE_SHARE).astype(np.int8)
    scores = expit(random.normal(size=ROWS) + 1.5 * labels - 1)
    costs = cost_set("beta(2,4)").values

    tracemalloc.start()
    metrics = evaluate(labels, scores, costs)
    memory = tracemalloc.get_traced_memory()[1] + labels.nbytes + scores.nbytes
    tracemalloc.stop()
    error = max(abs(getattr(metrics, name) - value) for name, value in direct_metrics(labels, scores, costs).items())
    require(error < TOLERANCE, f"the metrics differ from their definitions by {error:.1e}")
    require(memory < 1e9, f"evaluate held {memory / 1e6:.0f} MB")

    candidates = {"ours": lambda: evaluate(labels, scores, costs), "theirs": lambda: roc_auc_score(labels, scores)}
    seconds = race(candidates, rounds=3, warm_up=0)
    print_speed_up("evaluate, 10 million scores and 50 costs", seconds["ours"], seconds["theirs"])
    print(f"  largest error {error:.1e}; arrays at their peak, inputs included, {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
