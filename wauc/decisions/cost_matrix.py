"""The costs of flag-or-pass as amounts, such as `fn=200, fp=10` or `fn=amount, fp=5..20, tp=5`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .amount import Amount, ColumnValues, columns_of

# The entries of a matrix, each with its name in a sentence.
ENTRIES = {"fn": "a miss", "fp": "a false alarm", "tp": "a catch", "tn": "a rightly passed row"}
# The start of an entry in a specification, such as `, fp=`.
_ENTRY_START = re.compile(r"(?i)(?:^|[,;])\s*(fn|fp|tp|tn|miss|(?:false[ _-])?alarm|known)\s*=")
# What `CostMatrix.key` calls the two errors.
_NAMES_IN_KEY = {"fn": "miss", "fp": "alarm"}


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """What flagging and passing cost under each label, as the user wrote it."""

    # By the keys of ENTRIES. An entry that is left out costs 0.
    entries: Mapping[str, Amount]
    # Whether the columns are there when the decision is made.
    known: bool = True

    @classmethod
    def parse(cls, spec: str, headers: Collection[str] | None = None) -> "CostMatrix | None":
        """The matrix of a specification such as `fn=200, fp=10`, or None for any other kind of specification."""
        texts = _entry_texts(spec)
        if not texts:
            return None
        known = texts.pop("known", "yes").strip().lower()
        if known not in ("yes", "true", "no", "false"):
            raise InputError(f"{spec!r}: known must be yes or no")
        entries = {name: Amount.parse(texts[name], headers) for name in ENTRIES if name in texts}

        prices_positives = "fn" in entries or "tp" in entries
        prices_negatives = "fp" in entries or "tn" in entries
        if not (prices_positives and prices_negatives):
            raise InputError(f"{spec!r} must say what both errors cost, as in fn=200, fp=10")
        for error in ("fn", "fp"):
            amount = entries.get(error)
            if amount and not amount.columns and amount.lowest < 0:
                raise InputError(f"{spec!r}: the cost of {ENTRIES[error]} must not be negative")
        return cls(entries, known in ("yes", "true"))

    @property
    def columns(self) -> list[str]:
        """The columns that the entries name."""
        return columns_of(self.entries.values())

    @property
    def key(self) -> str:
        """A text that is equal for equal matrices. Trial ids are made from it, so its form must stay."""
        entries = ", ".join(f"{_NAMES_IN_KEY.get(name, name)}={amount.key}" for name, amount in self.entries.items())
        return f"RowCosts({entries}, known={self.known})"

    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's costs, as (rows, outcomes, actions)."""
        values = {name: amount.of(columns, rows) for name, amount in self.entries.items()}
        for name, amount in self.entries.items():
            not_finite = np.count_nonzero(~np.isfinite(values[name]))
            if not_finite:
                raise InputError(f"{name}={amount.text} is no finite number in {not_finite:,} of the rows")
        in_order = [values.get(name, np.zeros(rows)) for name in ("tn", "fp", "fn", "tp")]
        return np.column_stack(in_order).reshape(rows, 2, 2)

    def __str__(self) -> str:
        return costs_in_words({ENTRIES[name]: amount for name, amount in self.entries.items()})


def costs_in_words(amounts: Mapping[str, Amount]) -> str:
    """Named amounts as a clause, such as "a miss costs 200, a false alarm 10"."""
    first, *others = amounts
    return ", ".join([f"{first} costs {amounts[first]}", *(f"{name} {amounts[name]}" for name in others)])


def _entry_texts(spec: str) -> dict[str, str]:
    """The text after each of fn, fp, tp, tn and known in a specification. Empty if it does not start with one."""
    before_first, *parts = _ENTRY_START.split(spec)
    if before_first.strip():
        return {}
    texts: dict[str, str] = {}
    for written_name, text in zip(parts[::2], parts[1::2], strict=True):
        name = written_name.lower()
        if name == "miss":
            name = "fn"
        elif name.endswith("alarm"):
            name = "fp"
        if name in texts:
            raise InputError(f"{spec!r} gives {name} twice")
        texts[name] = text
    return texts
