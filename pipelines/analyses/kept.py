"""The last result of each analysis, which the `report` and `analyse` stages share.

DVC deletes a stage's outputs before it runs, and runs these two in any order, so neither can read the other's files.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from wauc.common.files import digest, digest_files, write_atomically
from wauc.common.sources import LIBRARY
from wauc.comparison.comparison import Comparison
from wauc.report.analysis import Analysis

from ..common.sources import PIPELINES
from ..study.study import Study


class _Kept(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    # It covers wauc's code, and so stands for the format's version too.
    inputs: str
    analysis: Analysis


def inputs_digest(study: Study, comparisons: list[Comparison]) -> str:
    """Of all that an analysis depends on: the sweep's results, how rows are decided and labelled, and the code."""
    section = study.params.study
    labels = {name: recipe.label for name, recipe in study.params.recipes.items()}
    code = [digest_files(folder.rglob("*.py")) for folder in (LIBRARY, PIPELINES)]
    # A trial that was deleted and trained again keeps its id, and on a GPU need not give the same scores.
    trained = sorted(record.started for record in comparisons[0].records.values())
    return digest(digest_files([study.manifest]), trained, section.capacity, section.live, labels, code)


def kept_analysis(study: Study, name: str, inputs: str) -> Analysis | None:
    """None unless it was computed from these inputs."""
    try:
        kept = _Kept.model_validate_json(_path(study, name).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return kept.analysis if kept.inputs == inputs else None


def keep(study: Study, analysis: Analysis, inputs: str) -> None:
    write_atomically(_path(study, analysis.name), _Kept(inputs=inputs, analysis=analysis).model_dump_json())


def _path(study: Study, name: str) -> Path:
    """Git and DVC ignore tune/, in the studies of every release."""
    return study.folder / "tune" / ".analyses" / f"{name}.json"
