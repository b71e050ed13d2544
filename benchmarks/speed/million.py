"""The whole of `wauc compare` on a million rows, against one CatBoost fit on them."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from ..commands import WAUC, measure
from ..savings.arena import timed_catboost
from ..savings.tables import Contest
from ..timing import print_slow_down, require
from .synthetic import normal_columns, payments

TABLES = {"payments": payments, "normal": normal_columns}
# With this much less than CatBoost's saving, wauc has not done the same work.
_SAVING_TOLERANCE = 0.01


def compare_with_catboost(name: str, rows: int) -> None:
    """Prints both times, and what both models save on as many fresh rows."""
    given, fresh = (TABLES[name](rows, seed).to_pandas() for seed in (0, 1))
    with tempfile.TemporaryDirectory() as scratch:
        table, new, scored, study = (Path(scratch, file) for file in ("a.parquet", "b.parquet", "c.parquet", "study"))
        given.to_parquet(table)
        contest = Contest(name, "fraud", given, given.pop("fraud").to_numpy(), fresh, fresh.pop("fraud").to_numpy())
        fresh.to_parquet(new)
        usage = measure(WAUC, "compare", table, "--label", "fraud", "--costs", contest.costs[1], "--out", study)
        measure(WAUC, "predict", study, new, "--out", scored)
        chances = pd.read_parquet(scored).chance.to_numpy()
    decisions, seconds = timed_catboost(contest)
    work = f"{name}: {rows:,} rows, {contest.given_labels.mean():.1%} positive, against CatBoost"
    print_slow_down(work, usage.seconds, seconds)
    ours = contest.saving([chances > 1 - cost for cost in contest.costs])
    theirs = contest.saving(decisions)
    print(f"  on as many fresh rows, it saves {ours:.3f} against {theirs:.3f}", flush=True)
    require(ours > theirs - _SAVING_TOLERANCE, "wauc's model saves as much as CatBoost's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES, help="Default: each in turn.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    for name in [arguments.table] if arguments.table else TABLES:
        compare_with_catboost(name, arguments.rows)


if __name__ == "__main__":
    main()
