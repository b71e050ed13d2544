"""What an analysis gives back."""

from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure


@dataclass
class Finding:
    rows: list[dict[str, Any]] = field(default_factory=list)
    plots: dict[str, Figure] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
