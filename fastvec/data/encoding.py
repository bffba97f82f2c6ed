"""The encoded form of a corpus, and the passes that turn one into another."""

import json
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._core import paging
from .._core.arrays import Counts, Ids
from .._core.ids import SENTENCE_END, Translator, cut_sentences
from .._core.tokens import TokenList, TokenTable
from .storage import Budget, collect

KEYS_AT_ONCE = 1 << 14

Key = str | int
Keys = list[Key] | TokenList


class Encoded(NamedTuple):
    tokens: TokenList  # distinct, in order of first appearance
    ids: Ids


def split_tokens(old: Encoded, split: Callable[[str], list[str]], budget: Budget) -> Encoded:
    """Replaces each text token by those that it splits into, with one call per distinct token."""
    table = TokenTable()
    return Encoded(table.tokens, _translated(old.ids, *table.add_pieces(old.tokens, split), budget))


def drop_token(old: Encoded, token: Key, budget: Budget) -> Encoded:
    if not isinstance(token, str) and token % 1 == 0:  # such as 0.0
        token = int(token)
    if (place := old.tokens.find(token)) < 0:
        return old
    tokens = TokenList(each for i, each in enumerate(old.tokens) if i != place)
    starts = np.arange(len(old.tokens) + 1, dtype=np.int64)
    starts[place + 1 :] -= 1
    pieces = np.arange(len(tokens), dtype=np.int32)
    return Encoded(tokens, _translated(old.ids, starts, pieces, budget))


def recut(old: Encoded, longest: int, joins: bool, budget: Budget) -> Encoded:
    """Cuts sentences every `longest` tokens. With `joins`, the whole corpus is one before that."""

    def blocks() -> Iterator[Ids]:
        length = 0
        for piece in paging.pieces(old.ids):
            ids, length = cut_sentences(piece, min(longest, len(old.ids)), joins, length)
            yield ids
        if length:
            yield np.array([SENTENCE_END], np.int32)

    return Encoded(old.tokens, collect(blocks(), budget))


def keys_checksum(keys: Keys) -> int:
    """CRC-32 of the keys as compact ASCII JSON, which is never held whole."""
    checksum = zlib.crc32(b"[")
    for start in range(0, len(keys), KEYS_AT_ONCE):
        text = json.dumps(keys[start : start + KEYS_AT_ONCE], separators=(",", ":"))[1:-1]
        checksum = zlib.crc32(("," * (start > 0) + text).encode(), checksum)
    return zlib.crc32(b"]", checksum)


def _translated(ids: Ids, starts: Counts, pieces: Ids, budget: Budget) -> Ids:
    return collect(map(Translator(starts, pieces).translate, paging.pieces(ids)), budget)
