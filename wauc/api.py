"""The library's main calls: the whole comparison on rows in memory, and the care of its model afterwards."""

import time as clock
import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from .common.messages import say, warn
from .comparison.comparison import Comparison, require_good_trials
from .comparison.measuring import measure
from .data.champion import Champion
from .data.cost_tables import study_tables
from .data.costs import capacity_warning, study_costs
from .data.dataset import Dataset
from .data.images.files import image_files
from .data.maps import folder_for_maps
from .data.table.reader import joined
from .decisions.costs import Costs
from .deploy.champion import as_champion, champion_at
from .deploy.model import Model
from .deploy.monitoring.labelled import LaterTable
from .deploy.monitoring.monitor import monitor_table
from .deploy.monitoring.performance import Performance
from .deploy.monitoring.recalibration import recalibrate_table
from .deploy.storage.loading import load_model
from .errors import InputError, InputWarning
from .given import Column, GivenRows, OneCosts, Rows, as_table, as_yaml_value, given_rows, named_costs
from .models.backbones import find_backbone
from .models.frozen import using_gpu
from .prepare.dataset import Inputs, prepare
from .prepare.intake import batches, default_folds
from .report.card import deployed_model
from .report.details import details
from .report.notebook import Report
from .report.terminal import print_tables
from .settings.compare_options import compare_options, showing_options
from .settings.datasets import Dialect, Images, TableSettings
from .settings.declarations import Trait
from .settings.named_datasets import study_datasets
from .settings.own_data import IMAGES_PRESET, TABLE_PRESET, for_many_classes, own_data_changes
from .settings.presets import preset_params
from .settings.schema import Params, StudySection
from .settings.section import bad_setting
from .sweep.candidates import candidates
from .sweep.local import sweep_in_memory


@showing_options
def compare(
    frame: Rows,
    label: Column | None = None,
    costs: OneCosts | Sequence[OneCosts] | None = None,
    *,
    test: Rows | tuple[Any, ...] | None = None,
    time: Column | None = None,
    group: Column | None = None,
    weight: Column | None = None,
    champion: Model | str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    name: str = "data",
    **options: Any,
) -> Report:
    """Compares training methods on your rows and under your costs, and returns the results and the winning model.

    This is `wauc compare` in one process: it prints its progress, table and verdict, and keeps nothing on disk. The
    keywords are that command's options, and None keeps a default. An option that the command takes several times is
    a list here.

    Args:
        frame: A pandas, polars or Arrow table, or the path of a table or of a folder of images for each class. With
            an array of labels, it may also be an array of features or of images.
        label: The column to predict, or an array with each row's label.
        costs: What the decisions cost. A specification such as "miss=200..500,alarm=10" or "uniform(0.5,1)", a
            `CostSet`, an array of equally likely costs, or a cost table as a data frame or a mapping. A list of these
            gives a comparison under each. Default: "uniform(0,1)", or "errors" for more than two classes.
        test: The test rows, as a table or its path. No model learns from them. If the label or another column is an
            array, give a tuple such as `(X_test, y_test)`, with the arrays in the order label, group, time, weight.
        time: The column or array of each row's time. Models then train on the past, and are tested on the future.
        group: A column or array. Rows that share its value stay in one split.
        weight: The column or array of how many real rows each row stands for.
        champion: The model in use, or its folder. The verdict then says whether to switch.
        set: Further settings, by their dotted keys in params.yaml, such as `{"train.hidden": [64]}`.
        name: What the results call the data.
        **options: The other options of `wauc compare`. `help(wauc.compare)` lists them here.

    Returns:
        A `Report`: `results` has a row for each method, `verdict` says what to do, and `model` decides new rows.

    Raises:
        InputError: For bad data or settings, and for a question about a column, which a keyword such as `keep` answers.

    Example:
        >>> import pandas as pd
        >>> from sklearn.datasets import make_classification
        >>> import wauc
        >>> X, y = make_classification(2000, weights=[0.9], random_state=0)
        >>> frame = pd.DataFrame(X).assign(fraud=y)
        >>> report = wauc.compare(frame, "fraud", "miss=300,alarm=50", methods=["logistic", "gbdt"], trials=1)
        >>> scored = report.model.predict(frame.drop(columns="fraud").head())
    """
    started = clock.time()
    for keyword in options:
        if keyword not in compare_options():
            raise TypeError(f"compare() got an unexpected keyword argument {keyword!r}")

    roles = {"label": label, "group": group, "time": time, "weight": weight}
    given = given_rows(frame, test, roles)
    options = as_yaml_value(options | roles | given.columns | _stand_ins(given, champion))
    options["costs"], cost_sets = named_costs(costs)
    preset = IMAGES_PRESET if options.get("image") is not None or _is_image_folder(frame) else TABLE_PRESET
    path = str(frame) if isinstance(frame, str | Path) else ""
    changes = own_data_changes(name, path, options, as_yaml_value(set or {}))

    params = preset_params(preset, changes)
    settings = _only_dataset(params, name, preset)
    _refuse_settings_of_studies(params)
    inputs = _inputs(settings, params.study, given, champion)
    if isinstance(settings, TableSettings) and "study.folds" not in changes:
        changes = {"study.folds": default_folds(inputs.rows, settings)} | changes
        params = preset_params(preset, changes)
    to_compare = candidates(params, name, settings, Path)

    with folder_for_maps() as folder, using_gpu(params.sweep.gpus_per_trial != 0):
        data = prepare(name, settings, params.study, inputs, folder, folder / "features")
        if data.classes > 2:
            params = preset_params(preset, for_many_classes(changes))
        all_costs = study_costs(params.study, data, Path, cost_sets)
        _describe(name, data, all_costs)
        comparisons = sweep_in_memory(params, {name: (data, all_costs)}, {name: to_compare}, started)
        return _report(comparisons)


def monitor(
    model: Model | str | Path,
    frame: Rows,
    label: str | None = None,
    capacity: str | int | Sequence[str] | Mapping[str, str | int] | None = None,
    history: Rows | None = None,
    period: str | None = None,
    *,
    as_of: str | float | date | None = None,
    id: str | int | None = None,
) -> Performance:
    """Measures what a model saved on later rows that now have their labels, beside what its report promised.

    Only rows that are new to the model count. Doubts about the rows come as an `InputWarning`.

    Args:
        model: A model, its folder, or a study's folder.
        frame: The later rows with their labels, and perhaps the columns that `predict` added: a table or its path.
        label: The column of the labels. Default: as in training.
        capacity: The most rows to flag, such as "2%" or "50 per day", or "none". Default: the model's.
        history: The whole log, as a table or its path, in place of the history that the model carries.
        period: The column by which to give the figures for each period. Default: the model's time column.
        as_of: When the labels were read. Default: the last row's time.
        id: The column of each row's id, which tells the new rows. Default: as in training.

    Returns:
        A `Performance`: `verdict` is its summary, `saved` and `promised` are savings per row with their intervals, and
        `falls_short` says whether the model did worse than promised, beyond chance.

    Example:
        >>> import pandas as pd
        >>> from sklearn.datasets import make_classification
        >>> import wauc
        >>> X, y = make_classification(3000, weights=[0.9], random_state=0)
        >>> frame = pd.DataFrame(X).assign(fraud=y)
        >>> model = wauc.compare(frame[:2000], "fraud", "miss=300,alarm=50", methods="logistic", trials=1).model
        >>> performance = wauc.monitor(model, frame[2000:])
        >>> print(performance.verdict)
    """
    model = _as_model(model)
    table = _later_table(model, frame, label, history, as_of, id)
    performance = monitor_table(model, table, capacity, period)
    _warn_caller(performance.warnings)
    return performance


def recalibrate(
    model: Model | str | Path,
    frame: Rows,
    label: str | None = None,
    history: Rows | None = None,
    *,
    as_of: str | float | date | None = None,
    id: str | int | None = None,
) -> Model:
    """Fits a model's probabilities and decision rule to newly labelled rows, and returns that as a new model.

    Use it when positives have become commoner or rarer. Nothing is trained, so each row's `score` stays the same.

    Args:
        model: A model, its folder, or a study's folder. It is left as it is.
        frame: The later rows with their labels, as a table or its path. At least 10 of each class must be new.
        label: The column of the labels. Default: as in training.
        history: The whole log, as a table or its path, in place of the history that the model carries.
        as_of: When the labels were read. Default: the last row's time.
        id: The column of each row's id, which tells the new rows. Default: as in training.

    Returns:
        The recalibrated model. Keep it with its `save` method.

    Example:
        >>> import pandas as pd
        >>> from sklearn.datasets import make_classification
        >>> import wauc
        >>> X, y = make_classification(3000, weights=[0.9], random_state=0)
        >>> frame = pd.DataFrame(X).assign(fraud=y)
        >>> model = wauc.compare(frame[:2000], "fraud", "miss=300,alarm=50", methods="logistic", trials=1).model
        >>> recalibrated = wauc.recalibrate(model, frame[2000:])
        >>> scored = recalibrated.predict(frame.drop(columns="fraud").head())
    """
    model = _as_model(model)
    table = _later_table(model, frame, label, history, as_of, id)
    recalibrated, summary, doubts = recalibrate_table(model, table)
    say(summary)
    _warn_caller(doubts)
    return recalibrated


def _stand_ins(given: GivenRows, champion: Model | str | Path | None) -> dict[str, Any]:
    """The options that may come as objects. Settings hold only text, so a few words stand for an object."""
    options: dict[str, Any] = {"champion": "a model" if isinstance(champion, Model) else champion}
    if given.test is not None:
        options["test"] = str(given.test) if isinstance(given.test, str | Path) else "a data frame"
    if given.images is not None:
        options["image"] = "the array"
    return options


def _is_image_folder(frame: Rows) -> bool:
    return isinstance(frame, str | Path) and Path(frame).is_dir() and bool(image_files(Path(frame)))


def _only_dataset(params: Params, name: str, preset: str) -> TableSettings | Images:
    """The settings of the caller's data. `set` must not have added a dataset, or changed the kind."""
    settings = study_datasets(params).get(name)
    kind = TableSettings if preset == TABLE_PRESET else Images
    if not isinstance(settings, kind) or len(params.study.datasets) > 1:
        raise InputError("wauc.compare takes one table, with its `label`, or one set of images. For more, use a study")
    return settings


def _refuse_settings_of_studies(params: Params) -> None:
    """Stops at a setting that only DVC, Ray Tune or MLflow can carry out."""
    for setting in params.settings_with(Trait.NEEDS_STUDY):
        if setting.key == "sweep.search" and not params.sweep.has_searcher:
            continue
        if setting.value != setting.field.default:
            problem = "this needs a study, and wauc.compare runs in one process. Use `wauc compare`"
            raise bad_setting(setting.key, problem)


def _inputs(
    settings: TableSettings | Images, study: StudySection, given: GivenRows, champion: Model | str | Path | None
) -> Inputs:
    """What the dataset is made from."""
    dialect = settings if isinstance(settings, Dialect) else Dialect()
    rows = as_table(given.rows, dialect)
    cost_tables = study_tables(study.costs, Path)

    test = None
    if given.test is not None:
        test = as_table(given.test, dialect)
    elif test_path := getattr(settings, "test", None):
        test = Path(test_path)

    backbone = None
    if settings.backbone:
        is_for_text = isinstance(settings, TableSettings)
        backbone = find_backbone(settings.backbone, Path(settings.backbone), is_for_text)

    return Inputs(
        rows,
        test=test,
        images=given.images,
        cost_tables=cost_tables,
        backbone=backbone,
        champion=_champion(settings, champion),
    )


def _champion(settings: TableSettings | Images, given: Model | str | Path | None) -> Champion | None:
    if isinstance(given, Model):
        return as_champion(given)
    named = getattr(settings, "champion", None)
    if not named or named == "none":
        return None
    if named.startswith("models:/"):
        fix = f"Give champion=mlflow.artifacts.download_artifacts({named!r}), or use `wauc compare`"
        raise InputError(f"wauc.compare does not use MLflow, so it cannot look up the champion's address. {fix}")
    return champion_at(Path(named))


def _describe(name: str, data: Dataset, all_costs: list[Costs]) -> None:
    """Tells the caller how the rows and the costs were read."""
    say("\n  ".join([data.describe(name), *data.notes]))
    for warning in [*data.warnings, capacity_warning(data, all_costs[0])]:
        if warning:
            warn(warning)
    for costs in all_costs:
        say(f"Costs {costs.spec}: {costs.describe()}")


def _report(comparisons: list[Comparison]) -> Report:
    """Measures the comparisons on the test rows, and prints their tables."""
    if not all(comparison.winner for comparison in comparisons):
        require_good_trials(comparisons)
    measured = [measure(comparison) for comparison in comparisons]
    models = {model.costs: model for model in map(deployed_model, measured) if model}
    print_tables(measured)
    return Report(measured, models, details(measured[0]))


def _as_model(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _later_table(
    model: Model,
    frame: Rows,
    label: str | None,
    history: Rows | None,
    as_of: str | float | date | None,
    id_column: str | int | None,
) -> LaterTable:
    dialect = Dialect(missing=model.schema.missing if model.schema else [])
    sheet = joined(list(batches(as_table(frame, dialect), dialect, [label or model.roles.label])))
    return LaterTable(sheet, label, _as_text(as_of), _as_text(id_column), model.read_history(history))


def _as_text(value: object) -> str | None:
    return None if value is None else str(value)


def _warn_caller(messages: Iterable[str]) -> None:
    for message in messages:
        # The third frame up is the line that called `monitor` or `recalibrate`.
        warnings.warn(message, InputWarning, stacklevel=3)
