"""One cost as the user wrote it: a number, a range or arithmetic over columns. Python parses it, and never runs it."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..common.names import normal_name
from ..common.parsing import parse
from ..errors import InputError

# Gives a column's values by its name.
ColumnValues = Callable[[str], np.ndarray]

_NUMBER = r"(?:\d*\.)?\d+(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"(?i)(?P<low>-?{_NUMBER})\s*(?:\.\.|to|-)\s*(?P<high>-?{_NUMBER})")
# Any text, perhaps after a factor, as in `0.5 * loan-amount`.
_SCALED = re.compile(rf"(?i)(?:(?P<factor>{_NUMBER})\s*\*)?(?P<name>.+)")
# The parts of arithmetic that are no operators: a range, a percentage, a number, a function, and a column's name.
_TOKEN = re.compile(
    rf"(?i)(?P<low>{_NUMBER})\.\.(?P<high>{_NUMBER})|(?P<percent>{_NUMBER})%|{_NUMBER}|\b(?:min|max|abs)\s*\("
    r"|(?P<mark>[`'\"])(?P<quoted>.+?)(?P=mark)|(?P<name>[^\W\d][\w.]*(?: +\w[\w.]*)*)"
)
_LETTER = re.compile(r"[^\W\d]")
# An unparsed tree that is one column, perhaps times a factor.
_ONE_COLUMN = re.compile(r"([\d.e+-]+ \* )?_0")

_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum}
# The most characters in a cost, which bounds how deeply it can nest.
_LONGEST = 500
_GRAMMAR = "Use numbers with no thousands marks, columns, + - * / **, min, max and abs. Put an odd name in `backticks`"


@dataclass(frozen=True, eq=False)
class Amount:
    """One entry of a cost matrix, or one cell of a cost table."""

    text: str
    # The name _0 stands for the first of `columns`, and so on. A range's tree is its middle.
    tree: ast.expr
    columns: tuple[str, ...] = ()
    # How far a range reaches to either side of its middle.
    half_width: float = 0.0

    @classmethod
    def parse(cls, text: str, headers: Collection[str] | None) -> "Amount":
        """Reads a cost.

        A name among `headers` is a column even if it looks like arithmetic, as loan-amount does. Where the headers are
        not known, any text that is no arithmetic is taken for a column.
        """
        text = text.strip()
        if not 0 < len(text) <= _LONGEST:
            raise InputError(f"a cost takes 1 to {_LONGEST} characters, got {len(text)}")
        if span := _RANGE.fullmatch(text):
            return cls._of_range(text, float(span["low"]), float(span["high"]))

        scaled = _SCALED.match(text)
        assert scaled, "any text matches"
        name = scaled["name"]
        is_header = normal_name(name) in (headers or ()) and not re.fullmatch(_NUMBER, name)
        if not is_header:
            try:
                return cls._of_arithmetic(text)
            except (SyntaxError, ValueError):
                may_be_header = headers is None and "=" not in name and _LETTER.search(name)
                if not may_be_header:
                    raise InputError(f"cannot read the cost {text!r}. {_GRAMMAR}") from None
        factor = float(scaled["factor"] or 1)
        return cls(text, parse(f"{factor} * _0", mode="eval").body, (normal_name(name),))

    @classmethod
    def _of_range(cls, text: str, low: float, high: float) -> "Amount":
        if low > high:
            raise InputError(f"the cost {text!r} runs from {low:g} down to {high:g}; put the lower first")
        wording = f"{low:g}" if low == high else f"{low:g} to {high:g} (uniform)"
        return cls(wording, ast.Constant((low + high) / 2), half_width=(high - low) / 2)

    @classmethod
    def _of_arithmetic(cls, text: str) -> "Amount":
        """Raises SyntaxError or ValueError if the text is not arithmetic of the kinds that are allowed."""
        columns: list[str] = []

        def as_python(token: re.Match[str]) -> str:
            name = token["quoted"] or token["name"]
            if name:
                columns.append(normal_name(name))
                return f"_{len(columns) - 1}"
            if token["low"]:
                return f"(({token['low']} + {token['high']}) / 2)"
            if token["percent"]:
                return f"({token['percent']} / 100)"
            return token.group().lower()

        tree = parse(_TOKEN.sub(as_python, text), mode="eval").body
        amount = cls(text, tree, tuple(columns))
        # Working it out once refuses any syntax that is not allowed.
        amount.value_at(lambda name: 1.0)
        return amount

    @np.errstate(all="ignore")
    def of(self, columns: ColumnValues, rows: int) -> np.ndarray:
        """Each row's amount. A negative value in a column, such as a refund, counts as 0, except within abs()."""
        return self._evaluate(self.tree, columns, floor=0.0) * np.ones(rows)

    def _evaluate(self, node: ast.expr, columns: ColumnValues, floor: float) -> np.ndarray | float:
        """The value of a part of the tree, with the columns' values raised to `floor`."""
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(placeholder) if placeholder[1:].isdigit():
                name = self.columns[int(placeholder[1:])]
                return np.maximum(columns(name), floor)
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._evaluate(operand, columns, floor))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                operation = _OPERATORS[type(operator)]
                return operation(self._evaluate(left, columns, floor), self._evaluate(right, columns, floor))
            case ast.Call(ast.Name("abs"), args=[operand], keywords=[]):
                return np.abs(self._evaluate(operand, columns, floor=-np.inf))
            case ast.Call(ast.Name(function), args=operands, keywords=[]) if function in _FUNCTIONS:
                if len(operands) >= 2:
                    values = (self._evaluate(operand, columns, floor) for operand in operands)
                    return reduce(_FUNCTIONS[function], values)
        raise ValueError(self.text)

    def value_at(self, column_value: Callable[[str], float]) -> float:
        """The amount for one row, whose value in each column `column_value` gives."""
        return self.of(lambda name: np.array([column_value(name)]), rows=1).item()

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """The quantiles of an amount that names no column."""
        middle = self.of(no_columns, rows=1)
        return middle - self.half_width + 2 * self.half_width * levels

    @property
    def lowest(self) -> float:
        """The number, or the low end of the range, for an amount that names no column."""
        return self.quantiles(np.zeros(1)).item()

    @property
    def key(self) -> str:
        """A text that is equal for equal amounts. Trial ids are made from it, so its form must stay."""
        formula = ast.unparse(self.tree)
        if self.columns and not _ONE_COLUMN.fullmatch(formula):
            return f"{formula} of {self.columns}"
        factor = self.value_at(lambda name: 1.0)
        column = self.columns[0] if self.columns else None
        return f"Amount(factor={factor}, column={column!r})"

    def __str__(self) -> str:
        if self.columns:
            in_words = self.text.replace("**", " to the power ").replace("*", " times ")
            return " ".join(in_words.split())
        return self.text if self.half_width else f"{self.lowest:g}"


def no_columns(name: str) -> np.ndarray:
    """The `ColumnValues` for working out an amount that names no column."""
    return np.empty(0)


def columns_of(amounts: Collection[Amount]) -> list[str]:
    """The columns that the amounts name, each once, in the order in which they first come."""
    return list(dict.fromkeys(name for amount in amounts for name in amount.columns))
