"""`wauc predict`: a file in, and the same file out with scores and decisions."""

import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.common.escaping import FORMULA, spreadsheet_cell
from wauc.common.files import write_atomically
from wauc.common.messages import counted, first_line, say, warn
from wauc.data.images import image_files, is_image
from wauc.data.table.reader import read_table
from wauc.data.table.sheet import normal_name
from wauc.errors import InputError
from wauc.model.loading import choose_model
from wauc.settings.datasets import Dialect


def predict(folder: Path, source: Path, out: Path, costs: str | None, dataset: str | None, dialect: Dialect) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir() or out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"--out must name a file apart from the input, got {out}")
    paths = image_files(source) if source.is_dir() else [source] * is_image(source)
    model = choose_model(folder, dataset, costs, bool(paths))
    *_, stated = model.rule_for(costs)
    if model.schema is None:
        if not paths:
            raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")
        table, predicted = pa.table({"path": list(map(str, paths))}), model.predict(paths, costs)
    else:
        dialect = dialect.model_copy(update={"missing": [*model.schema.missing, *dialect.missing]})
        sheet = read_table(source, dialect, [column.name for column in model.schema.columns])
        table, predicted = sheet.table, model.predict(sheet, costs)
        for note in sheet.notes:
            say(note)
    for name, values in predicted.items():
        while name in map(normal_name, table.column_names):
            warn(f"the file has a column {name!r} of its own, so the new one is 'wauc_{name}'")
            name = f"wauc_{name}"
        table = table.append_column(name, pa.array(values))
    write_atomically(out, _serialised(table, out))
    trained = f"{model.method}, trained on {'synthetic ' * model.synthetic}{model.dataset}"
    flagged = f"{predicted.decision.sum():,} of {counted(len(predicted), 'row')}"
    say(f"{stated}. Flagged {flagged} with {trained}. Wrote {out}")


def _serialised(table: pa.Table, out: Path) -> bytes:
    sink, name = pa.BufferOutputStream(), out.name.lower()
    if name.endswith((".parquet", ".pq")):
        pq.write_table(table, sink)
        return sink.getvalue().to_pybytes()
    try:
        guarded = pa.table(
            [_as_text(column) for column in table.columns], list(map(spreadsheet_cell, table.column_names))
        )
        pyarrow.csv.write_csv(guarded, sink, pyarrow.csv.WriteOptions(delimiter="\t" if ".tsv" in name else ","))
    except pa.ArrowException as error:
        raise InputError(f"CSV cannot hold these columns ({first_line(error)}); name a .parquet file") from None
    return gzip.compress(sink.getvalue().to_pybytes()) if name.endswith(".gz") else sink.getvalue().to_pybytes()


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """So that no spreadsheet runs a cell as a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    return pc.replace_substring_regex(column, f"({FORMULA})", r"'\1", max_replacements=1)
