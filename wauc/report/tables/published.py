"""The figures that Shao et al. (2023) published, for the comparisons that really have their data and costs."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...common.messages import counted
from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...decisions.costs import FROM_DATA, same_costs
from ...settings.datasets import Cifar
from ...settings.named_datasets import paper_subset, study_datasets

# By method, and then by metric.
Figures = dict[str, dict[str, float]]


class _PaperCosts(NamedTuple):
    """A cost distribution of the paper."""

    spec: str
    # The number of the paper's table that has its figures.
    table: int


# The columns of published.csv that hold figures.
_METRICS = ("wauc", "cost", "auc", "profit")
# By their names in published.csv.
_COSTS = {
    "normal": _PaperCosts("normal(0.5,1)", table=2),
    "uniform": _PaperCosts("uniform(0.5,1)", table=5),
    "beta": _PaperCosts("beta(2,4)", table=6),
}
# The images of each long tail, when it has the paper's imbalance and is cut from a whole source.
_IMAGES = {"cifar10": 14_886, "cifar100": 19_538}
# Jane Street's competition of 2020 has this many features,
_TRADE_FEATURES = 130
# and about two million trades with a weight.
_LEAST_TRADES = 1_000_000
# How the paper trains on CIFAR.
_EPOCHS = 50
_BATCH_SIZE = 256
_SPLIT = [0.7, 0.15, 0.15]


@dataclass(frozen=True)
class Published:
    """What the paper gives for one comparison."""

    # By the names of the comparison's results.
    figures: Figures
    # Sentences for the caption.
    notes: list[str]
    # How the set-up behind our figures differs from the paper's.
    differences: list[str]


@cache
def published_figures() -> dict[tuple[str, str], Figures]:
    """All the paper's figures, by dataset and the name of the costs, such as `("cifar10-lt-1", "normal")`."""
    lines = Path(__file__).with_name("published.csv").read_text(encoding="utf-8").splitlines()
    figures: dict[tuple[str, str], Figures] = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        by_method = figures.setdefault((row["dataset"], row["costs"]), {})
        by_method[row["method"]] = {metric: float(row[metric]) for metric in _METRICS if row[metric]}
    return figures


def paper_costs(spec: str) -> str | None:
    """The name of the paper's cost distribution that a specification means, if it means one."""
    return next((name for name, costs in _COSTS.items() if same_costs(spec, costs.spec)), None)


def published_for(comparison: Comparison) -> Published | None:
    """The paper's figures for a comparison. None unless the data, the costs and at least one method are the paper's."""
    if comparison.data.synthetic or comparison.costs.limits:
        return None
    published = _of_trades(comparison) if comparison.has_trades else _of_images(comparison)
    return published if published and published.figures else None


def _of_images(comparison: Comparison) -> Published | None:
    settings = study_datasets(comparison.params)[comparison.dataset]
    if not isinstance(settings, Cifar):
        return None
    subset = paper_subset(settings)
    costs = paper_costs(comparison.costs.spec)
    if not subset or not costs:
        return None
    has_papers_size = abs(comparison.data.rows / _IMAGES[settings.kind] - 1) <= 0.01
    if not has_papers_size:
        return None

    in_paper = published_figures()[subset, costs]
    results = _run_as_published(comparison, in_paper)
    notes = [
        f"Published: Table {_COSTS[costs].table} of Shao et al. (2023), for ResNet-18 from scratch, {_EPOCHS} epochs "
        "of SGD, its own draw of the costs, and thresholds fitted on the rows that it measures."
    ]
    if settings.kind == "cifar100":
        notes.append("Its CIFAR-100 subsets have more images than ours.")
    differences = [difference for result in results for difference in _training_differences(comparison, result)]
    if settings.split != _SPLIT:
        differences.append("another split")
    return Published({result.name: in_paper[result.method] for result in results}, notes, differences)


def _of_trades(comparison: Comparison) -> Published | None:
    data = comparison.data
    is_competition = data.shape == (_TRADE_FEATURES,) and data.rows >= _LEAST_TRADES
    if not is_competition or comparison.costs.spec != FROM_DATA:
        return None
    in_paper = published_figures()["jane-street", FROM_DATA]
    return Published(
        figures={result.name: in_paper[result.method] for result in _run_as_published(comparison, in_paper)},
        notes=["Published: Shao et al. (2023)."],
        differences=["our own costs, split and sum of the profit"],
    )


def _run_as_published(comparison: Comparison, in_paper: Figures) -> list[Result]:
    """For each of the paper's methods, the result that runs it as published. The method itself goes before a recipe."""
    recipes_last = sorted(comparison.measured, key=lambda result: result.name != result.method)
    by_method: dict[str, Result] = {}
    for result in recipes_last:
        if result.method in in_paper and result.row["form"] != "anchored" and not result.varied:
            by_method.setdefault(result.method, result)
    return list(by_method.values())


def _training_differences(comparison: Comparison, result: Result) -> list[str]:
    """What a result's training used in place of the paper's choices."""
    differences = []
    if comparison.data.backbone:
        differences.append("the features of a frozen, pretrained backbone")
    elif result.pretrained:
        differences.append("a pretrained backbone")
    elif result.model != "resnet18":
        differences.append(f"the {result.model} model")

    record = comparison.records[result.best_trial]
    epochs = len(record.history)
    batch_size = record.options["batch_size"]
    if epochs != _EPOCHS:
        differences.append(counted(epochs, "epoch"))
    if batch_size != _BATCH_SIZE:
        differences.append(f"batches of {batch_size:,}")
    optimizer = record.options["optimizer"]
    if optimizer != "sgd":
        differences.append("Adam" if optimizer == "adam" else "AdamW")
    return differences
