"""The plots of a comparison's searches."""

import math
from collections.abc import Iterable, Iterator
from itertools import cycle, product
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ...comparison.comparison import Comparison
from ...comparison.record import Record
from ...comparison.result import ENSEMBLE, Result
from ...decisions.metrics import Metric
from ..purpose import leading_metric
from ..tables.importance import importances
from ..tables.trials import comparable_trials
from ..words.labels import short_label
from .style import BLUE, COLOURS, DARK_GREY, DPI, Plot, Style, new_figure, plain_log

# The plot of importances has at most this many bars.
_MOST_BARS = 14
# A figure of settings has at most this many panels,
_MOST_PANELS = 6
# and this many abreast.
_MOST_PANELS_ABREAST = 3
# The two settings by which the WAUC methods smooth their loss.
_SMOOTHING = ("bandwidth", "beta")
# The four settings that the paper tunes for its method. They get the first panels, and MLflow's first columns.
FIRST_SETTINGS = ("lr", "weight_decay", *_SMOOTHING)
# Fewer trials than this show little of a setting.
_ENOUGH_TRIALS = 8
# A search that took less is drawn at this many seconds, as a log axis has no zero.
_LEAST_SECONDS = 0.01
# Matplotlib's codes for a circle, a square, a triangle, a diamond and a triangle that points down.
_MARKERS = "os^Dv"

# By result, some trials of its search.
_Searches = dict[Result, list[Record]]


class _Panel(NamedTuple):
    """One setting's part of a figure."""

    setting: str
    # Whether the setting is one of some choices, and not a number in a range.
    is_choice: bool
    # The results whose trials differ in the setting.
    results: list[Result]


class _Bar(NamedTuple):
    """The importance of one setting to one method. Bars sort by their share."""

    share: float
    label: str
    is_winners: bool


def search_figures(comparison: Comparison) -> Iterator[Plot]:
    """The plots that the searches have the trials for: by setting, by smoothing, by importance and by time."""
    metric_name = _metric(comparison).heading
    trials = {result: comparable_trials(comparison, result) for result in comparison.measured}
    searches = _completed_searches(trials)

    panels = _panels(searches)
    for number, start in enumerate(range(0, len(panels), _MOST_PANELS), 1):
        name = "trials" if number == 1 else f"trials{number}"
        figure = _by_setting(comparison, searches, panels[start : start + _MOST_PANELS])
        yield Plot(name, f"Validation {metric_name} against each setting", figure)

    smoothed = {result: searches[result] for result in searches if all(name in result.space for name in _SMOOTHING)}
    if smoothed:
        yield Plot("smoothing", "Validation cost by bandwidth and β", _by_smoothing(comparison, smoothed))
    if bars := _importance_bars(comparison, trials):
        yield Plot("settings", "Which hyperparameters mattered", _importance(bars))
    if any(trials.values()):
        yield Plot("compute", f"Test {metric_name} against the time of each search", _by_compute(comparison))


def _metric(comparison: Comparison) -> Metric:
    """The metric by which trials are plotted."""
    return leading_metric(comparison) or comparison.metrics["cost"]


def _completed_searches(trials: _Searches) -> _Searches:
    """The trials that ran to the end, of each result that searched something and has two such trials or more."""
    searches = {}
    for result, records in trials.items():
        completed = [record for record in records if record.status == "completed"]
        if result.space and len(completed) > 1:
            searches[result] = completed
    return searches


def _dot_styles(results: Iterable[Result]) -> dict[Result, Style]:
    """A style for each result's dots. The marker changes when the colours end."""
    looks = cycle(product(_MARKERS, COLOURS))
    styles = {}
    for result in results:
        marker, colour = next(looks)
        styles[result] = {"color": colour, "marker": marker, "linestyle": "", "markersize": 3.5}
    return styles


def _panels(searches: _Searches) -> list[_Panel]:
    """A figure's worth of the commonest settings, and then the settings of the winner and of the longer searches."""
    varied_by: dict[tuple[str, bool], list[Result]] = {}
    for result, trials in searches.items():
        for setting, searched in result.space.items():
            values = {repr(trial.settings[setting]) for trial in trials if setting in trial.settings}
            if len(values) > 1:
                is_choice = "choices" in searched
                varied_by.setdefault((setting, is_choice), []).append(result)
    panels = [_Panel(setting, is_choice, results) for (setting, is_choice), results in varied_by.items()]
    panels.sort(key=lambda panel: (panel.setting not in FIRST_SETTINGS, -len(panel.results)))

    def is_worth_showing(panel: _Panel) -> bool:
        return any(result.winner or len(searches[result]) >= _ENOUGH_TRIALS for result in panel.results)

    return panels[:_MOST_PANELS] + [panel for panel in panels[_MOST_PANELS:] if is_worth_showing(panel)]


def _by_setting(comparison: Comparison, searches: _Searches, panels: list[_Panel]) -> Figure:
    """A figure of these panels under one legend. Its layout is worked out here, in inches, as matplotlib's is slow."""
    metric = _metric(comparison)
    styles = _dot_styles(searches)
    shown = [result for result in searches if any(result in panel.results for panel in panels)]
    columns = min(max(len(panels), 2), _MOST_PANELS_ABREAST)
    rows = math.ceil(len(panels) / columns)
    legend_height = 0.45 + 0.17 * math.ceil(len(shown) / columns)
    width = 0.4 + 1.9 * columns
    height = 1.35 * rows + legend_height

    figure = Figure((width, height), dpi=DPI)
    margins = {"left": 0.7 / width, "right": 0.98, "bottom": 0.42 / height, "top": 1 - legend_height / height}
    grid = figure.add_gridspec(rows, columns, hspace=0.55, wspace=0.55, **margins)
    for place, panel in enumerate(panels):
        _draw_panel(figure.add_subplot(grid[place]), panel, searches, metric.name, styles)
    figure.suptitle(f"Validation {metric.heading} of each trial, by setting", x=0.01, y=0.99, ha="left", size=10)
    handles = [Line2D([], [], label=short_label(comparison, result)[:22], **styles[result]) for result in shown]
    figure.legend(handles=handles, ncols=columns, loc="upper left", bbox_to_anchor=(0, 1 - 0.2 / height))
    return figure


def _draw_panel(axes: Axes, panel: _Panel, searches: _Searches, metric: str, styles: dict[Result, Style]) -> None:
    for result in panel.results:
        trials = [trial for trial in searches[result] if panel.setting in trial.settings]
        values = [trial.settings[panel.setting] for trial in trials]
        if panel.is_choice:
            values = [str(value)[:8] for value in values]
        axes.plot(values, [trial.best[metric] for trial in trials], **styles[result])
    if not panel.is_choice:
        _set_few_ticks(axes, is_log=all(result.space[panel.setting]["log"] for result in panel.results))
    axes.set_xlabel(panel.setting, labelpad=1)
    axes.margins(x=0.15)
    axes.tick_params(labelsize=7)
    axes.yaxis.set_major_locator(MaxNLocator(3))


def _set_few_ticks(axes: Axes, is_log: bool) -> None:
    """Gives a small panel's horizontal axis few ticks. It is logarithmic only if the values are far enough apart."""
    low, high = axes.dataLim.intervalx
    if is_log and high > 20 * low:
        plain_log(axes, "x")
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3))


def _by_smoothing(comparison: Comparison, searches: _Searches) -> Figure:
    """Each trial at its bandwidth and β, shaded by its cost. Each method has its own marker."""
    figure = new_figure()
    axes = figure.add_subplot()
    all_costs = [trial.best["cost"] for trials in searches.values() for trial in trials]
    markers = cycle(_MARKERS)
    for result, trials in searches.items():
        marker = next(markers)
        points = axes.scatter(
            [trial.settings["bandwidth"] for trial in trials],
            [trial.settings["beta"] for trial in trials],
            c=[trial.best["cost"] for trial in trials],
            marker=marker,
            cmap="viridis",
            vmin=min(all_costs),
            vmax=max(all_costs),
        )
        # An empty line gives the legend this marker in one colour.
        label = short_label(comparison, result)[:32]
        axes.plot([], [], label=label, color=DARK_GREY, marker=marker, linestyle="", markersize=3.5)
    figure.colorbar(points, label="validation cost")
    axes.set(title="Each trial's bandwidth and β; darker is better", xlabel="bandwidth", ylabel="β")
    axes.legend()
    return figure


def _importance_bars(comparison: Comparison, searches: _Searches) -> list[_Bar]:
    """The settings that mattered most, the largest last. Empty if no search has enough trials."""
    bars = []
    for result, trials in searches.items():
        label = short_label(comparison, result)[:24]
        for setting, share in importances(result.space, trials).items():
            bars.append(_Bar(share, f"{label}: {setting}", result.winner))
    return sorted(bars)[-_MOST_BARS:]


def _importance(bars: list[_Bar]) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    heights = range(len(bars))
    shares = [bar.share for bar in bars]
    axes.barh(heights, shares, color=[BLUE if bar.is_winners else DARK_GREY for bar in bars])
    axes.set_yticks(heights, [bar.label for bar in bars])
    title = "The settings that mattered most" if any(shares) else "No setting mattered beyond the trials' luck"
    axes.set(title=title, xlabel="share of the trials' order explained (fANOVA)", xlim=(0, 1))
    return figure


def _by_compute(comparison: Comparison) -> Figure:
    """Each method's test figure against the seconds of all its trials."""
    metric = _metric(comparison)
    seconds = _seconds_by_result(comparison)
    styles = _dot_styles(seconds)
    figure = new_figure()
    axes = figure.add_subplot()
    for result, spent in seconds.items():
        style: Style = styles[result] | {"markersize": 5}
        axes.plot(spent, result.row[metric.name], label=short_label(comparison, result)[:22], **style)
    plain_log(axes, "x")
    # The axis runs between whole powers of ten, with a little space beside the outermost dots.
    lowest_power = math.floor(math.log10(min(seconds.values())) - 0.05)
    highest_power = math.ceil(math.log10(max(seconds.values())) + 0.05)
    axes.set_xlim(10**lowest_power, 10**highest_power)
    axes.set(title="Against compute", xlabel="seconds of all its trials", ylabel=f"test {metric.heading}")
    figure.legend(loc="outside right upper")
    return figure


def _seconds_by_result(comparison: Comparison) -> dict[Result, float]:
    """The time of each trained result. An ensemble needs all the other searches, so it stands at their sum."""
    trained = [result for result in comparison.measured if result.finals]
    seconds = {result: comparison.seconds(result) for result in trained if result.method != ENSEMBLE}
    total = sum(seconds.values())
    seconds |= {result: total for result in trained if result.method == ENSEMBLE}
    return {result: max(spent, _LEAST_SECONDS) for result, spent in seconds.items()}
