"""Real data that ships inside the dependencies."""

import numpy as np

from wauc.data import splits
from wauc.data.dataset import DatasetWriter
from wauc.data.schema import Column, Schema
from wauc.settings.datasets import Digits, Randhie


def prepare_randhie(settings: Randhie, writer: DatasetWriter) -> None:
    from statsmodels.datasets import randhie

    frame = randhie.load_pandas().data
    labels = frame.pop("mdvis").to_numpy() >= settings.at_least
    assigned = splits.stratified(labels, settings.split, settings.seed)
    rows, writer.schema = frame.to_numpy(float), Schema([Column(name) for name in frame.columns])
    writer.notes += [
        f"RAND Health Insurance Experiment, from statsmodels. Positive: at least {settings.at_least} doctor visits.",
        "A person has a row for each year, and the file has no ids, so one person can be in two splits.",
    ]
    writer.append_splits(assigned, {"x": rows, "y": labels})


def prepare_digits(settings: Digits, writer: DatasetWriter) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.round(digits.images[:, None] * 255 / 16).astype(np.uint8)
    writer.notes.append(f"Handwritten digits (Alpaydin and Kaynak), from scikit-learn. Positive: {settings.positive}.")
    assigned = splits.stratified(digits.target, settings.split, settings.seed)
    writer.append_splits(assigned, {"x": images, "y": np.isin(digits.target, settings.positive)})
