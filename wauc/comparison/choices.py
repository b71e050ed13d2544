"""Chooses the winner of a comparison, from the validation scores of each result's final trials."""

from collections.abc import Mapping

import numpy as np

from .criterion import Criterion
from .ensemble import blend, member_calibrations
from .record import Record
from .result import Result
from .store import TrialStore

# Means over seeds are rounded to this many decimals, so that equal results tie.
_DECIMALS = 12


def choose_winner(
    results: list[Result], records: Mapping[str, Record], store: TrialStore, criterion: Criterion
) -> Result | None:
    """The result with the least validation objective, or None if none has a completed trial.

    It sets each result's `validation`. AUC breaks ties, and then the order of the results.
    """
    ranks: dict[Result, tuple[bool, float, float]] = {}
    for result in results:
        seed_ranks = []
        is_unsound = False
        for members in result.finals:
            statuses = {records[trial].status for trial in members}
            # Settings that diverge on another seed are not ones to recommend.
            is_unsound |= not statuses <= {"completed", "unfinished"}
            if statuses == {"completed"} and not result.beaten:
                seed_ranks.append(_rank(members, result.weights, records, store, criterion))
        if seed_ranks:
            objective, negative_auc = np.mean(seed_ranks, axis=0).round(_DECIMALS)
            result.validation = float(objective)
            ranks[result] = (is_unsound, objective, negative_auc)
    return min(ranks, key=lambda result: ranks[result], default=None)


def _rank(
    members: list[str], weights: list[float], records: Mapping[str, Record], store: TrialStore, criterion: Criterion
) -> tuple[float, float]:
    """The objective and the negative AUC of one trial, or of a blend of several. Lower is better."""
    if len(members) == 1:
        return records[members[0]].rank
    logits = [store.logits(trial)["val"] for trial in members]
    calibrations = member_calibrations(criterion.validation, logits)
    metrics = criterion(blend(calibrations, logits, weights))
    return metrics["objective"], -metrics["auc"]
