"""`Model.predict` on a data frame, against its members' own calls on features that are ready."""

import contextlib
import io
import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import wauc
from wauc.data.table.frames import read_frame
from wauc.data.typed import join_columns
from wauc.deploy.model import Model
from wauc.settings.datasets import Dialect

from ..timing import print_slow_down, race, require
from .synthetic import mixed_table


def time_model(model: Model, rows: int) -> None:
    assert model.schema is not None
    frame = mixed_table(rows, seed=1).to_pandas(date_as_object=False)
    sheet = read_frame(frame, Dialect())
    typed = join_columns([column.read(sheet)[0] for column in model.schema.columns])
    folds = [fold for member in model.members for fold in member.folds]
    calls = [partial(fold.scorer, fold.encoding(typed)) for fold in folds]
    require(np.allclose([call() for call in calls], [fold(typed) for fold in folds], atol=1e-4), "the logits differ")
    sides = {"ours": partial(model.predict, frame), "members": lambda: [call() for call in calls]}
    seconds = race(sides, rounds=3 if rows > 1 else 201)
    print_slow_down(f"predict on {rows:,} rows", seconds["ours"], seconds["members"])


def main() -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        model = wauc.compare(mixed_table(6000), "fraud", "fn=200,fp=20", folds=3, trials=2).model
    print("Members:", ", ".join(member.model.kind for member in model.members))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        time_model(model, 100_000)
        time_model(model, 1)


if __name__ == "__main__":
    main()
