"""How many trials a study has, going by its settings alone."""

import math

from wauc.common.messages import counted, spoken_time
from wauc.comparison.result import ENSEMBLE
from wauc.methods import get_method
from wauc.settings.schema import Params
from wauc.sweep.candidates import Candidate, most_trials
from wauc.sweep.grid import settings_text
from wauc.sweep.policies import policy_class

from ..study.study import Study


def describe_size(study: Study, with_files: bool) -> str:
    """A sentence with the number of trials. An ensemble's further seeds and the refit depend on results, and are extra.

    Without files, a method that needs the user's module or a backbone is taken to use all of its trials.
    """
    params = study.params
    sweep = params.sweep
    if sweep.time_budget:
        budget = spoken_time(sweep.time_budget)
        most = "each method's whole grid" if sweep.search == "grid" else f"{sweep.trials} a method"
        return f"The study has as many trials as fit in {budget}, up to {most}."
    trials = 0
    is_exact = policy_class(sweep).counts_ahead
    for dataset in study.datasets:
        rows = study.candidates(dataset, with_files)
        unread_rows = {} if with_files else _rows_beyond(params, rows)
        searched = _distinct_settings(params, rows)
        searched += sum(count * most_trials(params, name) for name, count in unread_rows.items())
        further_seeds = (len(rows) + sum(unread_rows.values())) * (params.study.seeds - 1)
        trials += len(params.study.costs) * (searched + further_seeds)
        if unread_rows:
            is_exact = False
    size = counted(trials, "trial") if is_exact else f"up to {counted(trials, 'trial')}"
    return f"The study has {size}, on {counted(len(study.datasets), 'dataset')}."


def _distinct_settings(params: Params, rows: list[Candidate]) -> int:
    """How many trials these rows search. A draw that comes again, even in another row, is the same trial."""
    if params.sweep.has_searcher:
        return len(rows) * params.sweep.trials
    distinct = set()
    for row in rows:
        method = get_method(row.method)
        for index in range(row.trial_count(params.sweep.trials)):
            settings = method.active_settings(row.drawn(params.sweep.seed, index))
            distinct.add((row.method, row.options, settings_text(settings)))
    return len(distinct)


def _rows_beyond(params: Params, rows: list[Candidate]) -> dict[str, int]:
    """How many rows each name in `study.methods` makes, for the names that have none of these rows."""
    names = set(params.study.methods) - {ENSEMBLE} - {row.family for row in rows}
    varied = {name: params.recipes[name].vary if name in params.recipes else {} for name in names}
    return {name: math.prod(map(len, settings.values())) for name, settings in varied.items()}
