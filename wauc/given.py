"""What `wauc.compare` is given, as prepared data: a table, arrays, or images."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .comparison.image_features import FeatureWriter
from .data.cost_tables import study_tables
from .data.dataset import Dataset
from .data.image_lists import joined_lists
from .data.images import prepare_images, prepare_list
from .data.preparation import prepare_table
from .data.table.frames import read_frame
from .data.table.reader import joined, read_batches
from .data.table.sheet import Sheet
from .data.writer import DatasetWriter
from .deploy.champion import as_champion, champion_at
from .deploy.model import Model
from .errors import InputError
from .models.backbones import find_backbone
from .models.feature_cache import text_encoder
from .models.spec import image_side
from .settings.datasets import Dialect, ImageList, Images, TableSettings
from .settings.schema import StudySection

# The options that may be an array with a value for each row, in place of a column's name.
BY_ROW = ("label", "group", "time", "weight")


def with_arrays(rows: Any, arrays: dict[str, Any], names: dict[str, str]) -> tuple[pd.DataFrame, np.ndarray | None]:
    """A frame that has the arrays as further columns; and the images, if `rows` are those. `names` gets the columns."""
    if isinstance(rows, str | Path):
        raise InputError(f"with a file, {next(iter(arrays))} must name one of its columns")
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    images = None
    if not isinstance(rows, pd.DataFrame) and hasattr(rows, "__arrow_c_stream__"):
        rows = read_frame(rows, Dialect()).table.to_pandas()
    elif not isinstance(rows, pd.DataFrame | pd.Series | dict) and np.ndim(rows) > 2:
        images = np.asarray(rows)
        rows = pd.DataFrame(index=range(len(images)))
    frame = pd.DataFrame(rows).copy(deep=False)
    for option, values in arrays.items():
        if np.shape(values) not in ((len(frame),), (len(frame), 1)):
            raise InputError(
                f"{option} must have one value for each of the {len(frame):,} rows, got {np.shape(values)}"
            )
        name = names.setdefault(option, option if getattr(values, "name", None) is None else str(values.name))
        if name.strip().lower() in (str(column).strip().lower() for column in frame.columns):
            raise InputError(f"the rows have a column {name!r} too. Name that column as the {option}, or drop it")
        frame[name] = values.array if isinstance(values, pd.Series) else np.asarray(values).reshape(-1)
    return frame, images


def batches(frame: Any, dialect: Dialect, expected: list[str]) -> Iterable[Sheet]:
    if isinstance(frame, str | Path):
        return read_batches(Path(frame), dialect, expected)
    return [read_frame(frame, dialect)]


def table_dataset(
    name: str,
    settings: TableSettings,
    study: StudySection,
    table: Sheet,
    test: Sheet | None,
    champion: Any,
    folder: Path,
) -> Dataset:
    with DatasetWriter(folder) as writer:
        writer.synthetic = settings.synthetic
        if settings.backbone:
            backbone = find_backbone(settings.backbone, Path(settings.backbone), of_text=True)
            table.encoder = text_encoder(backbone, writer, folder / "features")
        rival = None
        if settings.champion:
            rival = as_champion(champion) if isinstance(champion, Model) else champion_at(Path(settings.champion))
        prepare_table(settings, table, study, writer, test, study_tables(study.costs, Path), rival)
        writer.finish(name)
    return Dataset.open(folder)


def image_dataset(
    name: str, settings: Images, frames: list[Any], array: np.ndarray | None, has_table: bool, folder: Path
) -> Dataset:
    """`frames` has the table that lists the images, and any that lists the test images."""
    backbone, writer = None, DatasetWriter(folder)
    if settings.backbone:
        backbone = find_backbone(settings.backbone, Path(settings.backbone))
        writer = FeatureWriter(folder, settings.backbone, backbone, settings.backbone_size, folder / "features", map)
    with writer:
        writer.synthetic, side = settings.synthetic, image_side(settings, backbone)
        if isinstance(settings, ImageList):
            table, *test = (joined(list(batches(frame, settings, [settings.label]))) for frame in frames)
            prepare_list(
                settings, *joined_lists(settings, table, test[0] if test else None), side, writer, array, has_table
            )
        else:
            prepare_images(settings, Path(settings.path), side, writer, has_table)
        writer.finish(name)
    return Dataset.open(folder)
