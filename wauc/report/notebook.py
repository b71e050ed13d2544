"""What `wauc.compare` gives back."""

import io

import pandas as pd

from ..comparison.comparison import Comparison
from ..deploy.model import Model
from .page import render_summary
from .purpose import Purpose
from .tables.frames import Details
from .tables.results import results_csv
from .tables.segments import segment_figures
from .tables.trials import trials_csv
from .words.verdict import verdict


class Report:
    """The outcome of `wauc.compare`: the verdict, the figures behind it, and the winning model.

    Printing a report gives its verdict. In Jupyter, it shows the verdict with the tables.

    Attributes:
        verdict: What to use, what that saves on the test rows, and how sure that is. It has a paragraph for each cost
            specification.
        model: The winner under the first costs, ready to `predict` and to `save`.
        models: The winner under each cost specification, by that specification.
        results: The rows of results.csv: one for each method or baseline under each cost specification, with its test
            figures and their 95% intervals. `winner` marks the row that validation chose, and `deployed_saved` is the
            share of the best constant decision's cost that `predict` saves.
        trials: The rows of trials.csv: one for each trial, with its settings and validation metrics.
        segments: The rows of segments.csv: the winner's test figures for each group of the columns that were named
            as `segment`. It is empty if none was.
        details: The further tables under the first costs, by name. Those that apply are there, of `actions`,
            `capacity`, `live`, `segments`, `scorecard`, `periods`, `columns` and `ensemble_size`. Each has its title
            in `attrs["title"]`.

    Example:
        >>> import pandas as pd
        >>> from sklearn.datasets import make_classification
        >>> import wauc
        >>> X, y = make_classification(3000, weights=[0.9], random_state=0)
        >>> claims = pd.DataFrame(X).add_prefix("x").assign(fraud=y)
        >>> report = wauc.compare(claims, "fraud", "miss=200,alarm=10", methods=["logistic", "gbdt"], trials=1)
        >>> savings = report.results[["method", "winner", "deployed_saved"]]
        >>> by_capacity = report.details["capacity"]
        >>> decisions = report.model.predict(claims.head(20))["decision"]
    """

    def __init__(self, comparisons: list[Comparison], models: dict[str, Model], details: Details) -> None:
        """Gathers a report's tables and text. `wauc.compare` calls this.

        Args:
            comparisons: The measured comparisons, one for each cost specification.
            models: The winner of each, by its cost specification.
            details: The further tables of the first comparison, by name.
        """
        self.verdict: str = "\n\n".join(verdict(comparison, Purpose.DECISION) for comparison in comparisons)
        self.models: dict[str, Model] = models
        self.results: pd.DataFrame = _as_frame(results_csv(comparisons))
        self.trials: pd.DataFrame = _as_frame(trials_csv(comparisons))
        segments = [row for comparison in comparisons for row in segment_figures(comparison)]
        self.segments: pd.DataFrame = pd.DataFrame(segments)
        self.details: dict[str, pd.DataFrame] = details
        # Rendered now, as the comparisons' rows lie in a folder that is gone once `wauc.compare` returns.
        self._html = render_summary(comparisons, details)

    @property
    def model(self) -> Model:
        """The winner under the first costs. `models` has the winners under the others.

        Returns:
            The model, with the decision rule that the test figures are of.

        Example:
            >>> decided = report.model.predict(claims.head(20))
            >>> report.model.save("fraud-model")
        """
        return next(iter(self.models.values()))

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        return self._html


def _as_frame(csv: str) -> pd.DataFrame:
    """The text of a CSV file as a data frame. Names stay text, even if they look like numbers, as costs of 0.9 do."""
    return pd.read_csv(io.StringIO(csv), dtype={"dataset": str, "costs": str, "trial": str})
