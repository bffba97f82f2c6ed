"""Reads sentences that are already in Python: iterables of tokens, and integer arrays."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.tokens import ObjectTable, TokenTable
from .encoding import Block, Blocks, Key

# A block costs time for each distinct token so far, so blocks grow once there are more of those.
BLOCK_TOKENS = 1 << 20


def read_sentences(sentences: Iterable[Any]) -> Blocks:
    table = ObjectTable(_as_list, _as_key)
    remaining = iter(sentences)
    distinct = 0
    while True:
        ids, new_tokens = table.add_sentences(remaining, max(BLOCK_TOKENS, distinct))
        if not len(ids):
            return
        distinct += len(new_tokens)
        yield Block(ids, new_tokens)


def read_array(sentences: NDArray[np.integer[Any]]) -> Blocks:
    table = TokenTable()
    start = 0
    while start < len(sentences):
        known = table.size
        rows = sentences[start : start + 1 + max(BLOCK_TOKENS, known) // (sentences.shape[1] + 1)]
        if rows.min(initial=0) < 0:
            row, column = np.argwhere(rows < 0)[0]
            raise ValueError(
                f"sentence {start + row} holds the negative id {rows[row, column]}. "
                "If it is padding, leave it out: [row[row >= 0] for row in array]"
            )
        ids = table.add_integers(np.ascontiguousarray(rows, np.uint64))
        yield Block(ids, table.integers_since(known))
        start += len(rows)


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
