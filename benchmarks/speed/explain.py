"""`explain` on a table of 5,000 columns, against one of 500."""

import contextlib
import io
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import wauc

from ..timing import print_slow_down, race, require

ROWS, EXPLAINED = 1500, 20


def explainer(columns: int) -> Callable[[], pd.DataFrame]:
    """For a blend of trees and a network, on a table whose first two columns alone matter."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((ROWS, columns), np.float32)).add_prefix("x")
    labelled = frame.assign(label=2 * frame.x0 - 2 * frame.x1 + random.logistic(size=ROWS) > 2)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        model = wauc.compare(labelled, "label", 0.8, methods="gbdt,ce,ensemble", folds=2, trials=1, epochs=5).model
    explain = partial(model.predict, frame[:EXPLAINED], explain=3)
    require(explain().reason_1.str.match(r"x[01]\b").mean() > 0.5, "the first reasons name other columns")
    return explain


def main() -> None:
    seconds = race({"narrow": explainer(500), "wide": explainer(5000)}, 3, warm_up=0)
    print_slow_down(f"reasons for {EXPLAINED} rows of 5,000 columns, against 500", seconds["wide"], seconds["narrow"])


if __name__ == "__main__":
    main()
