"""A cost for each action under each label. A cell is a number, a range or arithmetic over columns."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..common.names import normal_name
from ..errors import InputError
from .cost_matrix import Amount, ColumnValues, CostMatrix

# The tables that need no file: every error costs 1, or the errors of each class cost as much in all.
ERRORS, BALANCED = "errors", "balanced"
_SPELT_OUT = 12


@dataclass(frozen=True, eq=False)
class CostTable:
    labels: list[str]
    actions: list[str]
    # As the user wrote them, by label and then by action.
    cells: list[list[str]]
    # The normal names of the data's columns, by which a header that looks like arithmetic is told from it.
    headers: Collection[str] | None = None
    # ERRORS or BALANCED, for one of ours.
    built_in: str = ""
    # Its columns are always there when the decision is made.
    known = True

    @classmethod
    def parse(cls, rows: Any) -> "CostTable":
        """From a mapping of labels to mappings of actions to costs, or its JSON."""
        try:
            rows = json.loads(rows) if isinstance(rows, str) else rows
        except ValueError as error:
            raise InputError(f"cannot read the cost table as JSON: {error}") from None
        if not isinstance(rows, Mapping) or len(rows) < 2 or not all(isinstance(it, Mapping) for it in rows.values()):
            example = "{good: {approve: 0, decline: 10}, bad: {approve: 200, decline: 0}}"
            raise InputError(f"a cost table needs a row for each label, and a cost for each action, as in {example}")
        by_label = [{str(action).strip(): cost for action, cost in row.items()} for row in rows.values()]
        labels, actions = [str(it).strip() for it in rows], list(dict.fromkeys(it for row in by_label for it in row))
        if len(actions) < 2 or len({*map(normal_name, actions)} - {""}) < len(actions):
            raise InputError(
                f"a cost table needs two actions or more, each with its own name; got {', '.join(actions)}"
            )
        for label, row in zip(labels, by_label, strict=True):
            for action in (action for action in actions if row.get(action) in (None, "")):
                raise InputError(
                    f"the cost table has no cost for {action!r} under the label {label!r}. Write 0 for none"
                )
        table = cls(labels, actions, [[str(row[action]).strip() for action in actions] for row in by_label])
        table.amounts  # noqa: B018 (refuses a cell that cannot be read)
        return table

    @classmethod
    def of_errors(cls, kind: str, labels: list[str], shares: np.ndarray) -> "CostTable":
        """The actions are the classes. BALANCED makes each class count equally, however rare it is."""
        costs = 1 / (len(labels) * shares.clip(shares[shares > 0].min())) if kind == BALANCED else np.ones(len(labels))
        cells = [
            ["0" if action == label else f"{cost:.6g}" for action in labels]
            for label, cost in zip(labels, costs, strict=True)
        ]
        return cls(labels, labels, cells, built_in=kind)

    def to_json(self) -> dict[str, Any]:
        return {"labels": self.labels, "actions": self.actions, "cells": self.cells, "built_in": self.built_in}

    def with_headers(self, headers: Collection[str]) -> "CostTable":
        return replace(self, headers=set(headers)) if self.columns else self

    @property
    def is_binary(self) -> bool:
        """Whether it is flag-or-pass under other names."""
        return len(self.labels) == len(self.actions) == 2

    def with_flag_last(self, typical: Callable[[str], float]) -> "CostTable":
        """A binary table with the action for a positive in second place, at each column's `typical` amount."""
        if not self.is_binary:
            return self
        with np.errstate(all="ignore"):
            (tn, fp), (fn, tp) = (
                [self.amounts[cell].of(lambda name: np.array([typical(name)]), 1).item() for cell in row]
                for row in self.cells
            )
        if fn - tp + fp - tn < 0:
            return replace(self, actions=self.actions[::-1], cells=[row[::-1] for row in self.cells])
        return self

    def as_matrix(self) -> CostMatrix:
        """A binary table's cells as fn, fp, tp and tn."""
        (tn, fp), (fn, tp) = ([self.amounts[cell] for cell in row] for row in self.cells)
        return CostMatrix({"fn": fn, "fp": fp, "tp": tp, "tn": tn})

    @cached_property
    def amounts(self) -> dict[str, Amount]:
        """By the text of each distinct cell."""
        return {
            text: Amount.parse(text, self.headers) for text in dict.fromkeys(it for row in self.cells for it in row)
        }

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for amount in self.amounts.values() for name in amount.columns))

    @property
    def key(self) -> str:
        keys = {text: amount.key for text, amount in self.amounts.items()}
        return repr([[keys[text] for text in row] for row in self.cells])

    @cached_property
    def matrix(self) -> np.ndarray:
        """The costs as (outcomes, actions), if they name no column. A range counts as its middle."""
        return self.of(lambda name: np.empty(0), 1)[0]

    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's costs, as (rows, outcomes, actions)."""
        values = {text: amount.of(columns, rows) for text, amount in self.amounts.items()}
        for text, own in values.items():
            if bad := np.count_nonzero(~np.isfinite(own)):
                raise InputError(f"the cost {text} is no finite number in {bad:,} of the rows")
        return np.column_stack([values[text] for row in self.cells for text in row]).reshape(rows, len(self.labels), -1)

    def __str__(self) -> str:
        if self.built_in:
            each = "1" if self.built_in == ERRORS else "more the rarer its class is, so that all classes count equally"
            return f"each row is given one of the {len(self.labels)} classes, and an error costs {each}"
        if len(self.labels) > _SPELT_OUT:
            return f"a table of {len(self.labels)} labels and {len(self.actions)} actions"
        return "; ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        for label, row in zip(self.labels, self.cells, strict=True):
            (first, cost), *others = ((action, self.amounts[it]) for action, it in zip(self.actions, row, strict=True))
            yield ", ".join(
                [f"if the label is {label}, {first} costs {cost}", *(f"{name} {it}" for name, it in others)]
            )
