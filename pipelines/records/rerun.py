"""Lets a report that succeeded ask the next `dvc repro` to finish what is left over.

DVC reruns a stage only if its inputs have changed, so the request is a file among the sweep's inputs.
"""

import uuid
from pathlib import Path

from wauc.common.files import write_atomically

from ..config.study import Study
from .store import FileStore


def watched_folder(study: Study) -> Path:
    """DVC cannot watch a bucket, so a local folder stands in for one."""
    return FileStore(study.storage).folder or study.home / "trials"


def request_rerun(study: Study) -> None:
    write_atomically(watched_folder(study) / "rerun", uuid.uuid4().hex)


def last_request(study: Study) -> str:
    path = watched_folder(study) / "rerun"
    return path.read_text() if path.exists() else ""
