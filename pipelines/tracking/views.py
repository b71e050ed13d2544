"""The saved views of MLflow's UI: one compares methods by their test figures, the others trials by their settings."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from wauc.common.files import digest
from wauc.comparison.criterion import MAXIMISED

from .runs import CHOSEN, CURRENT, all_runs

METHODS = "methods"
View = dict[str, Any]
_SAVED = "mlflow.sharedViewState."
# What the keys of the views of a single comparison's trials start with.
_OF_ONE = "wauc-trials-"
# A summary's place in the list of methods.
_ORDER = "wauc.order"
_SUMMARIES = "tags.`wauc.kind` = 'sweep'"
# Further seeds repeat the chosen settings.
_SEARCHED = "tags.`wauc.kind` = 'trial' and params.seed = '0'"
# The four that the paper tunes for its method.
_FIRST_SETTINGS = ("lr", "weight_decay", "bandwidth", "beta")
_NO_SETTINGS = ("dataset", "costs", "method", "model", "seed", "folds", "sample")
_GROUP_BY = {
    "aggregateFunction": "average",
    "groupByKeys": [{"mode": "param", "groupByData": name} for name in ("dataset", "costs")],
}
_NAME_COLUMN = "attributes.`Run Name`"
# In pixels. A narrower column would cut the exponent off 1.502e-05.
_LETTER, _NARROWEST, _WIDEST = 7, 95, 480


def save_views(client: Any, experiment: str, select_by: str) -> None:
    """Writes the views into the experiment, in place of those of an earlier call."""
    current = f"tags.`{CURRENT}` = 'True'"
    summaries = list(all_runs(client, experiment, current))
    trials = client.search_runs([experiment], _SEARCHED)
    # Before any report, no summary is current.
    methods = _methods_view(client, summaries, current if summaries else _SUMMARIES, select_by)
    comparisons = sorted({_comparison(run) for run in (*summaries, *trials)})
    views = {METHODS: ("Methods", _grouped(methods, comparisons))}
    views |= _views_of_trials(trials, comparisons, select_by)

    for tag in client.get_experiment(experiment).tags:
        if tag.startswith(_SAVED + _OF_ONE) and tag.removeprefix(_SAVED) not in views:
            client.delete_experiment_tag(experiment, tag)
    now = int(1000 * time.time())
    for place, (key, (name, view)) in enumerate(views.items()):
        # The menu lists the newest first.
        saved = {"name": name, "createdAt": now - place, "state": json.dumps(view)}
        client.set_experiment_tag(experiment, _SAVED + key, json.dumps(saved))


def _methods_view(client: Any, summaries: list[Any], search: str, select_by: str) -> View:
    logged = {name for run in summaries for name in run.data.metrics}
    leading = "profit" if "test_profit" in logged else select_by if select_by in ("auc", "wauc") else "cost"
    _put_in_order(client, summaries, leading)
    figures = ["profit", "profit_over_every", "utility"] if leading == "profit" else [leading, "cost", "savings"]
    metrics = [f"test_{name}" for name in dict.fromkeys([*figures, "cost", "wauc", "auc"])]
    columns = [*_columns("metrics", metrics), "tags.`wauc.winner`"]
    columns += _columns("metrics", (CHOSEN + name for name in _FIRST_SETTINGS if CHOSEN + name in logged))
    if any(run.data.tags.get("dvc.exp_name") for run in summaries):
        columns.append("tags.`dvc.exp_name`")
    return _view(search, columns, f"tags.`{_ORDER}`", ascending=True)


def _put_in_order(client: Any, summaries: list[Any], metric: str) -> None:
    """Numbers the summaries: by comparison, and best first within it.

    The UI sorts by one key and fetches 100 runs at a time. Sorted by a metric, groups would lack their worse methods.
    """
    sign = -1 if metric in MAXIMISED else 1

    def place(run: Any) -> tuple[tuple[str, str], float]:
        value = run.data.metrics.get(f"test_{metric}")
        return _comparison(run), float("inf") if value is None else sign * value

    for number, run in enumerate(sorted(summaries, key=place), 1):
        if run.data.tags.get(_ORDER) != f"{number:06}":
            client.set_tag(run.info.run_id, _ORDER, f"{number:06}")


def _views_of_trials(
    trials: list[Any], comparisons: list[tuple[str, str]], select_by: str
) -> dict[str, tuple[str, View]]:
    """By key, each view with its name: one of all trials and, among several comparisons, one for each."""
    view = _trials_view(trials, select_by)
    if len(comparisons) < 2:
        return {"trials": ("Trials", view)}
    views = {"trials": ("Trials", _grouped(view, comparisons))}
    # The UI fetches 100 runs at a time, and the best 100 of a large study are all of its easiest comparison.
    for dataset, costs in comparisons:
        # MLflow's filters have no way to escape these characters.
        if not re.search(r"""['"`\\]""", dataset + costs):
            only = {"searchFilter": f"{_SEARCHED} and params.dataset = '{dataset}' and params.costs = '{costs}'"}
            views[_OF_ONE + digest(dataset, costs)] = f"Trials: {dataset}, {costs}", view | only
    return views


def _trials_view(trials: list[Any], select_by: str) -> View:
    logged = {name for run in trials for name in run.data.metrics}
    is_in_money = select_by == "cost" and all("best_val_money_lost" in run.data.metrics for run in trials)
    criterion = "money_lost" if is_in_money and trials else select_by
    if trials and f"best_val_{criterion}" not in logged:
        # The setting has changed since the sweep.
        criterion = "cost"
    metrics = [f"best_val_{name}" for name in dict.fromkeys([criterion, "cost", "wauc", "auc"])]
    settings = _varied_settings(trials)
    first = [name for name in _FIRST_SETTINGS if name in settings]
    columns = _columns("metrics", metrics[:1]) + _columns("params", first)
    columns += _columns("metrics", [*metrics[1:], "best_epoch"]) + _columns("params", sorted(settings - {*first}))
    charts = _charts(first, metrics[0])
    return _view(_SEARCHED, columns, columns[0], ascending=criterion not in MAXIMISED) | charts


def _charts(settings: list[str], metric: str) -> View:
    """For the view's charts: the criterion against each of these settings. The UI adds its own charts below."""
    section = {"uuid": "settings", "name": "Settings", "display": True, "isReordered": False}
    charts = [
        {
            "uuid": name,
            "type": "SCATTER",
            "metricSectionId": section["uuid"],
            "xaxis": {"key": name, "type": "PARAM"},
            "yaxis": {"key": metric, "type": "METRIC"},
        }
        for name in settings
    ]
    return {"compareRunSections": [section], "compareRunCharts": charts, "isAccordionReordered": True}


def _varied_settings(trials: list[Any]) -> set[str]:
    """The searched settings in which trials differ."""
    values = defaultdict(set)
    for run in trials:
        for name, value in run.data.params.items():
            if name not in _NO_SETTINGS and not name.startswith("train."):
                values[name].add(value)
    return {name for name in values if len(values[name]) > 1}


def _view(search: str, columns: list[str], order_by: str, ascending: bool) -> View:
    widths = {column: _width(column.split("`")[1], margin=32) for column in columns}
    return {
        "searchFilter": search,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": widths | {_NAME_COLUMN: _WIDEST // 2},
        "orderByKey": order_by,
        "orderByAsc": ascending,
        # Charts show every run, and not the first ten or a group's mean.
        "runsHiddenMode": "SHOW_ALL",
        "useGroupedValuesInCharts": False,
    }


def _grouped(view: View, comparisons: list[tuple[str, str]]) -> View:
    """The view by dataset and costs, with room for the groups' headings."""
    headings = [f"Group: dataset: {dataset}, costs: {costs}" for dataset, costs in comparisons]
    widths = view["columnWidths"] | {_NAME_COLUMN: _width(max(headings, key=len, default=""), margin=70)}
    return view | {"groupBy": _GROUP_BY, "columnWidths": widths}


def _width(text: str, margin: int) -> int:
    return min(max(_LETTER * len(text) + margin, _NARROWEST), _WIDEST)


def _columns(kind: str, names: Iterable[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _comparison(run: Any) -> tuple[str, str]:
    return run.data.params.get("dataset", ""), run.data.params.get("costs", "")
