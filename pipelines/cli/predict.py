"""The command that decides new rows."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wauc.settings.shared_options import LIVE

from ..common.windows import refuse_on_windows
from .app import CapacityOption, OtherCosts, app, declared_option, option
from .file_options import DatasetName, DayFirst, Decimal, Encoding, History, ModelFolder, SheetName, dialect_of


@app.command()
def predict(
    folder: ModelFolder,
    file: Annotated[Path, typer.Argument(help="A table, or images.")],
    out: Annotated[Path, option("FILE", "CSV, TSV, JSON Lines, Parquet or Feather, by its ending.")],
    costs: OtherCosts = None,
    capacity: CapacityOption = None,
    history: History = None,
    live: Annotated[bool | None, declared_option(LIVE)] = None,
    explain: Annotated[int, typer.Option(metavar="N", min=0, help="Add each row's N main reasons.")] = 0,
    explore: Annotated[
        str | None, option("SHARE", "Let this share of the stopped rows through, as in 5%, and add `label_weight`.")
    ] = None,
    id: Annotated[str | None, option("COL", "Each row's id, by which --explore draws it.")] = None,
    gpu: Annotated[bool, typer.Option(help="Let a pretrained backbone use a GPU.")] = True,
    dataset: DatasetName = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", envvar="RAY_ADDRESS", help="Score a folder on this Ray cluster.")
    ] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Add the winner's `score`, `decision` and `chance` to a file."""
    from wauc.models.frozen import using_gpu

    from ..export import predict as prediction
    from ..workflow.clustered import scoring_mapper

    dialect = dialect_of(encoding, decimal, day_first, sheet)
    # Only a folder's files are shared out over a cluster.
    cluster = address if file.is_dir() else None
    if cluster:
        refuse_on_windows("predict --address")
    mapper_for = partial(scoring_mapper, cluster, gpu=gpu)
    with using_gpu(gpu):
        prediction.predict(
            folder, file, out, costs, dataset, dialect, capacity, explain, history, mapper_for, live, explore, id
        )
