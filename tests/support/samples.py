"""Small synthetic tables, and preparing a dataset without DVC."""

import csv
import datetime
import json

import numpy as np
import pandas as pd
from scipy.special import expit

from wauc.data.costs import study_costs
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.study.study import Study

# For `wauc.compare(set=...)`, where the size of the trees is not what is checked.
SMALL_TREES = {"sweep.space": {"gbdt": {"num_leaves": 4}, "catboost": {"depth": 3}, "forest": {"trees": 30}}}


def claims(count=400, seed=0):
    """A header and rows, with numbers, gaps, categories, dates and a yes/no label."""
    random = np.random.default_rng(seed)
    rows = [["amount", "age", "région", "filed", "fraud"]]
    for index in range(count):
        amount = round(random.lognormal(6.5, 1), 2)
        region = random.choice(["nord", "süd", "île"])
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


def scored(seed, count=300):
    """Labels, and scores that are their true chances, with many ties."""
    random = np.random.default_rng(seed)
    scores = expit(random.normal(-1, 1.5, count)).round(2).clip(0.01, 0.99)
    return (random.random(count) < scores).astype(np.int8), scores


def tiny_dino(folder):
    """Saves a backbone with random weights. Returns its folder, and the model."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=56)
    (model := transformers.Dinov2Model(config)).save_pretrained(folder)
    steps = {"crop_size": {"height": 28, "width": 28}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return folder, model.eval()
