"""`wauc predict`: a file in, and the same file out with scores and decisions. Memory does not grow with the rows."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from wauc.common.messages import counted, say, warn
from wauc.data.images import image_files, is_image
from wauc.data.schema import Doubts
from wauc.data.table.reader import read_batches
from wauc.data.table.sheet import normal_name
from wauc.errors import InputError
from wauc.model.loading import choose_model
from wauc.model.model import Model
from wauc.settings.datasets import Dialect

from .writing import TableWriter


def predict(folder: Path, source: Path, out: Path, costs: str | None, dataset: str | None, dialect: Dialect) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir() or out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"--out must name a file apart from the input, got {out}")
    writer, paths = TableWriter(out), image_files(source) if source.is_dir() else [source] * is_image(source)
    model = choose_model(folder, dataset, costs, bool(paths))
    *_, stated = model.rule_for(costs)
    if model.schema is None and not paths:
        raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")
    rows = flagged = 0
    with writer:
        for table, predicted in _batches(model, source, paths, costs, dialect):
            for name, values in predicted.items():
                while name in map(normal_name, table.column_names):
                    if not rows:
                        warn(f"the file has a column {name!r} of its own, so the new one is 'wauc_{name}'")
                    name = f"wauc_{name}"
                table = table.append_column(name, pa.array(values))
            writer.write(table)
            rows, flagged = rows + len(table), flagged + int(predicted.decision.sum())
    trained = f"{model.method}, trained on {'synthetic ' * model.synthetic}{model.dataset}"
    say(f"{stated}. Flagged {flagged:,} of {counted(rows, 'row')} with {trained}. Wrote {out}")


def _batches(
    model: Model, source: Path, images: list[Path], costs: str | None, dialect: Dialect
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    if model.schema is None:
        yield pa.table({"path": list(map(str, images))}), model.predict(images, costs)
        return
    dialect, doubts = dialect.model_copy(update={"missing": [*model.schema.missing, *dialect.missing]}), Doubts()
    for sheet in read_batches(source, dialect, [column.name for column in model.schema.columns]):
        yield sheet.table, model.predict_sheet(sheet, costs, doubts)
    for note in sheet.notes:
        say(note)
    if doubts.counts:
        warn(str(doubts))
