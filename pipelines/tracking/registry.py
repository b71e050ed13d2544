"""Reads a study's model registry, and downloads the data of its models. It changes nothing there."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ruamel.yaml import YAMLError

from wauc.common.credentials import redact
from wauc.common.files import all_files, digest
from wauc.common.messages import first_line
from wauc.deploy.storage.model_files import DESCRIPTION, model_files
from wauc.errors import InputError
from wauc.settings.presets import parse_yaml

from ..study.champions import ALIAS, Address, Version
from ..study.study import Study
from . import tags
from .connection import artifact_root, database_file, is_empty, new_client, one_retry, tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import LoggedModel
    from mlflow.entities.model_registry import ModelVersion

# The module that MLflow loads a model of wauc's with. Every logged model names it, so it cannot move.
LOADER_MODULE = "wauc_pipelines.export.pyfunc"
# The file in which MLflow describes a logged model.
_MLMODEL = "MLmodel"
# MLflow's error codes for something that is not there.
_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")
# The advice for an address that names nothing in the store.
_CORRECT_THE_ADDRESS = "Correct the address, or name its store in tracking.uri or MLFLOW_TRACKING_URI"

_Entity = TypeVar("_Entity")


class UnusableModel(InputError):
    """The store answers, but has no model of wauc's at this place."""


class FoundModel(NamedTuple):
    """The model at an address."""

    # What a registered version of this model has as its source.
    source: str | None
    # The URI of the model's files.
    location: str


class Registry:
    """The registered and the logged models in a study's store. A store that has yet to be made has none."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._uri = tracking_uri(study)
        self._is_empty = is_empty(study)
        # A client would make the database that is not there yet. The registry may still lie elsewhere.
        client_uri = os.environ.get("MLFLOW_REGISTRY_URI") if self._is_empty else self._uri
        self._client = new_client(client_uri) if client_uri else None

    @property
    def client(self) -> "MlflowClient":
        """The client of a registry that exists."""
        assert self._client is not None
        return self._client

    def aliases(self, name: str) -> dict[str, str] | None:
        """The numbers of a registered model's versions by alias, or None if the name is not registered."""
        if self._client is None:
            return None
        with one_retry():
            registered = _if_found(self.client.get_registered_model, name)
        return None if registered is None else registered.aliases

    def holder(self, name: str) -> "ModelVersion | None":
        """The version of a registered model that has the alias, or None."""
        aliases = self.aliases(name)
        if aliases is None or ALIAS not in aliases:
            return None
        return self.client.get_model_version(name, str(aliases[ALIAS]))

    def versions(self, name: str) -> list["ModelVersion"]:
        """Every version of a registered model, and none for a name that is not registered."""
        if self.aliases(name) is None:
            return []
        # The name has been checked, and holds no quotation mark.
        return list(self.client.search_model_versions(f"name = '{name}'"))

    def logged_model(self, model_id: str) -> "LoggedModel | None":
        """The logged model with this id, or None if the store has no such model."""
        if self._is_empty:
            return None
        with one_retry():
            return _if_found(self.client.get_logged_model, model_id)

    def find(self, address: Address) -> FoundModel:
        """The model at an address. Raises UnusableModel, with what to correct, if there is none."""
        if address.model_id:
            logged = self.logged_model(address.model_id)
            if logged is None:
                problem = f"{self._store_name()} has no logged model {address.model_id}"
                raise UnusableModel(f"{problem}. {_CORRECT_THE_ADDRESS}")
            return FoundModel(f"models:/{address.model_id}", logged.artifact_location)
        version = self._find_version(address)
        return FoundModel(version.source, self.location(version))

    def location(self, version: "ModelVersion") -> str:
        """The URI of a registered version's files."""
        return str(self.client.get_model_version_download_uri(version.name, str(version.version)))

    def download(self, location: str, scratch: Path) -> Path:
        """Fetches a model's own files, and none of the code that was logged with them. Returns their folder."""
        from mlflow.artifacts import list_artifacts

        location = self._present_location(location)
        names = {Path(entry.path).name for entry in list_artifacts(location, tracking_uri=self._uri)}
        if not names:
            raise UnusableModel(f"its files are not at {location}")

        data_path = ""
        if _MLMODEL in names:
            data_path = _data_path(self._fetch(location, _MLMODEL, scratch))
        folder = scratch
        # With no data path, a saved model's folder may have been registered as it is.
        if data_path or DESCRIPTION in names:
            folder = self._fetch(location, data_path, scratch)

        files = model_files(folder)
        if folder / DESCRIPTION not in files:
            raise UnusableModel("it is not a model of wauc's. To compare with its scores, give them as --baseline")
        for other_file in set(all_files(folder)) - set(files):
            other_file.unlink()
        return folder

    def _find_version(self, address: Address) -> "ModelVersion":
        """The version that an address names, by its alias or by its number."""
        assert address.name
        aliases = self.aliases(address.name)
        if aliases is None:
            problem = f"{self._store_name()} has no registered model {address.name!r}"
            raise UnusableModel(f"{problem}. {_CORRECT_THE_ADDRESS}")
        if address.alias and address.alias not in aliases:
            hint = f"Its aliases are: {', '.join(aliases)}" if aliases else "Name a version"
            raise UnusableModel(f"no version of {address.name} has the alias {address.alias!r}. {hint}")
        number = aliases[address.alias] if address.alias else address.version
        version = _if_found(self.client.get_model_version, address.name, str(number))
        if version is None:
            raise UnusableModel(f"{address.name} has no version {number}. Name one that {self._store_name()} has")
        return version

    def _store_name(self) -> str:
        return f"the MLflow store at {redact(self._uri)}"

    def _fetch(self, location: str, path: str, scratch: Path) -> Path:
        """Downloads one file or folder of a location, or all of the location if `path` is empty."""
        from mlflow.artifacts import download_artifacts

        uri = f"{location.rstrip('/')}/{path}" if path else location
        return Path(download_artifacts(uri, dst_path=str(scratch), tracking_uri=self._uri))

    def _present_location(self, location: str) -> str:
        """Where files lie now. MLflow stores absolute paths, which are out of date once the study has moved."""
        if self._is_empty or database_file(self._study) is None:
            return location
        for experiment in self.client.search_experiments():
            stored_root = experiment.tags.get(tags.ARTIFACT_ROOT)
            if stored_root and location.startswith(f"{stored_root}/"):
                return artifact_root(self._study).as_uri() + location.removeprefix(stored_root)
        return location


def as_version(version: "ModelVersion") -> Version:
    """What wauc stores of a registered version, to know that version again."""
    return Version(int(version.version), digest(version.source))


def _if_found(get: Callable[..., _Entity], *arguments: str) -> _Entity | None:
    """What a getter of MLflow's returns, or None if there is no such thing."""
    from mlflow.exceptions import MlflowException

    try:
        return get(*arguments)
    except MlflowException as error:
        if error.error_code in _NOT_FOUND:
            return None
        raise


def _data_path(mlmodel: Path) -> str:
    """The folder in which a logged model of wauc's has its data. Empty for any other model."""
    try:
        description = parse_yaml(mlmodel.read_bytes())
    except YAMLError as error:
        raise UnusableModel(f"its file {_MLMODEL} is damaged ({first_line(error)})") from None
    match description:
        case {"flavors": {"python_function": {"loader_module": loader, "data": str(path)}}}:
            stays_inside = ".." not in Path(path).parts
            if loader == LOADER_MODULE and stays_inside:
                return path
    return ""
