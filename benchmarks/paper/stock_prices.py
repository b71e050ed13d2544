"""The jane-street preset on real daily prices, through `dvc repro`: each method's profit, beside taking every trade.

Run it again to resume.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd

from wauc.common.files import write_atomically
from wauc.common.messages import counted
from wauc.data.costs import RETURN
from wauc.data.dataset import SPLITS, Dataset
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

from .price_files import as_trades, read_prices

DATASET, TRADES = "stock-prices", "raw/stock-trades.parquet"
# Only names differ from the preset, so that no report calls these rows Jane Street's.
NAMES = (f"study.name={DATASET}", f"study.datasets=[{DATASET}]", f"datasets.{DATASET}.kind=jane-street")


def run_study(trades: pd.DataFrame, folder: Path) -> None:
    """Makes the study unless it is there, and brings it up to date."""
    if not (folder / "params.yaml").exists():
        changes = [f"--set={change}" for change in (*NAMES, f"sources.jane_street={TRADES}")]
        _run("wauc", "init", str(folder), "--preset", "jane-street", *changes)
    elif TRADES not in (folder / "params.yaml").read_text():
        raise InputError(f"{folder} holds another study. Give a new folder")
    write_atomically(folder / TRADES, trades.to_parquet())
    _run("dvc", "repro", folder=folder)


def profit_table(results: pd.DataFrame, every_on_validation: float) -> str:
    """In Markdown: taking every trade, and then the methods, best on validation first."""

    def with_interval(row: pd.Series, name: str, suffix: str = "", sign: str = "") -> str:
        value, low, high = (f"{row[name + end + suffix]:{sign}z.1f}" for end in ("", "_low", "_high"))
        return f"{value} ({low} to {high})"

    first, every = results.iloc[0], "_take_every_trade"
    rival = [f"{every_on_validation:.2f}", with_interval(first, "profit", every), "", f"{first['utility' + every]:.1f}"]
    lines = [
        ["Method", "Validation profit", "Test profit", "Over taking every trade", "Utility", "Trades taken"],
        ["---"] * 6,
        ["Take every trade", *rival, "100%"],
    ]
    for _, row in results.sort_values("val_objective").iterrows():
        name = f"**`{row.method}`**" if row.winner else f"`{row.method}`"
        if not row.seeds:
            lines.append([name, row["flags"], *[""] * 4])
            continue
        profits = with_interval(row, "profit"), with_interval(row, "profit_over_every", sign="+")
        lines.append([name, f"{-row.val_objective:.2f}", *profits, f"{row.utility:.1f}", f"{row.flagged:.0%}"])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _run(*command: str, folder: Path | None = None) -> None:
    # DVC finds `wauc` on the path.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    if status := subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=False).returncode:
        sys.exit(status)


def _print_results(dates: pd.Index, folder: Path) -> None:
    data = Dataset.open(folder / "data" / DATASET)
    for split in SPLITS:
        days = data.array(split, "groups")
        print(f"{split}: {dates[days.min()]:%Y-%m-%d} to {dates[days.max()]:%Y-%m-%d}, {len(days):,} trades")
    results = pd.read_csv(folder / "reports/results.csv")
    print(f"\n{profit_table(results, float(data.amount('val', RETURN).sum()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prices", type=Path, help="A table with a row for each day and a column for each stock.")
    parser.add_argument("study", type=Path, help="The folder to make the study in.")
    parser.add_argument("--date", default="date", help="The column of dates.")
    parser.add_argument("--day-first", action="store_const", const=True, help="01/02 is 1 February.")
    parser.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="It is 2 January.")
    parser.add_argument("--decimal", choices=[".", ","], help="The decimal mark.")
    parser.add_argument("--encoding", help="The file's encoding.")
    given = parser.parse_args()
    try:
        dialect = Dialect.parse({name: getattr(given, name) for name in ("day_first", "decimal", "encoding")})
        prices = read_prices(given.prices, given.date, dialect)
        print(f"{counted(len(prices), 'day')} of {counted(prices.shape[1], 'stock')}.", flush=True)
        run_study(as_trades(prices), given.study)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    _print_results(prices.index, given.study)


if __name__ == "__main__":
    main()
