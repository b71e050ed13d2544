"""Warnings of what spoils a comparison."""

import re
from collections.abc import Iterator

import numpy as np

from ..common.messages import counted
from ..metrics import Ranking
from .folds import twins
from .schema import Column, Schema

_LEAKING_AUC = 0.98
_ID_NAME = re.compile(r"(^|[\W_])(id|key|uuid|index|no|nr|number)$|^unnamed|^column 1$")


def audit(schema: Schema, rows: np.ndarray, labels: np.ndarray, assigned: np.ndarray) -> Iterator[str]:
    train = np.flatnonzero(assigned == 0 if (assigned == 0).any() else assigned == 1)
    for column, values in zip(schema.columns, rows.T, strict=True):
        name = column.name
        if _is_id_like(column, values):
            yield f"the column {name!r} looks like an id, which says nothing about new rows. Drop it"
        elif (auc := _auc_alone(column, values, labels, train)) >= _LEAKING_AUC:
            yield f"the column {name!r} alone gives the label away (AUC {auc:.3f}). Drop it unless known in advance"
    same = twins(rows)
    if repeated := sum(int(np.isin(same[assigned == split], same[assigned < split]).sum()) for split in (1, 2)):
        yield (
            f"{counted(repeated, 'held-out row')} ({repeated / np.count_nonzero(assigned):.1%}) duplicate the features "
            "of a row in another split. If they are the same cases, remove them or split by `group`"
        )


def _is_id_like(column: Column, values: np.ndarray) -> bool:
    if column.categories:
        return len(column.categories) > max(0.5 * len(values), 20)
    distinct = np.unique(values)
    if len(distinct) < max(0.95 * len(values), 20) or (distinct != np.round(distinct)).any():
        return False
    return bool(_ID_NAME.search(column.name) or np.ptp(distinct) < 2 * len(distinct) or (np.diff(values) > 0).all())


def _auc_alone(column: Column, values: np.ndarray, labels: np.ndarray, train: np.ndarray) -> float:
    """Scores half of the training rows by the positive rate that their value has in the other half."""
    fit, held = (np.concatenate([train[labels[train] == it][half::2] for it in (0, 1)]) for half in (0, 1))
    if min(np.count_nonzero(labels[held]), np.count_nonzero(labels[held] == 0)) < 5:
        return 0.5
    if column.categories:
        cells, ordered = values.astype(int), 0.5
    else:
        # Missing values get a cell of their own: being missing often gives the label away.
        filled = np.nan_to_num(values, nan=np.finfo(float).min)
        cells = np.searchsorted(np.quantile(filled[fit], np.linspace(0, 1, 33), method="lower"), filled)
        ordered = Ranking(labels[train], filled[train]).auc()
    size = int(cells.max()) + 1
    rates = (np.bincount(cells[fit], labels[fit], size) + labels[fit].mean()) / (
        np.bincount(cells[fit], None, size) + 1
    )
    return max(Ranking(labels[held], rates[cells[held]]).auc(), ordered, 1 - ordered)
