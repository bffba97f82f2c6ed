"""Vectors looked up by key."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastvec._core.arrays import Floats

Key = str | int


class KeyedVectors:
    """A matrix whose rows are looked up by key. Keys are strings or integers."""

    def __init__(self, vector_size: int, count: int = 0) -> None:
        self.vector_size = vector_size
        self.vectors: Floats = np.zeros((count, vector_size), np.float32)
        self.index_to_key: list[Key] = []
        self.key_to_index: dict[Key, int] = {}
        self.expandos: dict[str, np.ndarray] = {}

    @classmethod
    def from_arrays(
        cls, keys: Iterable[Key], vectors: Floats, counts: ArrayLike | None = None
    ) -> Self:
        """Wraps a matrix, without copying it, and one key for each of its rows."""
        self = cls(vectors.shape[1])
        self.vectors = vectors
        self.index_to_key = list(keys)
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        if counts is not None:
            self.expandos["count"] = np.asarray(counts, np.int64)
        return self

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        return key in self.key_to_index

    def __getitem__(self, key: Key | Sequence[Key]) -> Floats:
        if isinstance(key, str | int | np.integer):
            return self.vectors[self.key_to_index[key]]  # type: ignore[no-any-return]
        return self.vectors[[self.key_to_index[each] for each in key]]

    def get_vecattr(self, key: Key, attr: str) -> Any:
        return self.expandos[attr][self.key_to_index[key]]

    def similarity(self, w1: Key, w2: Key) -> float:
        return float(_unit(self[w1]) @ _unit(self[w2]))

    def most_similar(
        self, positive: Key | Sequence[Key] = (), negative: Sequence[Key] = (), topn: int = 10
    ) -> list[tuple[Key, float]]:
        positive = [positive] if isinstance(positive, str | int) else positive
        query = _unit(self[list(positive)]).sum(0) - _unit(self[list(negative)]).sum(0)
        scores = _unit(self.vectors) @ _unit(query)
        given = {self.key_to_index[key] for key in (*positive, *negative)}
        best = np.argsort(-scores, kind="stable")[: topn + len(given)].tolist()
        return [(self.index_to_key[i], float(scores[i])) for i in best if i not in given][:topn]


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30)  # type: ignore[no-any-return]
