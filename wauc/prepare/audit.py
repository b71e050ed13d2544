"""Warnings of what spoils a comparison."""

from collections.abc import Collection, Iterator

import numpy as np

from ..common.messages import counted
from ..data.columns import Column, Typed
from ..decisions.ranking import Ranking

_LEAKING_AUC = 0.98
_SAMPLE = 10_000


def audit(
    columns: list[Column], typed: list[np.ndarray], labels: np.ndarray, assigned: np.ndarray, same: np.ndarray
) -> Iterator[str]:
    """The warnings about a table. `same` numbers the identical rows."""
    # An even spread of a large table's rows shows what all would. The rarer class keeps its own.
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    some = np.sort(np.concatenate([rows[:: len(rows) // _SAMPLE + 1] for rows in classes]))
    train = np.flatnonzero((assigned == 0 if (assigned == 0).any() else assigned == 1)[some])
    for column, values in zip(columns, typed, strict=True):
        name = column.name
        if column.looks_like_an_id(values):
            yield f"the column {name!r} looks like an id, which says nothing about new rows. Drop it"
        elif (auc := _auc_alone(column, values[some], labels[some], train)) >= _LEAKING_AUC:
            yield f"the column {name!r} alone gives the label away (AUC {auc:.3f}). Drop it unless known in advance"
        yield from column.warnings(values)
    first = np.full(same.max() + 1, 2)
    for split in (1, 0):
        first[same[assigned == split]] = split
    if repeated := int(np.count_nonzero(first[same] < assigned)):
        yield (
            f"{counted(repeated, 'held-out row')} ({repeated / np.count_nonzero(assigned):.1%}) duplicate the features "
            "of a row in another split. If they are the same cases, remove them or split by `group`"
        )


def audit_entities(typed: list[Typed], known: Collection[str]) -> Iterator[str]:
    """The warning about the columns of a table in time that may be entities, apart from those whose role is `known`."""
    names = [
        column.name for column, values in typed if column.name not in known and column.looks_like_an_entity(values)
    ]
    for name in names:
        yield (
            f"the column {name!r} looks like the id of a customer, card or other entity. What an id did in the past "
            f"may not last: with --entity {name}, its recent history is used"
        )


def _auc_alone(column: Column, values: np.ndarray, labels: np.ndarray, train: np.ndarray) -> float:
    """The AUC of scoring half of the training rows by the positive rate that their value has in the other half."""
    values = column.measure(values)
    fit, held = (np.concatenate([train[labels[train] == it][half::2] for it in (0, 1)]) for half in (0, 1))
    if min(np.count_nonzero(labels[held]), np.count_nonzero(labels[held] == 0)) < 5:
        return 0.5
    if not column.is_ordered:
        cells, ordered = values.astype(int), 0.5
    else:
        # Missing values get a cell of their own: being missing often gives the label away.
        filled = np.nan_to_num(values, nan=np.finfo(float).min)
        cells = np.searchsorted(np.quantile(filled[fit], np.linspace(0, 1, 33), method="lower"), filled)
        ordered = Ranking(labels[train], filled[train]).auc()
    size = int(cells.max()) + 1
    positives, counts = np.bincount(cells[fit], labels[fit], size), np.bincount(cells[fit], None, size)
    rates = (positives + labels[fit].mean()) / (counts + 1)
    return max(Ranking(labels[held], rates[cells[held]]).auc(), ordered, 1 - ordered)
