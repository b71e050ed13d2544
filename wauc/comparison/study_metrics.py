"""The metrics of one study: the built-in ones, and those of the user's that its settings name."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..common.sources import LIBRARY, has_source, is_installed, user_source, user_sources
from ..data.dataset import Dataset
from ..decisions.metrics import Metric, built_in_metrics
from ..errors import InputError
from ..importing import is_import_path
from ..settings.schema import Params, StudySection
from ..settings.section import bad_setting
from .user_metrics import import_metric, user_metric

_CRITERION_KEY = "study.select_by"
_COLUMNS_KEY = "report.metrics"


def study_metrics(params: Params, data: Dataset) -> dict[str, Metric]:
    """By name, all metrics that the study has on this dataset. It refuses a user's metric that cannot work there."""
    return metrics_for(params, data.classes, data.weights("val") is not None)


def metrics_for(params: Params, classes: int, has_weights: bool) -> dict[str, Metric]:
    """By name, all metrics that the study has on rows of this kind."""
    metrics = built_in_metrics(params.study.max_fpr)
    paths = _user_metrics(params)
    for path, key in paths.items():
        with _blaming(key):
            metrics[path] = user_metric(path, classes, has_weights)
    headings = Counter(metric.heading.lower() for metric in metrics.values())
    for path in paths:
        heading = metrics[path].heading
        if headings[heading.lower()] > 1 or heading in metrics:
            metrics[path] = replace(metrics[path], heading=path)
    return metrics


def criterion_metric(study: StudySection, data: Dataset) -> Metric:
    """The metric that `study.select_by` names."""
    if not is_import_path(study.select_by):
        return built_in_metrics(study.max_fpr)[study.select_by]
    with _blaming(_CRITERION_KEY):
        return user_metric(study.select_by, data.classes, data.weights("val") is not None)


def requested_metrics(params: Params) -> list[str]:
    """The names of the criterion and of the columns that the settings ask for, each once."""
    return list(dict.fromkeys([params.study.select_by, *(params.report.metrics or [])]))


def import_user_metrics(params: Params) -> None:
    """Refuses a user's metric that cannot be imported, or is no function."""
    for path, key in _user_metrics(params).items():
        with _blaming(key):
            import_metric(path)


def criterion_sources(params: Params) -> list[Path]:
    """The user's files and folders behind the criterion. The trials depend on them, and workers need them."""
    return _sources([params.study.select_by], _CRITERION_KEY)


def column_sources(params: Params) -> list[Path]:
    """The user's files and folders behind the report's columns."""
    return _sources(params.report.metrics or [], _COLUMNS_KEY)


def _sources(names: Iterable[str], key: str) -> list[Path]:
    """The sources of those metrics that are neither ours, nor Python's, nor of an installed package."""
    paths = []
    for name in filter(has_source, names):
        with _blaming(key):
            import_metric(name)
        module, _, _ = name.partition(":")
        if module.partition(".")[0] in sys.stdlib_module_names:
            continue
        source = user_source(name)
        if source != LIBRARY and not is_installed(source):
            paths.append(name)
    return user_sources(paths)


def _user_metrics(params: Params) -> dict[str, str]:
    """Each `module:function` that the settings name as a metric, with the key that names it."""
    keys = dict.fromkeys(requested_metrics(params), _COLUMNS_KEY)
    keys[params.study.select_by] = _CRITERION_KEY
    return {name: key for name, key in keys.items() if is_import_path(name)}


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    """Puts a setting's key before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise bad_setting(key, error) from error.__cause__
