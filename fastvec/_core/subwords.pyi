from typing import final

import numpy as np
from numpy.typing import NDArray

from .arrays import Counts, Floats, Ids

def hash_words(words: list[bytes], min_n: int, max_n: int, bucket: int) -> tuple[Counts, Ids]: ...

@final
class BucketMap:
    def __init__(self, buckets: Ids, numbers: Ids) -> None: ...
    def translate(self, buckets: Ids) -> None: ...

def without_repeats(starts: Counts, items: Ids, distinct: int) -> tuple[Counts, Ids, Floats]: ...
def compose(
    word_matrix: NDArray[np.uint8],
    own: Counts,
    ngram_matrix: NDArray[np.uint8],
    starts: Counts,
    rows: Ids,
    out: Floats,
) -> None: ...
def read_entries(data: bytes, most: int) -> tuple[list[bytes], bytes, int]: ...
