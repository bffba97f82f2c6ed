"""Reads sentences that are already in Python: iterables of tokens, and integer arrays."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Ids
from .._core.tokens import ObjectTable, TokenTable
from .encoding import Block, Blocks, Key, join

BLOCK_TOKENS = 1 << 18


def read_sentences(sentences: Iterable[Any]) -> tuple[list[Key], Ids]:
    def blocks() -> Blocks:
        table, remaining = ObjectTable(_as_list, _as_key), iter(sentences)
        while len((block := Block(*table.add_sentences(remaining, BLOCK_TOKENS))).ids):
            yield block

    return join(blocks())


def read_array(sentences: NDArray[np.integer[Any]]) -> tuple[list[Key], Ids]:
    def blocks() -> Blocks:
        table = TokenTable()
        height = 1 + BLOCK_TOKENS // (sentences.shape[1] + 1)
        for start in range(0, len(sentences) if sentences.size else 0, height):
            rows, known = sentences[start : start + height], table.size
            if rows.min() < 0:
                row, column = np.argwhere(rows < 0)[0]
                raise ValueError(
                    f"sentence {start + row} holds the negative id {rows[row, column]}. "
                    "If it is padding, leave it out: [row[row >= 0] for row in array]"
                )
            ids = table.add_integers(np.ascontiguousarray(rows, np.uint64))
            yield Block(ids, [*table.integers_since(known)])

    return join(blocks())


def _as_list(sentence: Any, position: int) -> list[Any]:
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
