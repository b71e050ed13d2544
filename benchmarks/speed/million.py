"""The whole of `wauc compare` on a million rows, against one CatBoost fit on them."""

import tempfile
from pathlib import Path

import pandas as pd

from ..commands import WAUC, measure
from ..savings.arena import timed_catboost
from ..savings.tables import Contest
from ..timing import print_slow_down
from .synthetic import payments

ROWS = 1_000_000


def main() -> None:
    given, fresh = (payments(ROWS, seed).to_pandas() for seed in (0, 1))
    with tempfile.TemporaryDirectory() as scratch:
        table, new, scored, study = (Path(scratch, name) for name in ("a.parquet", "b.parquet", "c.parquet", "study"))
        given.to_parquet(table)
        contest = Contest(
            "payments", "fraud", given, given.pop("fraud").to_numpy(), fresh, fresh.pop("fraud").to_numpy()
        )
        fresh.to_parquet(new)
        usage = measure(WAUC, "compare", table, "--label", "fraud", "--costs", contest.costs[1], "--out", study)
        measure(WAUC, "predict", study, new, "--out", scored)
        chances = pd.read_parquet(scored).chance.to_numpy()
    decisions, seconds = timed_catboost(contest)
    work = f"{ROWS:,} rows, {contest.given_labels.mean():.1%} positive, against CatBoost"
    print_slow_down(work, usage.seconds, seconds)
    ours = contest.saving([chances > 1 - cost for cost in contest.costs])
    print(f"  on as many fresh rows, it saves {ours:.3f} against {contest.saving(decisions):.3f}")


if __name__ == "__main__":
    main()
