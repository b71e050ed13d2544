"""The `prepare` stage: from a dataset's source to its prepared folder."""

from pathlib import Path

from wauc.common.files import digest_files, folder_entries, replacing_folder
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
_FEATURES_FOLDER = ".features"
# What a folder of prepared data holds, beside its arrays.
_PREPARED_NAMES = ("meta.json", "backbone", RECORD)


def prepare(study: Study, name: str, mapper: Mapper = map) -> Dataset:
    """Writes a study's dataset into its prepared folder, and opens it. `mapper` computes a backbone's features."""
    settings = study.datasets[name]
    source = find_source(study, name)
    check_replaceable(study.prepared(name))
    input_paths = [] if source is None else [source]
    input_paths += study.test_files(name)
    inputs_unchanged = unchanged(input_paths, "`wauc prepare`")
    features_folder = study.home / _FEATURES_FOLDER
    with replacing_folder(study.prepared(name)) as folder, inputs_unchanged:
        inputs = _inputs(study, name, source, mapper)
        if isinstance(settings, kinds.TableSettings | kinds.Images):
            dataset.prepare(name, settings, study.params.study, inputs, folder, features_folder)
        else:
            with dataset.writing(name, settings, inputs, folder, features_folder) as writer:
                _write_named_dataset(study, settings, source, inputs, writer)
        if study.champions:
            write_record(folder, study.champions)
    return Dataset.open(study.prepared(name))


def find_source(study: Study, name: str) -> Path | None:
    """The file or folder that a dataset is prepared from. None for data that is bundled, or is to be downloaded."""
    settings = study.datasets[name]
    if isinstance(settings, kinds.JaneStreet):
        return _jane_street_source(study)
    if isinstance(settings, kinds.Cifar):
        given = getattr(study.params.sources, settings.kind)
        if given is None:
            return None
        fix = "Correct the path, or set it to null to download the archive"
        return _checked_source(study, given, f"sources.{settings.kind}", fix)
    if isinstance(settings, kinds.TableSettings | kinds.Images):
        fix = "Give a path that is absolute or starts in the study"
        test_file = _test_file(study, settings)
        if test_file is not None and not test_file.exists():
            raise bad_setting(f"datasets.{name}.test", f"{test_file} does not exist. {fix}")
        return _checked_source(study, settings.path, f"datasets.{name}.path", fix)
    return None


def source_digest(source: Path | None) -> str:
    """The hash of a source that is a single file. Empty for any other source."""
    if source is None or not source.is_file():
        return ""
    return digest_files([source])


def check_replaceable(folder: Path) -> None:
    """Refuses a place for prepared data that holds anything which wauc did not write."""
    if not folder.exists():
        return
    if not folder.is_dir() or not all(_is_prepared_file(path) for path in folder_entries(folder)):
        problem = "holds files of yours, and prepared data goes there"
        raise InputError(f"{folder} {problem}. Move them, or rename the dataset")


def open_prepared(study: Study) -> dict[str, tuple[Dataset, list[Costs]]]:
    """Each prepared dataset by its name, with the study's costs made concrete for that dataset."""
    datasets = {name: Dataset.open(study.prepared(name)) for name in study.datasets}
    return {name: (data, study_costs(study.params.study, data, study.locate)) for name, data in datasets.items()}


def describe(name: str, data: Dataset) -> None:
    """Prints a prepared dataset's size, notes and warnings."""
    print(data.describe(name), *data.notes, sep="\n  ", flush=True)
    for warning in data.warnings:
        warn(f"{name}: {warning}")


def _jane_street_source(study: Study) -> Path:
    source = study.locate(study.params.sources.jane_street or "raw/jane-street")
    if not jane_street_files.training_files(source):
        raise bad_setting("sources.jane_street", f"no data in {source}. {jane_street_files.WHERE_TO_GET_IT}")
    return source


def _checked_source(study: Study, given: str, key: str, fix: str) -> Path:
    """The path that the setting `key` gives. It must exist, and lie apart from what the study writes."""
    source = study.locate(given)
    if not source.exists():
        raise bad_setting(key, f"{source} does not exist. {fix}")
    real_source = source.resolve()
    if study.folder.is_relative_to(real_source):
        raise bad_setting(key, f"{source} holds the study itself. Keep the data in a folder of its own")
    if any(real_source.is_relative_to(study.prepared(name)) for name in study.datasets):
        raise bad_setting(key, f"the prepared data would replace {source}. Move it, or rename the dataset")
    return source


def _test_file(study: Study, settings: kinds.DatasetSettings) -> Path | None:
    """The file of a dataset's test rows, if it has one."""
    if isinstance(settings, kinds.TableSettings | kinds.ImageList) and settings.test:
        return study.locate(settings.test)
    return None


def _inputs(study: Study, name: str, source: Path | None, mapper: Mapper) -> dataset.Inputs:
    settings = study.datasets[name]
    return dataset.Inputs(
        rows=source or Path(),
        test=_test_file(study, settings),
        cost_tables=study.cost_tables(),
        backbone=study.backbone(name),
        champion=champion_of(study, name),
        mapper=mapper,
        source_digest=source_digest(source) if isinstance(settings, kinds.TableSettings) else "",
    )


def _write_named_dataset(
    study: Study, settings: kinds.DatasetSettings, source: Path | None, inputs: dataset.Inputs, writer: DatasetWriter
) -> None:
    match settings:
        case kinds.Randhie():
            bundled.prepare_randhie(settings, study.params.study.folds, writer)
        case kinds.Members():
            bundled.prepare_members(settings, study.params.study, writer, inputs.cost_tables)
        case kinds.Digits():
            bundled.prepare_digits(settings, writer)
        case kinds.Cifar():
            if source is None:
                source = cifar_sources.download(cifar_sources.EDITIONS[settings.kind], study.home / "raw")
            cifar.prepare_cifar(settings, source, writer)
        case kinds.JaneStreet():
            assert source is not None
            jane_street.prepare_jane_street(settings, source, writer)


def _is_prepared_file(path: Path) -> bool:
    return path.name in _PREPARED_NAMES or path.match("*_*.npy")
