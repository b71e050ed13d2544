"""The `prepare` stage: from a dataset's source to its prepared folder."""

from pathlib import Path

from wauc.common.files import digest_files, replacing_folder
from wauc.common.mapping import Mapper
from wauc.common.messages import warn
from wauc.data import images
from wauc.data.costs import study_costs
from wauc.data.dataset import Dataset
from wauc.data.image_lists import read_lists
from wauc.data.preparation import prepare_table
from wauc.data.table.intake import take_in
from wauc.data.table.reader import read_batches
from wauc.data.writer import DatasetWriter
from wauc.decisions.costs import Costs
from wauc.deploy.champion import champion_at
from wauc.errors import InputError
from wauc.models.feature_cache import text_encoder
from wauc.models.spec import image_side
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
    for dataset in study.datasets:
        if source.resolve().is_relative_to(study.prepared(dataset)):
            raise bad_setting(key, f"the prepared data would replace {source}. Move it, or rename the dataset")
    return source


def prepare(study: Study, name: str, mapper: Mapper = map) -> Dataset:
    """`mapper` computes a backbone's features."""
    if name not in study.datasets:
        raise InputError(f"{name!r} is not in study.datasets, which has: {', '.join(study.datasets)}")
    settings, source = study.datasets[name], find_source(study, name)
    check_replaceable(study.prepared(name))
    tables = study.cost_tables()
    watched = unchanged([*filter(None, [source]), *study.test_files(name)], "`wauc prepare`")
    with replacing_folder(study.prepared(name)) as folder, watched, _writer(study, name, folder, mapper) as writer:
        writer.synthetic = settings.synthetic
        match settings, source:
            case kinds.Randhie() as randhie, _:
                bundled.prepare_randhie(randhie, study.params.study.folds, writer)
            case kinds.Members() as members, _:
                bundled.prepare_members(members, study.params.study, writer, tables)
            case kinds.Digits() as digits, _:
                bundled.prepare_digits(digits, writer)
            case kinds.Cifar() as subset, _:
                source = source or cifar_sources.download(cifar_sources.EDITIONS[subset.kind], study.home / "raw")
                cifar.prepare_cifar(subset, source, writer)
            case kinds.JaneStreet() as trades, Path() as path:
                jane_street.prepare_jane_street(trades, path, writer)
            case kinds.ImageList() as listed, _:
                side = image_side(listed, study.backbone(name))
                images.prepare_list(listed, *read_lists(listed, study.locate), side, writer, None, bool(tables))
            case kinds.Images() as pictures, Path() as path:
                images.prepare_images(pictures, path, image_side(pictures, study.backbone(name)), writer, bool(tables))
            case kinds.TableSettings() as table, Path() as path:
                writer.source_digest = source_digest(path)
                sheet = take_in(read_batches(path, table, [table.label, *table.drop]), table, study.params.study)
                test_batches = read_batches(study.locate(table.test), table, [table.label]) if table.test else None
                test = take_in(test_batches, table, study.params.study) if test_batches else None
                if backbone := study.backbone(name):
                    sheet.encoder = text_encoder(backbone, writer, study.home / ".features", mapper)
                champion = champion_at(at) if (at := study.champion(name)) else None
                prepare_table(table, sheet, study.params.study, writer, test, tables, champion)
        writer.finish(name)
    return Dataset.open(study.prepared(name))


def _writer(study: Study, name: str, folder: Path, mapper: Mapper) -> DatasetWriter:
    settings = study.datasets[name]
    if not isinstance(settings, kinds.Pictures) or not (backbone := study.backbone(name)):
        return DatasetWriter(folder)
    from wauc.comparison.image_features import FeatureWriter

    caches = study.home / ".features"
    return FeatureWriter(folder, str(settings.backbone), backbone, settings.backbone_size, caches, mapper)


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
