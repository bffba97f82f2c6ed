"""Chooses the rows that each worker keeps its own copy of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import targets
from .._core.arrays import Floats


def replicas(
    matrix: Floats, dim: int, touches: NDArray[Any], hot_rows: int, workers: int
) -> list[Any]:
    """A view of `matrix` for each worker. `touches` says how often training visits each row."""
    count = min(hot_rows, len(matrix)) if workers > 1 else 0
    hot = np.sort(np.argpartition(-touches, count - 1)[:count]).astype(np.int32)
    slots = np.full(len(matrix), -1, np.int32)
    slots[hot] = np.arange(count)
    return [targets.kernel().Replica(matrix, dim, hot, slots) for _ in range(workers)]
