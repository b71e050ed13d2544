"""Fetches a dataset's champions from MLflow: the one at a named address, or the holders of the alias."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion


def fetch_champions(study: Study, dataset: str, scratch: Path) -> Champions | None:
    """The dataset's champions in the registry, downloaded into `scratch`.

    None if the registry has no say: the user has named a folder or no champion, or the study registers no model.
    """
    address = study.champion_address(dataset)
    if address is not None:
        return _fetch_named(study, dataset, address, scratch)
    if study.named_champion(dataset) or not study.params.tracking.register_as:
        return None
    with _store_errors_as_messages(study):
        return _fetch_holders(study, dataset, scratch)


def fetch_again(study: Study, earlier: Champions, scratch: Path) -> Champions:
    """The versions that a dataset was compared with before, whoever has their aliases now."""
    folders = []
    with _store_errors_as_messages(study):
        registry = Registry(study)
        for name, version in earlier.holders.items():
            found = registry.find(Address.parse(f"models:/{name}/{version.number}"))
            folder = registry.download(found.location, scratch / f"{name}-{version.number}")
            _require_safe_to_open(study, name, folder)
            folders.append(folder)
    return Champions(earlier.holders, folders=folders)


def _fetch_named(study: Study, dataset: str, address: Address, scratch: Path) -> Champions:
    """The champion at the address that the user gave."""
    with _store_errors_as_messages(study):
        registry = Registry(study)
        try:
            found = registry.find(address)
            folder = registry.download(found.location, scratch)
            # Refuses a model that this release cannot open.
            load_model(folder)
        except InputError as error:
            raise bad_setting(f"datasets.{dataset}.champion", f"{address.text}: {error}") from None
        holders = _holders_by_name(registry, study, dataset)
    same_model = {name: as_version(holder) for name, holder in holders.items() if holder.source == found.source}
    return Champions(same_model, is_named=True, folders=[folder])


def _fetch_holders(study: Study, dataset: str, scratch: Path) -> Champions:
    """The versions that have the alias. If one of them cannot be compared with, the answer says why."""
    registry = Registry(study)
    holders = _holders_by_name(registry, study, dataset)
    versions = {name: as_version(holder) for name, holder in holders.items()}
    if holders and not isinstance(study.datasets[dataset], TableSettings):
        return Champions(versions, problem="only the models of your own tables can be compared")
    folders = []
    for name, holder in holders.items():
        try:
            folder = registry.download(registry.location(holder), scratch / name)
            _require_safe_to_open(study, name, folder)
        except InputError as error:
            return Champions(versions, problem=redact(str(error)))
        folders.append(folder)
        say(f"The champion is version {holder.version} of {name}, which has the alias `{ALIAS}`.")
    return Champions(versions, folders=folders)


def _holders_by_name(registry: Registry, study: Study, dataset: str) -> dict[str, "ModelVersion"]:
    """The version that has the alias, for each of the dataset's registered names that has such a version."""
    holders = {}
    for name in study.registered_names(dataset).values():
        holder = registry.holder(name)
        if holder is not None:
            holders[name] = holder
    return holders


def _require_safe_to_open(study: Study, name: str, folder: Path) -> None:
    """Refuses a pickled classifier from a store that others can write to, as unpickling can run code.

    The user can still ask for such a champion by its address.
    """
    has_pickle = any(member.model.kind == "estimator" for member in load_model(folder).members)
    if has_pickle and database_file(study) is None:
        fix = f"If you trust it, give --champion models:/{name}@{ALIAS}"
        raise UnusableModel(f"it holds a pickled classifier, which can run code. {fix}")


@contextmanager
def _store_errors_as_messages(study: Study) -> Iterator[None]:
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
        fix = "Start it, or correct tracking.uri or MLFLOW_TRACKING_URI, and run again"
        raise InputError(f"{problem}. {fix}") from None
