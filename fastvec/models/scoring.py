"""The log probability of sentences under the hierarchical softmax."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .._core.arrays import Counts, Floats
from .._core.tables import huffman_tree


def log_probabilities(
    sentences: Iterable[list[int]],
    vectors: Floats,
    nodes: Floats,
    counts: Counts,
    reach: Sequence[int],
    skipgram: bool,
    mean: bool,
) -> Iterator[float]:
    """For each list of rows, the sum of log P(word | h) over its words, with whole windows.

    h is each context word's vector in turn for skip-gram, and their mean or sum for CBOW.
    The context lies within `reach` words to the left and to the right.
    """
    starts, turns, _ = huffman_tree(counts)
    for rows in sentences:
        total = 0.0
        for i, row in enumerate(rows):
            hidden = vectors[rows[max(i - reach[0], 0) : i] + rows[i + 1 : i + 1 + reach[1]]]
            if not len(hidden):
                continue
            if not skipgram:
                hidden = hidden.mean(axis=0) if mean else hidden.sum(axis=0)
            path, branches = np.divmod(turns[starts[row] : starts[row + 1]], 2)
            total -= np.logaddexp(0, hidden @ nodes[path].T * (1 - 2.0 * branches)).sum()
        yield total
