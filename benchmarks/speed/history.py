"""The whole of `wauc compare` on a log with four entities, against the field's script of windows and CatBoost."""

import argparse
import tempfile
from pathlib import Path

from ..savings.field import Task, run_wauc, timed_peer
from ..timing import print_slow_down, require
from .synthetic import deliveries

# With this much less than the script's saving, wauc has not done the same work.
_SAVING_TOLERANCE = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=330_000, help="Of the year's log. Its first 8 months are given.")
    log = deliveries(parser.parse_args().rows).to_pandas()
    with tempfile.TemporaryDirectory() as scratch:
        task = Task(
            name="deliveries",
            path=Path(scratch, "log.parquet"),
            time="time",
            entities=["firm", "van", "depot", "region"],
            delay="3h",
            until="2023-09-01",
            kind="history",
            costs=Path(),
        )
        log.to_parquet(task.path)
        contest = task.contest(log, develop=False, earlier=0)
        ours = run_wauc(task, contest, Path(scratch, "run"), options=[])
    saving, seconds = timed_peer(task, contest, log)
    work = f"a log of {len(contest.given):,} rows, {contest.given_labels.mean():.1%} positive, against the script"
    print_slow_down(work, ours["seconds"], seconds)
    print(f"  on the later rows, it saves {ours['wauc']:.3f} against {saving:.3f}")
    require(ours["wauc"] > saving - _SAVING_TOLERANCE, "wauc's model saves as much as the script's")


if __name__ == "__main__":
    main()
