"""How many trials a study has, going by its settings alone."""

import json
import math
from typing import TYPE_CHECKING

from wauc.common.messages import counted, spoken_time
from wauc.comparison.result import ENSEMBLE
from wauc.methods import get_method
from wauc.settings.schema import Params
from wauc.sweep.policies import policy_class

from ..study.study import Study

if TYPE_CHECKING:
    from wauc.sweep.candidates import Candidate


def describe_size(study: Study, with_files: bool) -> str:
    """A sentence with the number of trials. An ensemble's further seeds and the refit depend on results, and are extra.

    Without files, a method that needs the user's module or a backbone is taken to use all of its trials.
    """
    params = study.params
    sweep = params.sweep
    if sweep.time_budget:
        budget = spoken_time(sweep.time_budget)
        return f"The study has as many trials as fit in {budget}, up to {sweep.trials} a method."
    trials = 0
    is_exact = policy_class(sweep).counts_ahead
    for dataset in study.datasets:
        rows = study.candidates(dataset, with_files)
        unread_rows = 0 if with_files else _rows_beyond(params, rows)
        searched = _distinct_settings(params, rows) + unread_rows * sweep.trials
        further_seeds = (len(rows) + unread_rows) * (params.study.seeds - 1)
        trials += len(params.study.costs) * (searched + further_seeds)
        if unread_rows:
            is_exact = False
    size = counted(trials, "trial") if is_exact else f"up to {counted(trials, 'trial')}"
    return f"The study has {size}, on {counted(len(study.datasets), 'dataset')}."


def _distinct_settings(params: Params, rows: list["Candidate"]) -> int:
    """How many trials these rows search. A draw that comes again, even in another row, is the same trial."""
    if params.sweep.search != "random":
        return len(rows) * params.sweep.trials
    distinct = set()
    for row in rows:
        method = get_method(row.method)
        for index in range(params.sweep.trials):
            settings = method.active_settings(row.drawn(params.sweep.seed, index))
            distinct.add((row.method, row.options, json.dumps(settings, sort_keys=True, default=repr)))
    return len(distinct)


def _rows_beyond(params: Params, rows: list["Candidate"]) -> int:
    """How many rows `study.methods` makes beside these."""
    names = set(params.study.methods) - {ENSEMBLE} - {row.family for row in rows}
    varied = [params.recipes[name].vary if name in params.recipes else {} for name in names]
    return sum(math.prod(map(len, settings.values())) for settings in varied)
