"""What the exported model saves on text, on logs of events and on several classes, beside a short script for each.

docs/results.md gives the protocol.
"""

import argparse
import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..commands import WAUC, measure
from . import field_classes
from .field_peers import tfidf_chances, window_chances
from .tables import Contest, halves


@dataclass(frozen=True)
class Task:
    """A row of index.csv. A log's given rows end at `until`."""

    name: str
    path: Path
    time: str
    entities: list[str]
    delay: str
    until: str
    kind: str
    # For classes: the cost table.
    costs: Path

    def contest(self, table: pd.DataFrame, develop: bool, earlier: float) -> Contest:
        """With `develop`, no fresh row is used: a third of the given rows takes their place.

        A log is cut `earlier` by a share of its given rows, and those are then the fresh ones.
        """
        if self.time:
            times, until = table[self.time], pd.Timestamp(self.until)
            delay, earlier = pd.Timedelta(self.delay.replace("d", "D")), 1 / 3 if develop else earlier
            cut = times[times < until].quantile(1 - earlier) if earlier else until
            given = np.flatnonzero(times < cut)
            fresh = np.flatnonzero((times >= cut + delay) & ((times < until) | (not earlier)))
        else:
            given, fresh = halves(len(table), 0 if develop else None)
        rows, labels = table.drop(columns="y"), table.y.to_numpy()
        return Contest(self.name, "y", rows.iloc[given], labels[given], rows.iloc[fresh], labels[fresh])


def tasks(folder: Path) -> Iterator[Task]:
    for entry in pd.read_csv(folder / "index.csv", dtype=str, keep_default_na=False).to_dict("records"):
        about = entry["time"], entry["entities"].split(), entry["label_delay"], entry["given_until"], entry["kind"]
        yield Task(entry["name"], folder / f"{entry['name']}.parquet", *about, folder / entry.get("costs", ""))


def run_wauc(task: Task, contest: Contest, folder: Path, options: list[str]) -> dict[str, float]:
    """Through the commands: the saving, the seconds of `wauc compare`, and its promise beside what was delivered."""
    if task.kind == "classes":
        return field_classes.run_wauc(contest, task.costs, folder, options)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    given, fresh, scored = (folder / f"{name}.parquet" for name in ("given", "fresh", "scored"))
    costs, study, history = folder / "c.csv", folder / "study", []
    contest.given.assign(y=contest.given_labels).to_parquet(given, index=False)
    contest.fresh.to_parquet(fresh, index=False)
    pd.DataFrame({"c": contest.costs}).to_csv(costs, index=False)
    if task.time:
        entities = [part for entity in task.entities for part in ("--entity", entity)]
        options, history = (
            ["--time", task.time, "--label-delay", task.delay, *entities, *options],
            ["--history", task.path],
        )
    usage = measure(
        WAUC, "compare", given, "--label", "y", "--costs", costs, "--out", study, *options, watch_memory=True
    )
    measure(WAUC, "predict", study, fresh, "--out", scored, *history)
    predicted, winner = pd.read_parquet(scored), pd.read_csv(study / "reports/results.csv").query("winner").iloc[0]
    # `predict --costs c` flags just the rows whose chance is above 1 - c.
    saving = contest.saving([predicted.chance.to_numpy() > 1 - cost for cost in contest.costs])
    promise = {"promised": winner.deployed_saved, "low": winner.deployed_saved_low, "high": winner.deployed_saved_high}
    delivered = contest.saving_at(float(np.mean(contest.costs)), predicted.decision.to_numpy() == 1)
    figures = {
        "wauc": saving,
        "seconds": usage.seconds,
        "gb": usage.peak_bytes / 1e9,
        **promise,
        "delivered": delivered,
    }
    return {name: float(figure) for name, figure in figures.items()}


def peer_saving(task: Task, contest: Contest, table: pd.DataFrame) -> float:
    """The saving of the short script. Of the two for a log, the better counts, which favours the peer."""
    if task.kind == "classes":
        return field_classes.catboost_saving(contest, task.costs)
    if task.time:
        chances = window_chances(contest, table, task.time, task.entities, task.delay)
    else:
        chances = [tfidf_chances(contest)]
    return max(contest.saving([script > 1 - cost for cost in contest.costs]) for script in chances)


def timed_peer(task: Task, contest: Contest, table: pd.DataFrame) -> tuple[float, float]:
    """The short script's saving, and its seconds from the table in memory to the fresh rows' decisions."""
    began = time.perf_counter()
    saving = peer_saving(task, contest, table)
    return saving, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `wauc compare`.")
    parser.add_argument("tasks", type=Path, help="A folder with index.csv and the tables that it lists.")
    parser.add_argument("--out", type=Path, default=Path("build/field"), help="Tasks finished here are not redone.")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="Run just these tasks.")
    parser.add_argument("--develop", action="store_true", help="Use the given rows alone, and hold out a third.")
    parser.add_argument(
        "--earlier", type=float, default=0, metavar="SHARE", help="Cut each log earlier, by this share."
    )
    parser.add_argument("--encoder", metavar="NAME", help="Run just the tasks of text, with this --backbone.")
    parser.add_argument("--no-peer", action="store_true", help="Run wauc alone.")
    arguments, options = parser.parse_known_args()
    rows = {}
    for task in tasks(arguments.tasks):
        if task.name not in (arguments.only or [task.name]) or (arguments.encoder and task.kind != "text"):
            continue
        table = pd.read_parquet(task.path)
        contest, task_options = task.contest(table, arguments.develop, arguments.earlier), list(options)
        task_options += ["--backbone", arguments.encoder] if arguments.encoder else []
        name = f"{task.name}-encoder" if arguments.encoder else task.name
        asked, path = [arguments.develop, arguments.earlier, task_options], arguments.out / f"{name}.json"
        if not path.exists() or json.loads(path.read_text())["asked"] != asked:
            path.write_text(
                json.dumps({"asked": asked, "row": run_wauc(task, contest, arguments.out / name, task_options)})
            )
        rows[task.name] = json.loads(path.read_text())["row"] | {"kind": task.kind}
        row = rows[task.name]
        row["peer"], row["peer_seconds"] = (np.nan, np.nan) if arguments.no_peer else timed_peer(task, contest, table)
        row["time_ratio"] = row["seconds"] / row["peer_seconds"]
        shown = ("wauc", "peer", "seconds", "peer_seconds", "time_ratio")
        print(name, *(f"{key} {row[key]:.3f}" for key in shown), flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    means = table.groupby("kind")[["wauc", "peer"]].mean().rename(index="mean of {}".format)
    print(f"\n{pd.concat([table.drop(columns='kind'), means]).round(3).to_string(na_rep='')}")


if __name__ == "__main__":
    main()
