"""A folder of real tables, each cut into given and fresh rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Contest:
    name: str
    label: str
    given: pd.DataFrame
    given_labels: np.ndarray
    fresh: pd.DataFrame
    fresh_labels: np.ndarray

    @property
    def costs(self) -> list[float]:
        """Those at which the decision is hardest."""
        odds = self.given_labels.mean() / (1 - self.given_labels.mean())
        return [round(float(1 / (1 + factor * odds)), 4) for factor in (1, 2, 4)]

    def saving(self, decisions: Sequence[np.ndarray]) -> float:
        """From the fresh rows' decisions at each cost: the mean share saved over the better constant decision."""
        return float(np.mean([self.saving_at(*pair) for pair in zip(self.costs, decisions, strict=True)]))

    def saving_at(self, cost: float, flagged: np.ndarray) -> float:
        positive = self.fresh_labels == 1
        lost = cost * (positive & ~flagged).sum() + (1 - cost) * (~positive & flagged).sum()
        return float(1 - lost / min(cost * positive.sum(), (1 - cost) * (~positive).sum()))


def halves(rows: int, develop: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The given rows and the fresh ones. With `develop`, that third of the given rows is taken as fresh."""
    given, fresh = map(np.sort, np.split(np.random.default_rng(0).permutation(rows), [rows // 2]))
    if develop is not None:
        fresh = np.sort(np.random.default_rng(1 + develop // 3).permutation(given)[develop % 3 :: 3])
        given = np.setdiff1d(given, fresh)
    return given, fresh


def contests(folder: Path, develop: int | None = None) -> Iterator[Contest]:
    """index.csv has each table's name, label, positive and drop. With `develop`, no fresh row is used."""
    for entry in pd.read_csv(folder / "index.csv", dtype=str, keep_default_na=False).to_dict("records"):
        path = min(folder.glob(f"{entry['name']}.csv*"), default=folder / f"{entry['name']}.csv")
        table = pd.read_csv(path, dtype={entry["label"]: str}, na_values=[" "]).drop(columns=entry["drop"].split())
        labels = (table.pop(entry["label"]) == entry["positive"]).to_numpy().astype(int)
        given, fresh = halves(len(table), develop)
        yield Contest(entry["name"], entry["label"], table.iloc[given], labels[given], table.iloc[fresh], labels[fresh])
