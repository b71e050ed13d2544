"""`wauc predict`: a file in, and the same file out with scores and decisions."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from wauc.common.mapping import Mapper
from wauc.common.messages import counted, say, warn
from wauc.common.names import normal_name
from wauc.data.images.files import image_files
from wauc.data.images.lists import is_image
from wauc.data.roles import LABEL_WEIGHT
from wauc.decisions.actions import FLAG
from wauc.deploy.model import Model
from wauc.deploy.scoring.reasons import REASON
from wauc.deploy.scoring.request import Scoring
from wauc.deploy.scoring.settling import Settlement
from wauc.deploy.storage.loading import choose_model
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

from .batches import ScoredBatch, scored_batches
from .destination import check_destination
from .threads import local_mapper
from .writing import TableWriter

# The last message counts the rows of at most so many actions.
_MOST_ACTIONS_SHOWN = 10
# How many rows got each value of the column `decision`.
_DecisionCounts = Counter[int | str]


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
    mapper_for: Callable[[Model], AbstractContextManager[Mapper]] = local_mapper,
    live: bool | None = None,
    explore: str | None = None,
    id: str | None = None,
) -> None:
    """Writes the rows of `source` to `out`, with the columns that the model or study in `folder` adds to them.

    `mapper_for` gives what scores the batches, which may be a cluster. The other options are those of the command.
    """
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if out.is_dir():
        raise InputError(f"--out must name a file apart from the input, and {out} is a folder")
    check_destination(out, folder, [source, history, costs])
    writer = TableWriter(out)
    images = _images_at(source)
    model = choose_model(folder, dataset, costs, images=bool(images))
    if model.schema:
        dialect = dialect.model_copy(update={"missing": [*model.schema.missing, *dialect.missing]})
    log = model.read_history(history, dialect)
    scoring = Scoring(model, costs, capacity or None, explain=explain, log=log, live=live, explore=explore, id=id)
    may_list_images = model.roles.image and not source.is_dir()
    if model.schema is None and not images and not may_list_images:
        raise InputError(f"the model of {model.dataset} scores images, and {source} holds none")

    with writer, mapper_for(model) as mapper:
        counts = _write(writer, scoring, scored_batches(scoring, source, images, dialect, mapper))
    # The last message names a partial sweep, so no warning need do so.
    for warning in [*replace(model, partial=False).doubts, *scoring.warnings()]:
        warn(warning)
    say(f"{scoring}. {_summary(scoring, counts)}. Wrote {out}")


def _images_at(source: Path) -> list[Path]:
    """The images in a folder, or the one image that `source` is. Empty for a table."""
    if source.is_dir():
        return image_files(source)
    return [source] if is_image(source) else []


def _write(writer: TableWriter, scoring: Scoring, batches: Iterable[ScoredBatch]) -> _DecisionCounts:
    """Gives the writer each batch with its new columns, and then the final decisions. Returns the counts of those."""
    counts = _DecisionCounts()
    # What the file calls each column that is added.
    headers: dict[str, str] = {}
    for number, (table, predicted) in enumerate(batches):
        if scoring.explore:
            # This holds the column's place until the decisions are settled.
            predicted[LABEL_WEIGHT] = np.zeros(len(table))
        for name, values in predicted.items():
            headers[name] = _free_header(table, name, warns=number == 0)
            table = table.append_column(headers[name], pa.array(values))
        writer.write(table)
        counts += _count(predicted["decision"])
    settlement = scoring.settle()
    if settlement is None:
        return counts
    writer.revise = partial(_revised, settlement, headers)
    return _count(settlement.decisions())


def _free_header(table: pa.Table, name: str, warns: bool) -> str:
    """The name, with `wauc_` before it as often as it takes to differ from the table's headers."""
    taken = {normal_name(header) for header in table.column_names}
    header = name
    while normal_name(header) in taken:
        if warns:
            warn(f"the file has a column {header!r} of its own, so the new one is 'wauc_{header}'")
        header = f"wauc_{header}"
    return header


def _revised(settlement: Settlement, headers: dict[str, str], table: pa.Table, rows: slice) -> pa.Table:
    """A written batch with its final decisions. `headers` has what the file calls each column that was added."""
    reasons = {name: table[header].to_numpy() for name, header in headers.items() if name.startswith(REASON)}
    for name, values in settlement.revised(reasons, rows).items():
        header = headers[name]
        table = table.set_column(table.column_names.index(header), header, pa.array(values))
    return table


def _count(decisions: np.ndarray) -> _DecisionCounts:
    entries = pa.array(decisions).value_counts().to_pylist()
    return Counter({entry["values"]: entry["counts"] for entry in entries})


def _summary(scoring: Scoring, counts: _DecisionCounts) -> str:
    """What the rows got, and from which model."""
    rows = counted(counts.total(), "row")
    model = f"{scoring.model.method}, trained on {scoring.model.trained_on}"
    if scoring.table:
        shown = ", ".join(f"{count:,} got {action}" for action, count in counts.most_common(_MOST_ACTIONS_SHOWN))
        summary = f"Decided {rows} with {model}: {shown}"
    else:
        summary = f"Flagged {counts[FLAG]:,} of {rows} with {model}"
    if scoring.settlement and scoring.settlement.exploration:
        summary += f". {scoring.settlement.exploration}"
    return summary
