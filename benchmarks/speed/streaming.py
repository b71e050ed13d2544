"""One pass of PDSG and of FSAUC over 1 million rows of 100 features, against one of SGDClassifier."""

from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score

from wauc.online import FSAUC, PDSG

from ..timing import print_slow_down, race, require

ROWS, HELD_OUT, FEATURES = 1_000_000, 50_000, 100
# An l1 radius that binds, so that FSAUC pays for its projection.
TIGHT_RADIUS = 3.0


def main() -> None:
    random = np.random.default_rng(0)
    labels = (random.random(ROWS + HELD_OUT) < 0.3).astype(np.int8)
    rows = random.standard_normal((len(labels), FEATURES))
    rows[labels == 1] += random.normal(scale=0.15, size=FEATURES)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows).max())
    train = rows[:ROWS], labels[:ROWS]

    models: dict[str, Any] = {}
    passes = {
        # Unshuffled, as ours are: shuffling would slow the baseline with cache misses.
        "SGDClassifier": lambda: SGDClassifier(shuffle=False).partial_fit(*train, classes=[0, 1]),
        "pdsg": lambda: PDSG().partial_fit(*train),
        "fsauc": lambda: FSAUC(ROWS).partial_fit(*train),
        "fsauc, l1 ball binding": lambda: FSAUC(ROWS, radius=TIGHT_RADIUS).partial_fit(*train),
    }
    seconds = race({name: lambda name=name: models.update({name: passes[name]()}) for name in passes}, rounds=5)

    aucs = {name: roc_auc_score(labels[ROWS:], model.decision_function(rows[ROWS:])) for name, model in models.items()}
    for name in ("pdsg", "fsauc"):
        require(aucs[name] > aucs["SGDClassifier"] - 0.005, f"{name} ranks worse than SGDClassifier: {aucs}")
    for name in ("pdsg", "fsauc", "fsauc, l1 ball binding"):
        print_slow_down(f"{name}, 1 million x 100", seconds[name], seconds["SGDClassifier"])
    print("  held-out AUC: " + "; ".join(f"{name} {auc:.4f}" for name, auc in aucs.items()))


if __name__ == "__main__":
    main()
