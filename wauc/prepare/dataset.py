"""Prepares a user's table or images. `wauc.compare` and a study's `prepare` stage both call this."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..common.mapping import Mapper
from ..common.names import normal_name
from ..data.champion import Champion
from ..data.dataset import Dataset
from ..data.images.files import prepare_images, prepare_list
from ..data.images.lists import joined_lists
from ..data.roles import LABEL_WEIGHT
from ..data.table.nested import with_fields
from ..data.table.reader import joined
from ..data.table.sheet import Sheet
from ..data.writer import DatasetWriter
from ..decisions.cost_table import CostTable
from ..models.feature_cache import text_encoder
from ..models.spec import image_side
from ..settings.datasets import DatasetSettings, ImageList, Images, Pictures, TableSettings
from ..settings.schema import StudySection
from .intake import batches, take_in
from .learnt import IdCollector
from .objects import open_objects
from .table import prepare_table


@dataclass(frozen=True)
class Inputs:
    """What a dataset is made from: the things that its settings name, found or handed over in memory."""

    # A table, or a folder of images for each class.
    rows: Path | Sheet
    # The test rows, if the user gave them apart.
    test: Path | Sheet | None = None
    # The images of `rows` and then of `test`, where those tables list no files.
    images: np.ndarray | None = None
    cost_tables: Collection[CostTable] = ()
    # The folder of a pretrained model of the images, or of the text.
    backbone: Path | None = None
    # Scores the rows with the model in use, if the new model is to be compared with one.
    champion: Champion | None = None
    # Computes the backbone's features, perhaps on a cluster.
    mapper: Mapper = map
    # The digest of the table's file, by which a study sees that the file has changed since.
    source_digest: str = ""


def prepare(
    name: str, settings: TableSettings | Images, study: StudySection, inputs: Inputs, folder: Path, cache: Path
) -> Dataset:
    """Writes the Dataset into an empty `folder`, and opens it. A backbone's features are kept in `cache`."""
    with writing(name, settings, inputs, folder, cache) as writer:
        if isinstance(settings, TableSettings):
            _write_table(settings, study, inputs, writer, cache)
        else:
            _write_images(settings, inputs, writer)
    return Dataset.open(folder)


@contextmanager
def writing(name: str, settings: DatasetSettings, inputs: Inputs, folder: Path, cache: Path) -> Iterator[DatasetWriter]:
    """Gives a block the writer of a dataset's rows, and finishes the Dataset if the block ends well."""
    with _writer(settings, inputs, folder, cache) as writer:
        writer.synthetic = settings.synthetic
        writer.source_digest = inputs.source_digest
        yield writer
        writer.finish(name)


def _writer(settings: DatasetSettings, inputs: Inputs, folder: Path, cache: Path) -> DatasetWriter:
    """A plain writer or, for images with a backbone, one that writes their features."""
    if not (isinstance(settings, Pictures) and inputs.backbone):
        return DatasetWriter(folder)
    # This imports torch.
    from .image_features import FeatureWriter

    return FeatureWriter(folder, str(settings.backbone), inputs.backbone, settings.backbone_size, cache, inputs.mapper)


def _write_table(
    settings: TableSettings, study: StudySection, inputs: Inputs, writer: DatasetWriter, cache: Path
) -> None:
    if settings.weight and normal_name(settings.weight) == LABEL_WEIGHT:
        # That column is used anyway, and must not count twice.
        settings = settings.model_copy(update={"weight": None})
    ids = IdCollector(settings)
    # These two are read while the rows come in, and may be fields of objects.
    with_label_and_id = partial(with_fields, headers=[settings.label, settings.id or ""])
    sheets = batches(inputs.rows, settings, [settings.label, *settings.drop])
    sheet = take_in(ids.watching(map(with_label_and_id, sheets)), settings, study)
    test = None
    if inputs.test is not None:
        test = take_in(map(with_label_and_id, batches(inputs.test, settings, [settings.label])), settings, study)
    if inputs.backbone:
        sheet.encoder = text_encoder(inputs.backbone, writer, cache, inputs.mapper)
    opened = open_objects(settings, sheet, test, inputs.champion)
    prepare_table(opened.settings, opened.sheet, study, writer, opened.test, inputs.cost_tables, opened.champion, ids)


def _write_images(settings: Images, inputs: Inputs, writer: DatasetWriter) -> None:
    side = image_side(settings, inputs.backbone)
    has_cost_table = bool(inputs.cost_tables)
    if not isinstance(settings, ImageList):
        assert isinstance(inputs.rows, Path)
        prepare_images(settings, inputs.rows, side, writer, has_cost_table)
        return

    def read_list(table: Path | Sheet) -> Sheet:
        return joined(list(batches(table, settings, [settings.label, settings.image])))

    test = None if inputs.test is None else read_list(inputs.test)
    sheet, rows_before_test = joined_lists(settings, read_list(inputs.rows), test)
    prepare_list(settings, sheet, rows_before_test, side, writer, inputs.images, has_cost_table)
