"""Lets a report that succeeded ask the next `dvc repro` to finish what is left over.

DVC reruns a stage only if its inputs have changed, so the request is a file among the sweep's inputs.
"""

import uuid
from pathlib import Path

from wauc.common.files import write_atomically

from ..study.study import Study
from .store import FileStore

_NO_REQUEST = "wauc changes this file when the next `dvc repro` has trials or MLflow runs to make up for.\n"


def request_rerun(study: Study) -> None:
    """Makes the next `dvc repro` run the sweep and the report again."""
    request_id = uuid.uuid4().hex
    write_atomically(_last_request(study), request_id)
    if study.has_stages:
        write_atomically(study.inputs / "rerun", f"{_NO_REQUEST}{request_id}\n")


def accept_request(study: Study) -> str:
    """Clears any request, and returns the last one's id. In sweep.json, a new id makes DVC run the report again too."""
    if study.has_stages:
        write_atomically(study.inputs / "rerun", _NO_REQUEST)
    path = _last_request(study)
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _last_request(study: Study) -> Path:
    """The file with the last request's id. It lies in the store, or in a local folder that stands in for a bucket."""
    folder = FileStore(study.storage).folder or study.home / "trials"
    return folder / "rerun"
