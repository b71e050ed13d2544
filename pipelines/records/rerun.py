"""Lets a report that succeeded ask the next `dvc repro` to finish what is left over.

DVC reruns a stage only if its inputs have changed, so the request is a file among the sweep's inputs.
"""

import uuid
from pathlib import Path

from wauc.common.files import write_atomically

from ..study.study import Study
from .store import FileStore

_AT_REST = "wauc changes this file when the next `dvc repro` has trials or MLflow runs to make up for.\n"


def _request_folder(study: Study) -> Path:
    """The store's, or a local one that stands in for a bucket."""
    return FileStore(study.storage).folder or study.home / "trials"


def request_rerun(study: Study) -> None:
    request = uuid.uuid4().hex
    write_atomically(_request_folder(study) / "rerun", request)
    if study.has_stages:
        write_atomically(study.inputs / "rerun", f"{_AT_REST}{request}\n")


def accept_request(study: Study) -> str:
    """The last request's id. In sweep.json, it makes DVC run the report again too."""
    if study.has_stages:
        write_atomically(study.inputs / "rerun", _AT_REST)
    path = _request_folder(study) / "rerun"
    return path.read_text() if path.exists() else ""
