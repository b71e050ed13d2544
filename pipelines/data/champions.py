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

# The file, in a folder of prepared data, that names the champions; and the version of its format.
RECORD = "champions.json"
FORMAT = 1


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
            for column, values in scores.columns(test).items():
                columns[_column_prefix(name) + column] = values
        return columns


def champion_of(study: Study, dataset: str) -> Champion | None:
    """The function that scores a dataset's rows as its champions would, or None if the dataset has no champion."""
    named_folder = study.champion(dataset)
    if named_folder:
        return champion_at(named_folder)
    if study.champions is None or not study.champions.folders:
        return None
    champions = [champion_at(folder) for folder in study.champions.folders]
    if study.champions.is_named or len(study.params.study.costs) == 1:
        return champions[0]
    return _all_champions(dict(zip(study.champions.holders, champions, strict=True)))


def with_champion_of(data: Dataset, registered: str) -> Dataset:
    """The data with the holder of a registered name's alias as its champion, or with none if the alias had no holder.

    The first champion's scores are stored under plain column names, and every champion's under its prefix. So this
    renames columns: the plain ones out of the way, and those of `registered` to the plain names.
    """
    champions = read_record(data.folder)
    if champions is None or not champions.holders:
        return data
    first_prefix = _column_prefix(next(iter(champions.holders)))
    plain_names = {column.removeprefix(first_prefix) for column in data.amounts if column.startswith(first_prefix)}
    renamed = []
    for column in data.amounts:
        if column in plain_names:
            renamed.append(f"unused: {column}")
        else:
            renamed.append(column.removeprefix(_column_prefix(registered)))
    return replace(data, amounts=renamed)


def write_record(folder: Path, champions: Champions) -> None:
    """Notes, in a folder of prepared data, which versions the champions were."""
    holders = {name: asdict(version) for name, version in champions.holders.items()}
    record = {"holders": holders, "is_named": champions.is_named, "problem": champions.problem}
    write_atomically(folder / RECORD, to_json(FORMAT, record))


def read_record(folder: Path) -> Champions | None:
    """The champions that `write_record` noted, or None for data that was prepared without asking the registry."""
    if not (folder / RECORD).is_file():
        return None
    record = read_json(folder / RECORD, FORMAT, "Run `dvc repro --force`")
    holders = {name: Version(**version) for name, version in record.pop("holders").items()}
    return Champions(holders, **record)


def _all_champions(champions: Mapping[str, Champion]) -> Champion:
    """One function that scores rows with several champions. A row counts as new only if it is new to them all."""

    def score(challenge: Challenge, warnings: list[str]) -> ChampionScores:
        by_name = {name: champion(challenge, warnings) for name, champion in champions.items()}
        is_new = np.logical_and.reduce([scores.is_new for scores in by_name.values()])
        first = next(iter(by_name.values()))
        return _ScoresByName(first.chances, is_new, by_name)

    return score


def _column_prefix(registered: str) -> str:
    return f"champion of {registered}: "
