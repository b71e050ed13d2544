"""`wauc predict`: a file in, and the same file out with scores and decisions."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wauc.common.mapping import Mapper
from wauc.common.messages import counted, say, warn
from wauc.common.names import normal_name
from wauc.data.images.files import image_files
from wauc.data.images.lists import image_paths, is_image
from wauc.data.roles import LABEL_WEIGHT
from wauc.data.table.reader import read_batches, read_table
from wauc.data.table.sheet import Sheet, flags
from wauc.deploy.model import Model
from wauc.deploy.scoring.request import Predicted, Scoring
from wauc.deploy.scoring.settling import Settlement
from wauc.deploy.scoring.tally import Tally
from wauc.deploy.storage.loading import choose_model
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

from .destination import check_destination
from .writing import TableWriter


def predict(
    folder: Path,
    source: Path,
    out: Path,
    costs: str | None,
    dataset: str | None,
    dialect: Dialect,
    capacity: list[str] | str | None = None,
    explain: int = 0,
    history: Path | None = None,
    mapper_for: Callable[[Model], AbstractContextManager[Mapper]] = lambda _: nullcontext(map),
    live: bool | None = None,
    explore: str | None = None,
    id: str | None = None,
) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir():
        raise InputError(f"--out must name a file apart from the input, and {out} is a folder")
    check_destination(out, folder, [source, history, costs])
    writer, paths = TableWriter(out), image_files(source) if source.is_dir() else [source] * is_image(source)
    model = choose_model(folder, dataset, costs, bool(paths))
    if model.schema:
        dialect = dialect.model_copy(update={"missing": [*model.schema.missing, *dialect.missing]})
    log = model.read_history(history, dialect)
    scoring = Scoring(model, costs, capacity or None, explain, log, live, explore, id)
    if model.schema is None and not paths and (source.is_dir() or not model.roles.image):
        raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")
    rows, counts, headers = 0, Counter[Any](), dict[str, str]()
    with writer, mapper_for(model) as mapper:
        for table, predicted in _batches(scoring, source, paths, dialect, mapper):
            if scoring.explore:
                predicted[LABEL_WEIGHT] = np.zeros(len(table))
            for name, values in predicted.items():
                header = name
                while normal_name(header) in map(normal_name, table.column_names):
                    if not rows:
                        warn(f"the file has a column {header!r} of its own, so the new one is 'wauc_{header}'")
                    header = f"wauc_{header}"
                table, headers[name] = table.append_column(header, pa.array(values)), header
            writer.write(table)
            rows, counts = rows + len(table), counts + _counts(predicted["decision"])
        if settled := scoring.settle():
            writer.revise, counts = partial(_revised, settled, headers), _counts(settled.decisions())
    # The last message names a partial sweep.
    for warning in [*replace(model, partial=False).doubts, *scoring.warnings()]:
        warn(warning)
    trained = f"{model.method}, trained on {model.trained_on}"
    done = f"Flagged {counts[1]:,} of {counted(rows, 'row')} with {trained}"
    if scoring.table:
        shown = ", ".join(f"{count:,} got {action}" for action, count in counts.most_common(10))
        done = f"Decided {counted(rows, 'row')} with {trained}: {shown}"
    if settled and settled.exploration:
        done = f"{done}. {settled.exploration}"
    say(f"{scoring}. {done}. Wrote {out}")


def _revised(settled: Settlement, headers: dict[str, str], table: pa.Table, rows: slice) -> pa.Table:
    """A written batch with its final decisions. `headers` has what the file calls each column that was added."""
    reasons = {name: table[header].to_numpy() for name, header in headers.items() if name.startswith("reason_")}
    for name, values in settled.revised(reasons, rows).items():
        table = table.set_column(table.column_names.index(headers[name]), headers[name], pa.array(values))
    return table


def _counts(decisions: np.ndarray) -> Counter[Any]:
    return Counter({it["values"]: it["counts"] for it in pa.array(decisions).value_counts().to_pylist()})


def _batches(
    scoring: Scoring, source: Path, images: list[Path], dialect: Dialect, mapper: Mapper
) -> Iterator[tuple[pa.Table, Predicted]]:
    if (schema := scoring.model.schema) is None:
        table, column = pa.table({"path": list(map(str, images))}), scoring.model.roles.image
        if not images:
            listed = read_table(source, dialect, [column])
            table, images = listed.table, image_paths(listed, column)
        yield table, scoring.add_scores(scoring.model.score_images(np.array(images), mapper))
        return
    # A row's history may lie anywhere in the file, so that is then read whole.
    sheets = (
        [read_table(source, dialect, schema.inputs)] if schema.history else read_batches(source, dialect, schema.inputs)
    )
    # The mapper reads ahead of its results. All sheets share one list of notes.
    waiting: deque[Sheet] = deque()

    def handed_out() -> Iterator[Sheet]:
        for sheet in sheets:
            waiting.append(sheet)
            yield sheet

    notes: list[str] = []
    for predicted, tally, own_notes in mapper(partial(_score, scoring), handed_out()):
        sheet = waiting.popleft()
        scoring.tally.extend(tally)
        notes += own_notes
        yield _without_label_weights(sheet) if scoring.explore else sheet.table, predicted
    for note in dict.fromkeys([*notes, *sheet.notes]):
        say(note)


def _without_label_weights(sheet: Sheet) -> pa.Table:
    """The rows without an empty column of that name. Later commands would take a filled one for the new weights."""
    if LABEL_WEIGHT not in sheet.headers:
        return sheet.table
    problem = "{} is the weight of an earlier decision, and --explore writes this column. Rename or remove it"
    sheet.require(LABEL_WEIGHT, flags(sheet.text(LABEL_WEIGHT).is_null()), problem)
    return sheet.table.drop_columns(sheet.headers[LABEL_WEIGHT])


def _score(scoring: Scoring, sheet: Sheet) -> tuple[Predicted, Tally, list[str]]:
    """All that a batch adds, as it may be scored in another process."""
    own, sheet = copy(scoring), replace(sheet, notes=[])
    own.tally = Tally()
    return own.add(sheet), own.tally, sheet.notes
