"""WAUC follows the scale of the scores, and the decisions do not. On synthetic scores, for docs/reports.md."""

import numpy as np
from scipy.special import expit

from wauc.metrics import evaluate


def main() -> None:
    random = np.random.default_rng(0)
    labels, noise = np.arange(100_000) < 10_000, random.standard_normal(100_000)
    signal = noise + 1.5 * labels
    for name, logits in {"z + 1.5 y": signal, "(z + 1.5 y) / 100": signal / 100, "z / 100": noise / 100}.items():
        metrics = evaluate(labels.astype(int), expit(logits), "normal(0.5,1)")
        print(f"sigmoid({name}): auc {metrics.auc:.2f}, savings {metrics.savings:.2f}, wauc {metrics.wauc:.2f}")


if __name__ == "__main__":
    main()
