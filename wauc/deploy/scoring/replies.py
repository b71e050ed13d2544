"""What a served model adds to its reply, as its warnings do not reach its caller."""

import numpy as np

from ...data.columns.base import UNREADABLE
from .request import Scoring


def doubts_by_row(scoring: Scoring, rows: int) -> dict[str, np.ndarray]:
    """The column `warning`, with each row's own doubts first; and, if any cell could not be read, `unreadable`."""
    doubts: list[list[str]] = [[] for _ in range(rows)]
    unreadable: list[list[str]] = [[] for _ in range(rows)]
    for (header, problem), doubtful in scoring.tally.doubtful_rows.items():
        for row in doubtful.tolist():
            doubts[row].append(f"{header}: a row {problem}")
            if problem.startswith(UNREADABLE):
                unreadable[row].append(header)
    shared = [*scoring.shared_warnings(), *scoring.model.doubts]
    columns = {"warning": np.array([" | ".join([*of_row, *shared]) for of_row in doubts], object)}
    if any(unreadable):
        columns["unreadable"] = np.array([", ".join(headers) for headers in unreadable], object)
    return columns
