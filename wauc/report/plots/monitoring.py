"""The plots of a deployed model's figures, period by period."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...deploy.monitoring.performance import Performance
from .style import BLUE, GREEN, ORANGE, Plot, new_figure


def monitoring_figures(performance: Performance, in_money: bool) -> list[Plot]:
    """The saving and the calibration in each period that has labels. Empty if none has."""
    periods = [period for period in performance.periods if "saved" in period]
    if not periods:
        return []
    return [
        Plot("saving", "The saving in each period", _saving(performance, periods, in_money)),
        Plot("calibration", "The mean chance and the share of positives in each period", _calibration(periods)),
    ]


def _saving(performance: Performance, periods: list[dict[str, Any]], in_money: bool) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    if in_money:
        _draw_intervals(axes, periods, "saved", label="saved", scale=1000)
        axes.axhline(1000 * performance.promised.value, linestyle=":", color="black", label="promised")
        axes.set_ylabel("per 1,000 rows")
    else:
        _draw_intervals(axes, periods, "share_saved", label="saved")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylabel("share of the cost")
    axes.set_title("Saving by period; an orange period has drift")
    axes.legend()
    return figure


def _calibration(periods: list[dict[str, Any]]) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    _draw_intervals(axes, periods, "positive_share", label="share of positives")
    axes.plot([period["mean_chance"] for period in periods], "s-", color=GREEN, markersize=3, label="mean chance")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title("Calibration by period")
    axes.legend()
    return figure


def _draw_intervals(axes: Axes, periods: list[dict[str, Any]], name: str, label: str, scale: float = 1) -> None:
    """Draws one figure of each period as a dot, with a line for its interval."""

    def column(key: str) -> np.ndarray:
        return scale * np.array([period[key] for period in periods])

    places = np.arange(len(periods))
    values = column(name)
    lows = column(f"{name}_low")
    highs = column(f"{name}_high")
    # On a side where an interval has no end, no line is drawn.
    lows = np.where(np.isfinite(lows), lows, values)
    highs = np.where(np.isfinite(highs), highs, values)
    axes.vlines(places, lows, highs, color=BLUE)
    axes.plot(places, values, "o", color=BLUE, markersize=4, label=label)
    axes.set_xticks(places, [period["period"][:16] for period in periods], rotation=90)
    for tick, period in zip(axes.get_xticklabels(), periods, strict=True):
        tick.set_color(ORANGE if period["drift"] else "black")
