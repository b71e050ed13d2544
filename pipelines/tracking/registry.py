"""Reads a study's model registry, and downloads the data of its models. It changes nothing there."""

import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from wauc.common.credentials import redact
from wauc.common.files import all_files, digest
from wauc.common.messages import first_line
from wauc.deploy.storage.model_files import DESCRIPTION, model_files
from wauc.errors import InputError
from wauc.settings.presets import parse_yaml

from ..study.champions import ALIAS, Address, Version
from ..study.study import Study
from .connection import HOME_TAG, artifact_root, database_file, is_empty, new_client, one_retry, tracking_uri

_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")
_MLMODEL = "MLmodel"


class UnusableModel(InputError):
    """The store answers, but has no model of wauc's at this place."""


class Registry:
    def __init__(self, study: Study) -> None:
        self._study, self.uri = study, tracking_uri(study)
        # A client would make the database that is not there yet.
        self._is_empty = is_empty(study)
        uri = os.environ.get("MLFLOW_REGISTRY_URI") if self._is_empty else self.uri
        self.client: Any = new_client(uri) if uri else None

    def aliases(self, name: str) -> dict[str, Any] | None:
        """The numbers of a registered model's versions by alias, or None if the name is not registered."""
        with one_retry():
            registered = self.client and if_found(self.client.get_registered_model, name)
        return None if registered is None else registered.aliases

    def holder(self, name: str) -> Any:
        """MLflow's record of the version that has the alias, or None."""
        number = (self.aliases(name) or {}).get(ALIAS)
        return None if number is None else self.client.get_model_version(name, str(number))

    def versions(self, name: str) -> list[Any]:
        # The name has been checked, and holds no quotation mark.
        return [] if self.aliases(name) is None else list(self.client.search_model_versions(f"name = '{name}'"))

    def logged_model(self, model_id: str) -> Any:
        with one_retry():
            return None if self._is_empty else if_found(self.client.get_logged_model, model_id)

    def find(self, address: Address) -> tuple[str, str]:
        """The source that a version of this model has, and the location of its files."""
        where = f"the MLflow store at {redact(self.uri)}"
        fix = "Correct the address, or name its store in tracking.uri or MLFLOW_TRACKING_URI"
        if address.model_id:
            if (logged := self.logged_model(address.model_id)) is None:
                raise UnusableModel(f"{where} has no logged model {address.model_id}. {fix}")
            return f"models:/{address.model_id}", logged.artifact_location
        assert address.name
        if (aliases := self.aliases(address.name)) is None:
            raise UnusableModel(f"{where} has no registered model {address.name!r}. {fix}")
        if address.alias and address.alias not in aliases:
            known = f"Its aliases are: {', '.join(aliases)}" if aliases else "Name a version"
            raise UnusableModel(f"no version of {address.name} has the alias {address.alias!r}. {known}")
        number = str(aliases[address.alias] if address.alias else address.version)
        if (version := if_found(self.client.get_model_version, address.name, number)) is None:
            raise UnusableModel(f"{address.name} has no version {number}. Name one that {where} has")
        return version.source, self.location(version)

    def location(self, version: Any) -> str:
        return str(self.client.get_model_version_download_uri(version.name, str(version.version)))

    def download(self, location: str, scratch: Path) -> Path:
        """Fetches the model's own files, and none of the code that was logged with it. Returns their folder."""
        from mlflow.artifacts import download_artifacts, list_artifacts

        location = self._moved(location)

        def fetch(path: str) -> Path:
            uri = f"{location.rstrip('/')}/{path}" if path else location
            return Path(download_artifacts(uri, dst_path=str(scratch), tracking_uri=self.uri))

        names = {Path(entry.path).name for entry in list_artifacts(location, tracking_uri=self.uri)}
        if not names:
            raise UnusableModel(f"its files are not at {location}")
        # A saved model's folder may have been registered as it is.
        path = _data_path(fetch(_MLMODEL)) if _MLMODEL in names else ""
        has_model = path or DESCRIPTION in names
        folder = fetch(path) if has_model else scratch
        files = model_files(folder)
        if folder / DESCRIPTION not in files:
            raise UnusableModel("it is not a model of wauc's. To compare with its scores, give them as --baseline")
        for other in set(all_files(folder)) - set(files):
            other.unlink()
        return folder

    def _moved(self, location: str) -> str:
        """MLflow stores absolute paths, which are out of date if its database has moved along with the files."""
        if database_file(self._study) and not self._is_empty:
            for experiment in self.client.search_experiments():
                if (old := experiment.tags.get(HOME_TAG)) and location.startswith(f"{old}/"):
                    return artifact_root(self._study).as_uri() + location.removeprefix(old)
        return location


def as_version(version: Any) -> Version:
    return Version(int(version.version), digest(version.source))


def if_found(get: Any, *arguments: str) -> Any:
    """What a getter of MLflow's returns, or None if there is no such thing."""
    from mlflow.exceptions import MlflowException

    try:
        return get(*arguments)
    except MlflowException as error:
        if error.error_code in _NOT_FOUND:
            return None
        raise


def _data_path(mlmodel: Path) -> str:
    """Where a logged model of wauc's has its data. Empty for any other model."""
    try:
        described = parse_yaml(mlmodel.read_bytes())
    except YAMLError as error:
        raise UnusableModel(f"its file {_MLMODEL} is damaged ({first_line(error)})") from None
    match described:
        case {"flavors": {"python_function": {"loader_module": "wauc_pipelines.export.pyfunc", "data": str(path)}}}:
            return "" if ".." in Path(path).parts else path
    return ""
