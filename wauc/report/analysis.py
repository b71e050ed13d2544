"""A further experiment, as the report shows it."""

from dataclasses import dataclass, field

from .tables.grids import Grid


@dataclass(frozen=True)
class Drawing:
    """A plot in the forms that the report's files need."""

    title: str
    png: bytes
    pdf: bytes
    # For the page.
    data_uri: str


@dataclass(frozen=True)
class Analysis:
    name: str
    # What it asks.
    title: str
    summary: list[str]
    tables: list[Grid] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
    # Its results.csv.
    csv: str = ""
