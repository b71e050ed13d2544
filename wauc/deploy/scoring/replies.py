"""What a served model adds to its reply, as its warnings do not reach its caller."""

import numpy as np

from .request import Scoring


def doubts_by_row(scoring: Scoring, rows: int) -> dict[str, np.ndarray]:
    """The column `warning`, with each row's own doubts first; and, if any cell could not be read, `unreadable`."""
    row_doubts: list[list[str]] = [[] for _ in range(rows)]
    for doubt, doubtful_rows in scoring.tally.doubtful_rows.items():
        for row in doubtful_rows.tolist():
            row_doubts[row].append(f"{doubt.header}: a row {doubt.problem}")
    shared_doubts = [*scoring.shared_warnings(), *scoring.model.doubts]
    columns = {"warning": np.array([" | ".join([*doubts, *shared_doubts]) for doubts in row_doubts], object)}
    unreadable = scoring.tally.unreadable
    if unreadable:
        columns["unreadable"] = np.array([", ".join(unreadable.get(row, [])) for row in range(rows)], object)
    return columns
