"""The JSON in which MLflow's UI keeps a table of runs: its filter, columns, order, groups and charts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

ViewState = dict[str, Any]

# The first column of every table.
_NAME_COLUMN = "attributes.`Run Name`"
# About the width of one letter.
_LETTER_PIXELS = 7
# A narrower column would cut the exponent off 1.502e-05.
_NARROWEST_PIXELS = 95
# A wider column would push the figures off the screen.
_WIDEST_PIXELS = 480
# The space beside a column's title.
_TITLE_MARGIN_PIXELS = 32
# The space beside a group's heading.
_HEADING_MARGIN_PIXELS = 70


class Group(NamedTuple):
    """The runs of one comparison. The fields are named for the parameters that those runs share."""

    dataset: str
    costs: str


def column_keys(kind: str, names: Iterable[str]) -> list[str]:
    """The UI's keys for these "metrics", "params" or "tags"."""
    return [f"{kind}.`{name}`" for name in names]


def table(search_filter: str, columns: list[str], order_by: str, ascending: bool) -> ViewState:
    """A table of the runs that match a filter. `columns` and `order_by` come from `column_keys`."""
    widths = {}
    for column in columns:
        title = column.split("`")[1]
        widths[column] = _width(title, _TITLE_MARGIN_PIXELS)
    widths[_NAME_COLUMN] = _WIDEST_PIXELS // 2
    return {
        "searchFilter": search_filter,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": widths,
        "orderByKey": order_by,
        "orderByAsc": ascending,
        # Charts show every run, and not the first ten or a group's mean.
        "runsHiddenMode": "SHOW_ALL",
        "useGroupedValuesInCharts": False,
    }


def grouped(view: ViewState, groups: list[Group]) -> ViewState:
    """The view grouped by dataset and costs, with a first column that is wide enough for the groups' headings."""
    headings = [f"Group: dataset: {group.dataset}, costs: {group.costs}" for group in groups]
    longest_heading = max(headings, key=len, default="")
    widths = view["columnWidths"] | {_NAME_COLUMN: _width(longest_heading, _HEADING_MARGIN_PIXELS)}
    group_by = {
        "aggregateFunction": "average",
        "groupByKeys": [{"mode": "param", "groupByData": name} for name in Group._fields],
    }
    return view | {"groupBy": group_by, "columnWidths": widths}


def with_charts(view: ViewState, metric: str, settings: list[str]) -> ViewState:
    """The view with a chart of the metric against each of these settings. The UI adds its own charts below."""
    section = {"uuid": "settings", "name": "Settings", "display": True, "isReordered": False}
    charts = [
        {
            "uuid": setting,
            "type": "SCATTER",
            "metricSectionId": section["uuid"],
            "xaxis": {"key": setting, "type": "PARAM"},
            "yaxis": {"key": metric, "type": "METRIC"},
        }
        for setting in settings
    ]
    return view | {"compareRunSections": [section], "compareRunCharts": charts, "isAccordionReordered": True}


def _width(text: str, margin: int) -> int:
    wanted = _LETTER_PIXELS * len(text) + margin
    return min(max(wanted, _NARROWEST_PIXELS), _WIDEST_PIXELS)
