"""Whether methods differ over several datasets (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

import math
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from ...common.messages import counted
from ...comparison.comparison import Comparison, by_costs
from ..plots.style import COLOURS, new_figure
from ..purpose import by_methods, judged_by
from ..words.labels import short_label
from .grids import Grid

_ALPHA = 0.05
_LEAST_DATASETS = 3
# By what the methods are judged by: the column that is tested, and what it is called.
_TESTED = {"loss": ("savings", "savings"), "auc": ("auc", "AUC"), "profit": ("profit", "profit")}


@dataclass(frozen=True)
class Pair:
    """Wilcoxon's signed-rank test of two methods. The first has the better mean rank."""

    method: str
    other: str
    statistic: float
    p: float
    p_holm: float


@dataclass(frozen=True)
class Significance:
    costs: str
    datasets: int
    # Each method's mean rank, best first.
    ranks: dict[str, float] = field(default_factory=dict)
    # Friedman's statistic and p-value, for three methods or more.
    friedman: tuple[float, float] | None = None
    pairs: list[Pair] = field(default_factory=list)
    # The figure that was tested.
    metric: str = "savings"
    # The datasets' names, if the study has others that ran other methods.
    among: str = ""
    # What the report calls each method, by its name.
    labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, costs: str, savings: pd.DataFrame) -> "Significance":
        """From a row for each dataset and a column for each method. Savings, unlike costs, compare between datasets."""
        savings = savings.round(12)
        if len(savings) < _LEAST_DATASETS or savings.shape[1] < 2:
            return cls(costs, len(savings))
        from statsmodels.stats.multitest import multipletests

        ranks = savings.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
        friedman = None
        if len(ranks) > 2:
            all_tie = (savings.nunique(axis=1) == 1).all()
            friedman = (0.0, 1.0) if all_tie else tuple(map(float, stats.friedmanchisquare(*savings.T.to_numpy())))
        names = list(combinations(ranks.index, 2))
        tests = [_wilcoxon(savings[method], savings[other]) for method, other in names]
        corrected = multipletests([p for _, p in tests], method="holm")[1].tolist()
        pairs = [Pair(*own, *test, p) for own, test, p in zip(names, tests, corrected, strict=True)]
        return cls(costs, len(savings), ranks.to_dict(), friedman, pairs)  # type: ignore[arg-type]

    @property
    def critical_difference(self) -> float:
        """Nemenyi's: the least difference of mean ranks that is beyond chance."""
        methods = len(self.ranks)
        quantile = stats.studentized_range.ppf(1 - _ALPHA, methods, np.inf) / math.sqrt(2)
        return float(quantile * math.sqrt(methods * (methods + 1) / (6 * self.datasets)))

    @property
    def summary(self) -> str:
        start = f"Under the costs {self.costs}, on {self.among}," if self.among else f"Under the costs {self.costs},"
        datasets = counted(self.datasets, "dataset")
        if not self.pairs:
            return (
                f"{start} the datasets are too few for a test across them: it takes {_LEAST_DATASETS} and two methods."
            )
        sentences = [f"{start} the methods are ranked by {self.metric} on {datasets}."]
        if self.friedman:
            finding = "they differ" if self.friedman[1] < _ALPHA else "they cannot be shown to differ"
            sentences.append(f"By Friedman's test {finding} (χ² = {self.friedman[0]:.2f}, p = {self.friedman[1]:.3g}).")
        # Even if one method wins on all of n datasets, p is 2 / 2^n.
        needed = math.floor(math.log2(2 * len(self.pairs) / _ALPHA)) + 1
        if self.datasets < needed:
            sentences.append(
                f"The datasets are too few to tell any pair apart: with these methods that takes {needed}."
            )
        else:
            apart = sum(pair.p_holm < _ALPHA for pair in self.pairs)
            sentences.append(f"By Wilcoxon's test with Holm's correction, {apart} of {len(self.pairs)} pairs differ.")
        return " ".join(sentences)

    @property
    def grid(self) -> Grid:
        rows = [
            [self.label(pair.method), self.label(pair.other), f"{pair.p:.4f}", f"{pair.p_holm:.4f}"]
            for pair in self.pairs
        ]
        title = f"Costs {self.name}: Wilcoxon's tests of {self.metric}"
        return Grid.of_text(title, ["method", "against", "p", "p, by Holm"], rows)

    @property
    def name(self) -> str:
        """Tells it from the study's other tests."""
        return f"{self.costs}, on {self.among}" if self.among else self.costs

    def label(self, method: str) -> str:
        return self.labels.get(method, method)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """For significance.csv."""
        about = {"costs": self.costs, "datasets": self.datasets} | ({"among": self.among} if self.among else {})
        overall = [{"test": "friedman", "statistic": it[0], "p": it[1]} for it in filter(None, [self.friedman])]
        return [about | row for row in (*overall, *({"test": "wilcoxon"} | vars(pair) for pair in self.pairs))]

    def groups(self) -> list[tuple[int, int]]:
        """The first and last place of each longest run of methods in which no pair differs."""
        names, apart = list(self.ranks), {(it.method, it.other) for it in self.pairs if it.p_holm < _ALPHA}
        runs: list[tuple[int, int]] = []
        for first in range(len(names)):
            ends = range(first, len(names))
            last = max(end for end in ends if apart.isdisjoint(combinations(names[first : end + 1], 2)))
            if last > first and not (runs and last <= runs[-1][1]):
                runs.append((first, last))
        return runs


def significance(comparisons: list[Comparison]) -> list[Significance]:
    """For several datasets, a test under each cost specification. The same rows under other costs are no evidence."""
    found = []
    for costs, sharing in by_costs(comparisons).items():
        sets = by_methods(sharing)
        for members in (members for members in sets if len(members) > 1):
            column, metric = _TESTED[judged_by(members[0])]
            figures = pd.DataFrame([{result.name: result.row[column] for result in each.measured} for each in members])
            labels = {result.name: short_label(members[0], result) for result in members[0].results}
            among = ", ".join(comparison.label for comparison in members) if len(sets) > 1 else ""
            test = Significance.of(costs, figures.dropna(how="all").dropna(axis=1))
            found.append(replace(test, metric=metric, among=among, labels=labels))
    return found


def critical_difference_diagram(test: Significance) -> Figure:
    names, ranks, groups = list(test.ranks), list(test.ranks.values()), test.groups()
    half, count, critical = math.ceil(len(names) / 2), len(names), test.critical_difference
    figure = new_figure(6.4, 1.7 + 0.2 * half + 0.1 * len(groups))
    axes: Any = figure.subplots()
    first_line = 1 + 0.5 * len(groups)
    for at, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        edge, depth = (1, first_line + at) if at < half else (count, first_line + count - 1 - at)
        axes.plot([rank, rank, edge], [0, depth, depth], color="#5b6570", linewidth=0.8, clip_on=False)
        side = {"xytext": (-3, 0), "ha": "right"} if at < half else {"xytext": (3, 0), "ha": "left"}
        axes.annotate(
            f"{test.label(name)[:24]} ({rank:.1f})", (edge, depth), textcoords="offset points", va="center", **side
        )
    for at, (first, last) in enumerate(groups):
        axes.plot([ranks[first], ranks[last]], [0.5 + 0.5 * at] * 2, color=COLOURS[0], linewidth=3, clip_on=False)
    bottom = first_line + half + 0.3
    axes.plot([1, min(1 + critical, count)], [bottom] * 2, "|-", color="black", clip_on=False)
    axes.text(1, bottom + 0.3, f"critical difference (Nemenyi): {critical:.2f}", va="top", size=8)
    axes.set(xlim=(1, count), ylim=(bottom + 1, 0), yticks=[], xticks=range(1, count + 1, -(-count // 16)))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    figure.suptitle(f"Mean rank on {test.datasets} datasets. A bar joins methods that cannot be told apart", size=10)
    return figure


def _wilcoxon(first: pd.Series, second: pd.Series) -> tuple[float, float]:
    if first.equals(second):
        return 0.0, 1.0
    test = stats.wilcoxon(first, second)
    return float(test.statistic), float(test.pvalue)
