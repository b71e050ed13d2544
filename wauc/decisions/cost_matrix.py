"""Cost matrices of numbers, ranges or arithmetic over columns. Python parses an entry, and never runs it."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ..common.names import normal_name
from ..common.parsing import parse
from ..errors import InputError

ENTRIES = {"fn": "a miss", "fp": "a false alarm", "tp": "a catch", "tn": "a rightly passed row"}
_KEY = re.compile(r"(?i)(?:^|[,;])\s*(fn|fp|tp|tn|miss|(?:false[ _-])?alarm|known)\s*=")
_NUMBER = r"(?:\d*\.)?\d+(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"(?i)(-?{_NUMBER})\s*(?:\.\.|to|-)\s*(-?{_NUMBER})")
_SCALED = re.compile(rf"(?i)(?:({_NUMBER})\s*\*)?(.+)")
_TOKEN = re.compile(
    rf"(?i)(?P<low>{_NUMBER})\.\.(?P<high>{_NUMBER})|(?P<share>{_NUMBER})%|{_NUMBER}|\b(?:min|max|abs)\s*\("
    r"|(?P<mark>[`'\"])(?P<quoted>.+?)(?P=mark)|(?P<name>[^\W\d][\w.]*(?: +\w[\w.]*)*)"
)
_OPERATIONS: dict[Any, Any] = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_OPERATIONS |= {ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive, "min": np.minimum, "max": np.maximum}
_LONGEST = 500
_GRAMMAR = "Use numbers with no thousands marks, columns, + - * / **, min, max and abs. Put an odd name in `backticks`"
# Gives a column's values by its name.
ColumnValues = Callable[[str], np.ndarray]


@dataclass(frozen=True, eq=False)
class Amount:
    """One entry of a cost matrix."""

    text: str
    # The name _0 stands for the first of `columns`, and so on. A range's tree is its middle.
    tree: ast.expr
    columns: tuple[str, ...] = ()
    half_width: float = 0.0

    @classmethod
    def parse(cls, text: str, headers: Collection[str] | None) -> "Amount":
        """Read an entry. A header such as loan-amount is a column; without `headers`, so is any other odd text."""
        text = text.strip()
        if not 0 < len(text) <= _LONGEST:
            raise InputError(f"a cost takes 1 to {_LONGEST} characters, got {len(text)}")
        if span := _RANGE.fullmatch(text):
            low, high = float(span[1]), float(span[2])
            if low > high:
                raise InputError(f"the cost {text!r} runs from {low:g} down to {high:g}; put the lower first")
            spoken = f"{low:g}" if low == high else f"{low:g} to {high:g} (uniform)"
            return cls(spoken, ast.Constant((low + high) / 2), half_width=(high - low) / 2)
        factor, name = next(_SCALED.finditer(text)).groups()
        if re.fullmatch(_NUMBER, name) or normal_name(name) not in (headers or ()):
            try:
                return cls._of_arithmetic(text)
            except (SyntaxError, ValueError):
                if headers is not None or "=" in name or not re.search(r"[^\W\d]", name):
                    raise InputError(f"cannot read the cost {text!r}. {_GRAMMAR}") from None
        return cls(text, parse(f"{float(factor or 1)} * _0", mode="eval").body, (normal_name(name),))

    @classmethod
    def _of_arithmetic(cls, text: str) -> "Amount":
        columns: list[str] = []

        def as_python(token: re.Match[str]) -> str:
            if name := token["quoted"] or token["name"]:
                columns.append(normal_name(name))
                return f"_{len(columns) - 1}"
            if token["low"]:
                return f"(({token['low']} + {token['high']}) / 2)"
            return f"({token['share']} / 100)" if token["share"] else token[0].lower()

        amount = cls(text, parse(_TOKEN.sub(as_python, text), mode="eval").body, tuple(columns))
        amount.of(lambda name: np.ones(1), 1)
        return amount

    @np.errstate(all="ignore")
    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's amount. A negative value in a column, such as a refund, counts as 0, except within abs()."""

        def value(node: ast.expr, least: float) -> Any:
            match node:
                case ast.Constant(int() | float() as number):
                    return float(number)
                case ast.Name(name) if name[1:].isdigit():
                    return np.maximum(columns(self.columns[int(name[1:])]), least)
                case ast.UnaryOp(operator, operand) if type(operator) in _OPERATIONS:
                    return _OPERATIONS[type(operator)](value(operand, least))
                case ast.BinOp(left, operator, right) if type(operator) in _OPERATIONS:
                    return _OPERATIONS[type(operator)](value(left, least), value(right, least))
                case ast.Call(ast.Name("abs"), [operand], []):
                    return np.abs(value(operand, -np.inf))
                case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as operands, []):
                    return reduce(_OPERATIONS[name], (value(operand, least) for operand in operands))
            raise ValueError(self.text)

        return value(self.tree, 0.0) * np.ones(rows)

    def at(self, levels: np.ndarray) -> np.ndarray:
        """The quantiles of an amount that names no column."""
        middle = self.of(lambda name: np.empty(0), 1)
        return middle - self.half_width + 2 * self.half_width * levels

    @property
    def key(self) -> str:
        """A text that is equal for equal amounts. Stored studies are matched by it, so its form must stay."""
        factor, plain = self.of(lambda name: np.ones(1), 1).item(), r"([\d.e+-]+ \* )?_0"
        if self.columns and not re.fullmatch(plain, ast.unparse(self.tree)):
            return f"{ast.unparse(self.tree)} of {self.columns}"
        return f"Amount(factor={factor}, column={next(iter(self.columns), None)!r})"

    def __str__(self) -> str:
        if not self.columns:
            return self.text if self.half_width else f"{self.at(np.zeros(1)).item():g}"
        return " ".join(self.text.replace("**", " to the power ").replace("*", " times ").split())


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """What each action costs under each outcome, as the user wrote it."""

    entries: Mapping[str, Amount]
    # Whether the columns are there when the decision is made.
    known: bool = True

    @classmethod
    def parse(cls, spec: str, headers: Collection[str] | None = None) -> "CostMatrix | None":
        """The matrix of a specification such as fn=200, fp=10; and None for any other kind."""
        before, *parts = _KEY.split(spec)
        if before.strip() or not parts:
            return None
        given: dict[str, str] = {}
        for key, text in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
            key = "fp" if key.endswith("alarm") else key.replace("miss", "fn")
            if key in given:
                raise InputError(f"{spec!r} gives {key} twice")
            given[key] = text
        known = given.pop("known", "yes").strip().lower()
        if known not in ("yes", "true", "no", "false"):
            raise InputError(f"{spec!r}: known must be yes or no")
        entries = {key: Amount.parse(given[key], headers) for key in ENTRIES if key in given}
        if not (given.keys() & {"fn", "tp"} and given.keys() & {"fp", "tn"}):
            raise InputError(f"{spec!r} must say what both errors cost, as in fn=200, fp=10")
        for key in entries.keys() & {"fn", "fp"}:
            if not entries[key].columns and entries[key].at(np.zeros(1)) < 0:
                raise InputError(f"{spec!r}: the cost of {ENTRIES[key]} must not be negative")
        return cls(entries, known in ("yes", "true"))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for amount in self.entries.values() for name in amount.columns))

    @property
    def key(self) -> str:
        names = {"fn": "miss", "fp": "alarm"}
        entries = ", ".join(f"{names.get(key, key)}={amount.key}" for key, amount in self.entries.items())
        return f"RowCosts({entries}, known={self.known})"

    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's costs, as (rows, outcomes, actions)."""
        amounts = {key: amount.of(columns, rows) for key, amount in self.entries.items()}
        for key, values in amounts.items():
            if bad := np.count_nonzero(~np.isfinite(values)):
                raise InputError(f"{key}={self.entries[key].text} is no finite number in {bad:,} of the rows")
        in_order = [amounts.get(key, np.zeros(rows)) for key in ("tn", "fp", "fn", "tp")]
        return np.column_stack(in_order).reshape(rows, 2, 2)

    def __str__(self) -> str:
        (first, amount), *others = ((ENTRIES[key], amount) for key, amount in self.entries.items())
        return ", ".join([f"{first} costs {amount}", *(f"{entry} {amount}" for entry, amount in others)])
