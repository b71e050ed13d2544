"""Demšar's (2006) diagram of the methods' mean ranks over several datasets."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tables.significance import Significance
from .style import BLUE, DARK_GREY, new_figure

# The axis of ranks has at most this many ticks.
_MOST_TICKS = 16
# The bars that join methods lie this far below one another, where the methods' names lie 1 apart.
_BAR_SPACING = 0.5


def critical_difference_diagram(test: Significance) -> Figure:
    """The methods on an axis of mean ranks. A bar joins those that no test tells apart."""
    ranks = list(test.ranks.values())
    methods = len(ranks)
    names_per_side = math.ceil(methods / 2)
    groups = test.groups()
    figure = new_figure(6.4, 1.7 + 0.2 * names_per_side + 0.1 * len(groups))
    axes = figure.add_subplot()

    # The vertical axis points down: the ranks are on top, then come the bars, the names and the critical difference.
    first_name_depth = 1 + _BAR_SPACING * len(groups)
    _draw_names(axes, test, first_name_depth, names_per_side)
    for number, (first, last) in enumerate(groups, 1):
        depth = _BAR_SPACING * number
        axes.plot([ranks[first], ranks[last]], [depth, depth], color=BLUE, linewidth=3, clip_on=False)
    bottom = first_name_depth + names_per_side + 0.3
    critical = test.critical_difference
    axes.plot([1, min(1 + critical, methods)], [bottom, bottom], "|-", color="black", clip_on=False)
    axes.text(1, bottom + 0.3, f"critical difference (Nemenyi): {critical:.2f}", va="top", size=8)

    ticks = range(1, methods + 1, math.ceil(methods / _MOST_TICKS))
    axes.set(xlim=(1, methods), ylim=(bottom + 1, 0), yticks=[], xticks=ticks)
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    figure.suptitle(f"Mean rank on {test.datasets} datasets. A bar joins methods that cannot be told apart", size=10)
    return figure


def _draw_names(axes: Axes, test: Significance, first_depth: float, names_per_side: int) -> None:
    """Draws a line from each method's rank to its name: on the left for the better half, and else on the right."""
    methods = len(test.ranks)
    for place, (name, rank) in enumerate(test.ranks.items()):
        is_left = place < names_per_side
        edge = 1 if is_left else methods
        # The outermost ranks get the highest names, so that no lines cross.
        depth = first_depth + (place if is_left else methods - 1 - place)
        axes.plot([rank, rank, edge], [0, depth, depth], color=DARK_GREY, linewidth=0.8, clip_on=False)
        axes.annotate(
            f"{test.label(name)[:24]} ({rank:.1f})",
            (edge, depth),
            xytext=(-3 if is_left else 3, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
        )
