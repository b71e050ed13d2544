"""Reads the fields of a column of nested objects as columns, such as `usage.calls`.

An object may be a struct or a map, a dict in a data frame, or text as JSON or Python writes it. A list of objects gives
a list for each field. Readers leave such a column whole: training opens it, and a model asks for the fields it knows.
"""

import ast
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa

from ...common.names import normal_name
from .json_cells import as_column, python_cells
from .sheet import Sheet, is_text, may_contain

# The field that has the cells which are no objects, in a column whose other cells are.
OTHER = "(other)"
# Deeper objects stay whole, as text.
_DEEPEST = 32
# The cells from which a column of text is told to hold objects.
_SAMPLE_CELLS = 200
# What Python writes for values that have no literal, as in the CSV of a data frame of dicts.
_PYTHON_BLANKS = {"nan", "NaT"}


@dataclass
class _SparseField:
    """The filled cells of a field. An object that is keyed by ids has many fields, with few cells each."""

    rows: list[int] = field(default_factory=list)
    values: list[object] = field(default_factory=list)

    def as_column(self, length: int) -> pa.Array:
        cells: list[object] = [None] * length
        for row, value in zip(self.rows, self.values, strict=True):
            cells[row] = value
        return as_column(cells)


class Fields:
    """The fields of one column's objects, at any depth, by their headers."""

    def __init__(self, sheet: Sheet, name: str) -> None:
        self._length = len(sheet)
        self._typed: dict[str, pa.Array] = {}
        self._sparse: dict[str, _SparseField] = defaultdict(_SparseField)
        # Whether any cell is an object or a list of them, and whether any filled cell is not.
        self.has_objects = False
        self.has_others = False

        header = sheet.headers[name].strip()
        column = sheet.column(name)
        if pa.types.is_struct(column.type):
            self.has_objects = True
            self._add_struct(header, column)
        elif pa.types.is_nested(column.type):
            self._add_cells(header, python_cells(column))
        else:
            self._add_cells(header, map(_decoded, sheet.text(name).to_pylist()))

    def filled_counts(self) -> dict[str, int]:
        """How many filled cells each field has. A field that is never filled is left out."""
        counts = {header: len(cells) - cells.null_count for header, cells in self._typed.items()}
        counts |= {header: len(cells.rows) - cells.values.count([]) for header, cells in self._sparse.items()}
        return {header: count for header, count in counts.items() if count}

    def column(self, header: str) -> pa.Array:
        """A field's cells, which are all blank if no object has that field."""
        if header in self._typed:
            return self._typed[header]
        return self._sparse.get(header, _SparseField()).as_column(self._length)

    def _add_struct(self, header: str, objects: pa.StructArray) -> None:
        for member, cells in zip(objects.type, objects.flatten(), strict=True):
            member_header = _field_header(header, member.name)
            if pa.types.is_struct(member.type):
                self._add_struct(member_header, cells)
            elif _is_object_type(member.type):
                for row, cell in enumerate(python_cells(cells)):
                    self._add(row, _leaves(member_header, cell))
            else:
                self._typed[member_header] = cells

    def _add_cells(self, header: str, cells: Iterable[object]) -> None:
        for row, cell in enumerate(cells):
            if isinstance(cell, dict) or _is_list_of_objects(cell):
                self.has_objects = True
                self._add(row, _leaves(header, cell))
            elif cell is not None and cell != []:
                self.has_others = True
                self._add(row, [(f"{header}.{OTHER}", cell)])

    def _add(self, row: int, leaves: Iterable[tuple[str, object]]) -> None:
        for header, value in leaves:
            cells = self._sparse[header]
            cells.rows.append(row)
            cells.values.append(value)


def holds_objects(sheet: Sheet, name: str) -> bool:
    """Whether most of a column's filled cells are objects, or lists of them."""
    # This spares nearly every column of a text file the joining of its batches.
    batches = sheet.table[sheet.headers[sheet.find(name)]]
    if pa.types.is_string(batches.type) and not may_contain(batches, "{"):
        return False
    column = sheet.column(name)
    if not is_text(column.type):
        return _is_object_type(column.type)
    if not may_contain(column, "{"):
        return False
    cells = [_decoded(text) for text in sheet.sample(name, _SAMPLE_CELLS).to_pylist() if text not in ("[]", "{}")]
    objects = sum(isinstance(cell, dict) or _is_list_of_objects(cell) for cell in cells)
    return 2 * objects > len(cells) or not cells


def with_fields(sheet: Sheet, headers: Collection[str]) -> Sheet:
    """The sheet with a column for each of these headers that it lacks, and that names a field of one of its columns.

    A field that no row has is blank. A header that names no field, as its column is missing or holds no objects, is
    passed over.
    """
    wanted_by_column = defaultdict(list)
    for header in headers:
        if "." in header and sheet.key(header) not in sheet.headers:
            wanted_by_column[_column_of_field(sheet, header)].append(header)
    wanted_by_column.pop("", None)

    columns: dict[str, pa.Array] = {}
    for name, wanted in wanted_by_column.items():
        fields = Fields(sheet, name)
        takes_others = any(header.endswith(f".{OTHER}") for header in wanted)
        if fields.has_others and not fields.has_objects and not takes_others:
            continue
        finder = _FieldFinder(fields.filled_counts(), wanted)
        columns |= {header: fields.column(finder.find(header)) for header in wanted}
    return with_columns_added(sheet, columns)


def with_columns_added(sheet: Sheet, columns: dict[str, pa.Array]) -> Sheet:
    """The sheet with these columns after its own."""
    if not columns:
        return sheet
    table = pa.table([*sheet.table.columns, *columns.values()], [*sheet.table.column_names, *columns])
    return replace(sheet, table=table)


class _FieldFinder:
    """Finds a wanted field among those that there are. Letter case counts only between fields that differ in it."""

    def __init__(self, found: Iterable[str], wanted: Collection[str]) -> None:
        self._found = set(found)
        self._unclaimed = {normal_name(header): header for header in sorted(self._found.difference(wanted))}

    def find(self, header: str) -> str:
        if header in self._found:
            return header
        return self._unclaimed.get(normal_name(header), header)


def _column_of_field(sheet: Sheet, header: str) -> str:
    """The key of the outermost column whose name the header starts with, before a dot. Empty if there is none."""
    parts = header.split(".")
    keys = (sheet.key(".".join(parts[:end])) for end in range(1, len(parts)))
    return next((key for key in keys if key in sheet.headers), "")


def _leaves(header: str, value: object, depth: int = 0) -> Iterator[tuple[str, object]]:
    """Each filled field within a value, by its header."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, member in value.items():
            yield from _leaves(_field_header(header, key), member, depth + 1)
    elif isinstance(value, list) and _is_list_of_objects(value) and depth < _DEEPEST:
        lists: dict[str, list[object]] = defaultdict(list)
        for element in value:
            for member_header, member in _leaves(header, element, depth + 1):
                lists[member_header] += member if isinstance(member, list) else [member]
        yield from lists.items()
    elif value is not None and value == value:
        # NaN is the one value that differs from itself.
        yield header, value


def _field_header(header: str, key: object) -> str:
    return f"{header}.{' '.join(str(key).split())}"


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(element, dict) for element in value)


def _is_object_type(kind: pa.DataType) -> bool:
    """Whether a type is that of objects, or of lists of them."""
    if pa.types.is_struct(kind) or pa.types.is_map(kind):
        return True
    return pa.types.is_nested(kind) and hasattr(kind, "value_type") and pa.types.is_struct(kind.value_type)


def _decoded(text: str | None) -> object:
    """The object or the list that a text spells, or else the text."""
    if text is None or not text.startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        value = ast.literal_eval(_PlainValues().visit(ast.parse(text, mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, dict | list) else text


class _PlainValues(ast.NodeTransformer):
    """Makes literals of what Python writes within a dict: None of nan, and 2.5 of np.float64(2.5). It runs nothing."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(None) if node.id in _PYTHON_BLANKS else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        booleans = {"True_": True, "False_": False}
        return ast.Constant(booleans[node.attr]) if node.attr in booleans else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self.visit(node.args[0]) if len(node.args) == 1 else ast.Constant(ast.unparse(node))
