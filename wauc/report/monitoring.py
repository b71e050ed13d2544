"""What `wauc monitor` found, as tables on a terminal and as a page."""

import math

from ..comparison.intervals import amount
from ..deploy.model import Model
from ..deploy.monitoring.performance import Performance
from .page import TEMPLATES, Image
from .plots.monitoring import monitoring_figures
from .plots.style import as_png, for_a_page
from .tables.formats import print_grid
from .tables.grids import Grid, detail_grid
from .tables.segments import breakdown_table, segments_table
from .words.summary import Card


def print_breakdowns(model: Model, performance: Performance) -> None:
    """Prints the tables by period and by segment, where there are any."""
    for grid in _grids(performance, _is_in_money(model)):
        print_grid(grid)


def monitoring_page(model: Model, performance: Performance) -> str:
    """The HTML of a page on how a model did on later rows."""
    in_money = _is_in_money(model)
    if performance.falls_short:
        headline = "The model falls short."
    else:
        headline = "The model shows no sign of saving less than it promised."
    plots = monitoring_figures(performance, in_money)
    return TEMPLATES.get_template("monitor.html").render(
        name=model.trained_on,
        performance=performance,
        headline=headline,
        cards=_cards(performance, in_money),
        images=[Image(plot.description, for_a_page(plot.figure, as_png(plot.figure))) for plot in plots],
        grids=_grids(performance, in_money),
    )


def _is_in_money(model: Model) -> bool:
    return bool(model.promise and model.promise.in_money)


def _cards(performance: Performance, in_money: bool) -> list[Card]:
    cards = [_saving_card(performance, in_money)]
    if not math.isnan(performance.promised_loss.value):
        now = amount(1000 * performance.loss.value)
        promised = amount(1000 * performance.promised_loss.value)
        cards.append(Card("What it still lost", now, f"per 1,000 rows, against {promised} in the test."))

    overall = performance.overall
    positives = f"was the mean chance, and {overall['positive_share']:.1%} of the labelled rows were positive."
    cards.append(Card("Calibration", f"{overall['mean_chance']:.1%}", positives))
    cards.append(Card("How many it flagged", f"{1000 * performance.flagged:,.0f}", "of every 1,000 rows."))

    if performance.has_drift:
        cards.append(Card("Drift", "Yes", "See the warning below."))
    else:
        cards.append(Card("Drift", "None", "over all these rows together."))
    return cards


def _saving_card(performance: Performance, in_money: bool) -> Card:
    if in_money:
        saved = performance.saved.scaled(1000)
        show = amount
        unit = "per 1,000 rows"
    else:
        saved = performance.share_saved
        show = _whole_percent
        unit = "of the cost"
    title = "What it saved"
    if math.isnan(saved.value):
        return Card(title, "Not known", "until more labels are in.")
    return Card(title, show(saved.value), f"{unit}. The likely range is {show(saved.low)} to {show(saved.high)} (95%).")


def _whole_percent(value: float) -> str:
    return f"{value:z.0%}"


def _grids(performance: Performance, in_money: bool) -> list[Grid]:
    frames = []
    if performance.periods:
        headings = ("period", "rows", "labelled", "drift")
        frames.append(breakdown_table("By period", performance.periods, headings, in_money))
    if performance.segments:
        frames.append(segments_table("By segment", performance.segments, in_money))
    return [detail_grid(frame) for frame in frames]
