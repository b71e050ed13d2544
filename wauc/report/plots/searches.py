"""The plots of a comparison's searches."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle, product
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ...comparison.comparison import Comparison
from ...comparison.record import Record
from ...comparison.result import ENSEMBLE, Result
from ..purpose import judged_by
from ..tables.importance import importances
from ..tables.trials import comparable_trials
from ..words.labels import short_label
from .style import COLOURS, new_figure, plain_log

_BARS, _PANELS_A_ROW, _MOST_PANELS = 14, 3, 6
_SMOOTHING = ("bandwidth", "beta")
# These get the first panels.
_FOREMOST = ("lr", "weight_decay", *_SMOOTHING)
# Fewer trials than this show little of a setting.
_TELLING_TRIALS = 8
_WORDS = {"cost": "cost", "auc": "AUC"}
# By result, its trials that ran to the end.
Searches = dict[Result, list[Record]]
# By a setting's name and whether it is a choice, the results whose trials differ in it.
Panels = dict[tuple[str, bool], list[Result]]


def search_figures(comparison: Comparison) -> Iterator[tuple[str, str, Figure]]:
    trials = {result: comparable_trials(comparison, result) for result in comparison.measured}
    completed = {result: [it for it in own if it.status == "completed"] for result, own in trials.items()}
    searches = {result: own for result, own in completed.items() if len(own) > 1 and result.space}
    word, panels = _WORDS[_metric(comparison)], list(_panels(searches).items())
    for number, start in enumerate(range(0, len(panels), _MOST_PANELS), 1):
        figure = _by_setting(comparison, searches, dict(panels[start : start + _MOST_PANELS]))
        yield "trials" if number == 1 else f"trials{number}", f"Validation {word} against each setting", figure
    if smoothed := {result: own for result, own in searches.items() if result.space.keys() >= {*_SMOOTHING}}:
        yield "smoothing", "Validation cost by bandwidth and β", _smoothing(comparison, smoothed)
    if importance := _importance(comparison, trials):
        yield "settings", "Which hyperparameters mattered", importance
    if any(trials.values()):
        yield "compute", f"Test {word} against the time of each search", _compute(comparison)


def _metric(comparison: Comparison) -> str:
    return "auc" if judged_by(comparison) == "auc" else "cost"


def _looks(results: Iterable[Result]) -> dict[Result, dict[str, Any]]:
    pairs = zip(results, cycle(product("os^Dv", COLOURS)), strict=False)
    return {it: {"color": colour, "marker": mark, "linestyle": "", "markersize": 3.5} for it, (mark, colour) in pairs}


def _panels(searches: Searches) -> Panels:
    """A figure's worth of the commonest settings, and then those of the winner and of the longer searches."""
    panels: Panels = defaultdict(list)
    for result, trials in searches.items():
        for name, searched in result.space.items():
            if len({repr(it.settings[name]) for it in trials if name in it.settings}) > 1:
                panels[name, "choices" in searched].append(result)
    ordered = sorted(panels, key=lambda key: (key[0] not in _FOREMOST, -len(panels[key])))
    further = [
        key
        for key in ordered[_MOST_PANELS:]
        if any(result.winner or len(searches[result]) >= _TELLING_TRIALS for result in panels[key])
    ]
    return {key: panels[key] for key in (*ordered[:_MOST_PANELS], *further)}


def _by_setting(comparison: Comparison, searches: Searches, panels: Panels) -> Figure:
    """A panel for each setting. Its layout is fixed, as matplotlib's own is slow."""
    metric = _metric(comparison)
    shown = [result for result in searches if any(result in results for results in panels.values())]
    columns = min(max(len(panels), 2), _PANELS_A_ROW)
    rows, legend = max(math.ceil(len(panels) / columns), 1), 0.45 + 0.17 * math.ceil(len(shown) / columns)
    width, height = 0.4 + 1.9 * columns, 1.35 * rows + legend
    figure, looks = Figure((width, height), dpi=130), _looks(searches)
    margins = {"left": 0.7 / width, "right": 0.98, "bottom": 0.42 / height, "top": 1 - legend / height}
    grid = figure.add_gridspec(rows, columns, hspace=0.55, wspace=0.55, **margins)
    for at, ((name, is_choice), results) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[at])
        for result in results:
            having = [trial for trial in searches[result] if name in trial.settings]
            values = [str(trial.settings[name])[:8] if is_choice else trial.settings[name] for trial in having]
            axes.plot(values, [trial.best[metric] for trial in having], **looks[result])
        if not is_choice:
            _few_ticks(axes, all(result.space[name]["log"] for result in results))
        axes.set_xlabel(name, labelpad=1)
        axes.margins(x=0.15)
        axes.tick_params(labelsize=7)
        axes.yaxis.set_major_locator(MaxNLocator(3))
    figure.suptitle(f"Validation {_WORDS[metric]} of each trial, by setting", x=0.01, y=0.99, ha="left", size=10)
    handles = [Line2D([], [], label=short_label(comparison, result)[:22], **looks[result]) for result in shown]
    figure.legend(handles=handles, ncols=columns, loc="upper left", bbox_to_anchor=(0, 1 - 0.2 / height))
    return figure


def _few_ticks(axes: Any, is_log: bool) -> None:
    low, high = axes.dataLim.intervalx
    if is_log and high > 20 * low:
        plain_log(axes, "x")
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3))


def _smoothing(comparison: Comparison, searches: Searches) -> Figure:
    figure, looks = new_figure(), _looks(searches)
    axes: Any = figure.subplots()
    costs = [it.best["cost"] for trials in searches.values() for it in trials]
    for mark, (result, trials) in zip(cycle("os^Dv"), searches.items(), strict=False):
        bandwidths, betas = ([it.settings[name] for it in trials] for name in _SMOOTHING)
        shades = {"c": [it.best["cost"] for it in trials], "vmin": min(costs), "vmax": max(costs), "cmap": "viridis"}
        points = axes.scatter(bandwidths, betas, marker=mark, **shades)
        label = short_label(comparison, result)[:32]
        axes.plot([], [], label=label, **looks[result] | {"color": "#5b6570", "marker": mark})
    figure.colorbar(points, label="validation cost")
    axes.set(title="Each trial's bandwidth and β; darker is better", xlabel="bandwidth", ylabel="β")
    axes.legend()
    return figure


def _importance(comparison: Comparison, searches: Searches) -> Figure | None:
    shares = []
    for result, trials in searches.items():
        found, label = importances(result.space, trials), short_label(comparison, result)[:24]
        shares += [(share, f"{label}: {name}", result.winner) for name, share in found.items()]
    if not shares:
        return None
    bars, names, winning = zip(*sorted(shares)[-_BARS:], strict=True)
    figure = new_figure()
    axes = figure.subplots()
    axes.barh(range(len(bars)), bars, color=[COLOURS[0] if wins else "#5b6570" for wins in winning])
    axes.set_yticks(range(len(bars)), names)
    title = "The settings that mattered most" if any(bars) else "No setting mattered beyond the trials' luck"
    axes.set(title=title, xlabel="share of the trials' order explained (fANOVA)", xlim=(0, 1))
    return figure


def _compute(comparison: Comparison) -> Figure:
    """An ensemble needs all the other searches, so it stands at their sum."""
    searched = [result for result in comparison.measured if result.finals and result.method != ENSEMBLE]
    seconds = {result: comparison.seconds(result) for result in searched}
    seconds |= {result: sum(seconds.values()) for result in comparison.measured if result.method == ENSEMBLE}
    figure, looks, metric = new_figure(), _looks(seconds), _metric(comparison)
    axes: Any = figure.subplots()
    for result, spent in seconds.items():
        label = short_label(comparison, result)[:22]
        axes.plot(max(spent, 0.01), result.row[metric], label=label, **looks[result] | {"markersize": 5})
    plain_log(axes, "x")
    times = [max(spent, 0.01) for spent in seconds.values()]
    axes.set_xlim(10 ** math.floor(math.log10(min(times)) - 0.05), 10 ** math.ceil(math.log10(max(times)) + 0.05))
    axes.set(title="Against compute", xlabel="seconds of all its trials", ylabel=f"test {_WORDS[metric]}")
    figure.legend(loc="outside right upper")
    return figure
