"""The `prepare` stage: from a dataset's source to its prepared folder."""

from pathlib import Path

from wauc.common.files import digest_files, replacing_folder
from wauc.common.messages import warn
from wauc.data import images
from wauc.data.costs import Costs, study_costs
from wauc.data.dataset import Dataset, DatasetWriter
from wauc.data.preparation import prepare_table
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.models.spec import trained_size
from wauc.settings import datasets as kinds
from wauc.settings.section import bad_setting

from ..common.watching import unchanged
from ..config.study import Study
from . import bundled, cifar, cifar_sources, jane_street, jane_street_files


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
    elif isinstance(settings, kinds.Table | kinds.Images):
        key, given, fix = f"datasets.{name}.path", settings.path, "Give a path that is absolute or starts in the study"
    else:
        return None
    if isinstance(settings, kinds.Table) and settings.test and not study.locate(settings.test).exists():
        raise bad_setting(f"datasets.{name}.test", f"{study.locate(settings.test)} does not exist. {fix}")
    if given is None:
        return None
    if not (source := study.locate(given)).exists():
        raise bad_setting(key, f"{source} does not exist. {fix}")
    if study.folder.is_relative_to(source.resolve()):
        raise bad_setting(key, f"{source} holds the study itself. Keep the data in a folder of its own")
    for dataset in study.datasets:
        if source.resolve().is_relative_to(study.prepared(dataset)):
            raise bad_setting(key, f"the prepared data would replace {source}. Move it, or rename the dataset")
    return source


def prepare(study: Study, name: str) -> Dataset:
    if name not in study.datasets:
        raise InputError(f"{name!r} is not in study.datasets, which has: {', '.join(study.datasets)}")
    settings, source = study.datasets[name], find_source(study, name)
    check_replaceable(study.prepared(name))
    watched = unchanged([*filter(None, [source]), *study.test_files(name)], "`wauc prepare`")
    with replacing_folder(study.prepared(name)) as folder, watched, _writer(study, name, folder) as writer:
        writer.synthetic = settings.synthetic
        match settings, source:
            case kinds.Randhie() as randhie, _:
                bundled.prepare_randhie(randhie, study.params.study.folds, writer)
            case kinds.Digits() as digits, _:
                bundled.prepare_digits(digits, writer)
            case kinds.Cifar() as subset, _:
                source = source or cifar_sources.download(cifar_sources.EDITIONS[subset.kind], study.home / "raw")
                cifar.prepare_cifar(subset, source, writer)
            case kinds.JaneStreet() as trades, Path() as path:
                jane_street.prepare_jane_street(trades, path, writer)
            case kinds.Images() as pictures, Path() as path:
                side = pictures.image_size
                if (backbone := study.backbone(name)) and "image_size" not in pictures.model_fields_set:
                    side = pictures.backbone_size or trained_size(backbone)
                images.prepare_images(pictures, path, side, writer)
            case kinds.Table() as table, Path() as path:
                writer.source_digest = source_digest(path)
                sheet = read_table(path, table, [table.label, *table.drop])
                test = read_table(study.locate(table.test), table, [table.label]) if table.test else None
                prepare_table(table, sheet, study.params.study, writer, test)
        writer.finish(name)
    return Dataset.open(study.prepared(name))


def _writer(study: Study, name: str, folder: Path) -> DatasetWriter:
    settings = study.datasets[name]
    if not isinstance(settings, kinds.Pictures) or not (backbone := study.backbone(name)):
        return DatasetWriter(folder)
    from .features import FeatureWriter

    return FeatureWriter(folder, str(settings.backbone), backbone, settings.backbone_size, study.home / ".features")


def source_digest(source: Path | None) -> str:
    """Of a single file."""
    return digest_files([source]) if source and source.is_file() else ""


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and _only_ours(folder)):
        raise InputError(
            f"{folder} holds files of yours, and prepared data goes there. Move them, or rename the dataset"
        )


def _only_ours(folder: Path) -> bool:
    return all(it.name in ("meta.json", "backbone") or it.match("*_*.npy") for it in folder.iterdir())


def open_prepared(study: Study) -> dict[str, tuple[Dataset, list[Costs]]]:
    """Each dataset, with the study's costs made concrete for it."""
    opened = {name: Dataset.open(study.prepared(name)) for name in study.datasets}
    return {name: (data, study_costs(study.params.study, data, study.locate)) for name, data in opened.items()}


def describe(name: str, data: Dataset) -> None:
    print(data.describe(name), *data.notes, sep="\n  ", flush=True)
    for warning in data.warnings:
        warn(f"{name}: {warning}")
