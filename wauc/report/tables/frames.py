"""What the report's further tables share. Each is a data frame, with its title in `attrs`."""

from typing import Any

import numpy as np
import pandas as pd

from ...comparison.comparison import Comparison

# By name.
Details = dict[str, pd.DataFrame]
SHARE_COLUMNS = ("flagged", "precision", "recall", "share", "share saved", "share lost")


def titled(title: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    frame.attrs["title"] = title
    return frame


def worth(comparison: Comparison, per_row: float, whole: float, verb: str = "saved") -> dict[str, float]:
    """A loss per row in money, or else as a share of `whole`."""
    if comparison.costs.in_money:
        return {f"{verb} per 1,000 rows": 1000 * per_row}
    return {f"share {verb}": per_row / (whole or np.nan)}
