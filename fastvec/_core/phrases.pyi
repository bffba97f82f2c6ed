from collections.abc import Callable, Collection, Iterator
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .arrays import Ids
from .tokens import TokenList

NODE: np.dtype[np.void]

def original_scorer(
    worda_count: float,
    wordb_count: float,
    bigram_count: float,
    len_vocab: float,
    min_count: float,
    corpus_word_count: float,
) -> float: ...
def npmi_scorer(
    worda_count: float,
    wordb_count: float,
    bigram_count: float,
    len_vocab: float,
    min_count: float,
    corpus_word_count: float,
) -> float: ...

@final
class Rule:
    def __init__(
        self,
        scoring: Callable[..., float],
        threshold: float,
        min_count: float,
        entries: int,
        words: int,
    ) -> None: ...
    def score(self, a: int, b: int, ab: int) -> float: ...

@final
class Spelling:
    def __init__(
        self,
        table: PhraseTable,
        tokens: list[Any] | TokenList,
        connectors: Collection[str],
        add: bool,
    ) -> None: ...

@final
class PhraseTable:
    def __init__(
        self, delimiter: str, pieces: list[str] | None = None, nodes: NDArray[np.void] | None = None
    ) -> None: ...
    @property
    def delimiter(self) -> str: ...
    @property
    def pieces(self) -> list[str]: ...
    @property
    def entries(self) -> int: ...
    def node_records(self) -> NDArray[np.void]: ...
    def get(self, text: str) -> int: ...
    def set(self, text: str, count: int) -> None: ...
    def texts(self) -> Iterator[str]: ...
    def most_frequent(self, most: int) -> PhraseTable: ...
    def count(self, tokens: TokenList, all_ids: Ids, connectors: Collection[str]) -> None: ...
    def export(self, rule: Rule) -> dict[str, float]: ...
    def __reduce__(self) -> tuple[Any, ...]: ...

def join_sentence(
    table: PhraseTable,
    sentence: list[Any],
    connectors: Collection[str],
    rule: Rule | None,
    scores: dict[int, float] | None = None,
) -> list[str]: ...

@final
class CorpusJoiner:
    def __init__(
        self,
        table: PhraseTable,
        tokens: TokenList,
        ids: Ids,
        connectors: Collection[str],
        rule: Rule | None,
    ) -> None: ...
    @property
    def tokens(self) -> TokenList: ...
    def find(self) -> dict[str, float]: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> Ids: ...
