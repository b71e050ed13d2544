"""What `wauc.compare` gives back."""

import io

import pandas as pd

from ..model.model import Model
from .details import Detail
from .formats import results_csv
from .page import render_summary
from .results import ScoredTable
from .verdict import verdict


class Report:
    """`results` has the rows of results.csv. `models` has the winner for each cost specification.

    `details` has the report's further tables under the first costs, by name.
    """

    def __init__(self, tables: list[ScoredTable], models: dict[str, Model], details: list[Detail]) -> None:
        self.results = pd.read_csv(io.StringIO(results_csv(tables)), dtype={"dataset": str, "costs": str})
        self.models, self.details = models, {it.name: it.frame for it in details}
        self.verdict = "\n\n".join(f"{it.headline} {it.detail}" for it in map(verdict, tables))
        self._html = render_summary(tables, details)

    @property
    def model(self) -> Model:
        """The winner under the first costs."""
        return next(iter(self.models.values()))

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return self._html
