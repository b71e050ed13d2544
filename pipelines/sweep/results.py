"""A record in Ray Tune's terms: a result for each epoch. Searchers, schedulers and loggers all get these."""

from functools import partial
from itertools import accumulate
from typing import Any

from wauc.comparison.record import Record
from wauc.training.loop import rank

# What searchers and schedulers minimise, unless their arguments name another.
METRIC, MODE = "best_val_objective", "min"
_KEPT = ("objective", "cost", "wauc", "auc")
_OTHER_NAMES = {"seconds": "time_total_s", "train_loss": "train_loss"}


def tune_results(record: Record) -> list[dict[str, Any]]:
    """`best_val_*` are of the epoch that is kept so far."""
    results: list[dict[str, Any]] = []
    bests = accumulate(record.history, partial(min, key=rank))
    for epoch, (metrics, best) in enumerate(zip(record.history, bests, strict=True), 1):
        own = {_OTHER_NAMES.get(name, f"val_{name}"): value for name, value in metrics.items()}
        results.append(own | {f"best_val_{name}": best[name] for name in _KEPT} | {"training_iteration": epoch})
    return results
