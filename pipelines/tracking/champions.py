"""Fetches a dataset's champions from MLflow: the one at a named address, or the holders of the alias."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wauc.common.credentials import redact
from wauc.common.files import DISK_IS_FULL
from wauc.common.messages import first_line, say
from wauc.deploy.storage.loading import load_model
from wauc.errors import InputError
from wauc.settings.datasets import TableSettings
from wauc.settings.section import bad_setting

from ..study.champions import ALIAS, Address, Champions
from ..study.study import Study
from .connection import database_file, tracking_uri
from .registry import Registry, UnusableModel, as_version


def fetch_champions(study: Study, dataset: str, scratch: Path) -> Champions | None:
    """None if the registry has no say. The models are downloaded into `scratch`."""
    if address := study.champion_address(dataset):
        return _named(study, dataset, address, scratch)
    if study.named_champion(dataset) or not study.params.tracking.register_as:
        return None
    with _reaching(study):
        return _holders(study, dataset, scratch)


def fetch_again(study: Study, earlier: Champions, scratch: Path) -> Champions:
    """The versions that a dataset was compared with before, whoever has their aliases now."""
    folders = []
    with _reaching(study):
        registry = Registry(study)
        for name, version in earlier.holders.items():
            _, location = registry.find(Address.parse(f"models:/{name}/{version.number}"))
            folders.append(registry.download(location, scratch / f"{name}-{version.number}"))
            _require_safe_to_open(study, name, folders[-1])
    return Champions(earlier.holders, folders=folders)


def _named(study: Study, dataset: str, address: Address, scratch: Path) -> Champions:
    with _reaching(study):
        registry = Registry(study)
        try:
            source, location = registry.find(address)
            folder = registry.download(location, scratch)
            load_model(folder)
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.champion", f"{address.text}: {error}") from None
        holders = {name: registry.holder(name) for name in study.registered_names(dataset).values()}
    same = {name: as_version(holder) for name, holder in holders.items() if holder and holder.source == source}
    return Champions(same, is_named=True, folders=[folder])


def _holders(study: Study, dataset: str, scratch: Path) -> Champions:
    registry = Registry(study)
    found = {name: holder for name in study.registered_names(dataset).values() if (holder := registry.holder(name))}
    holders, folders = {name: as_version(holder) for name, holder in found.items()}, []
    if found and not isinstance(study.datasets[dataset], TableSettings):
        return Champions(holders, problem="only the models of your own tables can be compared")
    for name, holder in found.items():
        try:
            folders.append(registry.download(registry.location(holder), scratch / name))
            _require_safe_to_open(study, name, folders[-1])
        except InputError as error:
            return Champions(holders, problem=redact(str(error)))
        say(f"The champion is version {holder.version} of {name}, which has the alias `{ALIAS}`.")
    return Champions(holders, folders=folders)


def _require_safe_to_open(study: Study, name: str, folder: Path) -> None:
    """Scoring with a user's own classifier unpickles it, so one that others may have written must be asked for."""
    has_pickle = any(member.model.kind == "estimator" for member in load_model(folder).members)
    if has_pickle and database_file(study) is None:
        fix = f"If you trust it, give --champion models:/{name}@{ALIAS}"
        raise UnusableModel(f"it holds a pickled classifier, which can run code. {fix}")


@contextmanager
def _reaching(study: Study) -> Iterator[None]:
    """Turns whatever MLflow or a database's driver raises into one message, without credentials."""
    uri = tracking_uri(study)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in DISK_IS_FULL:
            raise
        problem = f"cannot fetch the champion from the MLflow store at {redact(uri)} ({first_line(error)})"
        raise InputError(
            f"{problem}. Start it, or correct tracking.uri or MLFLOW_TRACKING_URI, and run again"
        ) from None
