"""Where a run comes from: the commit, the DVC experiment and the dataset."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from wauc.data.dataset import Dataset

from ..study.study import Study
from . import tags

if TYPE_CHECKING:
    from mlflow.entities import DatasetInput


def source_tags(study: Study) -> dict[str, str]:
    """The tags that name the Git commit and the DVC experiment. Either is empty if there is none.

    An experiment is tagged with the commit that it started from, as its own commit is made only afterwards.
    """
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or _head_commit(study.folder)
    return {"mlflow.source.git.commit": commit, tags.DVC_EXPERIMENT: os.environ.get("DVC_EXP_NAME", "")}


def dataset_input(name: str, data: Dataset) -> "DatasetInput":
    """A prepared dataset as the input of a run: its place in the study, its fingerprint and its counts of rows."""
    from mlflow import entities

    dataset = entities.Dataset(
        name=name,
        digest=data.fingerprint,
        source_type="local",
        source=json.dumps({"uri": f"data/{name}"}),
        profile=json.dumps({"num_rows": data.rows, **data.counts}),
    )
    return entities.DatasetInput(dataset)


def _head_commit(folder: Path) -> str:
    """The commit that is checked out in a folder. Empty without Git, a repository or a commit."""
    if not shutil.which("git"):
        return ""
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return finished.stdout.strip()
