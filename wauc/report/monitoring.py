"""What `wauc monitor` found, as tables on a terminal and as a page."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..comparison.intervals import Interval, amount
from ..deploy.model import Model
from ..deploy.monitoring.performance import Performance
from .page import TEMPLATES
from .plots.style import COLOURS, as_png, for_a_page, new_figure
from .tables.formats import print_grid
from .tables.grids import Grid, detail_grid
from .tables.segments import in_words


def print_breakdowns(model: Model, performance: Performance) -> None:
    for grid in _grids(model, performance):
        print_grid(grid)


def monitoring_page(model: Model, performance: Performance) -> str:
    in_money, overall = bool(model.promise and model.promise.in_money), performance.overall
    saved = performance.saved.scaled(1000) if in_money else performance.share_saved
    drifted = [warning for warning in performance.warnings if warning.startswith("drift")]
    cards = [
        ("What it saved", *_spoken(saved, in_money)),
        (
            "Calibration",
            f"{overall['mean_chance']:.1%}",
            f"was the mean chance, and {overall['positive_share']:.1%} of the labelled rows were positive.",
        ),
        ("How many it flagged", f"{1000 * performance.flagged:,.0f}", "of every 1,000 rows."),
        (
            "Drift",
            "Yes" if drifted else "None",
            "See the warning below." if drifted else "over all these rows together.",
        ),
    ]
    if not math.isnan(performance.promised_loss.value):
        now, then = (amount(1000 * loss.value) for loss in (performance.loss, performance.promised_loss))
        cards.insert(1, ("What it still lost", now, f"per 1,000 rows, against {then} in the test."))
    headline = (
        "The model falls short."
        if performance.falls_short
        else "The model shows no sign of saving less than it promised."
    )
    images = [(words, for_a_page(figure, as_png(figure))) for words, figure in _figures(performance, in_money)]
    shown = {"headline": headline, "cards": cards, "images": images, "grids": list(_grids(model, performance))}
    return TEMPLATES.get_template("monitor.html").render(name=model.trained_on, performance=performance, **shown)


def _spoken(saved: Interval, in_money: bool) -> tuple[str, str]:
    if math.isnan(saved.value):
        return "Not known", "until more labels are in."
    value, low, high = map(amount if in_money else "{:z.0%}".format, (saved.value, saved.low, saved.high))
    return value, f"{'per 1,000 rows' if in_money else 'of the cost'}. The likely range is {low} to {high} (95%)."


def _grids(model: Model, performance: Performance) -> Iterator[Grid]:
    in_money = bool(model.promise and model.promise.in_money)
    if performance.periods:
        yield detail_grid(in_words("By period", performance.periods, ("period", "rows", "labelled", "drift"), in_money))
    if performance.segments:
        yield detail_grid(in_words("By segment", performance.segments, ("column", "group", "rows"), in_money))


def _figures(performance: Performance, in_money: bool) -> Iterator[tuple[str, Figure]]:
    periods = [row for row in performance.periods if "saved" in row]
    if not periods:
        return
    figure, axes = _by_period(periods, "saved" if in_money else "share_saved", 1000 if in_money else 1, "saved")
    if in_money:
        axes.axhline(1000 * performance.promised.value, linestyle=":", color="black", label="promised")
    else:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(
        title="Saving by period; an orange period has drift",
        ylabel="per 1,000 rows" if in_money else "share of the cost",
    )
    axes.legend()
    yield "The saving in each period", figure
    figure, axes = _by_period(periods, "positive_share", 1, "share of positives")
    axes.plot([row["mean_chance"] for row in periods], "s-", color=COLOURS[2], markersize=3, label="mean chance")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title="Calibration by period")
    axes.legend()
    yield "The mean chance and the share of positives in each period", figure


def _by_period(periods: list[dict[str, Any]], name: str, scale: float, label: str) -> tuple[Figure, Any]:
    figure, places = new_figure(), np.arange(len(periods))
    axes = figure.subplots()
    values, lows, highs = (scale * np.array([row[f"{name}{end}"] for row in periods]) for end in ("", "_low", "_high"))
    axes.vlines(places, *(np.where(np.isfinite(end), end, values) for end in (lows, highs)), color=COLOURS[0])
    axes.plot(places, values, "o", color=COLOURS[0], markersize=4, label=label)
    axes.set_xticks(places, [row["period"][:16] for row in periods], rotation=90)
    for tick, row in zip(axes.get_xticklabels(), periods, strict=True):
        tick.set_color(COLOURS[1] if row["drift"] else "black")
    return figure, axes
