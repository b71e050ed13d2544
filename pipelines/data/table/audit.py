"""Warnings of what spoils a comparison."""

import re
from collections.abc import Iterator

import numpy as np

from wauc.metrics import Ranking

from ...common.messages import counted
from .categories import Categories
from .encoder import Values

_LEAKING_AUC = 0.98
_ID_NAME = re.compile(r"(^|[\W_])(id|key|uuid|index|no|nr|number)$|^unnamed|^column 1$")


def audit(values: dict[str, Values], labels: np.ndarray, assigned: np.ndarray) -> Iterator[str]:
    train = np.flatnonzero(assigned == 0)
    for name, column in values.items():
        if _is_id_like(name, column):
            yield f"the column {name!r} looks like an id, which says nothing about new rows. Drop it"
        elif (auc := _auc_alone(column, labels, train)) >= _LEAKING_AUC:
            yield f"the column {name!r} alone gives the label away (AUC {auc:.3f}). Drop it unless known in advance"
    if repeated := _repeated_rows(values, assigned):
        yield (
            f"{counted(repeated, 'held-out row')} ({repeated / np.count_nonzero(assigned):.1%}) duplicate the features "
            "of a row in another split. If they are the same cases, remove them or split by `group`"
        )


def _is_id_like(name: str, column: Values) -> bool:
    if isinstance(column, Categories):
        return len(column.names) > max(0.5 * len(column.codes), 20)
    distinct = np.unique(column)
    if len(distinct) < max(0.95 * len(column), 20) or (distinct != np.round(distinct)).any():
        return False
    return bool(_ID_NAME.search(name) or np.ptp(distinct) < 2 * len(distinct) or (np.diff(column) > 0).all())


def _auc_alone(column: Values, labels: np.ndarray, train: np.ndarray) -> float:
    """Scores half of the training rows by the positive rate that their value has in the other half."""
    fit, held = (np.concatenate([train[labels[train] == it][half::2] for it in (0, 1)]) for half in (0, 1))
    if min(np.count_nonzero(labels[held]), np.count_nonzero(labels[held] == 0)) < 5:
        return 0.5
    if isinstance(column, Categories):
        cells, ordered = column.codes, 0.5
    else:
        # Missing values get a cell of their own: being missing often gives the label away.
        filled = np.nan_to_num(column, nan=np.finfo(float).min)
        cells = np.searchsorted(np.quantile(filled[fit], np.linspace(0, 1, 33), method="lower"), filled)
        ordered = Ranking(labels[train], filled[train]).auc()
    size = int(cells.max()) + 1
    rates = (np.bincount(cells[fit], labels[fit], size) + labels[fit].mean()) / (
        np.bincount(cells[fit], None, size) + 1
    )
    return max(Ranking(labels[held], rates[cells[held]]).auc(), ordered, 1 - ordered)


def _repeated_rows(values: dict[str, Values], assigned: np.ndarray) -> int:
    hashes = np.zeros(len(assigned), np.uint64)
    for column in values.values():
        bits = (
            column.codes if isinstance(column, Categories) else (np.nan_to_num(column, nan=np.pi) + 0.0).view(np.int64)
        )
        hashes = (hashes ^ bits.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(31)
    return sum(int(np.isin(hashes[assigned == split], hashes[assigned < split]).sum()) for split in (1, 2))
