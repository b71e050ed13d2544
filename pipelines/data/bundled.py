"""Real data that ships inside the dependencies."""

import numpy as np

from wauc.data import splits
from wauc.data.dataset import DatasetWriter
from wauc.data.folds import inseparable, share_out, stratified_folds, twins
from wauc.data.schema import Schema
from wauc.settings.datasets import Digits, Randhie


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


def prepare_digits(settings: Digits, writer: DatasetWriter) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.round(digits.images[:, None] * 255 / 16).astype(np.uint8)
    writer.notes.append(f"Handwritten digits (Alpaydin and Kaynak), from scikit-learn. Positive: {settings.positive}.")
    assigned = splits.stratified(digits.target, settings.split, settings.seed)
    writer.append_splits(assigned, {"x": images, "y": np.isin(digits.target, settings.positive)})
