"""One row's time in a served model that follows a log through WAUC_HISTORY, as that log grows a hundredfold."""

import contextlib
import io
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wauc
from wauc_pipelines.export.pyfunc import _load_pyfunc

from ..timing import race, require

_END, _ROUNDS = pd.Timestamp("2025-01-01"), 201
# By name: how many times the days of the smallest log it has, and how many times its customers and terminals.
_LOGS = {"10,000 rows": (1, 1), "1,000,000 rows, of more entities": (1, 100), "1,000,000 rows, of more days": (100, 1)}


def payments(longer: int, wider: int) -> pd.DataFrame:
    """A synthetic log, in which a terminal is misused for ten days at a time."""
    random, rows = np.random.default_rng(0), 10_000 * longer * wider
    day = np.sort(random.uniform(-100 * longer, 0, rows))
    customer, terminal = random.integers(200 * wider, size=rows), random.integers(60 * wider, size=rows)
    log = {"when": _END + pd.to_timedelta(day, "D").round("s"), "customer": customer, "terminal": terminal}
    log["amount"] = random.lognormal(3.5, 1, rows).round(2)
    return pd.DataFrame(log | {"fraud": ((day + 7 * terminal) % 140 < 10).astype(int)})


def asking(served: Any, path: Path | None) -> Callable[[], object]:
    """A function that asks for one more row, and first appends it to the log at any `path`."""
    seconds = count()

    def ask() -> None:
        second = next(seconds)
        cells = [str(_END + pd.Timedelta(seconds=second)), str(second % 200), str(second % 60), "25.0"]
        if path:
            with path.open("a") as file:
                file.write(",".join(cells) + ",\n")
        served.predict(pd.DataFrame([cells], columns=["when", "customer", "terminal", "amount"]))

    return ask


def time_requests(folder: Path) -> None:
    options: dict[str, Any] = {"entity": ["customer", "terminal"], "label_delay": "2d", "methods": "gbdt", "trials": 1}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        model = wauc.compare(payments(1, 1), "fraud", "fn=amount,fp=5", time="when", folds=2, **options).model
    model.save(folder / "model")
    served, paths = {}, {name: folder / f"{at}.csv" for at, name in enumerate(_LOGS)}
    for name, growth in _LOGS.items():
        (log := payments(*growth)).to_csv(paths[name], index=False)
        os.environ["WAUC_HISTORY"], start = str(paths[name]), time.perf_counter()
        served[name] = _load_pyfunc(str(folder / "model"))
        loaded, row = time.perf_counter(), log[-1:]
        in_batch = model.predict(row, history=paths[name]).score.item()
        print(f"{name}: {loaded - start:.2f} s to load; {time.perf_counter() - loaded:.2f} s for a row with `history=`")
        require(served[name].predict(row).score.item() == in_batch, "the scores differ")
    for state, appends in (("unchanged", False), ("just appended to", True)):
        sides = {name: asking(served[name], paths[name] if appends else None) for name in _LOGS}
        for name, seconds in race(sides, _ROUNDS).items():
            print(f"one row, with a log of {name}, {state}: {1000 * seconds:.1f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        time_requests(Path(folder))


if __name__ == "__main__":
    main()
