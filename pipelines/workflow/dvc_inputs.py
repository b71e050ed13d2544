"""Writes .inputs/, through which dvc.yaml depends on things that it cannot name.

dvc.yaml can loop over names, but cannot look up a dataset's path or follow a method's imports. So each stage depends
on links to the user's files, and on a digest of just its own settings and code. Each setting's field names its stages.
"""

import os
import shutil
from pathlib import Path
from typing import Any

from wauc.common.credentials import redact
from wauc.common.files import digest, digest_files, replacing_folder, write_atomically
from wauc.common.messages import StageError
from wauc.common.sources import LIBRARY
from wauc.data.dataset import Dataset
from wauc.decisions.capacity import parse_limits
from wauc.decisions.costs import amount_columns
from wauc.decisions.metrics import PAUC
from wauc.models.backbones import backbone_digest
from wauc.models.text_settings import read_text_settings
from wauc.settings.datasets import TableSettings
from wauc.settings.declarations import Stage, Trait

from ..common.sources import PIPELINES
from ..data.stage import find_source, source_digest
from ..records.store import FileStore
from ..study.champions import NONE
from ..study.study import Study
from .links import write_links


def write_inputs(study: Study) -> None:
    """Writes the links, and the digest of each stage."""
    # Refuses a store that cannot be used, before any stage has run.
    FileStore(study.storage).identity()
    write_links(study)
    # Preparing reaches far: it reads costs, runs backbones and scores a champion, perhaps on a cluster.
    all_code = _code_digests(LIBRARY, PIPELINES)
    sweep_code = _code_digests(LIBRARY, PIPELINES / "records", PIPELINES / "sweep", PIPELINES / "cluster")
    dataset_digests = {
        name: digest(dataset_settings(study, name), _dataset_contents(study, name), all_code) for name in study.datasets
    }
    with replacing_folder(study.inputs / "digests") as folder:
        for name, dataset_digest in dataset_digests.items():
            write_atomically(folder / "datasets" / name, dataset_digest)
        write_atomically(folder / "sweep", digest(sweep_settings(study), _contents(study.sweep_files()), sweep_code))
        # The report and the model also read prepared data that no trial does, and that so leaves sweep.json as it was.
        report_digest = digest(report_settings(study), _contents(study.metric_files()), dataset_digests, all_code)
        write_atomically(folder / "report", report_digest)


def dataset_settings(study: Study, name: str) -> dict[str, Any]:
    """What the `prepare` stage of one dataset reads of the settings.

    Of a few settings it reads only a part, or nothing for this kind of dataset. A change to the rest must not prepare
    the data again, so those are narrowed here.
    """
    dataset = study.datasets[name]
    section = study.params.study
    values = study.params.values_affecting(Stage.PREPARE) | dataset.values_affecting(Stage.PREPARE)

    # Files count by their content, wherever they lie.
    for setting in (*study.params.settings_with(Trait.DATA_PATH), *dataset.settings_with(Trait.DATA_PATH)):
        del values[setting.key]
    backbone = study.backbone(name)
    if backbone:
        values["backbone_weights"] = backbone_digest(backbone)
        if isinstance(dataset, TableSettings):
            values |= {f"backbone_{key}": value for key, value in read_text_settings(backbone).to_json().items()}

    cost_tables = study.cost_tables()
    values["study.costs"] = {"columns": amount_columns(section.costs, None, cost_tables), "is_table": bool(cost_tables)}
    values["study.capacity"] = [limit.per for limit in parse_limits(section.capacity) if limit.per]
    if not dataset.takes_folds:
        del values["study.folds"]
    if not (section.sample and isinstance(dataset, TableSettings)):
        del values["study.sample"], values["study.sample_cells"]

    del values["tracking.uri"], values["tracking.register_as"], values["tracking.champion"]
    values["champion"] = _champion_lookup(study, name)
    return values


def sweep_settings(study: Study) -> dict[str, Any]:
    """What the `sweep` stage reads of the settings."""
    values = _values_affecting(study, Stage.SWEEP)
    if study.params.study.select_by != PAUC:
        del values["study.max_fpr"]
    return values


def report_settings(study: Study) -> dict[str, Any]:
    """What changes the report, the model or the MLflow runs, though it may change no trial."""
    values = _values_affecting(study, Stage.REPORT)
    values["MLFLOW_TRACKING_URI"] = redact(os.environ.get("MLFLOW_TRACKING_URI", ""))
    return values


def check_prepared(study: Study) -> None:
    """Stops if a table has changed since it was prepared, which DVC misses if the edit came just as `prepare` ended."""
    for name, settings in study.datasets.items():
        prepared_from = Dataset.open(study.prepared(name)).source_digest
        if not prepared_from or not isinstance(settings, TableSettings):
            continue
        path = study.locate(settings.path)
        # A file that is gone has no digest. A clone may well lack the raw data.
        present = source_digest(path)
        if present and present != prepared_from:
            # `check` then runs again, and its new digest reruns `prepare`.
            shutil.rmtree(study.inputs / "digests", ignore_errors=True)
            raise StageError(f"{path} has changed since it was prepared. Run `dvc repro`")


def _values_affecting(study: Study, stage: Stage) -> dict[str, Any]:
    values = study.params.values_affecting(stage)
    for name, dataset in study.datasets.items():
        values[f"datasets.{name}"] = dataset.values_affecting(stage)
    return values


def _champion_lookup(study: Study, name: str) -> list[Any]:
    """Where a champion from MLflow is looked up, and not what is there: moving an alias must rerun nothing.

    Empty if the registry plays no part. A champion's folder counts by its content.
    """
    named = study.named_champion(name)
    registered = list(study.registered_names(name).values())
    uses_the_alias = bool(registered) and named in (None, NONE)
    if not study.champion_address(name) and not uses_the_alias:
        return []
    uri = study.params.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI", "")
    return [named, registered, digest(redact(uri))]


def _dataset_contents(study: Study, name: str) -> list[str]:
    """The digests of the files that a dataset is made from. DVC itself watches a source that is a folder."""
    other_files = [*study.test_files(name), *study.listed_images(name), *study.champion_files(name)]
    return [source_digest(find_source(study, name)), *_contents(other_files)]


def _contents(files: list[Path]) -> list[str]:
    return [digest_files([file]) for file in files]


def _code_digests(*folders: Path) -> list[str]:
    return [digest_files(file for file in folder.rglob("*") if file.suffix in (".py", ".html")) for folder in folders]
