"""What prepared data keeps of a study's champions: which versions they were, and the scores of each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from wauc.common.files import read_json, to_json, write_atomically
from wauc.data.champion import Challenge, Champion, ChampionScores
from wauc.data.dataset import Dataset
from wauc.deploy.champion import champion_at

from ..study.champions import Champions, Version
from ..study.study import Study

FORMAT = 1
RECORD = "champions.json"


@dataclass(frozen=True)
class _ScoresByName(ChampionScores):
    """The first champion's scores, with those of every champion under its registered name."""

    by_name: Mapping[str, ChampionScores]

    def of_rows(self, rows: np.ndarray) -> "_ScoresByName":
        by_name = {name: scores.of_rows(rows) for name, scores in self.by_name.items()}
        return _ScoresByName(self.chances[rows], self.is_new[rows], by_name)

    def columns(self, test: np.ndarray) -> dict[str, np.ndarray]:
        columns = super().columns(test)
        for name, scores in self.by_name.items():
            columns |= {_prefix(name) + column: values for column, values in scores.columns(test).items()}
        return columns


def champion_of(study: Study, dataset: str) -> Champion | None:
    """What scores a dataset's rows as its champions would. The test rows must be new to them all."""
    if folder := study.champion(dataset):
        return champion_at(folder)
    if study.champions is None or not study.champions.folders:
        return None
    champions = list(map(champion_at, study.champions.folders))
    if study.champions.is_named or len(study.params.study.costs) == 1:
        return champions[0]
    names = list(study.champions.holders)

    def scores(challenge: Challenge, warnings: list[str]) -> ChampionScores:
        each = [champion(challenge, warnings) for champion in champions]
        is_new = np.logical_and.reduce([scored.is_new for scored in each])
        return _ScoresByName(each[0].chances, is_new, dict(zip(names, each, strict=True)))

    return scores


def with_champion_of(data: Dataset, registered: str) -> Dataset:
    """The data with the holder of this name's alias as its champion, or with none if that alias had no holder."""
    champions = read_record(data.folder)
    if champions is None or not champions.holders:
        return data
    first = _prefix(next(iter(champions.holders)))
    shared = {column.removeprefix(first) for column in data.amounts if column.startswith(first)}
    hidden = [f"unused: {column}" if column in shared else column for column in data.amounts]
    return replace(data, amounts=[column.removeprefix(_prefix(registered)) for column in hidden])


def write_record(folder: Path, champions: Champions) -> None:
    holders = {name: asdict(version) for name, version in champions.holders.items()}
    record = {"holders": holders, "is_named": champions.is_named, "problem": champions.problem}
    write_atomically(folder / RECORD, to_json(FORMAT, record))


def read_record(folder: Path) -> Champions | None:
    """None for data that was prepared without asking the registry."""
    if not (folder / RECORD).is_file():
        return None
    record = read_json(folder / RECORD, FORMAT, "Run `dvc repro --force`")
    return Champions({name: Version(**version) for name, version in record.pop("holders").items()}, **record)


def _prefix(registered: str) -> str:
    return f"champion of {registered}: "
