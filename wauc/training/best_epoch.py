"""Which epoch of a trial is kept: the one of least validation objective, with AUC to break ties."""

from collections.abc import Sequence


def rank(metrics: dict[str, float]) -> tuple[float, float]:
    """A key that sorts the best epoch's metrics first."""
    return metrics["objective"], -metrics["auc"]


def best_epoch(history: Sequence[dict[str, float]]) -> int:
    """The epoch that is kept, counted from 1, given each epoch's validation metrics."""
    return 1 + min(range(len(history)), key=lambda epoch: rank(history[epoch]))
