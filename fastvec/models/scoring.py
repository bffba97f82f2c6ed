"""The log probability of sentences under the hierarchical softmax."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._core.arrays import Counts, Floats
from .._core.tables import huffman_tree


def log_probabilities(
    sentences: Iterable[list[int]],
    vectors: Floats,
    nodes: Floats,
    counts: Counts,
    window: int,
    skipgram: bool,
    mean: bool,
) -> Iterator[float]:
    """For each list of rows, the sum of log P(word | h) over its words, with whole windows.

    h is each context word's vector in turn for skip-gram, and their mean or sum for CBOW.
    """
    starts, turns, _ = huffman_tree(counts)
    for rows in sentences:
        total = 0.0
        for i, row in enumerate(rows if len(rows) > 1 else ()):
            hidden = vectors[rows[max(i - window, 0) : i] + rows[i + 1 : i + 1 + window]]
            if not skipgram:
                hidden = hidden.mean(axis=0) if mean else hidden.sum(axis=0)
            path, branches = np.divmod(turns[starts[row] : starts[row + 1]], 2)
            total -= np.logaddexp(0, hidden @ nodes[path].T * (1 - 2.0 * branches)).sum()
        yield total
