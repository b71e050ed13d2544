"""The whole comparison, as one call on rows in memory."""

import tempfile
import time as clock
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from .common.messages import say, warn
from .comparison.comparison import Comparison, require_good_trials
from .comparison.measuring import measure
from .data.cost_tables import as_spec, study_tables
from .data.costs import capacity_warning, study_costs
from .data.images.files import image_files
from .data.table.reader import joined
from .decisions.cost_sets import CostSet, as_cost_set
from .deploy.champion import as_champion, champion_at
from .deploy.model import Model
from .deploy.monitoring.labelled import LaterTable
from .deploy.monitoring.monitor import monitor_table
from .deploy.monitoring.performance import Performance
from .deploy.monitoring.recalibration import recalibrate_table
from .deploy.storage.loading import load_model
from .errors import InputError, InputWarning
from .given import BY_ROW, as_table, with_arrays
from .models.backbones import find_backbone
from .models.frozen import using_gpu
from .prepare.dataset import Inputs, prepare
from .prepare.intake import batches, default_folds
from .report.card import deployed_model
from .report.details import details
from .report.notebook import Report
from .report.terminal import print_tables
from .settings.datasets import Dialect, Images, TableSettings, study_datasets
from .settings.own_data import OPTIONS, for_many_classes, own_data_changes
from .settings.presets import params_text, parse_yaml
from .settings.schema import Params, StudySection
from .settings.section import bad_setting
from .sweep.candidates import candidates
from .sweep.local import sweep_in_memory

Name = str | int
_ONLY_IN_STUDIES = (
    "study.analyses",
    "sweep.search",
    "sweep.search_args",
    "sweep.scheduler",
    "sweep.scheduler_args",
    "sweep.asha",
    "sweep.gpus",
    "sweep.address",
    "sweep.autoscale",
    "sweep.storage",
    "sweep.time_limit",
    "sweep.checkpoint_seconds",
    "tracking.uri",
    "tracking.register_as",
    "tracking.champion",
)


def compare(
    frame: Any,
    label: Any = None,
    costs: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    folds: int | None = None,
    race: bool | None = None,
    sample: bool | None = None,
    time_budget: float | None = None,
    refit: bool | None = None,
    capacity: Any = None,
    ensemble_size: int | None = None,
    baseline: Name | Sequence[Name] | None = None,
    live: bool | None = None,
    champion: Model | str | Path | None = None,
    monotone: Any = None,
    segment: Name | Sequence[Name] | None = None,
    protect: Name | Sequence[Name] | None = None,
    reason: Any = None,
    weight: Any = None,
    true_share: str | float | None = None,
    test: Any = None,
    cut: Any = None,
    positive: Any = None,
    drop: Name | Sequence[Name] | None = None,
    keep: Name | Sequence[Name] | None = None,
    id: Name | None = None,
    group: Any = None,
    time: Any = None,
    entity: Name | Sequence[Name] | None = None,
    label_delay: str | float | timedelta | None = None,
    as_of: str | float | date | None = None,
    window: Any = None,
    amount: Name | Sequence[Name] | None = None,
    rows_are: str | None = None,
    text: Name | Sequence[Name] | None = None,
    image: Name | None = None,
    backbone: str | Path | None = None,
    category: Name | Sequence[Name] | None = None,
    missing: Any = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    set: Mapping[str, Any] | None = None,
    name: str = "data",
) -> Report:
    """Compares methods on a data frame, an array or a path, and gives the results and the winning model.

    `label`, `group`, `time` and `weight` each name a column, or are an array with a value for each row. With an array
    of labels, `frame` may be an array of features or of images, and `test` is a pair of the same two.
    The keywords are the options of `wauc compare`, and None keeps a default. `set` maps dotted keys of params.yaml
    to values, and `name` is what the results call the data.
    `costs` is a specification, a `CostSet`, an array of equally likely costs, or a cost table as a data frame or a
    mapping; or a list of these, for a comparison under each.
    """
    given, started = locals(), clock.time()
    names, frames, images = _as_frames(frame, test, {it: given[it] for it in BY_ROW if np.ndim(given[it])})
    options = {option: _plain((given | names).get(option)) for option in OPTIONS if option != "test"}
    options["costs"], cost_sets = _named_costs(costs)
    if test is not None:
        options["test"] = str(test) if isinstance(test, str | Path) else "a data frame"
    if isinstance(champion, Model):
        options["champion"] = "a model"
    if images is not None:
        options["image"] = "the array"
    is_folder = isinstance(frame, str | Path) and Path(frame).is_dir() and bool(image_files(Path(frame)))
    preset = "own-images" if options["image"] is not None or is_folder else "own-data"
    changes = own_data_changes(name, str(frame) if isinstance(frame, str | Path) else "", options, _plain(set or {}))
    params = Params.parse(parse_yaml(params_text(preset, changes)))
    settings = study_datasets(params).get(name)
    if not isinstance(settings, TableSettings if preset == "own-data" else Images) or len(params.study.datasets) > 1:
        raise InputError("wauc.compare takes one table, with its `label`, or one set of images. For more, use a study")
    _refuse_settings_of_studies(params)
    inputs = _inputs(settings, params.study, frames, images, champion)
    if isinstance(settings, TableSettings) and "study.folds" not in changes:
        changes = {"study.folds": default_folds(inputs.rows, settings)} | changes
        params = Params.parse(parse_yaml(params_text(preset, changes)))
    rows = candidates(params, name, settings, Path)

    with tempfile.TemporaryDirectory(prefix="wauc-") as folder, using_gpu(params.sweep.gpus_per_trial != 0):
        data = prepare(name, settings, params.study, inputs, Path(folder), Path(folder) / "features")
        if data.classes > 2:
            params = Params.parse(parse_yaml(params_text(preset, for_many_classes(changes))))
        resolved = study_costs(params.study, data, Path, cost_sets)
        say("\n  ".join([data.describe(name), *data.notes]))
        for warning in filter(None, [*data.warnings, capacity_warning(data, resolved[0])]):
            warn(warning)
        for own in resolved:
            say(f"Costs {own.spec}: {own.describe()}")
        return _report(sweep_in_memory(params, {name: (data, resolved)}, {name: rows}, started))


def monitor(
    model: Model | str | Path,
    frame: Any,
    label: str | None = None,
    capacity: Any = None,
    history: Any = None,
    period: str | None = None,
    *,
    as_of: str | float | date | None = None,
    id: Name | None = None,
) -> Performance:
    """What a model saved on later rows that now have their labels, beside what its report promised.

    `as_of` is when the labels were read, and `id` names the column of each row's id.
    """
    performance = monitor_table(*_later_table(model, frame, label, history, as_of, id), capacity, period)
    for warning in performance.warnings:
        warnings.warn(warning, InputWarning, stacklevel=2)
    return performance


def recalibrate(
    model: Model | str | Path,
    frame: Any,
    label: str | None = None,
    history: Any = None,
    *,
    as_of: str | float | date | None = None,
    id: Name | None = None,
) -> Model:
    """The same model, with its chances and decision rule fitted to these newly labelled rows. Nothing is trained."""
    model, summary, doubts = recalibrate_table(*_later_table(model, frame, label, history, as_of, id))
    say(summary)
    for warning in doubts:
        warnings.warn(warning, InputWarning, stacklevel=2)
    return model


def _refuse_settings_of_studies(params: Params) -> None:
    """Stops at a setting that only DVC, Ray Tune or MLflow can carry out."""
    for key in _ONLY_IN_STUDIES:
        section_name, _, name = key.partition(".")
        section = getattr(params, section_name)
        if getattr(section, name) != type(section).model_fields[name].default:
            raise bad_setting(key, "this needs a study, and wauc.compare runs in one process. Use `wauc compare`")


def _inputs(
    settings: TableSettings | Images, study: StudySection, frames: list[Any], images: np.ndarray | None, champion: Any
) -> Inputs:
    """What the dataset is made from. `frames` has the rows, and then any test rows."""
    dialect = settings if isinstance(settings, Dialect) else Dialect()
    inputs = Inputs(as_table(frames[0], dialect), images=images, cost_tables=study_tables(study.costs, Path))
    if len(frames) > 1:
        inputs = replace(inputs, test=as_table(frames[1], dialect))
    elif test_path := getattr(settings, "test", None):
        inputs = replace(inputs, test=Path(test_path))
    if settings.backbone:
        of_text = isinstance(settings, TableSettings)
        inputs = replace(inputs, backbone=find_backbone(settings.backbone, Path(settings.backbone), of_text))
    if isinstance(champion, Model):
        return replace(inputs, champion=as_champion(champion))
    named = getattr(settings, "champion", None) or "none"
    if named.startswith("models:/"):
        fix = f"Give champion=mlflow.artifacts.download_artifacts({named!r}), or use `wauc compare`"
        raise InputError(f"wauc.compare does not use MLflow, so it cannot look up the champion's address. {fix}")
    return inputs if named == "none" else replace(inputs, champion=champion_at(Path(named)))


def _later_table(
    model: Model | str | Path, frame: Any, label: str | None, history: Any, as_of: Any, id_column: Name | None
) -> tuple[Model, LaterTable]:
    model = model if isinstance(model, Model) else load_model(model)
    dialect = Dialect(missing=model.schema.missing if model.schema else [])
    sheet = joined(list(batches(as_table(frame, dialect), dialect, [label or model.roles.label])))
    read_at, named_id = (None if given is None else str(given) for given in (as_of, id_column))
    return model, LaterTable(sheet, label, read_at, named_id, model.read_history(history))


def _named_costs(costs: Any) -> tuple[list[Any] | None, dict[str, CostSet]]:
    """The entries of `study.costs`, and by name the cost sets among them that came as objects."""
    if costs is None:
        return None, {}
    costs = as_spec(costs)
    is_list = isinstance(costs, list | tuple) or (np.ndim(costs) == 1 and np.asarray(costs).dtype.kind in "OU")
    specs, cost_sets = [], {}
    for entry in map(as_spec, costs if is_list else [costs]):
        if np.ndim(entry):
            given = as_cost_set(entry)
            entry, cost_sets[given.name] = given.name, given
        specs.append(_plain(entry))
    return specs, cost_sets


def _as_frames(rows: Any, test: Any, arrays: dict[str, Any]) -> tuple[dict[str, str], list[Any], np.ndarray | None]:
    """The columns that the arrays became, the tables of the rows and of any test rows, and any array of all images."""
    names: dict[str, str] = {}
    if not arrays:
        return names, [rows] if test is None else [rows, test], None
    parts = [with_arrays(rows, arrays, names)]
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) != 1 + len(arrays):
            raise InputError(f"with arrays, test must be a tuple of the same: (rows, {', '.join(arrays)})")
        parts.append(with_arrays(test[0], dict(zip(arrays, test[1:], strict=True)), names))
    frames, images = [frame for frame, _ in parts], [own for _, own in parts if own is not None]
    if images and (len(images) < len(parts) or images[0].shape[1:] != images[-1].shape[1:]):
        raise InputError("the test images must have the shape of the others")
    return names, frames, None if not images else images[0] if len(images) == 1 else np.concatenate(images)


def _report(comparisons: list[Comparison]) -> Report:
    if not all(comparison.winner for comparison in comparisons):
        require_good_trials(comparisons)
    measured = list(map(measure, comparisons))
    models = {model.costs: model for model in map(deployed_model, measured) if model}
    print_tables(measured)
    return Report(measured, models, details(measured[0]))


def _plain(value: Any) -> Any:
    """The value as YAML would give it: numpy's scalars are numbers, and tuples, arrays and indexes are lists."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    value = value.tolist() if hasattr(value, "tolist") else str(value) if isinstance(value, Path | date) else value
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
