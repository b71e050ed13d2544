"""What each ingredient of `wauc compare` is worth, on thirds held out of the arena's given rows.

Every trial is trained once, and keeps each epoch's scores. The variants then choose among those scores, with the
library's own criterion, ensemble and decision rule.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from wauc.common.escaping import slug
from wauc.common.files import write_atomically
from wauc.comparison.criterion import Criterion
from wauc.comparison.ensemble import blend, choose_members, member_calibrations
from wauc.costs import CostSet
from wauc.data.dataset import Dataset
from wauc.data.table.frames import read_frame
from wauc.data.typed import join_columns
from wauc.data.writer import DatasetWriter
from wauc.decisions.calibration import to_scores
from wauc.decisions.costs import Costs
from wauc.decisions.metrics import built_in_metrics
from wauc.decisions.pricing import PricedRows
from wauc.decisions.rule import DecisionRule
from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.prepare.table import prepare_table
from wauc.settings.named_datasets import study_datasets
from wauc.settings.presets import params_text, parse_yaml
from wauc.settings.schema import Params
from wauc.space import Settings
from wauc.sweep.candidates import Candidate, candidates
from wauc.training.loop import Trainer
from wauc.training.process import tune_process

from .tables import Contest, contests


@dataclass(frozen=True)
class Variant:
    select_by: str = "log-loss"
    thresholds: str = "calibrated"
    refit: bool = True
    # Choose on the first fold's validation rows alone, as a single split would.
    one_slice: bool = False
    weighted: bool = True
    members: int = 10
    trials: int = 99
    without: str = ""
    derive: bool = True


@dataclass(frozen=True)
class Curves:
    """Logits by epoch: out of fold; and on the held-out third, of each fold's model and of the refit."""

    validation: np.ndarray
    folds: np.ndarray
    refit: np.ndarray


def variants(methods: list[str]) -> dict[str, Variant]:
    return {
        "the defaults": Variant(),
        "no refit": Variant(refit=False),
        "one validation slice": Variant(one_slice=True),
        "one validation slice, no refit": Variant(one_slice=True, refit=False),
        "choose by realised cost": Variant(select_by="cost"),
        "choose by weighted log-loss": Variant(select_by="weighted-log-loss"),
        "empirical thresholds": Variant(thresholds="empirical"),
        "equal weights": Variant(weighted=False),
        "no ensemble": Variant(members=1),
        "one trial a method": Variant(trials=1),
        "one trial, no derived columns": Variant(trials=1, derive=False),
    } | {f"without {name}": Variant(without=name) for name in methods}


def train(
    data: Dataset, fresh: np.ndarray, candidate: Candidate, settings: Settings, costs: list[float], derive: bool
) -> Curves:
    method = get_method(candidate.method)

    def by_epoch(rows: np.ndarray, labels: np.ndarray, scored: np.ndarray, seed: int) -> np.ndarray:
        encoding, features = data.schema.fit_encoding(method.encoding_style(candidate.options), rows, labels, derive)
        task = Task(
            rows=features,
            labels=labels,
            costs=np.sort(costs) if method.uses_costs else None,
            model=candidate.model(features.shape[1:]),
            options=candidate.options,
            seed=seed,
            categorical=tuple(encoding.categorical),
        )
        seen = []
        trainer = Trainer(
            method,
            task,
            [settings],
            encoding(scored),
            [lambda scores: seen.append(scores) or {"objective": 0, "auc": 0}],
        )
        while not trainer.finished:
            trainer.run_epoch()
        return logit(np.clip(seen, 1e-15, 1 - 1e-15)).astype(np.float32)

    folds = [
        by_epoch(
            data.training("x", fold),
            data.training("y", fold),
            np.concatenate([fresh, data.validation("x", fold)]),
            fold,
        )
        for fold in range(data.folds)
    ]
    refit = by_epoch(data.everything("x"), data.everything("y"), fresh, 0)
    return Curves(
        np.hstack([logits[:, len(fresh) :] for logits in folds]),
        np.array([logits[:, : len(fresh)] for logits in folds]),
        refit,
    )


def saving(contest: Contest, data: Dataset, trials: dict[str, Curves], variant: Variant) -> float:
    rows = data.array("val", "fold") == 0 if variant.one_slice else slice(None)
    validation = PricedRows(Costs("", CostSet(np.sort(contest.costs), "")), data.array("val", "y")[rows])
    criterion, held, fresh = Criterion(validation, built_in_metrics()[variant.select_by]), {}, {}
    for name, curves in trials.items():
        epoch = np.argmin([criterion(to_scores(logits[rows]))["objective"] for logits in curves.validation])
        tested = curves.folds[: 1 if variant.one_slice else None, epoch].mean(axis=0)
        held[name], fresh[name] = curves.validation[epoch, rows], curves.refit[epoch] if variant.refit else tested
    members = choose_members(held, criterion, variant.members, variant.weighted)
    calibrations = member_calibrations(validation, [held[name] for name in members])
    fitted, scores = (
        blend(calibrations, [logits[name] for name in members], list(members.values())) for logits in (held, fresh)
    )
    rule = DecisionRule.fit(validation, fitted, variant.thresholds)
    return contest.saving(
        [rule.under(CostSet(np.array([cost]), "")).priorities(scores) > -np.inf for cost in contest.costs]
    )


def savings(contest: Contest, methods: list[str]) -> dict[str, float]:
    tune_process(1)
    changes = {"datasets.mine.label": contest.label, "study.methods": methods}
    params = Params.parse(parse_yaml(params_text("own-data", changes)))
    table = study_datasets(params)["mine"]
    with tempfile.TemporaryDirectory() as folder:
        with DatasetWriter(Path(folder)) as writer:
            sheet = read_frame(contest.given.assign(**{contest.label: contest.given_labels}), table)
            prepare_table(table, sheet, params.study, writer)
            writer.finish(contest.name)
        data = Dataset.open(Path(folder))
        sheet, trained, found = read_frame(contest.fresh, table), {}, {}
        fresh = join_columns([column.read(sheet)[0] for column in data.schema.as_spelt_in(sheet).columns])
        for title, variant in variants(methods).items():
            trials = {}
            for candidate in candidates(params, "mine", table, Path):
                for index in range(min(variant.trials, params.sweep.trials) * (candidate.name != variant.without)):
                    settings = candidate.drawn(params.sweep.seed, index)
                    derive = variant.derive and get_method(candidate.method).uses_derived_columns(
                        settings, candidate.options
                    )
                    if (key := f"{candidate.name} {settings} {derive}") not in trained:
                        trained[key] = train(data, fresh, candidate, settings, contest.costs, derive)
                    trials[key] = trained[key]
            found[title] = saving(contest, data, trials, variant)
    return found


def kept_savings(out: Path, methods: list[str], third: int, contest: Contest) -> dict[str, float]:
    path = out / f"{contest.name}-{third}-{slug(','.join(methods))}.json"
    if not path.exists():
        write_atomically(path, json.dumps(savings(contest, methods)))
    return json.loads(path.read_text())


def main() -> None:
    default = parse_yaml(params_text("own-data", {}))["study"]["methods"][:-1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--thirds", type=int, default=3, help="How many thirds of each table to hold out in turn.")
    parser.add_argument("--methods", default=",".join(default))
    parser.add_argument("--out", type=Path, default="build/ingredients", help="What is finished here is not redone.")
    arguments = parser.parse_args()
    played = [(third, contest) for third in range(arguments.thirds) for contest in contests(arguments.tables, third)]
    with ProcessPoolExecutor() as pool:
        work = partial(kept_savings, arguments.out, arguments.methods.split(","))
        found = pd.DataFrame(pool.map(work, *zip(*played, strict=True)))
    changes = found.sub(found["the defaults"], axis=0)
    print(pd.DataFrame({"saving": found.mean(), "change": changes.mean(), "standard error": changes.sem()}).round(4))


if __name__ == "__main__":
    main()
