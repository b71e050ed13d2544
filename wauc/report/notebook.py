"""What `wauc.compare` gives back."""

import io

import pandas as pd

from ..comparison.comparison import Comparison
from ..deploy.model import Model
from .page import render_summary
from .purpose import Purpose
from .tables.formats import results_csv
from .tables.frames import Details
from .tables.segments import segment_figures
from .tables.trials import trials_csv
from .words.verdict import verdict

_TEXT = {"dataset": str, "costs": str}


class Report:
    """`results`, `trials` and `segments` have the rows of the CSV files of those names.

    `models` has the winner for each cost specification.
    `details` has the report's further tables under the first costs, by name.
    """

    def __init__(self, comparisons: list[Comparison], models: dict[str, Model], details: Details) -> None:
        self.results = pd.read_csv(io.StringIO(results_csv(comparisons)), dtype=_TEXT)
        self.trials = pd.read_csv(io.StringIO(trials_csv(comparisons)), dtype=_TEXT | {"trial": str})
        self.segments = pd.DataFrame([row for comparison in comparisons for row in segment_figures(comparison)])
        self.models, self.details = models, details
        self.verdict = "\n\n".join(verdict(comparison, Purpose.DECISION) for comparison in comparisons)
        self._html = render_summary(comparisons, details)

    @property
    def model(self) -> Model:
        """The winner under the first costs."""
        return next(iter(self.models.values()))

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return self._html
