"""What all plots share: their look, their colours, and how they are saved."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, product
from typing import Any, Literal, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
# For what stays in the background.
GREY = "#c4c9cf"
# For what matters, and has no colour of its own.
DARK_GREY = "#5b6570"
# Dots per inch.
DPI = 130

# Keyword arguments of matplotlib's `plot`.
Style = dict[str, Any]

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


class Plot(NamedTuple):
    """A figure of the report."""

    # For its files.
    name: str
    # For a reader who cannot see it.
    description: str
    figure: Figure


class Drawn(NamedTuple):
    """A figure in the forms that a report needs."""

    png: bytes
    # With no date, so equal figures are equal files.
    pdf: bytes
    # For the page.
    data_uri: str


def new_figure(width: float = 5.4, height: float = 3.9) -> Figure:
    """An empty figure of this size in inches, which lays itself out. It needs no pyplot, and so no display."""
    return Figure((width, height), dpi=DPI, layout="constrained")


def plain_log(axes: Axes, which: Literal["x", "y"]) -> None:
    """Makes one axis logarithmic, and labels it with plain numbers."""
    if which == "x":
        axes.set_xscale("log")
    else:
        axes.set_yscale("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_formatter(lambda value, _: "")


def line_styles(names: Iterable[str]) -> dict[str, Style]:
    """A style for each name, for plots in which every line is in the legend. The dashes change when the colours end."""
    looks = cycle(product(("-", "--", ":", "-."), COLOURS))
    styles = {}
    for name in names:
        dashes, colour = next(looks)
        styles[name] = {"color": colour, "linestyle": dashes, "label": name}
    return styles


def as_png(figure: Figure) -> bytes:
    """A figure as a PNG file. That names no software, so equal figures are equal files."""
    content = io.BytesIO()
    with _missing_letters_allowed():
        # `savefig` would draw the figure twice: once for its layout, and once for the file.
        FigureCanvasAgg(figure).print_png(content, metadata={"Software": None})
    return content.getvalue()


def draw(figure: Figure) -> Drawn:
    """A figure as a PNG file, as a PDF file, and for a page."""
    png = as_png(figure)
    # The layout is known now. With any engine, even "none", `savefig` would draw the figure twice.
    with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
    return Drawn(png, _saved(figure, "pdf", {"CreationDate": None}), for_a_page(figure, png))


def for_a_page(figure: Figure, png: bytes) -> str:
    """A drawn figure as a data URI: its PNG or, if the font lacks some letters, an SVG whose text the browser sets."""
    if _font_has_all_letters(figure):
        return _data_uri("image/png", png)
    return _data_uri("image/svg+xml", _saved(figure, "svg", {"Date": None}))


def _font_has_all_letters(figure: Figure) -> bool:
    """Whether matplotlib's own font can draw all of a figure's text. It has no Chinese, for one."""
    letters = {ord(letter) for text in figure.findobj(Text) for letter in text.get_text() if letter.isprintable()}
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    return letters <= font.get_charmap().keys()


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _saved(figure: Figure, kind: str, metadata: dict[str, Any]) -> bytes:
    content = io.BytesIO()
    with _missing_letters_allowed():
        figure.savefig(content, format=kind, metadata=metadata)
    return content.getvalue()


@contextmanager
def _missing_letters_allowed() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
