"""The types of the arguments that a model takes from its user."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..decisions.cost_sets import CostSet


class ArrowTable(Protocol):
    """A table that speaks Arrow, as those of pyarrow and polars do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Table = pd.DataFrame | ArrowTable
# A table or an array of features; or images, as an array or as their paths.
RowsLike = Table | np.ndarray | Sequence[str | Path]
# A specification such as "miss=300,alarm=60", a cost set, equally likely costs, or a cost table.
CostsLike = str | float | CostSet | np.ndarray | Sequence[float] | Table | Mapping[Any, Mapping[Any, str | float]]
# One limit such as "2%" or 50; or the limits of several actions, as a list or by the action's name.
CapacityLike = str | float | Sequence[str] | Mapping[str, str | float]
