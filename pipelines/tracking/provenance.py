"""Where a run comes from: the commit, the DVC experiment and the dataset."""

import json
import os
import shutil
import subprocess
from typing import Any

from wauc.data.dataset import Dataset

from ..study.study import Study


def source_tags(study: Study) -> dict[str, str]:
    """An experiment counts by the commit that it started from, as its own is made only afterwards."""
    commit = os.environ.get("DVC_EXP_BASELINE_REV", "")
    if not commit and shutil.which("git"):
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        commit = subprocess.run(command, cwd=study.folder, capture_output=True, text=True, check=False).stdout.strip()
    return {"mlflow.source.git.commit": commit, "dvc.exp_name": os.environ.get("DVC_EXP_NAME", "")}


def dataset_input(name: str, data: Dataset) -> Any:
    from mlflow import entities

    source, profile = json.dumps({"uri": f"data/{name}"}), json.dumps({"num_rows": data.rows, **data.counts})
    return entities.DatasetInput(entities.Dataset(name, data.fingerprint, "local", source, profile=profile))
