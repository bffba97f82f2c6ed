"""What the functions that make new vectors from old ones share."""

from typing import Any

from .._core.arrays import Floats
from .keyed import KeyedVectors


def checked(name: str, vectors: Any) -> KeyedVectors:
    if not isinstance(vectors, KeyedVectors):
        raise TypeError(
            f"{name} is a {type(vectors).__module__}.{type(vectors).__name__}: give fastvec's "
            "KeyedVectors, such as model.wv or KeyedVectors.load(path)"
        )
    return vectors


def with_matrix(source: KeyedVectors, matrix: Floats) -> KeyedVectors:
    """New vectors with copies of the source's keys and attributes."""
    rows = source.next_index
    result = KeyedVectors.from_arrays(source.index_to_key[:rows], matrix[:rows])
    result.expandos = {attr: column[:rows].copy() for attr, column in source.expandos.items()}
    result._ranked_from = source._ranked_from
    return result
