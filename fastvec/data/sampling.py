"""The distributions that training draws from."""

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Counts, Ids


def keep_probabilities(counts: Counts, sample: float) -> NDArray[np.float64]:
    """A word of frequency x is kept with probability (sqrt(x/t) + 1) * t/x, where t = `sample`.

    As in gensim, 0 keeps every word, and a `sample` of 1 or more is a count, not a frequency.
    """
    if not sample:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    ratio = np.maximum(counts, 1) / threshold
    return np.asarray(np.minimum((np.sqrt(ratio) + 1) / ratio, 1.0))


def sampling_table(rows: Ids, keep: NDArray[np.float64]) -> NDArray[np.uint32]:
    """For each corpus id: (its row, 2^31 times the chance that an occurrence is kept)."""
    table, known = np.zeros((len(rows), 2), np.uint32), np.flatnonzero(rows >= 0)
    table[known, 0], table[known, 1] = rows[known], keep[rows[known]] * 2**31
    return table


def noise_distribution(counts: Counts, exponent: float) -> NDArray[np.float64]:
    """P(w) is proportional to count(w)^exponent. Logarithms keep any exponent finite."""
    logs = exponent * np.log(np.maximum(counts, 1))
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
