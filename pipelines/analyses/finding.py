"""What an analysis gives back."""

from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from wauc.report.tables.grids import Grid


@dataclass
class Finding:
    """An analysis's figures, plots and tables, before any of them is written out."""

    # The rows of its results.csv.
    rows: list[dict[str, Any]] = field(default_factory=list)
    # By title. The page shows them, and reports/paper has them as PDF.
    plots: dict[str, Figure] = field(default_factory=dict)
    # For the page, tables.md and tables.tex.
    tables: list[Grid] = field(default_factory=list)
    # Sentences for the page and the terminal.
    summary: list[str] = field(default_factory=list)
