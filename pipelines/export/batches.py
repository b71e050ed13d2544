"""Scores the input of `wauc predict`, a batch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wauc.common.mapping import Mapper
from wauc.common.messages import say
from wauc.data.images.lists import image_paths
from wauc.data.roles import LABEL_WEIGHT
from wauc.data.schema import Schema
from wauc.data.table.reader import read_batches, read_table
from wauc.data.table.sheet import Sheet, flags
from wauc.deploy.scoring.fields import with_known_fields
from wauc.deploy.scoring.request import Predicted, Scoring
from wauc.deploy.scoring.tally import Tally
from wauc.settings.datasets import Dialect


class ScoredBatch(NamedTuple):
    """Some rows as they were read, and the columns to add to them."""

    table: pa.Table
    predicted: Predicted


class _BatchResult(NamedTuple):
    """All that scoring a batch adds to a request, as the batch may be scored in another process."""

    predicted: Predicted
    tally: Tally
    notes: list[str]


def scored_batches(
    scoring: Scoring, source: Path, images: list[Path], dialect: Dialect, mapper: Mapper
) -> Iterator[ScoredBatch]:
    """The rows of `source` with their scores, in order. `images` are the image files that `source` is or holds."""
    schema = scoring.model.schema
    if schema is None:
        yield _scored_images(scoring, source, images, dialect, mapper)
    else:
        yield from _scored_sheets(scoring, _sheets(schema, source, dialect), mapper)


def _scored_images(scoring: Scoring, source: Path, images: list[Path], dialect: Dialect, mapper: Mapper) -> ScoredBatch:
    """These images as one batch or, if there are none, those that the table at `source` lists."""
    if images:
        table = pa.table({"path": [str(path) for path in images]})
    else:
        column = scoring.model.roles.image
        listing = read_table(source, dialect, [column])
        table = listing.table
        images = image_paths(listing, column)
    scores = scoring.model.score_images(np.array(images), mapper)
    return ScoredBatch(table, scoring.add_scores(scores))


def _sheets(schema: Schema, source: Path, dialect: Dialect) -> Iterable[Sheet]:
    if schema.history:
        # A row's history may lie anywhere in the file, so the file is read whole.
        return [read_table(source, dialect, schema.inputs)]
    return read_batches(source, dialect, schema.inputs)


def _scored_sheets(scoring: Scoring, sheets: Iterable[Sheet], mapper: Mapper) -> Iterator[ScoredBatch]:
    # The mapper reads ahead of its results, so each sheet waits here for its own.
    waiting: deque[Sheet] = deque()

    def handed_out() -> Iterator[Sheet]:
        for sheet in sheets:
            waiting.append(sheet)
            yield sheet

    scoring_notes: list[str] = []
    reading_notes: list[str] = []
    for result in mapper(partial(_score_apart, scoring), handed_out()):
        sheet = waiting.popleft()
        scoring.tally.extend(result.tally)
        scoring_notes += result.notes
        # All sheets share the reader's one list of notes.
        reading_notes = sheet.notes
        table = _without_label_weights(sheet) if scoring.explore else sheet.table
        yield ScoredBatch(table, result.predicted)
    for note in dict.fromkeys([*scoring_notes, *reading_notes]):
        say(note)


def _score_apart(scoring: Scoring, sheet: Sheet) -> _BatchResult:
    """Scores a batch, and leaves the request and the sheet as they are."""
    batch_scoring = copy(scoring)
    batch_scoring.tally = Tally()
    sheet = with_known_fields(scoring.model, replace(sheet, notes=[]), scoring.id)
    predicted = batch_scoring.add(sheet)
    return _BatchResult(predicted, batch_scoring.tally, sheet.notes)


def _without_label_weights(sheet: Sheet) -> pa.Table:
    """The rows without an empty column `label_weight`.

    A filled one is refused, as later commands would take it for the new weights.
    """
    if LABEL_WEIGHT not in sheet.headers:
        return sheet.table
    problem = "{} is the weight of an earlier decision, and --explore writes this column. Rename or remove it"
    sheet.require(LABEL_WEIGHT, flags(sheet.text(LABEL_WEIGHT).is_null()), problem)
    return sheet.table.drop_columns(sheet.headers[LABEL_WEIGHT])
