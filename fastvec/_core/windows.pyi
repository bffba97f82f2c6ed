import numpy as np
from numpy.typing import NDArray

from .arrays import Ids

WINDOWS_PER_BATCH: int

def windows(
    ids: Ids,
    start: int,
    stop: int,
    sampling: NDArray[np.uint32],
    window: int,
    shrink: bool,
    key: int,
    leftward: bool = True,
    rightward: bool = True,
) -> tuple[Ids, Ids]: ...
