"""`wauc evaluate`: the metrics of any model's scores in a file."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from wauc.metrics import evaluate, optimal_thresholds

from ..common.messages import say
from ..config.datasets import Dialect
from ..data.costing import Costing, RowCosts, read_cost_set
from ..data.table.cost_file import read_amounts
from ..data.table.labels import read_labels
from ..data.table.numbers import read_numbers
from ..data.table.reader import read_table
from ..records.decisions import Policy, Priced


def evaluate_file(
    path: Path, validation: Path | None, label: str, score: str, positive: list[str], spec: str, dialect: Dialect
) -> dict[str, Any]:
    """Thresholds are fitted on `validation`, or else on the file's own rows."""
    per_row = RowCosts.parse(spec)
    costing = None if per_row else Costing(spec, read_cost_set(spec, Path(spec)))
    parts = []
    for file in dict.fromkeys((validation or path, path)):
        sheet = read_table(file, dialect, [label, score])
        labels, scores = read_labels(sheet, label, positive).astype(np.int8), read_numbers(sheet, score)
        sheet.require(score, ~np.isnan(scores), "{} is no score. Fill it in, or remove the row")
        columns = partial(read_amounts, sheet)
        if costing is None:
            assert per_row is not None
            costing = Costing(spec, per_row.as_cost_set(columns, len(sheet), 50), per_row)
        parts.append((Priced(costing, labels, per_row.amounts(columns, len(sheet)) if per_row else None), scores))
        for note in sheet.notes:
            say(note)
    (fitting, fitting_scores), (rows, scores) = parts[0], parts[-1]
    costs = rows.costing.costs
    say(f"Costs: {rows.costing.describe()}")
    metrics = asdict(evaluate(rows.labels, scores, costs, optimal_thresholds(fitting.labels, fitting_scores, costs)))
    if min(scores.min(), fitting_scores.min()) < 0 or max(scores.max(), fitting_scores.max()) > 1:
        say("Some scores lie outside [0, 1], where WAUC is not defined.")
        # Calibration takes scores in [0, 1], and any rising map keeps the decisions.
        centre, spread = fitting_scores.mean(), fitting_scores.std() or 1
        fitting_scores, scores = (expit((it - centre) / spread / 4) for it in (fitting_scores, scores))
    if rows.costing.in_money:
        lost = float(Policy.fit(fitting, fitting_scores, "empirical").row_losses(rows, scores).sum())
        metrics |= {"money_lost": lost, "money_saved": float(rows.constant_losses().sum()) - lost}
    if validation is None:
        say("The thresholds were fitted on these same rows, which flatters the cost. See --validation.")
    return metrics | {"rows": len(scores), "positives": int(rows.labels.sum())}
