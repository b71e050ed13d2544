"""The whole comparison, as one call on rows in memory."""

import tempfile
import time as clock
import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from .common.messages import say, warn
from .comparison.candidates import candidates
from .comparison.comparison import Comparison
from .comparison.dispatcher import Dispatcher
from .comparison.local import run_in_threads
from .comparison.plan import Plan
from .comparison.store import MemoryStore
from .data.costs import study_costs
from .data.dataset import Dataset, DatasetWriter
from .data.folds import default_folds
from .data.preparation import prepare_table
from .data.table.frames import read_frame
from .data.table.reader import read_table
from .data.table.sheet import Sheet
from .errors import InputError, InputWarning
from .model.export import winning_model
from .model.loading import load_model
from .model.model import Model
from .report.details import details
from .report.formats import print_tables
from .report.monitoring import Outcome, monitor_sheet
from .report.notebook import Report
from .report.testing import tabulate
from .settings.datasets import Dialect, Table, study_datasets
from .settings.own_data import own_data_changes
from .settings.presets import params_text, parse_yaml
from .settings.schema import Params
from .training.devices import has_gpu

Name = str | int


def compare(
    frame: Any,
    label: Name,
    costs: str | float | Sequence[str | float] | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    folds: int | None = None,
    time_budget: float | None = None,
    refit: bool | None = None,
    capacity: str | int | None = None,
    ensemble_size: int | None = None,
    baseline: Name | Sequence[Name] | None = None,
    weight: Name | None = None,
    true_share: str | float | None = None,
    test: Any = None,
    cut: Any = None,
    positive: Any = None,
    drop: Name | Sequence[Name] | None = None,
    group: Name | None = None,
    time: Name | None = None,
    category: Name | Sequence[Name] | None = None,
    missing: Any = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    set: Mapping[str, Any] | None = None,
    name: str = "data",
) -> Report:
    """Compares methods on a data frame or a file's path, and gives the results and the winning model.

    The keywords are the options of `wauc compare`, and None keeps a default. `set` maps dotted keys of params.yaml
    to values, and `name` is what the results call the data.
    """
    started = clock.time()
    dataset = {
        "path": str(frame) if isinstance(frame, str | Path) else "",
        "label": label,
        "positive": positive,
        "drop": drop,
        "group": group,
    }
    dataset |= {"time": time, "categories": category, "missing": missing}
    dataset |= {"encoding": encoding, "decimal": decimal, "day_first": day_first, "sheet": sheet}
    dataset |= {"baselines": baseline, "weight": weight, "true_share": true_share, "cuts": cut}
    dataset["test"] = None if test is None else str(test) if isinstance(test, str | Path) else "a data frame"
    specs = [costs] if np.isscalar(costs) else costs
    options = {"costs": specs, "methods": methods, "trials": trials, "seeds": seeds, "epochs": epochs}
    options |= {
        "folds": folds,
        "time_budget": time_budget,
        "refit": refit,
        "capacity": capacity,
        "ensemble_size": ensemble_size,
    }
    changes = own_data_changes(name, _plain(dataset), _plain(options), _plain(set or {}))
    params = Params.parse(parse_yaml(params_text("own-data", changes)))
    settings = study_datasets(params).get(name)
    if not isinstance(settings, Table) or len(params.study.datasets) > 1:
        raise InputError("wauc.compare takes one table, with its `label`. For images or several datasets, use a study")
    if params.sweep.search != "random" or params.sweep.scheduler_name:
        raise InputError("sweep.search and sweep.scheduler are Ray Tune's, so they need a study: use `wauc compare`")
    table = _read(frame, settings, expected := [settings.label, *settings.drop])
    params = Params.parse(parse_yaml(params_text("own-data", {"study.folds": default_folds(len(table))} | changes)))
    rows = candidates(params, name, settings, Path)

    with tempfile.TemporaryDirectory(prefix="wauc-") as folder:
        with DatasetWriter(Path(folder)) as writer:
            writer.synthetic = settings.synthetic
            prepare_table(
                settings, table, params.study, writer, None if test is None else _read(test, settings, expected)
            )
            writer.finish(name)
        data = Dataset.open(Path(folder))
        inputs, store = {name: (data, study_costs(params.study, data, Path))}, MemoryStore()
        say("\n  ".join([data.describe(name), *data.notes]))
        for warning in data.warnings:
            warn(warning)
        for it in inputs[name][1]:
            say(f"Costs {it.spec}: {it.describe()}")
        plan = Plan(params, inputs, {name: rows}, store, started, params.sweep.gpus_per_trial != 0 and has_gpu())
        run_in_threads(dispatcher := Dispatcher(plan))
        dispatcher.progress.close()
        return _report(Comparison(params, inputs, plan.manifest(), store))


def monitor(
    model: Model | str | Path, frame: Any, label: str | None = None, capacity: str | int | None = None
) -> Outcome:
    """What a model saved on later rows that now have their labels, beside what its report promised."""
    model = model if isinstance(model, Model) else load_model(model)
    dialect = Dialect(missing=model.schema.missing if model.schema else [])
    outcome = monitor_sheet(model, _read(frame, dialect, [label or model.roles.label]), label, capacity)
    for warning in outcome.warnings:
        warnings.warn(warning, InputWarning, stacklevel=2)
    return outcome


def _read(frame: Any, dialect: Dialect, expected: list[str]) -> Sheet:
    return read_table(Path(frame), dialect, expected) if isinstance(frame, str | Path) else read_frame(frame, dialect)


def _report(comparison: Comparison) -> Report:
    if not all(any(cell.winner for cell in table.cells) for table in comparison.tables):
        comparison.require_good_trials()
    tables = [tabulate(comparison, table) for table in comparison.tables]
    models = {it.costs.spec: model for it in tables if (model := winning_model(comparison, it, it.promise))}
    print_tables(tables)
    return Report(tables, models, details(comparison, tables[0]))


def _plain(value: Any) -> Any:
    """As YAML would give it: numpy's scalars are numbers, and tuples, arrays and indexes are lists."""
    if isinstance(value, Mapping):
        return {key: _plain(it) for key, it in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else str(value) if isinstance(value, Path | date) else value
    return [_plain(it) for it in value] if isinstance(value, list | tuple) else value
