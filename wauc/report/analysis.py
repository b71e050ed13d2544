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
    """What one entry of `study.analyses` found."""

    name: str
    # The question that it asks.
    title: str
    # The answer, sentence by sentence.
    summary: list[str]
    tables: list[Grid] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
    # The text of its results.csv.
    csv: str = ""
