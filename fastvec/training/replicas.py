"""Each worker's own copies of the frequent rows, and the rule that merges them back.

While one worker trains a round, the others move the same rows. If a row is far from settled,
their changes should be summed, as if they had taken turns. If one round is enough to settle it,
each worker has made the whole correction alone: a sum overshoots, and soon diverges, so the
changes should be averaged. One row is usually both, in different directions.

A row's loss curves as SLOPE * sum(x x^T) over the rows x of the other matrix that it meets. So in
a direction where the mean of x x^T has the eigenvalue e, the others' work settles the row
alpha * SLOPE * e * load times over, and a change is divided by that: by 1 at least, a sum, and
at most by the number of workers, a mean. Embeddings have one eigenvalue far above the rest, that
of their common direction. It is treated alone, and the second stands for all the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import targets
from .._core.arrays import Floats, padded
from .._core.machine import require_memory

SLOPE = 0.3  # the sigmoid's is at most 1/4; the rest is a margin
REST = 0.6  # most directions are flatter than the second; 0.2 lets 32 workers oscillate
# Workers in lockstep are one round out of date, not two, so they settle with steps twice as long.
# They also damp every row, and SLOPE would then cost 16 of them 0.025 of the similarity.
LOCKSTEP_SLOPE, LOCKSTEP_REST = 0.125, 1.0


def replicas(
    matrix: Floats, dim: int, loads: NDArray[Any], hot_rows: int, workers: int, claim: bool
) -> list[Any]:
    """A view of `matrix` for each worker.

    A row's load is the weight of the scores that it takes part in, over one round of each of
    the other workers.
    """
    count = min(hot_rows, len(loads)) if workers > 1 else 0
    require_memory(
        8 * count * padded(dim) * workers, "each worker's copy of the rows", "lower workers"
    )
    hot = np.sort(np.argpartition(-loads, count - 1)[:count]).astype(np.int32)
    arguments = matrix, dim, hot, loads.astype(np.float32), claim and workers > 1
    return [targets.kernel().Replica(*arguments) for _ in range(workers)]


def merger(
    inputs: Any, outputs: Sequence[Any], workers: int, lockstep: bool, *composition: Any
) -> Any:
    """What merges one worker's views, or None if it works alone."""
    if workers == 1:
        return None
    damping = (LOCKSTEP_SLOPE, LOCKSTEP_REST) if lockstep else (SLOPE, REST)
    return targets.kernel().Merger(inputs, outputs, *damping, workers, *composition)
