"""Scores and decides new rows, and explains each decision."""

# A logged MLflow model carries its own loader, which runs against this library if that is imported already. The loaders
# of earlier releases take `Scoring` from here, and read its `tally.unreadable`.
from .request import Scoring

__all__ = ["Scoring"]
