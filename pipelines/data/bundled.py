"""Real data that ships inside the dependencies."""

import numpy as np

from ..config.datasets import Digits, Randhie
from . import splits
from .prepared import PreparedWriter
from .table.encoder import Encoder, NumberColumn


def prepare_randhie(settings: Randhie, writer: PreparedWriter) -> None:
    from statsmodels.datasets import randhie

    frame = randhie.load_pandas().data
    labels = frame.pop("mdvis").to_numpy() >= settings.at_least
    assigned = splits.stratified(labels, settings.split, settings.seed)
    values = {name: frame[name].to_numpy(float) for name in frame.columns}
    columns = [NumberColumn.fit(name, column[assigned == 0]) for name, column in values.items()]
    rows = np.hstack([column.encode(values[column.name]) for column in columns])
    writer.encoder = Encoder(list(columns)).to_json()
    writer.notes += [
        f"RAND Health Insurance Experiment, from statsmodels. Positive: at least {settings.at_least} doctor visits.",
        "A person has a row for each year, and the file has no ids, so one person can be in two splits.",
    ]
    writer.append_splits(assigned, {"x": rows, "y": labels})


def prepare_digits(settings: Digits, writer: PreparedWriter) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.round(digits.images[:, None] * 255 / 16).astype(np.uint8)
    writer.encoder = {"kind": "images"}
    writer.notes.append(f"Handwritten digits (Alpaydin and Kaynak), from scikit-learn. Positive: {settings.positive}.")
    assigned = splits.stratified(digits.target, settings.split, settings.seed)
    writer.append_splits(assigned, {"x": images, "y": np.isin(digits.target, settings.positive)})
