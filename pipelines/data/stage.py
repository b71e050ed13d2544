"""The `prepare` stage: from a dataset's source to its prepared folder."""

from pathlib import Path

from wauc.errors import InputError

from ..common.files import replacing_folder
from ..config import datasets as kinds
from ..config.section import bad_setting
from ..config.study import Study
from . import bundled, cifar, cifar_sources, images, jane_street, jane_street_files
from .costing import Costing, amount_columns, resolve_costing
from .prepared import Prepared, PreparedWriter
from .table.dataset import prepare_table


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


def prepare(study: Study, name: str) -> Prepared:
    if name not in study.datasets:
        raise InputError(f"{name!r} is not in study.datasets, which has: {', '.join(study.datasets)}")
    settings, source = study.datasets[name], find_source(study, name)
    check_replaceable(study.prepared(name))
    with replacing_folder(study.prepared(name)) as folder, PreparedWriter(folder) as writer:
        writer.synthetic = settings.synthetic
        match settings, source:
            case kinds.Randhie() as randhie, _:
                bundled.prepare_randhie(randhie, writer)
            case kinds.Digits() as digits, _:
                bundled.prepare_digits(digits, writer)
            case kinds.Cifar() as subset, _:
                source = source or cifar_sources.download(cifar_sources.EDITIONS[subset.kind], study.home / "raw")
                cifar.prepare_cifar(subset, source, writer)
            case kinds.JaneStreet() as trades, Path() as path:
                jane_street.prepare_jane_street(trades, path, writer)
            case kinds.Images() as pictures, Path() as path:
                images.prepare_images(pictures, path, writer)
            case kinds.Table() as table, Path() as path:
                prepare_table(table, path, amount_columns(study.params.study.costs), writer)
        writer.finish(name)
    return Prepared.open(study.prepared(name))


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and _only_ours(folder)):
        raise InputError(
            f"{folder} holds files of yours, and prepared data goes there. Move them, or rename the dataset"
        )


def _only_ours(folder: Path) -> bool:
    return all(it.name == "meta.json" or it.match("*_*.npy") for it in folder.iterdir())


def costings(study: Study, data: Prepared) -> list[Costing]:
    section = study.params.study
    size, seed = section.cost_set_size, section.cost_seed
    return [resolve_costing(spec, study.locate(spec), data, size, seed) for spec in section.costs]
