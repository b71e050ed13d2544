"""Prepares the real data that ships inside the dependencies."""

from collections.abc import Collection
from importlib.resources import files

import numpy as np
import pandas as pd

from wauc.data.roles import Roles
from wauc.data.schema import Schema
from wauc.data.splitting import splits
from wauc.data.splitting.folds import identical_rows, inseparable, share_out, stratified_folds
from wauc.data.table.frames import read_frame
from wauc.data.writer import DatasetWriter
from wauc.decisions.cost_table import CostTable
from wauc.prepare.table import prepare_table
from wauc.settings.datasets import Digits, Members, Randhie, TableSettings
from wauc.settings.schema import StudySection

_RAND_SOURCE = "RAND Health Insurance Experiment, from statsmodels."
# A readable name for each of the experiment's columns that `members` uses.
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
# The value of a fully inked pixel in scikit-learn's digits.
_FULL_INK = 16


def prepare_randhie(settings: Randhie, folds: int, writer: DatasetWriter) -> None:
    """Writes `randhie`: each row is a person's year, and its label is whether the person saw doctors often in it."""
    from statsmodels.datasets import randhie

    frame = randhie.load_pandas().data
    labels = frame.pop("mdvis").to_numpy() >= settings.at_least
    rows = frame.to_numpy(float)
    writer.schema = Schema.of_numbers(list(frame.columns))
    writer.notes += [
        f"{_RAND_SOURCE} Positive: at least {settings.at_least} doctor visits.",
        "A person has a row for each year and no id, so identical rows stay together.",
    ]
    groups = inseparable(identical_rows(list(rows.T)))
    arrays = {"x": rows, "y": labels, "groups": groups}
    if folds > 1:
        _, _, test_share = settings.split
        writer.append_folds(stratified_folds(groups, labels, folds, test_share, settings.seed), arrays)
    else:
        writer.append_splits(share_out(groups, labels, settings.split, settings.seed), arrays)


def prepare_members(
    settings: Members, study: StudySection, writer: DatasetWriter, tables: Collection[CostTable]
) -> None:
    """Writes `members`: each row is a member's year, labelled by whether the member sees doctors often next year."""
    with (files("statsmodels.datasets.randhie") / "src/randhie.csv").open("rb") as file:
        years = pd.read_csv(file, usecols=list(_MEMBER_COLUMNS)).rename(columns=_MEMBER_COLUMNS)
    # Each year's outcome is the label of the year before. A member's last year has none, and is left out.
    labels = pd.DataFrame({"member": years.member, "year": years.year - 1, "heavy": years.visits >= settings.at_least})
    frame = years.merge(labels, on=["member", "year"]).drop(columns="year")

    roles = {"kind": "table", "path": "members", "label": "heavy", "group": "member"}
    table_settings = TableSettings.parse(roles | settings.model_dump(include={"seed", "split"}))
    sheet = read_frame(frame, table_settings, "members")
    sheet.notes.append(f"{_RAND_SOURCE} Positive: at least {settings.at_least} doctor visits in the next year.")
    prepare_table(table_settings, sheet, study, writer, tables=tables)


def prepare_digits(settings: Digits, writer: DatasetWriter) -> None:
    """Writes `digits`: grey images of 8 by 8 pixels."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    with_channel = digits.images[:, None]
    images = np.round(with_channel * 255 / _FULL_INK).astype(np.uint8)
    writer.notes.append("Handwritten digits (Alpaydin and Kaynak), from scikit-learn.")
    split_of_row = splits.stratified(digits.target, settings.split, settings.seed)
    labels = numbered_labels(digits.target, settings.positive, writer)
    writer.append_splits(split_of_row, {"x": images, "y": labels})


def numbered_labels(classes: np.ndarray, positive: list[int], writer: DatasetWriter) -> np.ndarray:
    """The labels of rows whose classes are numbered from 0. The writer is told what the labels mean.

    With no `positive` classes, each class is a label of its own.
    """
    if positive:
        writer.notes.append(f"Positive classes: {positive}.")
        return np.isin(classes, positive)
    writer.roles = Roles(outcomes=[str(number) for number in range(classes.max() + 1)], label_type="int64")
    return classes
