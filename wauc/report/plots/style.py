"""What all plots share: their look, and a colour for each method."""

import base64
import io
import warnings
from collections.abc import Iterable
from itertools import cycle, product
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
GREY = "#c4c9cf"

_LOOK: Any = {
    # A name with a dollar sign in it is not mathematics.
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    # Many journals refuse the default, Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "wauc",
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}
matplotlib.rcParams.update(_LOOK)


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
    looks = cycle(product(("-", "--", ":", "-."), COLOURS))
    pairs = zip(names, looks, strict=False)
    return {name: {"color": colour, "linestyle": dashes, "label": name} for name, (dashes, colour) in pairs}


def as_png(figure: Figure) -> bytes:
    return _saved(figure, "png", {"Software": None})


def as_png_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    png = as_png(figure)
    # The layout is known now, and finding it again would take as long as the drawing.
    figure.set_layout_engine("none")
    return png, _saved(figure, "pdf", {"CreationDate": None})


def for_a_page(figure: Figure, png: bytes) -> str:
    """A drawn figure as a data URI. If its font lacks some letters, such as Chinese ones, the browser sets its text."""
    letters = {ord(letter) for text in figure.findobj(Text) for letter in text.get_text() if letter.isprintable()}
    is_whole = letters <= font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap().keys()
    kind, content = ("png", png) if is_whole else ("svg+xml", _saved(figure, "svg", {"Date": None}))
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _saved(figure: Figure, kind: str, metadata: dict[str, Any]) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(content, format=kind, metadata=metadata)
    return content.getvalue()
