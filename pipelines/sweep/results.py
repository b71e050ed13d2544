"""A record in Ray Tune's terms: a result for each epoch. Searchers, schedulers and loggers all get these."""

from functools import partial
from itertools import accumulate
from typing import Any

from wauc.comparison.record import Record
from wauc.decisions.metrics import dotted
from wauc.training.best_epoch import rank

# What searchers and schedulers minimise, unless their arguments name another.
METRIC = "best_val_objective"
MODE = "min"
# The figures of an epoch that are not of validation, with Tune's name for each.
_OTHER_NAMES = {"seconds": "time_total_s", "train_loss": "train_loss"}


def tune_results(record: Record) -> list[dict[str, Any]]:
    """A result for each epoch: that epoch's metrics as `val_*`, and those of the best so far as `best_val_*`."""
    results: list[dict[str, Any]] = []
    bests = accumulate(record.history, partial(min, key=rank))
    for epoch, (metrics, best) in enumerate(zip(record.history, bests, strict=True), 1):
        result = {_OTHER_NAMES.get(name, f"val_{dotted(name)}"): value for name, value in metrics.items()}
        result |= {f"best_val_{dotted(name)}": value for name, value in best.items() if name not in _OTHER_NAMES}
        results.append(result | {"training_iteration": epoch})
    return results
