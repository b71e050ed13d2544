"""The `prepare` stage: from a dataset's source to its prepared folder."""

from pathlib import Path

from wauc.common.files import digest_files, replacing_folder
from wauc.common.mapping import Mapper
from wauc.common.messages import warn
from wauc.data.costs import study_costs
from wauc.data.dataset import Dataset
from wauc.data.writer import DatasetWriter
from wauc.decisions.costs import Costs
from wauc.errors import InputError
from wauc.prepare import dataset
from wauc.settings import datasets as kinds
from wauc.settings.section import bad_setting

from ..common.watching import unchanged
from ..study.study import Study
from . import bundled, cifar, cifar_sources, jane_street, jane_street_files
from .champions import RECORD, champion_of, write_record

# The folder of a study that keeps what a backbone made of each image or text.
_FEATURES = ".features"


def find_source(study: Study, name: str) -> Path | None:
    """None for data that is bundled, or is to be downloaded."""
    settings = study.datasets[name]
    if isinstance(settings, kinds.JaneStreet):
        source = study.locate(study.params.sources.jane_street or "raw/jane-street")
        if not jane_street_files.training_files(source):
            raise bad_setting("sources.jane_street", f"no data in {source}. {jane_street_files.WHERE_TO_GET_IT}")
        return source
    if isinstance(settings, kinds.Cifar):
        key, given = f"sources.{settings.kind}", getattr(study.params.sources, settings.kind)
        fix = "Correct the path, or set it to null to download the archive"
    elif isinstance(settings, kinds.TableSettings | kinds.Images):
        key, given, fix = f"datasets.{name}.path", settings.path, "Give a path that is absolute or starts in the study"
    else:
        return None
    if (test := getattr(settings, "test", None)) and not study.locate(test).exists():
        raise bad_setting(f"datasets.{name}.test", f"{study.locate(test)} does not exist. {fix}")
    if given is None:
        return None
    if not (source := study.locate(given)).exists():
        raise bad_setting(key, f"{source} does not exist. {fix}")
    if study.folder.is_relative_to(source.resolve()):
        raise bad_setting(key, f"{source} holds the study itself. Keep the data in a folder of its own")
    for other in study.datasets:
        if source.resolve().is_relative_to(study.prepared(other)):
            raise bad_setting(key, f"the prepared data would replace {source}. Move it, or rename the dataset")
    return source


def prepare(study: Study, name: str, mapper: Mapper = map) -> Dataset:
    """`mapper` computes a backbone's features."""
    settings, source = study.datasets[name], find_source(study, name)
    check_replaceable(study.prepared(name))
    watched = unchanged([*filter(None, [source]), *study.test_files(name)], "`wauc prepare`")
    with replacing_folder(study.prepared(name)) as folder, watched:
        inputs = _inputs(study, name, source, mapper)
        if isinstance(settings, kinds.TableSettings | kinds.Images):
            dataset.prepare(name, settings, study.params.study, inputs, folder, study.home / _FEATURES)
        else:
            with dataset.writing(name, settings, inputs, folder, study.home / _FEATURES) as writer:
                _write_named_dataset(study, settings, source, inputs, writer)
        if study.champions:
            write_record(folder, study.champions)
    return Dataset.open(study.prepared(name))


def _inputs(study: Study, name: str, source: Path | None, mapper: Mapper) -> dataset.Inputs:
    settings = study.datasets[name]
    test = getattr(settings, "test", None)
    return dataset.Inputs(
        rows=source or Path(),
        test=study.locate(test) if test else None,
        cost_tables=study.cost_tables(),
        backbone=study.backbone(name),
        champion=champion_of(study, name),
        mapper=mapper,
        source_digest=source_digest(source) if isinstance(settings, kinds.TableSettings) else "",
    )


def _write_named_dataset(
    study: Study, settings: kinds.DatasetSettings, source: Path | None, inputs: dataset.Inputs, writer: DatasetWriter
) -> None:
    match settings, source:
        case kinds.Randhie() as randhie, _:
            bundled.prepare_randhie(randhie, study.params.study.folds, writer)
        case kinds.Members() as members, _:
            bundled.prepare_members(members, study.params.study, writer, inputs.cost_tables)
        case kinds.Digits() as digits, _:
            bundled.prepare_digits(digits, writer)
        case kinds.Cifar() as subset, _:
            source = source or cifar_sources.download(cifar_sources.EDITIONS[subset.kind], study.home / "raw")
            cifar.prepare_cifar(subset, source, writer)
        case kinds.JaneStreet() as trades, Path() as path:
            jane_street.prepare_jane_street(trades, path, writer)


def source_digest(source: Path | None) -> str:
    """Of a single file."""
    return digest_files([source]) if source and source.is_file() else ""


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and _only_ours(folder)):
        raise InputError(
            f"{folder} holds files of yours, and prepared data goes there. Move them, or rename the dataset"
        )


def _only_ours(folder: Path) -> bool:
    return all(path.name in ("meta.json", "backbone", RECORD) or path.match("*_*.npy") for path in folder.iterdir())


def open_prepared(study: Study) -> dict[str, tuple[Dataset, list[Costs]]]:
    """Each dataset, with the study's costs made concrete for it."""
    opened = {name: Dataset.open(study.prepared(name)) for name in study.datasets}
    return {name: (data, study_costs(study.params.study, data, study.locate)) for name, data in opened.items()}


def describe(name: str, data: Dataset) -> None:
    print(data.describe(name), *data.notes, sep="\n  ", flush=True)
    for warning in data.warnings:
        warn(f"{name}: {warning}")
