"""`prepare` and `predict` on a CSV of 1 and of 10 million rows."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

import wauc
from wauc.comparison.ensemble import blend
from wauc.data.table.reader import read_batches
from wauc.deploy.model import Model
from wauc.deploy.scoring.request import Scoring
from wauc.settings.presets import params_text

from ..commands import WAUC, Usage, measure
from ..speed.synthetic import mixed_table
from ..timing import require

MILLION = 1_000_000


def quickest(run: Callable[[], Usage], runs: int) -> tuple[Usage, float]:
    """A command's quickest run, and the least CPU seconds of any run. Both include its imports."""
    usages = []
    spent = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        usages.append(run())
        spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(usages, key=lambda usage: usage.seconds), min(spent)


def call_members(model: Model, path: Path) -> tuple[np.ndarray, float]:
    """The scores of a file's rows, and the seconds of one core that the members take once their features are ready."""
    scores = []
    seconds = 0.0
    for sheet in read_batches(path, model.dialect):
        rows = Scoring(model).read(sheet)
        logits = []
        for member in model.members:
            (refit,) = member.folds
            assert refit.encoding is not None
            features = refit.encoding(rows)
            with threadpool_limits(1):
                began = time.thread_time()
                logits.append(refit.scorer(features))
                seconds += time.thread_time() - began
        calibrations = [member.calibration for member in model.members]
        scores.append(blend(calibrations, logits, [member.weight for member in model.members]))
    return np.concatenate(scores), seconds


def time_size(folder: Path, model: Model, millions: int) -> None:
    with pyarrow.csv.CSVWriter(path := folder / "mine.csv", mixed_table(1).schema) as writer:
        for part in range(millions):
            writer.write(mixed_table(MILLION, part, part * MILLION))
    (folder / "params.yaml").write_text(params_text("own-data", {"datasets.mine.label": "fraud", "study.folds": 2}))
    runs = 3 if millions == 1 else 1
    reading = f"import pyarrow.csv; pyarrow.csv.read_csv({str(path)!r})"
    read, read_cpu = quickest(partial(measure, sys.executable, "-c", reading), 3)

    _, prepare_cpu = quickest(partial(measure, WAUC, "prepare", "--study", folder), runs)
    share = sum(file.stat().st_size for file in (folder / "data" / "mine").iterdir()) / path.stat().st_size
    print(
        f"{millions} million rows ({path.stat().st_size / 1e6:,.0f} MB): prepare takes {prepare_cpu:.1f} CPU s, "
        f"{prepare_cpu / read_cpu:.1f}x pyarrow's read ({read_cpu:.1f} CPU s), and writes {share:.2f}x the CSV",
        flush=True,
    )

    out = folder / "out.parquet"
    predict = partial(measure, WAUC, "predict", folder / "model", path, "--out", out, watch_memory=True)
    scored, predict_cpu = quickest(predict, runs)
    scores, members = call_members(model, path)
    written = pq.read_table(out, columns=["score"])["score"].to_numpy()
    require(len(written) == millions * MILLION, "predict left rows out")
    require(np.allclose(written, scores, atol=1e-5), "predict and the members give different scores")
    print(
        f"  predict takes {scored.seconds:.1f} s, {scored.seconds / (read.seconds + members):.2f}x the read "
        f"({read.seconds:.1f} s) and the members on one core ({members:.1f} s); {predict_cpu:.1f} CPU s, "
        f"{predict_cpu / (read_cpu + members):.2f}x theirs; and {scored.peak_bytes / 1e9:.2f} GB",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report = wauc.compare(mixed_table(6000), "fraud", methods="gbdt,ce,ensemble", folds=2, trials=1)
        report.model.save(Path(scratch, "model"))
        for millions in map(int, sys.argv[1:] or (1, 10)):
            time_size(Path(scratch), report.model, millions)


if __name__ == "__main__":
    main()
