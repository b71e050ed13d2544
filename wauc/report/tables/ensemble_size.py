"""What the ensemble would save with fewer members, or with more."""

from dataclasses import replace

import pandas as pd

from ...comparison.comparison import Comparison
from ...comparison.ensemble import choose_members, takes_weights
from ...comparison.result import Result
from .frames import titled, worth

# Members are chosen among each method's best trial, and this many of the best trials of all.
_BEST_TRIALS = 20


def saving_by_ensemble_size(comparison: Comparison, ensemble: Result) -> pd.DataFrame:
    """The test saving of the ensemble that validation would choose with 1 member, 3, the study's cap, and no cap."""
    study_cap = comparison.params.study.ensemble_size
    logits = {trial: comparison.store.logits(trial)["val"] for trial in _possible_members(comparison)}
    no_cap = max(len(logits), study_cap + 1)
    weighted = takes_weights(comparison.criterion, comparison.data.folds)
    test = comparison.test
    constant_losses = test.losses_always(test.best_constant())

    rows = []
    for cap in sorted({1, min(3, study_cap), study_cap, no_cap}):
        if cap == study_cap:
            name = f"{cap} (yours)"
            capped = ensemble
        else:
            name = "none" if cap == no_cap else str(cap)
            weights = choose_members(logits, comparison.criterion, cap, weighted)
            capped = replace(ensemble, finals=[list(weights)], weights=list(weights.values()))
        losses = comparison.rule(capped).losses(test, comparison.scores(capped)["test"])
        saved = worth(comparison, test.mean(constant_losses - losses), comparison.constant_loss)
        rows.append({"cap": name, "members": len(capped.finals[0])} | saved)
    return titled("What capping the ensemble's size costs", rows)


def _possible_members(comparison: Comparison) -> list[str]:
    records = comparison.records

    def best_first(trials: list[str]) -> list[str]:
        completed = [trial for trial in trials if records[trial].status == "completed"]
        return sorted(completed, key=lambda trial: records[trial].rank)

    searches = [best_first(result.searched) for result in comparison.results]
    best_of_each = [trials[0] for trials in searches if trials]
    best_of_all = best_first([trial for trials in searches for trial in trials])[:_BEST_TRIALS]
    return best_of_each + best_of_all
