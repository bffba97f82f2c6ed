"""Reads sentences that are already in Python: iterables of tokens, and integer arrays."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Counts, Ids
from .._core.tokens import ObjectTable, TokenTable
from .encoding import Block, Blocks, Key, join

BLOCK_TOKENS = 1 << 18


def read_sentences(sentences: Iterable[Any]) -> tuple[list[Key], Ids]:
    def blocks() -> Blocks:
        table, remaining = ObjectTable(as_list, _as_key), iter(sentences)
        while len((block := Block(*table.add_sentences(remaining, BLOCK_TOKENS))).ids):
            yield block

    return join(blocks())


def read_array(
    values: NDArray[np.integer[Any]], offsets: Counts, padding: int | None
) -> tuple[list[Key], Ids]:
    """Sentence i is values[offsets[i]:offsets[i + 1]], where a matrix is read row by row."""
    table, wide = TokenTable(), np.int64 if values.dtype.kind == "i" else np.uint64

    def blocks() -> Blocks:
        cuts = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], BLOCK_TOKENS))
        for first, last in pairwise(np.unique([*cuts, len(offsets) - 1]).tolist()):
            bounds, known = offsets[first : last + 1], table.size
            part = values[first:last] if values.ndim == 2 else values[bounds[0] : bounds[-1]]
            part = np.ascontiguousarray(part, wide).ravel()
            ids = table.add_integers(part.view(np.uint64), np.diff(bounds))
            new = table.integers_since(known).view(wide)
            if bad := [token for token in new[new < 0].tolist() if token != padding]:
                at = bounds[0] + np.argmax(part == bad[0])
                raise ValueError(
                    f"sentence {np.searchsorted(offsets, at, 'right') - 1} holds the negative id "
                    f"{bad[0]}. If it stands for no id, say so with padding={bad[0]}"
                )
            yield Block(ids, new.tolist())

    return join(blocks())


def checked_offsets(values: Any, offsets: Any) -> Counts:
    bounds = np.asarray(offsets)
    if not (isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iu"):
        raise TypeError("offsets= cuts up a 1-D NumPy array of integers: give one as the source")
    if not (
        bounds.ndim == 1
        and bounds.dtype.kind in "iu"
        and bounds[:1].tolist() == [0]
        and bounds[-1] == len(values)
        and np.all(bounds[1:] >= bounds[:-1])
    ):
        raise ValueError(
            f"offsets must be integers that rise from 0 to the number of ids, {len(values):,}: "
            "sentence i is ids[offsets[i]:offsets[i + 1]]"
        )
    return bounds.astype(np.int64)


def as_list(sentence: Any, position: int) -> list[Any]:
    if isinstance(sentence, tuple):
        return list(sentence)
    if isinstance(sentence, np.ndarray) and sentence.ndim == 1:
        tokens: list[Any] = sentence.tolist()
        return tokens
    if isinstance(sentence, str | bytes):
        advice = "Split each text into tokens: [text.split() for text in texts]"
    elif isinstance(sentence, Set | Mapping):
        advice = "Put its tokens in a list, so that they have an order: sorted(sentence)"
    elif isinstance(sentence, Iterable):
        return list(sentence)
    elif isinstance(sentence, int | np.integer):
        advice = "Put each sentence's ids in a list or a row, or give Corpus(ids, offsets=...)"
    else:
        advice = "A corpus is a list of lists; leave missing values out, as with dropna()"
    raise TypeError(
        f"sentence {position} (counting from 0) is {_describe(sentence)}, "
        f"not a list of tokens. {advice}"
    )


def _as_key(token: Any, position: int) -> Key:
    if isinstance(token, str):
        return str.__str__(token)
    if isinstance(token, int | np.integer) and not isinstance(token, bool):
        return int(token)
    raise TypeError(
        f"sentence {position} (counting from 0) holds {_describe(token)}. Tokens are strings or "
        "integers: convert it, or leave it out if it is a missing value"
    )


def _describe(value: Any) -> str:
    return "None" if value is None else f"the {type(value).__name__} {reprlib.repr(value)}"
