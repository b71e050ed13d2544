"""A cache of each analysis's last result, which the `report` and `analyse` stages share.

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


class _CacheEntry(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    # The `inputs_digest`. It covers wauc's code, and so stands for the format's version too.
    inputs: str
    analysis: Analysis


def inputs_digest(study: Study, comparisons: list[Comparison]) -> str:
    """A digest of what an analysis depends on: the sweep's results, how rows are decided, labels, metrics and code."""
    manifest = digest_files([study.manifest])
    # A trial that was deleted and trained again keeps its id, and on a GPU need not give the same scores.
    start_times = sorted(record.started for record in comparisons[0].records.values())
    labels = {name: recipe.label for name, recipe in study.params.recipes.items()}
    code = [digest_files(folder.rglob("*.py")) for folder in (LIBRARY, PIPELINES)]
    section = study.params.study
    metrics = (study.params.report.metrics, section.max_fpr, digest_files(study.metric_files()))
    return digest(manifest, start_times, section.capacity, section.live, labels, metrics, code)


def read_cached(study: Study, name: str, inputs: str) -> Analysis | None:
    """The cached analysis of this name, or None if none was computed from inputs with this digest."""
    try:
        entry = _CacheEntry.model_validate_json(_path(study, name).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return entry.analysis if entry.inputs == inputs else None


def write_cached(study: Study, analysis: Analysis, inputs: str) -> None:
    """Caches an analysis with the digest of its inputs, in place of any earlier one of its name."""
    entry = _CacheEntry(inputs=inputs, analysis=analysis)
    write_atomically(_path(study, analysis.name), entry.model_dump_json())


def _path(study: Study, name: str) -> Path:
    # Git and DVC ignore tune/, in the studies of every release.
    return study.folder / "tune" / ".analyses" / f"{name}.json"
