"""Warnings of what spoils a comparison."""

import re
from collections.abc import Iterator

import numpy as np

from ..common.messages import counted
from ..metrics import Ranking
from .encoding import outliers
from .schema import Column

_LEAKING_AUC = 0.98
_SAMPLE = 10_000
_ID_NAME = re.compile(r"(^|[\W_])(id|key|uuid|index|no|nr|number)$|^unnamed|^column 1$")


def audit(
    columns: list[Column], typed: list[np.ndarray], labels: np.ndarray, assigned: np.ndarray, same: np.ndarray
) -> Iterator[str]:
    """`same` numbers the identical rows."""
    # An even spread of a large table's rows shows what all would. The rarer class keeps its own.
    some = np.sort(np.concatenate([it[:: len(it) // _SAMPLE + 1] for it in map(np.flatnonzero, (labels, ~labels))]))
    train = np.flatnonzero((assigned == 0 if (assigned == 0).any() else assigned == 1)[some])
    for column, values in zip(columns, typed, strict=True):
        name = column.name
        if _is_id_like(column, values[: 2 * _SAMPLE], len(values)):
            yield f"the column {name!r} looks like an id, which says nothing about new rows. Drop it"
        elif (auc := _auc_alone(column, values[some], labels[some], train)) >= _LEAKING_AUC:
            yield f"the column {name!r} alone gives the label away (AUC {auc:.3f}). Drop it unless known in advance"
        if column.kind == "number" and (far := outliers(values)).any():
            which = f"{counted(int(far.sum()), 'value')} far beyond all others, such as {values[far][0]:g}"
            yield f"the column {name!r} has {which}. If that is a code, list it under `missing`"
    first = np.full(same.max() + 1, 2)
    for split in (1, 0):
        first[same[assigned == split]] = split
    if repeated := int(np.count_nonzero(first[same] < assigned)):
        yield (
            f"{counted(repeated, 'held-out row')} ({repeated / np.count_nonzero(assigned):.1%}) duplicate the features "
            "of a row in another split. If they are the same cases, remove them or split by `group`"
        )


def _is_id_like(column: Column, values: np.ndarray, rows: int) -> bool:
    if column.categories:
        return len(column.categories) > max(0.5 * rows, 20)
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
