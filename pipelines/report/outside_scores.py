"""`wauc evaluate`: the metrics of any model's scores in a file."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from wauc.common.messages import say
from wauc.data.costs import Costs, RowCosts, read_cost_set
from wauc.data.table.cost_file import read_amounts
from wauc.data.table.labels import read_labels
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.decisions.priced import Priced, saving
from wauc.decisions.rule import DecisionRule
from wauc.metrics import evaluate, optimal_thresholds
from wauc.settings.datasets import Dialect


def evaluate_file(
    path: Path, validation: Path | None, label: str, score: str, positive: list[str], spec: str, dialect: Dialect
) -> dict[str, Any]:
    """Thresholds are fitted on `validation`, or else on the file's own rows."""
    per_row = RowCosts.parse(spec)
    costs = None if per_row else Costs(spec, read_cost_set(spec, Path(spec)))
    parts = []
    for file in dict.fromkeys((validation or path, path)):
        sheet = read_table(file, dialect, [label, score])
        labels, scores = read_labels(sheet, label, positive).astype(np.int8), read_numbers(sheet, score)
        sheet.require(score, ~np.isnan(scores), "{} is no score. Fill it in, or remove the row")
        columns = partial(read_amounts, sheet)
        if costs is None:
            assert per_row is not None
            costs = Costs(spec, per_row.as_cost_set(columns, len(sheet), 50), per_row)
        parts.append((Priced(costs, labels, per_row.amounts(columns, len(sheet)) if per_row else None), scores))
        for note in sheet.notes:
            say(note)
    (fitting, fitting_scores), (rows, scores) = parts[0], parts[-1]
    values = rows.costs.values
    say(f"Costs: {rows.costs.describe()}")
    metrics = asdict(evaluate(rows.labels, scores, values, optimal_thresholds(fitting.labels, fitting_scores, values)))
    if min(scores.min(), fitting_scores.min()) < 0 or max(scores.max(), fitting_scores.max()) > 1:
        say("Some scores lie outside [0, 1], where WAUC is not defined.")
        # Calibration takes scores in [0, 1], and any rising map keeps the decisions.
        centre, spread = fitting_scores.mean(), fitting_scores.std() or 1
        fitting_scores, scores = (expit((it - centre) / spread / 4) for it in (fitting_scores, scores))
    if rows.costs.in_money:
        lost = DecisionRule.fit(fitting, fitting_scores, "empirical").informed_losses(rows, scores)
        constant = rows.constant_losses()
        metrics |= {"money_lost": float(lost.sum()), "money_saved": float(constant.sum() - lost.sum())}
        metrics["savings"] = saving(lost, constant)
    if validation is None:
        say("The thresholds were fitted on these same rows, which flatters the cost. See --validation.")
    return metrics | {"rows": len(scores), "positives": int(rows.labels.sum())}
