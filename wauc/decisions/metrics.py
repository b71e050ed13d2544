"""Each metric, declared once. The settings, the criterion, the tables and MLflow all go by these declarations."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .ranking import MAX_FPR, Ranking

if TYPE_CHECKING:
    # These import scipy, which reading the settings does without.
    from .calibration import Calibration
    from .pricing import PricedRows

# The one metric that `study.max_fpr` bears on.
PAUC = "pauc"


class Format(Enum):
    """How a table shows a metric's figures."""

    # With fixed decimals, which all of a table's fractions share.
    FRACTION = auto()
    # As a percentage.
    SHARE = auto()
    # With the decimals that suit the largest of a table's amounts.
    AMOUNT = auto()
    # Of an unknown scale, so with the decimals that suit its own figures.
    BY_SIZE = auto()


@dataclass(frozen=True)
class Metric:
    """A figure by which scores are judged."""

    # What params.yaml, results.csv and a trial's history call it.
    name: str
    # What tables and plots call it.
    heading: str
    format: Format
    _: KW_ONLY
    greater_is_better: bool = True
    # From labelled rows and their scores to the figure. A metric without one comes from pricing the rows' decisions.
    function: Callable[["PricedRows", np.ndarray], float] | None = None
    # Whether the function needs calibrated probabilities, and not only the order of the scores.
    needs_probabilities: bool = False
    # Whether `report.metrics` may list it, and whether `study.select_by` may name it.
    is_column: bool = True
    is_criterion: bool = False
    # Whether a study that selects by it also ranks and tests its methods by it, and not by their loss.
    ranks_methods: bool = False
    # What follows "chosen by" in a sentence, if the heading will not do.
    phrase: str = ""

    @property
    def sign(self) -> int:
        """The factor that turns a figure into an objective, of which less is better, and back."""
        return -1 if self.greater_is_better else 1

    def measure(self, rows: "PricedRows", scores: np.ndarray, calibration: Callable[[], "Calibration"]) -> float:
        """The figure of a metric that has a function. The calibration is asked for only where it is needed."""
        assert self.function is not None
        # Among more than two classes, calibrating changes the order of one class's scores.
        if self.needs_probabilities or scores.ndim == 2:
            scores = calibration().chances(scores)
        return self.function(rows, scores)


def built_in_metrics(max_fpr: float = MAX_FPR) -> dict[str, Metric]:
    """Our own metrics by name, with the partial AUC taken up to this false positive rate."""
    metrics = [
        Metric("wauc", "WAUC", Format.FRACTION, is_criterion=True),
        Metric("cost", "cost", Format.FRACTION, greater_is_better=False, is_criterion=True, phrase="realised cost"),
        Metric("auc", "AUC", Format.FRACTION, is_criterion=True, ranks_methods=True),
        _of_ranking(PAUC, f"pAUC@{max_fpr:g}", partial(_pauc, max_fpr)),
        _of_ranking("average_precision", "average precision", _average_precision),
        Metric("savings", "savings", Format.SHARE),
        Metric("money_saved", "money saved", Format.AMOUNT),
        Metric("profit", "profit", Format.AMOUNT, is_criterion=True),
        Metric("utility", "utility", Format.AMOUNT),
        _validation_loss("log-loss"),
        _validation_loss("weighted-log-loss", phrase="log-loss weighted toward your costs"),
        # A table takes these in place of, or beside, the savings and the profit.
        Metric("deployed_saved", "predict saves", Format.SHARE, is_column=False),
        Metric("deployed_gain", "per 1,000 rows", Format.AMOUNT, is_column=False),
        Metric("profit_over_every", "over taking every trade", Format.AMOUNT, is_column=False),
    ]
    return {metric.name: metric for metric in metrics}


def dotted(name: str) -> str:
    """A metric's name as the keys of MLflow and Ray Tune have it: `module:function` becomes `module.function`."""
    return name.replace(":", ".")


def _of_ranking(name: str, heading: str, figure: Callable[[Ranking], float]) -> Metric:
    """A metric in [0, 1] that the order of the scores settles, and of which more is better."""
    function = partial(_mean_over_classes, figure)
    return Metric(name, heading, Format.FRACTION, function=function, is_criterion=True, ranks_methods=True)


def _validation_loss(name: str, phrase: str = "") -> Metric:
    """A criterion that is not measured on the test rows."""
    return Metric(
        name, name, Format.BY_SIZE, greater_is_better=False, is_column=False, is_criterion=True, phrase=phrase
    )


def _mean_over_classes(figure: Callable[[Ranking], float], rows: "PricedRows", scores: np.ndarray) -> float:
    """The figure of the positives or, with more classes, the mean over those in the rows, each against the rest."""
    if scores.ndim == 1:
        return figure(rows.ranking(scores))
    labels = np.flatnonzero(rows.class_shares()).tolist()
    return float(np.mean([figure(rows.ranking(scores[:, label], label)) for label in labels]))


def _pauc(max_fpr: float, ranking: Ranking) -> float:
    return ranking.pauc(max_fpr)


def _average_precision(ranking: Ranking) -> float:
    return ranking.average_precision()
