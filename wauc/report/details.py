"""More about a comparison's winner: under other capacities, by period, by column, and with fewer members."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..comparison.comparison import Comparison
from ..comparison.ensemble import choose_members, takes_weights
from ..comparison.result import ENSEMBLE, SCORECARD, Result
from ..data.calendar_periods import period_starts
from ..data.splitting.sampling import weighted_sample
from ..data.typed import split_columns
from ..decisions.pricing import PricedRows
from ..deploy.export import model_as_tested
from ..models.fitted import split_folds
from .purpose import Purpose
from .tables.actions import decision_details
from .tables.frames import Details, titled, worth
from .tables.live import live_decisions
from .tables.scorecard import scorecard_points
from .tables.segments import in_words, segment_figures

# Bounds on the work of shuffling columns.
_MOST_COLUMNS, _SCORED_ROWS, _REPEATS = 100, 60_000, 5
_POOL = 20


def details(comparison: Comparison, purpose: Purpose = Purpose.DECISION) -> Details:
    """A study of methods does without the tables that restate the saving as `predict` would make it."""
    winner = comparison.winner
    if not winner or comparison.constant_loss <= 0:
        return {}
    is_decision, costs = purpose is Purpose.DECISION, comparison.costs
    found = decision_details(comparison, winner) if is_decision or costs.limits or not costs.is_binary else {}
    if (live := live_decisions(comparison, winner)) is not None:
        found["live"] = live
    if segments := segment_figures(comparison):
        found["segments"] = in_words(
            "The test rows by segment", segments, ("column", "group", "rows"), comparison.costs.in_money
        )
    for card in (result for result in comparison.measured if result.method == SCORECARD):
        if (points := scorecard_points(comparison, card)) is not None:
            found[card.name] = points
    if comparison.data.roles.time:
        found["periods"] = _periods(comparison, winner)
    if comparison.data.is_typed:
        found["columns"] = _columns(comparison, winner)
        for result in comparison.measured:
            if is_decision and result.method == ENSEMBLE:
                found["ensemble_size"] = _sizes(comparison, result)
    return found


def _periods(comparison: Comparison, winner: Result) -> pd.DataFrame:
    roles, test = comparison.data.roles, comparison.test
    times = comparison.data.column("test", roles.time)
    starts, periods = period_starts(times, roles.day == roles.time)
    decisions = winner.rule.decide(test, winner.scores["test"])
    constant, lost, rows = test.losses_always(test.best_constant()), test.losses(decisions), []
    for period, start in enumerate(starts):
        within = replace(test, weights=(periods == period) * (1.0 if test.weights is None else test.weights))
        size, saved = within.total(np.ones(len(times))), within.total(constant - lost)
        if size:
            gain = {"share saved": saved / (within.total(constant) or np.nan)}
            if comparison.costs.in_money:
                gain = {"saved": saved}
            load = within.workload(decisions) if comparison.costs.is_binary else {}
            rows.append({"from": start, "rows": round(size)} | gain | load)
    return titled("Saving by period", rows)


def _columns(comparison: Comparison, winner: Result) -> pd.DataFrame:
    """What each column is worth to the last fold's models, which never saw a test row. Costs keep the true amounts."""
    model, schema = model_as_tested(comparison, winner), comparison.data.schema
    assert schema is not None
    model = replace(model, members=[replace(member, arrays=split_folds(member.arrays)[-1]) for member in model.members])
    random, rows = np.random.default_rng(0), comparison.data.array("test", "x")
    chosen = list(range(len(schema.columns)))
    if len(chosen) > _MOST_COLUMNS:
        filled = np.nan_to_num(schema.measure(rows))
        scores = winner.scores["test"]
        scores = scores if scores.ndim == 1 else scores[:, scores.var(axis=0).argmax()]
        centred = scores - scores.mean()
        chosen = np.argsort(-np.abs(centred @ filled) / (filled.std(axis=0) + 1e-12))[:_MOST_COLUMNS].tolist()
    some, test = _sample(comparison.test, _SCORED_ROWS // len(chosen), random)
    rows, repeats = rows[some], min(max(_SCORED_ROWS // (len(chosen) * len(some)), 1), _REPEATS)
    whole, losses = test.mean(model.rule.losses(test, model.scores(rows))), {}
    for at in chosen:
        shuffled = np.tile(rows, repeats)
        values = split_columns(shuffled)[at]
        values[:] = random.permutation(values)
        lost = [test.mean(model.rule.losses(test, scores)) for scores in np.split(model.scores(shuffled), repeats)]
        losses[schema.columns[at].name] = float(np.mean(lost) - whole)
    found = [
        {"column": schema.headers.get(name, name)} | worth(comparison, losses[name], comparison.constant_loss, "lost")
        for name in sorted(losses, key=losses.__getitem__, reverse=True)
    ]
    return titled("What is lost without each column (its values shuffled)", found)


def _sample(rows: PricedRows, size: int, random: np.random.Generator) -> tuple[np.ndarray, PricedRows]:
    """Some of the rows, rare and heavy ones first, with weights that make them stand for all."""
    some, weights = weighted_sample(rows.labels, np.ones(len(rows), bool), size, random, rows.weights)
    return some, rows.sample(some, weights)


def _sizes(comparison: Comparison, ensemble: Result) -> pd.DataFrame:
    """What the ensemble would save, as validation would choose it under other caps."""
    records, cap, test = comparison.records, comparison.params.study.ensemble_size, comparison.test

    def ranked(trials: list[str]) -> list[str]:
        return sorted((own for own in trials if records[own].status == "completed"), key=lambda own: records[own].rank)

    searches = [ranked(result.searched) for result in comparison.results]
    best = [trials[0] for trials in searches if trials] + ranked([own for trials in searches for own in trials])[:_POOL]
    pool = {trial: comparison.store.logits(trial)["val"] for trial in best}
    criterion, constant, rows = comparison.criterion, test.losses_always(test.best_constant()), []
    for size in sorted({1, min(3, cap), cap, max(len(pool), cap + 1)}):
        capped = ensemble
        if size != cap:
            weights = choose_members(pool, criterion, size, takes_weights(criterion, comparison.data.folds))
            capped = replace(ensemble, finals=[list(weights)], weights=list(weights.values()))
        saved = test.mean(constant - comparison.rule(capped).losses(test, comparison.scores(capped)["test"]))
        name = "none" if size > cap else str(size)
        row = {"cap": f"{name} (yours)" if size == cap else name, "members": len(capped.finals[0])}
        rows.append(row | worth(comparison, saved, comparison.constant_loss))
    return titled("What capping the ensemble's size costs", rows)
