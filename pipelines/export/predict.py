"""`wauc predict`: a file in, and the same file out with scores and decisions. Memory does not grow with the rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from wauc.common.messages import counted, say, warn
from wauc.common.names import normal_name
from wauc.data.images import image_files, is_image
from wauc.data.table.reader import read_batches
from wauc.errors import InputError
from wauc.model.loading import choose_model
from wauc.model.scoring import Predicted, Scoring
from wauc.settings.datasets import Dialect

from .writing import TableWriter


def predict(
    folder: Path,
    source: Path,
    out: Path,
    costs: str | None,
    dataset: str | None,
    dialect: Dialect,
    capacity: str | None = None,
    explain: int = 0,
) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir() or out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"--out must name a file apart from the input, got {out}")
    writer, paths = TableWriter(out), image_files(source) if source.is_dir() else [source] * is_image(source)
    model = choose_model(folder, dataset, costs, bool(paths))
    scoring = Scoring(model, costs, capacity, explain)
    if model.schema is None and not paths:
        raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")
    rows = flagged = 0
    with writer:
        for table, predicted in _batches(scoring, source, paths, dialect):
            for name, values in predicted.items():
                while name in map(normal_name, table.column_names):
                    if not rows:
                        warn(f"the file has a column {name!r} of its own, so the new one is 'wauc_{name}'")
                    name = f"wauc_{name}"
                table = table.append_column(name, pa.array(values))
            writer.write(table)
            rows, flagged = rows + len(table), flagged + int(predicted["decision"].sum())
        if scoring.capacity:
            decisions = scoring.within_capacity()
            writer.replace_column(table.column_names[1 - len(predicted)], decisions)
            flagged = int(decisions.sum())
    for warning in scoring.warnings():
        warn(warning)
    trained = f"{model.method}, trained on {'synthetic ' * model.synthetic}{model.dataset}"
    say(f"{scoring.stated}. Flagged {flagged:,} of {counted(rows, 'row')} with {trained}. Wrote {out}")


def _batches(
    scoring: Scoring, source: Path, images: list[Path], dialect: Dialect
) -> Iterator[tuple[pa.Table, Predicted]]:
    if (schema := scoring.model.schema) is None:
        yield (
            pa.table({"path": list(map(str, images))}),
            scoring.add_scores(scoring.model.score_images(np.array(images))),
        )
        return
    dialect = dialect.model_copy(update={"missing": [*schema.missing, *dialect.missing]})
    for sheet in read_batches(source, dialect, [column.name for column in schema.columns]):
        yield sheet.table, scoring.add(sheet)
    for note in sheet.notes:
        say(note)
