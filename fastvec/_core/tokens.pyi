from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .arrays import Counts, Ids

@disjoint_base
class TokenTable:
    @property
    def size(self) -> int: ...
    def add_text(self, text: bytes) -> Ids: ...
    def add_integers(self, values: NDArray[np.uint64], lengths: Counts) -> Ids: ...
    def absorb(self, other: TokenTable) -> Ids: ...
    def text_since(self, first: int) -> bytes: ...
    def integers_since(self, first: int) -> NDArray[np.uint64]: ...

@disjoint_base
class ObjectTable:
    def __init__(
        self,
        as_list: Callable[[Any, int], list[Any]],
        as_key: Callable[[Any, int], str | int],
    ) -> None: ...
    def add_sentences(
        self, sentences: Iterator[Any], enough: int
    ) -> tuple[Ids, list[str | int]]: ...
