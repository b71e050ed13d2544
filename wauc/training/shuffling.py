"""A shuffle that is never stored, for streams whose memory must not grow with their rows."""

import numpy as np

_ROUNDS = 6
# Two odd constants of SplitMix64, which spread a number's bits.
_FIRST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SECOND_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)


def shuffled_positions(indices: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The entries at `indices` of a seeded permutation of range(count).

    A Feistel cipher permutes all numbers of so many bits. A result of `count` or more is enciphered again, until it
    falls within the range: that is known as cycle walking.
    """
    bits = (count - 1).bit_length()
    half_bits = np.uint64(max((bits + 1) // 2, 1))
    keys = np.random.default_rng(seed).integers(2**63, size=_ROUNDS, dtype=np.uint64)
    positions = indices.astype(np.uint64)
    pending = np.arange(len(indices))
    while len(pending):
        positions[pending] = _enciphered(positions[pending], keys, half_bits)
        pending = pending[positions[pending] >= count]
    return positions.astype(np.int64)


def _enciphered(numbers: np.ndarray, keys: np.ndarray, half_bits: np.uint64) -> np.ndarray:
    """Each number of twice `half_bits` bits, after one Feistel round for each key."""
    mask = (np.uint64(1) << half_bits) - np.uint64(1)
    left = numbers >> half_bits
    right = numbers & mask
    for key in keys:
        mixed = (right + key) * _FIRST_MULTIPLIER
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _SECOND_MULTIPLIER
        scrambled_left = left ^ ((mixed >> np.uint64(32)) & mask)
        left, right = right, scrambled_left
    return (left << half_bits) | right
