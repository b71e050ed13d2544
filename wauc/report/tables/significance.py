"""Whether methods differ over several datasets (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

import math
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...common.messages import counted
from ...comparison.comparison import Comparison, by_costs
from ..purpose import by_methods, dataset_labels, ranking_metric
from ..words.labels import short_label
from .grids import Grid

# The level of every test.
_ALPHA = 0.05
# Fewer datasets than this get no test.
_LEAST_DATASETS = 3


class Outcome(NamedTuple):
    """What a statistical test gave."""

    statistic: float
    p: float


# The outcome for figures that are all equal, on which scipy's tests are not defined.
_NO_DIFFERENCE = Outcome(statistic=0.0, p=1.0)


class Run(NamedTuple):
    """Methods that are next to one another by rank, as the places of the first and the last, counted from 0."""

    first: int
    last: int


@dataclass(frozen=True)
class Pair:
    """Wilcoxon's signed-rank test of two methods. The first has the better mean rank."""

    method: str
    other: str
    statistic: float
    p: float
    # With Holm's correction for the number of pairs.
    p_holm: float


@dataclass(frozen=True)
class Significance:
    """The tests of whether methods differ over several datasets, under one cost specification."""

    costs: str
    # How many datasets there are.
    datasets: int
    # Each method's mean rank, best first.
    ranks: dict[str, float] = field(default_factory=dict)
    # Friedman's test, for three methods or more.
    friedman: Outcome | None = None
    # Empty if the datasets or the methods are too few.
    pairs: list[Pair] = field(default_factory=list)
    # The figure that was tested.
    metric: str = "savings"
    # The datasets' names, if the study has others that ran other methods.
    among: str = ""
    # What the report calls each method, by its name.
    labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, costs: str, figures: pd.DataFrame) -> "Significance":
        """The tests of a table with a row for each dataset and a column for each method, where more is better."""
        # Figures that differ only by rounding tie.
        figures = figures.round(12)
        datasets, methods = figures.shape
        if datasets < _LEAST_DATASETS or methods < 2:
            return cls(costs, datasets)
        ranks = figures.rank(axis=1, ascending=False).mean().sort_values(kind="stable").to_dict()
        friedman = _friedman(figures) if methods > 2 else None
        return cls(costs, datasets, ranks, friedman, _test_pairs(figures, list(ranks)))

    @property
    def name(self) -> str:
        """Words that tell these tests from the study's others."""
        return f"{self.costs}, on {self.among}" if self.among else self.costs

    def label(self, method: str) -> str:
        """What the report calls a method."""
        return self.labels.get(method, method)

    @property
    def critical_difference(self) -> float:
        """Nemenyi's critical difference: the least difference of mean ranks that is beyond chance."""
        from scipy.stats import studentized_range

        methods = len(self.ranks)
        quantile = studentized_range.ppf(1 - _ALPHA, methods, np.inf) / math.sqrt(2)
        return float(quantile * math.sqrt(methods * (methods + 1) / (6 * self.datasets)))

    @property
    def summary(self) -> str:
        """What the tests found, in a few sentences."""
        opening = f"Under the costs {self.name},"
        if not self.pairs:
            needs = f"it takes {_LEAST_DATASETS} and two methods"
            return f"{opening} the datasets are too few for a test across them: {needs}."
        sentences = [f"{opening} the methods are ranked by {self.metric} on {counted(self.datasets, 'dataset')}."]
        if self.friedman:
            statistic, p = self.friedman
            finding = "they differ" if p < _ALPHA else "they cannot be shown to differ"
            sentences.append(f"By Friedman's test {finding} (χ² = {statistic:.2f}, p = {p:.3g}).")
        sentences.append(self._about_pairs())
        return " ".join(sentences)

    def _about_pairs(self) -> str:
        # Even if one method wins on all of n datasets, p is 2 / 2^n.
        needed = math.floor(math.log2(2 * len(self.pairs) / _ALPHA)) + 1
        if self.datasets < needed:
            return f"The datasets are too few to tell any pair apart: with these methods that takes {needed}."
        differing = sum(pair.p_holm < _ALPHA for pair in self.pairs)
        return f"By Wilcoxon's test with Holm's correction, {differing} of {len(self.pairs)} pairs differ."

    @property
    def grid(self) -> Grid:
        """The table of each pair's p-values."""
        rows = [
            [self.label(pair.method), self.label(pair.other), f"{pair.p:.4f}", f"{pair.p_holm:.4f}"]
            for pair in self.pairs
        ]
        title = f"Costs {self.name}: Wilcoxon's tests of {self.metric}"
        return Grid.of_text(title, ["method", "against", "p", "p, by Holm"], rows)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of significance.csv: one for each test."""
        shared: dict[str, Any] = {"costs": self.costs, "datasets": self.datasets}
        if self.among:
            shared["among"] = self.among
        rows = []
        if self.friedman:
            rows.append(shared | {"test": "friedman", "statistic": self.friedman.statistic, "p": self.friedman.p})
        rows += [shared | {"test": "wilcoxon"} | asdict(pair) for pair in self.pairs]
        return rows

    def groups(self) -> list[Run]:
        """Each longest run of two methods or more in which no pair differs."""
        names = list(self.ranks)
        differing = {(pair.method, pair.other) for pair in self.pairs if pair.p_holm < _ALPHA}
        runs: list[Run] = []
        for first in range(len(names)):
            last = first
            while last + 1 < len(names) and differing.isdisjoint(combinations(names[first : last + 2], 2)):
                last += 1
            is_within_another = bool(runs) and last <= runs[-1].last
            if last > first and not is_within_another:
                runs.append(Run(first, last))
        return runs


def significance(comparisons: list[Comparison]) -> list[Significance]:
    """The tests across datasets, for each cost specification: the same rows under other costs are no evidence."""
    tests = []
    for costs, same_costs in by_costs(comparisons).items():
        sets = by_methods(same_costs)
        for same_methods in sets:
            if len(same_methods) > 1:
                among = dataset_labels(same_methods) if len(sets) > 1 else ""
                tests.append(replace(_test_set(costs, same_methods), among=among))
    return tests


def _test_set(costs: str, comparisons: list[Comparison]) -> Significance:
    """The tests of the methods that have figures on every dataset that has any."""
    first = comparisons[0]
    ranked_by = ranking_metric(first)
    # Savings, unlike losses, compare between datasets.
    metric = first.metrics["savings" if ranked_by == "loss" else ranked_by]
    rows = [{result.name: result.row[metric.name] for result in comparison.measured} for comparison in comparisons]
    figures = pd.DataFrame(rows).dropna(how="all").dropna(axis=1)
    if not metric.greater_is_better:
        figures = -figures
    labels = {result.name: short_label(first, result) for result in first.results}
    return replace(Significance.of(costs, figures), metric=metric.heading, labels=labels)


def _friedman(figures: pd.DataFrame) -> Outcome:
    from scipy.stats import friedmanchisquare

    all_tie = (figures.nunique(axis=1) == 1).all()
    if all_tie:
        return _NO_DIFFERENCE
    test = friedmanchisquare(*figures.T.to_numpy())
    return Outcome(float(test.statistic), float(test.pvalue))


def _test_pairs(figures: pd.DataFrame, best_first: list[str]) -> list[Pair]:
    from statsmodels.stats.multitest import multipletests

    names = list(combinations(best_first, 2))
    outcomes = [_wilcoxon(figures[method], figures[other]) for method, other in names]
    _, corrected, _, _ = multipletests([outcome.p for outcome in outcomes], method="holm")
    return [
        Pair(method, other, outcome.statistic, outcome.p, p_holm)
        for (method, other), outcome, p_holm in zip(names, outcomes, corrected.tolist(), strict=True)
    ]


def _wilcoxon(first: pd.Series, second: pd.Series) -> Outcome:
    from scipy.stats import wilcoxon

    if first.equals(second):
        return _NO_DIFFERENCE
    test = wilcoxon(first, second)
    return Outcome(float(test.statistic), float(test.pvalue))
