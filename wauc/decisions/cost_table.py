"""A cost for each action under each label. A cell is a number, a range or arithmetic over columns."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..common.names import normal_name
from ..errors import InputError
from .amount import Amount, ColumnValues, columns_of, no_columns
from .cost_matrix import CostMatrix, costs_in_words

# The built-in table in which every error costs 1.
ERRORS = "errors"
# The built-in table in which the errors of each class cost as much in all.
BALANCED = "balanced"
# A table with more labels is too long to spell out in a sentence.
_MOST_LABELS_IN_WORDS = 12


@dataclass(frozen=True, eq=False)
class CostTable:
    """What each of the user's actions costs under each label."""

    labels: list[str]
    actions: list[str]
    # As the user wrote them, by label and then by action.
    cells: list[list[str]]
    # The normal names of the data's columns. They tell a header such as loan-amount from arithmetic.
    headers: Collection[str] | None = None
    # ERRORS or BALANCED, for a built-in table.
    built_in: str = ""
    # As `CostMatrix.known`. A table's columns are always there when the decision is made.
    known = True

    @classmethod
    def parse(cls, rows: str | Mapping[Any, Any]) -> "CostTable":
        """The table of a mapping of labels to mappings of actions to costs, or of its JSON."""
        by_label = _checked_rows(rows)
        labels = [str(label).strip() for label in by_label]
        costs_by_row = [{str(action).strip(): cost for action, cost in row.items()} for row in by_label.values()]
        actions = list(dict.fromkeys(action for row in costs_by_row for action in row))
        distinct_names = {normal_name(action) for action in actions} - {""}
        if len(actions) < 2 or len(distinct_names) < len(actions):
            raise InputError(
                f"a cost table needs two actions or more, each with its own name; got {', '.join(actions)}"
            )

        cells = []
        for label, row in zip(labels, costs_by_row, strict=True):
            lacking = [action for action in actions if row.get(action) in (None, "")]
            if lacking:
                raise InputError(
                    f"the cost table has no cost for {lacking[0]!r} under the label {label!r}. Write 0 for none"
                )
            cells.append([str(row[action]).strip() for action in actions])
        table = cls(labels, actions, cells)
        table.amounts  # noqa: B018 (refuses a cell that cannot be read)
        return table

    @classmethod
    def of_errors(cls, kind: str, labels: list[str], shares: np.ndarray) -> "CostTable":
        """The built-in table ERRORS or BALANCED, whose actions are the classes.

        BALANCED makes each class count equally, however small its share of the rows.
        """
        if kind == BALANCED:
            smallest_share = shares[shares > 0].min()
            error_costs = 1 / (len(labels) * shares.clip(smallest_share))
        else:
            error_costs = np.ones(len(labels))
        cells = []
        for label, cost in zip(labels, error_costs, strict=True):
            cells.append(["0" if action == label else f"{cost:.6g}" for action in labels])
        return cls(labels, labels, cells, built_in=kind)

    def to_json(self) -> dict[str, Any]:
        """The fields that are stored, from which `CostTable(**stored)` makes the table again."""
        return {"labels": self.labels, "actions": self.actions, "cells": self.cells, "built_in": self.built_in}

    def with_headers(self, headers: Collection[str]) -> "CostTable":
        """The table whose cells are read in the light of the data's headers."""
        return replace(self, headers=set(headers)) if self.columns else self

    @property
    def is_binary(self) -> bool:
        """Whether the table is flag-or-pass under other names."""
        return len(self.labels) == len(self.actions) == 2

    def with_flag_last(self, typical: Callable[[str], float]) -> "CostTable":
        """The table with the action for a positive in second place, if it is binary.

        Which action that is goes by the costs at each column's `typical` value.
        """
        if not self.is_binary:
            return self
        costs = {name: amount.value_at(typical) for name, amount in self.as_matrix().entries.items()}
        is_reversed = costs["fn"] - costs["tp"] + costs["fp"] - costs["tn"] < 0
        if is_reversed:
            return replace(self, actions=self.actions[::-1], cells=[row[::-1] for row in self.cells])
        return self

    def as_matrix(self) -> CostMatrix:
        """A binary table's cells as fn, fp, tp and tn."""
        (tn, fp), (fn, tp) = self.cells
        cells = {"fn": fn, "fp": fp, "tp": tp, "tn": tn}
        return CostMatrix({name: self.amounts[cell] for name, cell in cells.items()})

    @cached_property
    def amounts(self) -> dict[str, Amount]:
        """Each distinct cell's amount, by the cell's text."""
        distinct_cells = dict.fromkeys(cell for row in self.cells for cell in row)
        return {cell: Amount.parse(cell, self.headers) for cell in distinct_cells}

    @property
    def columns(self) -> list[str]:
        """The columns that the cells name."""
        return columns_of(self.amounts.values())

    @property
    def key(self) -> str:
        """A text that is equal for tables of equal costs. Trial ids are made from it, so its form must stay."""
        keys = {cell: amount.key for cell, amount in self.amounts.items()}
        return repr([[keys[cell] for cell in row] for row in self.cells])

    @cached_property
    def matrix(self) -> np.ndarray:
        """The costs as (outcomes, actions), if they name no column. A range counts as its middle."""
        return self.of(no_columns, rows=1)[0]

    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's costs, as (rows, outcomes, actions)."""
        by_cell = {cell: amount.of(columns, rows) for cell, amount in self.amounts.items()}
        for cell, values in by_cell.items():
            not_finite = np.count_nonzero(~np.isfinite(values))
            if not_finite:
                raise InputError(f"the cost {cell} is no finite number in {not_finite:,} of the rows")
        in_order = [by_cell[cell] for row in self.cells for cell in row]
        return np.column_stack(in_order).reshape(rows, len(self.labels), -1)

    def __str__(self) -> str:
        if self.built_in:
            cost = "1" if self.built_in == ERRORS else "more the rarer its class is, so that all classes count equally"
            return f"each row is given one of the {len(self.labels)} classes, and an error costs {cost}"
        if len(self.labels) > _MOST_LABELS_IN_WORDS:
            return f"a table of {len(self.labels)} labels and {len(self.actions)} actions"
        clauses = []
        for label, row in zip(self.labels, self.cells, strict=True):
            by_action = {action: self.amounts[cell] for action, cell in zip(self.actions, row, strict=True)}
            clauses.append(f"if the label is {label}, {costs_in_words(by_action)}")
        return "; ".join(clauses)


def _checked_rows(rows: object) -> Mapping[Any, Mapping[Any, Any]]:
    """The rows of a table by label, from a mapping or its JSON. Refuses anything of another shape."""
    if isinstance(rows, str):
        try:
            rows = json.loads(rows)
        except ValueError as error:
            raise InputError(f"cannot read the cost table as JSON: {error}") from None
    if isinstance(rows, Mapping) and len(rows) >= 2 and all(isinstance(row, Mapping) for row in rows.values()):
        return rows
    example = "{good: {approve: 0, decline: 10}, bad: {approve: 200, decline: 0}}"
    raise InputError(f"a cost table needs a row for each label, and a cost for each action, as in {example}")
