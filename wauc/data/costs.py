"""Gathers what the costs need from files and from a Dataset."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..common.files import digest, is_file
from ..common.messages import counted, first_few
from ..decisions.break_even import class_costs, never_best
from ..decisions.cost_matrix import CostMatrix
from ..decisions.cost_sets import CostSet, cost_set, matrix_cost_set
from ..decisions.cost_table import BALANCED, ERRORS, CostTable
from ..decisions.costs import (
    FROM_DATA,
    Costs,
    costs_name,
    daily_cost_set,
    odd_amounts,
    per_row_costs,
    row_cost_set,
    table_key,
)
from ..decisions.pricing import PricedRows
from ..errors import InputError
from ..settings.schema import StudySection
from .cost_tables import action_numbers, table_for
from .dataset import SPLITS, Dataset
from .queues import limit_queues, queue_numbers
from .table.cost_file import read_cost_file

# The column of what a taken trade earns, in Jane Street data: weight times response.
RETURN = "trade return"


def read_cost_set(spec: str, path: Path, size: int = 50, seed: int | None = None) -> CostSet:
    """The cost set of a specification, or of the file at `path` if it names one."""
    if is_file(path):
        return read_cost_file(path)
    if re.search(r"/|\.(csv|tsv|txt|parquet|gz)$", spec, re.IGNORECASE) and not re.search(r"[(=]", spec):
        raise InputError(f"the file of costs {path} does not exist")
    return cost_set(spec, size, seed)


def study_costs(
    section: StudySection, data: Dataset, locate: Callable[[str], Path], given: Mapping[str, CostSet] | None = None
) -> list[Costs]:
    """The study's costs for one dataset. `given` has the cost sets that no specification describes, by name."""
    for spec in given if given and data.classes > 2 else ():
        _refuse_two_class_costs(spec, data)
    resolved = [
        Costs(spec, given[spec]) if given and spec in given else resolve_costs(spec, locate(spec), data, section)
        for spec in section.costs
    ]
    for costs in resolved if data.classes > 2 else ():
        for column in (name for name in data.roles.baselines if practice_actions(data, name, costs) is None):
            raise InputError(
                f"with more than two classes, the baseline {column!r} must hold the name of an action in every row"
            )
    for costs in resolved:
        if section.select_by == "profit" and not costs.is_binary:
            raise InputError(
                f"study.select_by: profit takes a trade or passes it, and the costs {costs.spec!r} have other actions. "
                f"Use the costs {FROM_DATA}, or select by cost"
            )
    return [with_capacity(costs, section.capacity, data, section.live) for costs in resolved]


def practice_actions(data: Dataset, column: str, costs: Costs) -> np.ndarray | None:
    """The action of each validation row and then each test row, if a baseline's column names actions."""
    distinct, codes = np.unique(np.concatenate([data.column(it, column) for it in SPLITS[1:]]), return_inverse=True)
    words = data.roles.baseline_words.get(column)
    if words is None and len(distinct) > len(costs.actions.names):
        return None
    actions = action_numbers((words[int(code)] if words else f"{code:g}" for code in distinct), costs.actions)
    return None if None in actions else np.array(actions)[codes]


def with_capacity(costs: Costs, spec: str | None, data: Dataset, live: bool = False) -> Costs:
    limits = costs.actions.limits(spec)
    for limit in limits:
        # Refuses a column that the data lacks.
        queue_numbers(data, "test", limit.per)
        if live and not limit.is_rate:
            raise InputError(f"{limit} in all cannot be filled one row at a time. Give a share, or a number per day")
    return replace(costs, limits=limits, live=live and bool(limits))


def resolve_costs(spec: str, path: Path, data: Dataset, section: StudySection) -> Costs:
    size = section.cost_set_size
    if table := table_for(spec, path, data.roles, partial(class_shares, data)):
        return _table_costs(costs_name(spec), table.with_headers(data.headers), data, section)
    if data.classes > 2:
        _refuse_two_class_costs(spec, data)
    if spec == FROM_DATA:
        if RETURN not in data.amounts:
            raise InputError(f"the costs {FROM_DATA!r} exist only for Jane Street data")
        days, labels = data.array("train", "groups"), data.array("train", "y")
        return Costs(spec, daily_cost_set(days, labels, data.amount("train", RETURN), size))
    # A header may look like arithmetic, so the second reading knows the headers.
    matrix = per_row_costs(spec) and per_row_costs(spec, data.headers)
    if not matrix:
        return Costs(spec, read_cost_set(spec, path, size, section.cost_seed))
    row_costs = _training_costs(matrix, data)
    spread = row_cost_set(matrix, row_costs, size, _training_weights(data))
    notes = [spread.description, *_odd_amounts(matrix.columns, data)]
    # Stored studies are matched by a key that counts each row once. The data's fingerprint covers the weights.
    key = Costs(spec, row_cost_set(matrix, row_costs, size), matrix).key
    return Costs(spec, replace(spread, description="; ".join(notes)), matrix, fixed_key=key)


def class_shares(data: Dataset) -> np.ndarray:
    """Of the real rows, going by those outside the test rows."""
    if data.roles.has_label_weights:
        # Exploring may have begun late, so the validation rows do not show what a class weighs throughout.
        weights = "row_weights" if any(data.unjudged) else "weights"
        by_split = [
            np.bincount(data.array(split, "y"), data.array(split, weights), data.classes) for split in SPLITS[:2]
        ]
        counts = np.sum(by_split, axis=0)
    else:
        by_class = data.class_weights()
        counts = np.array(data.classes_before_test) * (1 if by_class is None else by_class)
    return counts / counts.sum()


def _refuse_two_class_costs(spec: str, data: Dataset) -> None:
    listed = first_few(list(map(repr, data.roles.outcomes)), 8)
    raise InputError(
        f"the data has the classes {listed}, and the costs {spec!r} are for two. Say which is positive, with "
        f"--positive or `positive`; or give a cost table, `{ERRORS}` or `{BALANCED}`"
    )


def _table_costs(spec: str, written: CostTable, data: Dataset, section: StudySection) -> Costs:
    size, shares, table = section.cost_set_size, class_shares(data), written.with_flag_last(data.median)
    row_costs = _training_costs(table, data) if table.columns else table.matrix[None]
    weights = _training_weights(data) if table.columns else None
    by_class = class_costs(row_costs, shares, size, weights)
    # Stored studies are matched by a key that counts each row once.
    key = table_key(written, _break_evens(by_class if weights is None else class_costs(row_costs, shares, size)))
    if not table.is_binary:
        spread = CostSet(_break_evens(by_class), "")
    elif table.columns:
        spread = row_cost_set(table.as_matrix(), row_costs, size, weights)
    else:
        spread = matrix_cost_set(table.as_matrix(), size, section.cost_seed)
        if len(spread) > 1:
            # A table's own key takes a range for its middle.
            key = digest(key, Costs(spec, spread).key)
    notes = [str(written), *_odd_amounts(table.columns, data)]
    for action in never_best(row_costs):
        notes.append(f"note that {table.actions[action]} is never the cheapest action, whatever the chances")
    return Costs(
        spec,
        replace(spread, description="; ".join(notes)),
        per_row=table if table.columns else None,
        table=table,
        by_class=by_class if data.classes > 2 else None,
        fixed_key=key,
    )


def _break_evens(by_class: np.ndarray) -> np.ndarray:
    """One cost set for all classes: that of the positives, or the median of each of more classes."""
    return by_class[1] if len(by_class) == 2 else np.sort(np.median(by_class, axis=1))


def _training_splits(data: Dataset) -> list[str]:
    return [split for split in SPLITS[: 1 + (data.folds > 1)] if data.counts[split]["rows"]]


def _training_costs(matrix: CostMatrix | CostTable, data: Dataset) -> np.ndarray:
    splits = _training_splits(data)
    return np.concatenate([matrix.of(partial(data.amount, split), data.counts[split]["rows"]) for split in splits])


def _training_weights(data: Dataset) -> np.ndarray | None:
    """How many real rows each training row stands for, whatever sample of a large table is judged."""
    if "weights" not in data.arrays:
        return None

    def joined(name: str) -> np.ndarray:
        return np.concatenate([data.array(split, name) for split in _training_splits(data)])

    if "row_weights" in data.arrays:
        return joined("row_weights")
    if not any(data.unjudged):
        return joined("weights")
    by_class = data.class_weights()
    return None if by_class is None or np.allclose(by_class, 1) else by_class[joined("y")]


def _odd_amounts(columns: list[str], data: Dataset) -> Iterator[str]:
    for name in columns:
        odd = odd_amounts(np.concatenate([data.column(split, name) for split in SPLITS]), data.median(name))
        yield from (f"{name}: {counted(int(rows.sum()), 'row')} {what}" for what, rows in odd.items() if rows.any())


def capacity_warning(data: Dataset, costs: Costs) -> str | None:
    """Says so if a capacity leaves some of the test rows' queues no room at all."""
    for limit, action in zip(costs.limits, costs.limited, strict=True):
        queues = limit_queues(data, "test", limit, action)
        if warning := limit.warning(queues.sizes(data.sizes("test")) / queues.portions.clip(1e-12)):
            return warning
    return None


def priced_rows(data: Dataset, split: str, costs: Costs) -> PricedRows:
    labels, weights = data.array(split, "y"), data.weights(split)
    row_costs = costs.per_row.of(partial(data.amount, split), len(labels)) if costs.per_row else None
    returns = data.amount(split, RETURN) if costs.spec == FROM_DATA or costs.for_profit else None
    periods = data.array(split, "periods") if "periods" in data.arrays else None
    queues = tuple(limit_queues(data, split, limit, costs.actions.limited_by(limit)) for limit in costs.limits)
    sizes = data.sizes(split) if data.roles.has_label_weights else None
    return PricedRows(costs, labels, row_costs, weights, returns, periods, queues, sizes=sizes)
