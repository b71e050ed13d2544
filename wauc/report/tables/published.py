"""The figures that Shao et al. (2023) published, for the comparisons that really have their data and costs."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...common.messages import counted
from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ...decisions.costs import FROM_DATA, same_costs
from ...settings.datasets import Cifar, paper_subset, study_datasets

# By method, and then by metric.
Figures = dict[str, dict[str, float]]

_METRICS = ("wauc", "cost", "auc", "profit")
# By their names in published.csv: the specification, and the paper's table.
_COSTS = {"normal": ("normal(0.5,1)", 2), "uniform": ("uniform(0.5,1)", 5), "beta": ("beta(2,4)", 6)}
# The images of each long tail, when it has the paper's imbalance and is cut from a whole source.
_IMAGES = {"cifar10": 14_886, "cifar100": 19_538}
# The competition of 2020 has 130 features, and about two million trades with a weight.
_TRADE_FEATURES, _LEAST_TRADES = 130, 1_000_000
_EPOCHS, _BATCH_SIZE, _SPLIT = 50, 256, [0.7, 0.15, 0.15]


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
    """By dataset and the name of the costs, such as `("cifar10-lt-1", "normal")`."""
    lines = Path(__file__).with_name("published.csv").read_text().splitlines()
    figures: dict[tuple[str, str], Figures] = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        of_method = {metric: float(row[metric]) for metric in _METRICS if row[metric]}
        figures.setdefault((row["dataset"], row["costs"]), {})[row["method"]] = of_method
    return figures


def paper_costs(spec: str) -> str | None:
    """The name of the paper's cost distribution that a specification means, if it means one."""
    return next((name for name, (theirs, _) in _COSTS.items() if same_costs(spec, theirs)), None)


def published_for(comparison: Comparison) -> Published | None:
    """None unless the data, the costs and at least one method are the paper's."""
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
    if not (subset and costs) or abs(comparison.data.rows / _IMAGES[settings.kind] - 1) > 0.01:
        return None
    theirs = published_figures()[subset, costs]
    rows = _rows_of(comparison, theirs)
    notes = [
        f"Published: Table {_COSTS[costs][1]} of Shao et al. (2023), for ResNet-18 from scratch, {_EPOCHS} epochs of "
        "SGD, its own draw of the costs, and thresholds fitted on the rows that it measures."
    ]
    if settings.kind == "cifar100":
        notes.append("Its CIFAR-100 subsets have more images than ours.")
    differences = [difference for result in rows for difference in _training_differences(comparison, result)]
    if settings.split != _SPLIT:
        differences.append("another split")
    return Published({result.name: theirs[result.method] for result in rows}, notes, differences)


def _of_trades(comparison: Comparison) -> Published | None:
    data = comparison.data
    if comparison.costs.spec != FROM_DATA or data.shape != (_TRADE_FEATURES,) or data.rows < _LEAST_TRADES:
        return None
    theirs = published_figures()["jane-street", FROM_DATA]
    figures = {result.name: theirs[result.method] for result in _rows_of(comparison, theirs)}
    return Published(figures, ["Published: Shao et al. (2023)."], ["our own costs, split and sum of the profit"])


def _rows_of(comparison: Comparison, theirs: Figures) -> list[Result]:
    """For each of the paper's methods, the row that runs it as published. One under its own name comes first."""
    rows: dict[str, Result] = {}
    for result in sorted(comparison.measured, key=lambda result: result.name != result.method):
        if result.method in theirs and result.row["form"] != "anchored" and not result.varied:
            rows.setdefault(result.method, result)
    return list(rows.values())


def _training_differences(comparison: Comparison, result: Result) -> list[str]:
    record = comparison.records[result.finals[0][0]]
    differences = []
    if comparison.data.backbone:
        differences.append("the features of a frozen, pretrained backbone")
    elif result.pretrained:
        differences.append("a pretrained backbone")
    elif result.model != "resnet18":
        differences.append(f"the {result.model} model")
    if len(record.history) != _EPOCHS:
        differences.append(counted(len(record.history), "epoch"))
    if (batch_size := record.options["batch_size"]) != _BATCH_SIZE:
        differences.append(f"batches of {batch_size:,}")
    if record.options["optimizer"] != "sgd":
        differences.append("AdamW")
    return differences
