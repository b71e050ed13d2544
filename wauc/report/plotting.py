"""What all plots share: their look, and a colour for each method."""

import io
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
GREY = "#c4c9cf"

matplotlib.rcParams.update(
    {
        # A name with a dollar sign in it is not mathematics.
        "text.parse_math": False,
        "axes.formatter.use_mathtext": False,
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
    }
)


def new_figure(width: float = 5.4, height: float = 3.9) -> Figure:
    return Figure((width, height), dpi=130, layout="constrained")


def plain_log(axes: Any, which: str) -> None:
    """A log axis, labelled without mathematics."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_formatter(lambda value, _: "")


def line_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For plots in which every line needs a name."""
    return {
        name: {
            "color": COLOURS[at % len(COLOURS)],
            "linestyle": ("-", "--", ":", "-.")[at // len(COLOURS) % 4],
            "label": name,
        }
        for at, name in enumerate(names)
    }


def as_png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()
