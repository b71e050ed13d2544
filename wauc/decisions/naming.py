"""The names of the actions: in a capacity, in what `predict` writes, and in a sentence."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..common.names import normal_name
from ..errors import InputError
from .actions import FLAG, PASS
from .capacity import Limit, limits_text, parse_limits
from .cost_table import CostTable

# A message lists at most this many actions.
_MOST_LISTED = 30


@dataclass(frozen=True)
class Actions:
    """The actions that a row can get, which are the columns of a cost table. An action's number is its place here."""

    names: tuple[str, ...]
    # Two labels and two actions, of which the second is the one for a positive: what thresholds and precision need.
    is_binary: bool
    # If the actions are classes of a label that is no text: each action as a value of that label.
    as_labels: np.ndarray | None = field(default=None, compare=False)

    def limits(self, capacity: object) -> tuple[Limit, ...]:
        """The limits of a capacity, with their actions as spelt here.

        With two actions, a limit that names none is on the second.
        """
        spellings = {normal_name(name): name for name in self.names}
        limits = []
        for limit in parse_limits(capacity):
            if limit.action is None and len(self.names) > 2:
                raise InputError(f"say which action the capacity limits, as in {self.names[1]}={limits_text(capacity)}")
            action = spellings.get(normal_name(limit.action or self.names[FLAG]))
            if action is None:
                raise InputError(
                    f"the capacity limits {limit.action!r}, which the cost table lacks. "
                    f"Its actions are {', '.join(self.names[:_MOST_LISTED])}. "
                    "Give other costs, another capacity, or `none`"
                )
            limits.append(replace(limit, action=action))
        if len(limits) == len(self.names):
            raise InputError("the capacity limits every action. One must be left for the rows that get no other")
        return tuple(limits)

    def limited_by(self, limit: Limit) -> int:
        """The number of the action that a limit is on."""
        return self.names.index(str(limit.action))

    def unflagged(self, constant: int) -> int:
        """The action of a row that does not count as flagged: passing or, among more actions, the `constant` one."""
        return PASS if self.is_binary else constant

    @property
    def reported(self) -> tuple[str, ...]:
        """The actions whose shares of the rows are reported by name."""
        return self.names

    def written(self, actions: np.ndarray) -> np.ndarray:
        """The values of the column `decision`, from each row's action number."""
        values = np.array(self.names, object) if self.as_labels is None else self.as_labels
        return values[actions]

    def giving_all(self, action: int) -> str:
        """A constant decision as a noun phrase, such as "flagging nothing"."""
        return f"giving every row “{self.names[action]}”"

    def give_all(self, action: int) -> str:
        """A constant decision as a verb phrase, such as "flag nothing"."""
        return f"give every row “{self.names[action]}”"

    def rows_that_got(self, action: int) -> str:
        """The rows that got an action as a noun phrase, such as "the flagged rows"."""
        return f"those that got {self.names[action]}"

    def at_most(self, limit: Limit) -> str:
        """A limit as a sentence, with no full stop."""
        return f"At most {limit} get {limit.action}"


@dataclass(frozen=True)
class _FlagOrPass(Actions):
    """The actions of costs that name none. They are written as 0 and 1, and have verbs of their own."""

    @property
    def reported(self) -> tuple[str, ...]:
        return ()

    def written(self, actions: np.ndarray) -> np.ndarray:
        return actions.astype(np.int8)

    def giving_all(self, action: int) -> str:
        return "flagging every row" if action == FLAG else "flagging nothing"

    def give_all(self, action: int) -> str:
        return "flag every row" if action == FLAG else "flag nothing"

    def rows_that_got(self, action: int) -> str:
        return "the flagged rows" if action == FLAG else "the passed rows"

    def at_most(self, limit: Limit) -> str:
        verb = "flagged" if self.limited_by(limit) == FLAG else "passed"
        return f"At most {limit} are {verb}"


FLAG_OR_PASS = _FlagOrPass(("pass", "flag"), is_binary=True)


def actions_of(table: CostTable | None) -> Actions:
    """The actions of a cost table. Costs that were written in any other way flag or pass."""
    return Actions(tuple(table.actions), table.is_binary) if table else FLAG_OR_PASS
