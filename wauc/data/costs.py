"""Turns a study's specifications of costs into the `Costs` of one Dataset, and prices the Dataset's rows by them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..common.files import digest, is_file
from ..common.messages import counted, first_few
from ..decisions.break_even import class_costs, never_best
from ..decisions.cost_matrix import CostMatrix
from ..decisions.cost_sets import DEFAULT_SIZE, CostSet, cost_set, matrix_cost_set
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
from ..errors import InputError, MissingFileError
from ..settings.schema import StudySection
from .cost_tables import action_numbers, table_for
from .dataset import BEFORE_TEST, SPLITS, Dataset
from .queues import limit_queues, queue_numbers
from .table.cost_file import read_cost_file

# The column of what a taken trade earns, in Jane Street data: weight times response.
RETURN = "trade return"
# A specification with a slash or a table's suffix is meant as a path,
_SIGN_OF_PATH = re.compile(r"/|\.(csv|tsv|txt|parquet|gz)$", re.IGNORECASE)
# unless it is a distribution or has amounts.
_SIGN_OF_FORMULA = re.compile(r"[(=]")
# A message lists at most this many classes.
_MOST_LISTED = 8
# Keeps a divisor above 0.
_TINY = 1e-12


# From specifications to costs


def study_costs(
    section: StudySection, data: Dataset, locate: Callable[[str], Path], given: Mapping[str, CostSet] | None = None
) -> list[Costs]:
    """The study's costs for one dataset, each with the capacity.

    `locate` gives the path that a specification would name. `given` has the cost sets that no specification describes,
    by name.
    """
    given = given or {}
    if given and data.classes > 2:
        raise _only_for_two_classes(next(iter(given)), data)
    all_costs = []
    for spec in section.costs:
        if spec in given:
            all_costs.append(Costs(spec, given[spec]))
        else:
            all_costs.append(resolve_costs(spec, locate(spec), data, section))
    if data.classes > 2:
        _check_baselines_name_actions(all_costs, data)
    if section.select_by == "profit":
        _check_costs_suit_trades(all_costs)
    return [with_capacity(costs, section.capacity, data, section.live) for costs in all_costs]


def resolve_costs(spec: str, path: Path, data: Dataset, section: StudySection) -> Costs:
    """The costs of one specification, with no capacity. `path` is the file that the specification would name."""
    size = section.cost_set_size
    table = table_for(spec, path, data.roles, partial(class_shares, data))
    if table:
        return _table_costs(costs_name(spec), table.with_headers(data.headers), data, section)
    if data.classes > 2:
        raise _only_for_two_classes(spec, data)
    if spec == FROM_DATA:
        return _trade_costs(data, size)
    # A header may look like arithmetic, so the second reading knows the headers.
    matrix = per_row_costs(spec, data.headers) if per_row_costs(spec) else None
    if matrix:
        return _matrix_costs(spec, matrix, data, size)
    return Costs(spec, read_cost_set(spec, path, size, section.cost_seed))


def read_cost_set(spec: str, path: Path, size: int = DEFAULT_SIZE, seed: int | None = None) -> CostSet:
    """The cost set of a specification, or of the file at `path` if the specification names one."""
    if is_file(path):
        return read_cost_file(path)
    if _SIGN_OF_PATH.search(spec) and not _SIGN_OF_FORMULA.search(spec):
        raise MissingFileError(f"the file of costs {path} does not exist")
    return cost_set(spec, size, seed)


def with_capacity(costs: Costs, spec: str | None, data: Dataset, live: bool = False) -> Costs:
    """The costs with the capacity `spec`, which is checked against the data. `live` decides one row at a time."""
    limits = costs.actions.limits(spec)
    for limit in limits:
        # Refuses a column that the data lacks.
        queue_numbers(data, "test", limit.per)
        if live and not limit.is_rate:
            raise InputError(f"{limit} in all cannot be filled one row at a time. Give a share, or a number per day")
    return replace(costs, limits=limits, live=live and bool(limits))


def _trade_costs(data: Dataset, size: int) -> Costs:
    if RETURN not in data.amounts:
        raise InputError(f"the costs {FROM_DATA!r} exist only for Jane Street data")
    days = data.array("train", "groups")
    labels = data.array("train", "y")
    return Costs(FROM_DATA, daily_cost_set(days, labels, data.amount("train", RETURN), size))


def _matrix_costs(spec: str, matrix: CostMatrix, data: Dataset, size: int) -> Costs:
    """The costs of a matrix that names columns."""
    row_costs = _training_costs(matrix, data)
    spread = row_cost_set(matrix, row_costs, size, _training_weights(data))
    notes = [spread.description, *_notes_on_odd_amounts(matrix.columns, data)]
    # Stored studies are matched by a key that counts each row once. The data's fingerprint covers the weights.
    unweighted = Costs(spec, row_cost_set(matrix, row_costs, size), matrix)
    return Costs(spec, replace(spread, description="; ".join(notes)), matrix, fixed_key=unweighted.key)


def _table_costs(spec: str, written: CostTable, data: Dataset, section: StudySection) -> Costs:
    """The costs of a table, as the user wrote it."""
    size = section.cost_set_size
    shares = class_shares(data)
    table = written.with_flag_last(data.median)
    if table.columns:
        row_costs = _training_costs(table, data)
        weights = _training_weights(data)
    else:
        row_costs = table.matrix[None]
        weights = None
    by_class = class_costs(row_costs, shares, size, weights)
    # Stored studies are matched by a key that counts each row once.
    unweighted = by_class if weights is None else class_costs(row_costs, shares, size)
    key = table_key(written, _break_evens(unweighted))

    if not table.is_binary:
        spread = CostSet(_break_evens(by_class), description="")
    elif table.columns:
        spread = row_cost_set(table.as_matrix(), row_costs, size, weights)
    else:
        spread = matrix_cost_set(table.as_matrix(), size, section.cost_seed)
        if len(spread) > 1:
            # A table's own key takes a range for its middle.
            key = digest(key, Costs(spec, spread).key)

    notes = [str(written), *_notes_on_odd_amounts(table.columns, data)]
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
    """One cost set for all classes: that of the positives or, with more than two classes, the median of each."""
    if len(by_class) == 2:
        return by_class[1]
    return np.sort(np.median(by_class, axis=1))


def _notes_on_odd_amounts(columns: list[str], data: Dataset) -> list[str]:
    notes = []
    for name in columns:
        values = np.concatenate([data.column(split, name) for split in SPLITS])
        for treatment, rows in odd_amounts(values, data.median(name)).items():
            if rows.any():
                notes.append(f"{name}: {counted(int(rows.sum()), 'row')} {treatment}")
    return notes


def _only_for_two_classes(spec: str, data: Dataset) -> InputError:
    classes = first_few([repr(outcome) for outcome in data.roles.outcomes], _MOST_LISTED)
    return InputError(
        f"the data has the classes {classes}, and the costs {spec!r} are for two. Say which is positive, with "
        f"--positive or `positive`; or give a cost table, `{ERRORS}` or `{BALANCED}`"
    )


def _check_baselines_name_actions(all_costs: list[Costs], data: Dataset) -> None:
    for costs in all_costs:
        for column in data.roles.baselines:
            if practice_actions(data, column, costs) is None:
                raise InputError(
                    f"with more than two classes, the baseline {column!r} must hold the name of an action in every row"
                )


def _check_costs_suit_trades(all_costs: list[Costs]) -> None:
    for costs in all_costs:
        if not costs.is_binary:
            raise InputError(
                f"study.select_by: profit takes a trade or passes it, and the costs {costs.spec!r} have other actions. "
                f"Use the costs {FROM_DATA}, or select by cost"
            )


# What the training rows say about costs


def class_shares(data: Dataset) -> np.ndarray:
    """Each class's share of the real rows, going by the rows outside the test split."""
    if data.roles.has_label_weights:
        # Exploring may have begun late, so the validation rows do not show what a class weighs throughout.
        weights_name = "row_weights" if any(data.unscored) else "weights"
        totals = np.zeros(data.classes)
        for split in BEFORE_TEST:
            totals += np.bincount(data.array(split, "y"), data.array(split, weights_name), data.classes)
    else:
        totals = np.array(data.classes_before_test)
        class_weights = data.class_weights()
        if class_weights is not None:
            totals = totals * class_weights
    return totals / totals.sum()


def _training_splits(data: Dataset) -> list[str]:
    """The splits that hold rows which some fold trains on."""
    splits = BEFORE_TEST if data.folds > 1 else ("train",)
    return [split for split in splits if data.counts[split]["rows"]]


def _training_costs(matrix: CostMatrix | CostTable, data: Dataset) -> np.ndarray:
    return np.concatenate([_row_costs(matrix, data, split) for split in _training_splits(data)])


def _row_costs(matrix: CostMatrix | CostTable, data: Dataset, split: str) -> np.ndarray:
    return matrix.of(partial(data.amount, split), data.counts[split]["rows"])


def _training_weights(data: Dataset) -> np.ndarray | None:
    """How many real rows each training row stands for, whatever sample of a large table gets validation scores."""
    if "weights" not in data.arrays:
        return None
    splits = _training_splits(data)
    if "row_weights" in data.arrays:
        return data.joined("row_weights", splits)
    if not any(data.unscored):
        return data.joined("weights", splits)
    class_weights = data.class_weights()
    if class_weights is None or np.allclose(class_weights, 1):
        return None
    return class_weights[data.joined("y", splits)]


# A split under some costs


def priced_rows(data: Dataset, split: str, costs: Costs) -> PricedRows:
    """A split's rows with their costs, weights and queues."""
    has_returns = costs.spec == FROM_DATA or costs.for_profit
    return PricedRows(
        costs,
        labels=data.array(split, "y"),
        row_costs=_row_costs(costs.per_row, data, split) if costs.per_row else None,
        weights=data.weights(split),
        returns=data.amount(split, RETURN) if has_returns else None,
        periods=data.array(split, "periods") if "periods" in data.arrays else None,
        queues=tuple(limit_queues(data, split, limit, costs.actions.limited_by(limit)) for limit in costs.limits),
        sizes=data.sizes(split) if data.roles.has_label_weights else None,
    )


def capacity_warning(data: Dataset, costs: Costs) -> str | None:
    """A warning if a limit comes to less than one row in some of the test rows' queues."""
    for limit, action in zip(costs.limits, costs.limited, strict=True):
        queues = limit_queues(data, "test", limit, action)
        whole_sizes = queues.sizes(data.sizes("test")) / queues.portions.clip(_TINY)
        if warning := limit.warning(whole_sizes):
            return warning
    return None


def practice_actions(data: Dataset, column: str, costs: Costs) -> np.ndarray | None:
    """The action of each validation row and then each test row, if a baseline's column names actions. Else None."""
    values = np.concatenate([data.column("val", column), data.column("test", column)])
    distinct_values, value_numbers = np.unique(values, return_inverse=True)
    words = data.roles.baseline_words.get(column)
    if words is None and len(distinct_values) > len(costs.actions.names):
        return None
    names = [words[int(value)] if words else f"{value:g}" for value in distinct_values]
    actions = action_numbers(names, costs.actions)
    if None in actions:
        return None
    return np.array(actions)[value_numbers]
