"""One-pass linear AUC maximisers, for streams. Their memory does not grow with the rows."""

from .learners import FSAUC, OPAUC, PDSG

__all__ = ["FSAUC", "OPAUC", "PDSG"]
