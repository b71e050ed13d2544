"""`wauc predict`: a file in, and the same file out with scores and decisions."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.errors import InputError, suggest

from ..common.escaping import FORMULA, spreadsheet_cell
from ..common.files import write_atomically
from ..common.messages import counted, first_line, say, warn
from ..config.datasets import Dialect
from ..data.images import image_files, is_image
from ..data.table.encoder import Encoder
from ..data.table.reader import read_table
from ..data.table.sheet import normal_name
from .model import INDEX, ExportedModel, exported_folders
from .scoring import decision_rule, score_images, score_sheet


def predict(folder: Path, source: Path, out: Path, costs: str | None, dataset: str | None, dialect: Dialect) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir() or out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"--out must name a file apart from the input, got {out}")
    paths = image_files(source) if source.is_dir() else [source] * is_image(source)
    model = _choose_model(folder, dataset, costs, bool(paths))
    sys.path.append(str(folder.resolve()))
    decide, stated = decision_rule(model, costs)
    if model.takes_images:
        if not paths:
            raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")
        sheet, table, scores = None, pa.table({"path": list(map(str, paths))}), score_images(model, paths)
    else:
        encoder = Encoder.from_json(model.encoder)
        dialect = dialect.model_copy(update={"missing": [*encoder.missing, *dialect.missing]})
        sheet = read_table(source, dialect, [column.name for column in encoder.columns])
        table, scores = sheet.table, score_sheet(model, sheet)
        for note in sheet.notes:
            say(note)
    decisions = decide(scores, sheet)
    for name, values in (("score", scores), ("decision", decisions.astype(np.int8))):
        while name in map(normal_name, table.column_names):
            warn(f"the file has a column {name!r} of its own, so the new one is 'wauc_{name}'")
            name = f"wauc_{name}"
        table = table.append_column(name, pa.array(values))
    write_atomically(out, _serialised(table, out))
    trained = f"{model.method}, trained on {'synthetic ' * model.synthetic}{model.dataset}"
    say(f"{stated}. Flagged {int(decisions.sum()):,} of {counted(len(scores), 'row')} with {trained}. Wrote {out}")


def _choose_model(folder: Path, dataset: str | None, costs: str | None, images: bool) -> ExportedModel:
    """`folder` is a study, its model folder, or one model."""
    if (folder / "model.json").is_file():
        return ExportedModel.load(folder)
    models = list(map(ExportedModel.load, exported_folders(folder if (folder / INDEX).is_file() else folder / "model")))
    if not models:
        raise InputError(f"the study in {folder} exported no model, as none of its trials was good")
    names = list(dict.fromkeys(model.dataset for model in models))
    if dataset is None:
        fitting = list(dict.fromkeys(model.dataset for model in models if model.takes_images == images)) or names[:1]
        if len(fitting) > 1:
            raise InputError(f"the study has models for {', '.join(fitting)}; choose one with --dataset")
        dataset = fitting[0]
    if dataset not in names:
        raise InputError(f"the study has no model for {dataset!r}. {suggest(dataset, names)}")
    return min((model for model in models if model.dataset == dataset), key=lambda model: model.costs != costs)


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
