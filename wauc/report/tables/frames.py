"""What the report's further tables share. Each is a data frame, with its title in `attrs`."""

from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison

# A comparison's further tables, by name.
Details = dict[str, pd.DataFrame]
# The columns that are shown as percentages.
SHARE_COLUMNS = ("flagged", "precision", "recall", "share", "share saved", "share lost")


def titled(title: str, rows: list[dict[str, Any]], whole: bool = False) -> pd.DataFrame:
    """A data frame of these rows, with its title. Unless it must be shown `whole`, a report cuts a long one short."""
    frame = pd.DataFrame(rows)
    frame.attrs["title"] = title
    if whole:
        frame.attrs["whole"] = True
    return frame


def worth(comparison: Comparison, per_row: float, total: float, verb: str = "saved") -> dict[str, float]:
    """One column for what is saved or lost per row: in money per 1,000 rows, or else as a share of the `total`."""
    if comparison.costs.in_money:
        return {f"{verb} per 1,000 rows": 1000 * per_row}
    return {f"share {verb}": per_row / (total or np.nan)}
