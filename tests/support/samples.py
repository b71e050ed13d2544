"""Small synthetic tables, and preparing a dataset without DVC."""

import csv
import datetime

import numpy as np
import pandas as pd

from wauc.data.costs import study_costs
from wauc_pipelines.config.study import Study
from wauc_pipelines.data.stage import prepare


def claims(count=400, seed=0):
    """A header and rows, with numbers, gaps, categories, dates and a yes/no label."""
    random = np.random.default_rng(seed)
    rows = [["amount", "age", "région", "filed", "fraud"]]
    for index in range(count):
        amount, region = round(random.lognormal(6.5, 1), 2), random.choice(["nord", "süd", "île"])
        chance = 1 / (1 + np.exp(2.2 - 1.5 * (np.log(amount) - 6.5) - 1.5 * (region == "süd")))
        filed = datetime.date(2024, 1, 1) + datetime.timedelta(days=index * 200 // count)
        age = "" if index % 11 == 3 else str(random.integers(18, 80))
        rows.append([f"{amount:.2f}", age, str(region), filed.isoformat(), "yes" if random.random() < chance else "no"])
    return rows


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def open_study(folder, settings, name="mine", costs="0.9", folds=1, **sections):
    study = {"datasets": [name], "methods": ["ce"], "costs": [costs], "folds": folds}
    return Study.from_settings(folder, {"study": study, "datasets": {name: settings}} | sections)


def prepared(folder, settings, name="mine", **more):
    return prepare(open_study(folder, settings, name, **more), name)


def costs_of(study, data):
    return study_costs(study.params.study, data, study.locate)


def claims_frame(count=400, seed=0):
    header, *rows = claims(count, seed)
    frame = pd.DataFrame(rows, columns=header)
    return frame.assign(amount=frame.amount.astype(float), age=pd.to_numeric(frame.age))
