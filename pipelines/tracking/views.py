"""The saved views of MLflow's UI: one compares methods by their test figures, the others trials by their settings."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from wauc.common.files import digest
from wauc.decisions.metrics import built_in_metrics
from wauc.report.plots.searches import FIRST_SETTINGS

from . import tags
from .entries import metric_key, milliseconds
from .runs import all_runs
from .view_state import Group, ViewState, column_keys, grouped, table, with_charts

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

# The keys of the two views that the UI may start with.
_METHODS_VIEW = "methods"
_TRIALS_VIEW = "trials"
# What the key of a view of a single comparison's trials starts with.
_ONE_COMPARISON_PREFIX = "wauc-trials-"
# MLflow keeps a view in a tag of the experiment, named by this prefix and the view's key.
_VIEW_TAG_PREFIX = "mlflow.sharedViewState."
# The filter for the summaries of every report.
_ALL_SUMMARIES = f"tags.`{tags.KIND}` = 'sweep'"
# The filter for the summaries of the latest report.
_CURRENT_SUMMARIES = f"tags.`{tags.CURRENT}` = 'True'"
# The filter for the trials of the searches. Further seeds only repeat the chosen settings.
_SEARCHED_TRIALS = f"tags.`{tags.KIND}` = 'trial' and params.seed = '0'"
# The parameters of a trial's run that are never searched, beside the training options.
_NOT_SETTINGS = ("dataset", "costs", "method", "model", "seed", "folds", "sample")
# The characters that MLflow's filters have no way to escape.
_UNESCAPABLE = re.compile(r"""['"`\\]""")


class _View(NamedTuple):
    # What the UI's menu calls the view.
    name: str
    state: ViewState


def save_views(client: "MlflowClient", experiment: str, select_by: str, columns: Sequence[str] = ()) -> str:
    """Writes the views into the experiment, in place of an earlier call's. `columns` are further metrics to show.

    Returns the key of the view to start with. Until there is a report, only the trials have figures.
    """
    summaries = list(all_runs(client, experiment, _CURRENT_SUMMARIES))
    trials = client.search_runs([experiment], _SEARCHED_TRIALS)
    groups = sorted({_group_of(run) for run in (*summaries, *trials)})

    figure = _leading_figure(summaries, select_by)
    _number_summaries(client, summaries, figure)
    views = {_METHODS_VIEW: _View("Methods", grouped(_methods_table(summaries, figure, [select_by, *columns]), groups))}
    views |= _views_of_trials(trials, groups, select_by)
    _replace_views(client, experiment, views)
    return _METHODS_VIEW if summaries else _TRIALS_VIEW


def _replace_views(client: "MlflowClient", experiment: str, views: dict[str, _View]) -> None:
    """Saves the views by key, and deletes those of comparisons that are gone. A user's own views stay."""
    for tag in client.get_experiment(experiment).tags:
        is_of_one_comparison = tag.startswith(_VIEW_TAG_PREFIX + _ONE_COMPARISON_PREFIX)
        if is_of_one_comparison and tag.removeprefix(_VIEW_TAG_PREFIX) not in views:
            client.delete_experiment_tag(experiment, tag)
    now = milliseconds()
    for place, (key, view) in enumerate(views.items()):
        # The menu lists the newest first.
        saved = {"name": view.name, "createdAt": now - place, "state": json.dumps(view.state)}
        client.set_experiment_tag(experiment, _VIEW_TAG_PREFIX + key, json.dumps(saved))


def _leading_figure(summaries: list["Run"], select_by: str) -> str:
    """The test figure by which methods are listed."""
    if "test_profit" in _logged_metrics(summaries):
        return "profit"
    # Some criteria have no test figure, and the setting may have changed since the report.
    if metric_key("test_", select_by) in _logged_metrics(summaries):
        return select_by
    return "cost"


def _number_summaries(client: "MlflowClient", summaries: list["Run"], figure: str) -> None:
    """Tags each summary with its place in the list: by comparison, and best first within a comparison.

    The UI sorts by one key and fetches 100 runs at a time. Sorted by a metric, groups would lack their worse methods.
    """

    def place(run: "Run") -> tuple[Group, float]:
        value = run.data.metrics.get(metric_key("test_", figure))
        if value is None:
            return _group_of(run), math.inf
        return _group_of(run), -value if _is_maximised(figure, run) else value

    for number, run in enumerate(sorted(summaries, key=place), start=1):
        # Tags sort as text.
        order = f"{number:06}"
        if run.data.tags.get(tags.ORDER) != order:
            client.set_tag(run.info.run_id, tags.ORDER, order)


def _is_maximised(figure: str, summary: "Run") -> bool:
    """Whether more of a figure is better. The summary says so of a user's criterion, so nothing is imported."""
    metric = built_in_metrics().get(figure)
    return metric.greater_is_better if metric else summary.data.tags.get(tags.MAXIMISED) == "True"


def _methods_table(summaries: list["Run"], leading_figure: str, requested: Sequence[str]) -> ViewState:
    """A row for each method, with its test figures and its chosen settings."""
    if leading_figure == "profit":
        figures = ["profit", "profit_over_every", "utility", "cost", "wauc", "auc"]
    else:
        figures = [leading_figure, "cost", "savings", "wauc", "auc"]
    logged = _logged_metrics(summaries)
    figures += [figure for figure in requested if metric_key("test_", figure) in logged]
    settings = [tags.CHOSEN_PREFIX + name for name in FIRST_SETTINGS]

    columns = column_keys("metrics", [metric_key("test_", figure) for figure in _without_repeats(figures)])
    columns += column_keys("tags", ["wauc.winner"])
    columns += column_keys("metrics", [setting for setting in settings if setting in logged])
    if any(run.data.tags.get(tags.DVC_EXPERIMENT) for run in summaries):
        columns += column_keys("tags", [tags.DVC_EXPERIMENT])
    # Before any report, no summary is current.
    search_filter = _CURRENT_SUMMARIES if summaries else _ALL_SUMMARIES
    return table(search_filter, columns, order_by=f"tags.`{tags.ORDER}`", ascending=True)


def _views_of_trials(trials: list["Run"], groups: list[Group], select_by: str) -> dict[str, _View]:
    """By key, a view of all trials and, among several comparisons, a view of each comparison's trials."""
    all_trials = _trials_table(trials, select_by)
    if len(groups) < 2:
        return {_TRIALS_VIEW: _View("Trials", all_trials)}
    views = {_TRIALS_VIEW: _View("Trials", grouped(all_trials, groups))}
    # The UI fetches 100 runs at a time, and the best 100 of a large study are all of its easiest comparison.
    for dataset, costs in groups:
        if _UNESCAPABLE.search(dataset + costs):
            continue
        search_filter = f"{_SEARCHED_TRIALS} and params.dataset = '{dataset}' and params.costs = '{costs}'"
        key = _ONE_COMPARISON_PREFIX + digest(dataset, costs)
        views[key] = _View(f"Trials: {dataset}, {costs}", all_trials | {"searchFilter": search_filter})
    return views


def _trials_table(trials: list["Run"], select_by: str) -> ViewState:
    """A row for each searched trial, best first, with its validation figures and the settings that vary."""
    criterion = _trials_criterion(trials, select_by)
    leading_metric = metric_key("best_val_", criterion)
    other_metrics = [f"best_val_{figure}" for figure in ("cost", "wauc", "auc") if figure != criterion]
    varied_settings = _varied_settings(trials)
    first_settings = [name for name in FIRST_SETTINGS if name in varied_settings]
    other_settings = sorted(varied_settings - set(first_settings))

    (leading_column,) = column_keys("metrics", [leading_metric])
    columns = [
        leading_column,
        *column_keys("params", first_settings),
        *column_keys("metrics", [*other_metrics, "best_epoch"]),
        *column_keys("params", other_settings),
    ]
    built_in = built_in_metrics().get(criterion)
    if built_in:
        view = table(_SEARCHED_TRIALS, columns, order_by=leading_column, ascending=not built_in.greater_is_better)
    else:
        # Less of the objective is better, whichever way a user's criterion goes.
        (objective_column,) = column_keys("metrics", ["best_val_objective"])
        view = table(_SEARCHED_TRIALS, [*columns, objective_column], order_by=objective_column, ascending=True)
    return with_charts(view, leading_metric, first_settings)


def _trials_criterion(trials: list["Run"], select_by: str) -> str:
    """The validation figure by which trials are listed: the one that chose among them, in money if all have that."""
    if not trials:
        return select_by
    if select_by == "cost" and all("best_val_money_lost" in run.data.metrics for run in trials):
        return "money_lost"
    if metric_key("best_val_", select_by) not in _logged_metrics(trials):
        # The setting has changed since the sweep.
        return "cost"
    return select_by


def _varied_settings(trials: list["Run"]) -> set[str]:
    """The searched settings in which trials differ."""
    values_by_setting = defaultdict(set)
    for run in trials:
        for name, value in run.data.params.items():
            if name not in _NOT_SETTINGS and not name.startswith("train."):
                values_by_setting[name].add(value)
    return {name for name, values in values_by_setting.items() if len(values) > 1}


def _logged_metrics(runs: list["Run"]) -> set[str]:
    return {name for run in runs for name in run.data.metrics}


def _group_of(run: "Run") -> Group:
    return Group(run.data.params.get("dataset", ""), run.data.params.get("costs", ""))


def _without_repeats(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))
