"""Real data that ships inside the dependencies."""

from collections.abc import Collection
from importlib.resources import files

import numpy as np
import pandas as pd

from wauc.data.roles import Roles
from wauc.data.schema import Schema
from wauc.data.splitting import splits
from wauc.data.splitting.folds import inseparable, share_out, stratified_folds, twins
from wauc.data.table.frames import read_frame
from wauc.data.writer import DatasetWriter
from wauc.decisions.cost_table import CostTable
from wauc.prepare.table import prepare_table
from wauc.settings.datasets import Digits, Members, Randhie, TableSettings
from wauc.settings.schema import StudySection

_MEMBER_COLUMNS = {
    "zper": "member",
    "year": "year",
    "xage": "age",
    "female": "female",
    "income": "income",
    "num": "family size",
    "coins": "coinsurance",
    "disea": "chronic diseases",
    "physlm": "physical limitation",
    "xghindx": "general health",
    "mhi": "mental health",
    "mdvis": "visits",
    "totadm": "admissions",
    "outpdol": "outpatient spending",
    "drugdol": "drug spending",
}


def prepare_randhie(settings: Randhie, folds: int, writer: DatasetWriter) -> None:
    from statsmodels.datasets import randhie

    frame = randhie.load_pandas().data
    labels = frame.pop("mdvis").to_numpy() >= settings.at_least
    rows, writer.schema = frame.to_numpy(float), Schema.of_numbers(list(frame.columns))
    writer.notes += [
        f"RAND Health Insurance Experiment, from statsmodels. Positive: at least {settings.at_least} doctor visits.",
        "A person has a row for each year and no id, so identical rows stay together.",
    ]
    arrays = {"x": rows, "y": labels, "groups": (units := inseparable(twins(list(rows.T))))}
    if folds > 1:
        writer.append_folds(stratified_folds(units, labels, folds, settings.split[2], settings.seed), arrays)
    else:
        writer.append_splits(share_out(units, labels, settings.split, settings.seed), arrays)


def prepare_members(
    settings: Members, study: StudySection, writer: DatasetWriter, tables: Collection[CostTable]
) -> None:
    """Each row is a member's year, and its label is whether that member sees doctors often in the next."""
    with (files("statsmodels.datasets.randhie") / "src/randhie.csv").open("rb") as file:
        years = pd.read_csv(file, usecols=list(_MEMBER_COLUMNS)).rename(columns=_MEMBER_COLUMNS)
    next_year = years[["member", "year"]].assign(year=years.year - 1, heavy=years.visits >= settings.at_least)
    frame = years.merge(next_year).drop(columns="year")
    roles = {"kind": "table", "path": "members", "label": "heavy", "group": "member"}
    table = TableSettings.parse(roles | settings.model_dump(include={"seed", "split"}))
    sheet = read_frame(frame, table, "members")
    meaning = f"Positive: at least {settings.at_least} doctor visits in the next year."
    sheet.notes.append(f"RAND Health Insurance Experiment, from statsmodels. {meaning}")
    prepare_table(table, sheet, study, writer, tables=tables)


def prepare_digits(settings: Digits, writer: DatasetWriter) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.round(digits.images[:, None] * 255 / 16).astype(np.uint8)
    writer.notes.append("Handwritten digits (Alpaydin and Kaynak), from scikit-learn.")
    assigned = splits.stratified(digits.target, settings.split, settings.seed)
    writer.append_splits(assigned, {"x": images, "y": numbered_labels(digits.target, settings.positive, writer)})


def numbered_labels(classes: np.ndarray, positive: list[int], writer: DatasetWriter) -> np.ndarray:
    """The labels of classes that are numbered from 0. With no positives, each class is its own."""
    if positive:
        writer.notes.append(f"Positive classes: {positive}.")
        return np.isin(classes, positive)
    writer.roles = Roles(outcomes=list(map(str, range(classes.max() + 1))))
    return classes
