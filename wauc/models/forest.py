"""A forest as plain arrays, and scoring from them. scikit-learn can store its own forests only by pickling them.

The arrays hold the nodes of all trees, end to end:

    roots         each tree's first node
    left, right   a split's children
    feature       the feature that a split tests. It is negative for a leaf
    value         a split's threshold, at or below which a row goes left; or a leaf's share of positives
    blank_left    whether a split sends a missing value left
    shares        only with more than two classes: each leaf's shares, as (leaves, classes)
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

# A walk is one row going down one tree. These two keep the arrays of the walks in the CPU's cache.
_ROWS_AT_A_TIME = 2048
_WALKS_AT_A_TIME = 16_384
# The walks that have reached a leaf are dropped after every so many levels.
_LEVELS_A_ROUND = 4


def forest_arrays(trees: "Sequence[Tree]", classes: int) -> dict[str, np.ndarray]:
    """The arrays that stand for some of scikit-learn's fitted trees."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    left = []
    right = []
    values = []
    leaf_shares = []
    for root, tree in zip(roots, trees, strict=True):
        is_leaf = tree.feature < 0
        shares = tree.value[:, 0]  # (nodes, classes)
        left.append(root + tree.children_left)
        right.append(root + tree.children_right)
        values.append(np.where(is_leaf, shares[:, 1], tree.threshold))
        if classes > 2:
            leaf_shares.append(shares[is_leaf])
    arrays = {
        "roots": roots.astype(np.int32),
        "left": np.concatenate(left).astype(np.int32),
        "right": np.concatenate(right).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        "value": np.concatenate(values),
        "blank_left": np.concatenate([tree.missing_go_to_left for tree in trees]).astype(bool),
    }
    if classes > 2:
        arrays["shares"] = np.concatenate(leaf_shares, dtype=np.float32)
    return arrays


def vote_logits(vote_shares: np.ndarray, voters: int) -> np.ndarray:
    """Logits from the shares of a forest's votes: the positives' as (rows,), or all as (rows, classes).

    One more vote, shared evenly among the classes, keeps a unanimous forest's logits finite.
    """
    if vote_shares.ndim == 2:
        _, classes = vote_shares.shape
        return np.log((vote_shares * voters + 1 / classes) / (voters + 1))
    return logit((vote_shares * voters + 0.5) / (voters + 1))


class StoredForest:
    """Scores rows from `forest_arrays`, by walking many rows down many trees in step.

    A step of a walk has no branch, thanks to two devices. A leaf leads to itself. And each feature of a row has two
    cells: the first as it is, so that a missing value goes right, and the second with -inf, so that it goes left.
    """

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._roots = arrays["roots"].astype(np.intp)
        self._is_leaf = arrays["feature"] < 0
        self._thresholds = _rounded_down_to_float32(arrays["value"])
        # The cell of a row that each node tests.
        self._tested_cells = np.where(self._is_leaf, 0, 2 * arrays["feature"] + arrays["blank_left"]).astype(np.intp)
        # A node's right child is at 2 * node, and its left child comes next.
        nodes = np.arange(len(self._is_leaf))
        self._children = np.where(self._is_leaf, nodes, [arrays["right"], arrays["left"]]).T.ravel()
        # With two classes the shares are by node. With more they are by leaf, and the leaves need numbering.
        self._shares = arrays.get("shares", arrays["value"])
        self._leaf_numbers = np.cumsum(self._is_leaf) - 1 if "shares" in arrays else None

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """From float32 (rows, features) to (rows,), or with more than two classes to (rows, classes)."""
        chunks = np.array_split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))
        vote_shares = np.concatenate([self._vote_shares(chunk) for chunk in chunks])
        return vote_logits(vote_shares, len(self._roots))

    def _vote_shares(self, rows: np.ndarray) -> np.ndarray:
        """The mean over the trees of the shares in each row's leaf."""
        row_count, feature_count = rows.shape
        tree_count = len(self._roots)
        cells = np.stack([rows, np.where(np.isnan(rows), -np.inf, rows)], axis=2).ravel()
        row_starts = 2 * feature_count * np.arange(row_count)
        group_count = min(row_count * tree_count // _WALKS_AT_A_TIME + 1, tree_count)

        votes_by_group = []
        for roots in np.array_split(self._roots, group_count):
            leaves = self._walk(cells, row_starts, roots)
            if self._leaf_numbers is not None:
                leaves = self._leaf_numbers.take(leaves)
            votes_by_group.append(self._shares.take(leaves, axis=0).sum(axis=0))
        return np.sum(votes_by_group, axis=0, dtype=float) / tree_count

    def _walk(self, cells: np.ndarray, row_starts: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """The leaf that each row reaches from each root, as (roots, rows). `row_starts` index `cells`."""
        # For each walk that is still going: its number, its node, and where its row's cells start.
        walks = np.arange(len(roots) * len(row_starts))
        nodes = roots.repeat(len(row_starts))
        starts = np.tile(row_starts, len(roots))
        leaves = np.empty_like(nodes)
        while len(walks):
            for _ in range(_LEVELS_A_ROUND):
                goes_left = cells.take(starts + self._tested_cells.take(nodes)) <= self._thresholds.take(nodes)
                nodes = self._children.take(2 * nodes + goes_left)
            leaves[walks] = nodes
            unfinished = np.flatnonzero(~self._is_leaf.take(nodes))
            walks = walks.take(unfinished)
            nodes = nodes.take(unfinished)
            starts = starts.take(unfinished)
        return leaves.reshape(len(roots), len(row_starts))


def _rounded_down_to_float32(thresholds: np.ndarray) -> np.ndarray:
    """Thresholds that split float32 values just as the float64 ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
