import numpy as np
from numpy.typing import NDArray

from .arrays import Counts

def alias_table(probabilities: NDArray[np.float64]) -> NDArray[np.uint32]: ...
def huffman_tree(counts: Counts) -> tuple[Counts, NDArray[np.uint32], Counts]: ...
