from typing import final

import numpy as np
from numpy.typing import NDArray

from .arrays import Ids

WINDOWS_PER_BATCH: int

@final
class Windower:
    def __init__(
        self,
        ids: Ids,
        sampling: NDArray[np.uint32],
        window: int,
        shrink: bool,
        leftward: bool = True,
        rightward: bool = True,
    ) -> None: ...
    def cut(self, start: int, stop: int, key: int) -> int: ...
    @property
    def words(self) -> memoryview: ...
    @property
    def spans(self) -> memoryview: ...
    @property
    def n_words(self) -> int: ...
    @property
    def n_spans(self) -> int: ...
