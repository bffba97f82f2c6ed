"""Makes one encoded corpus from the blocks that any source yields."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from .._core.arrays import Ids
from .._core.ids import translate

Key = str | int


class Block(NamedTuple):
    """A run of a corpus. Tokens are numbered in order of first appearance."""

    ids: Ids
    new_tokens: list[Key]  # those that no earlier block had


Blocks = Generator[Block, None, None]


def join(blocks: Blocks) -> tuple[list[Key], Ids]:
    """Returns (the distinct tokens, the ids)."""
    tokens: list[Key] = []
    ids = bytearray()  # it grows in place, where joining arrays would double the memory
    with closing(blocks):  # after an error, the reading threads end now
        for block in blocks:
            tokens += block.new_tokens
            ids += block.ids.data
    return tokens, np.frombuffer(ids, np.int32)


def split_tokens(
    tokens: list[Key], ids: Ids, split: Callable[[str], list[str]]
) -> tuple[list[Key], Ids]:
    """Replaces each text token by those that it splits into, with one call per distinct token."""
    index: dict[Key, int] = {}
    starts, pieces = [0], []
    for token in tokens:
        for piece in split(token) if isinstance(token, str) else (token,):
            pieces.append(index.setdefault(piece, len(index)))
        starts.append(len(pieces))
    translated = translate(ids, np.array(starts, np.int64), np.array(pieces, np.int32), False)
    return list(index), translated


def drop_token(tokens: list[Key], ids: Ids, token: Key) -> tuple[list[Key], Ids]:
    if token not in tokens:
        return tokens, ids
    place, starts = tokens.index(token), np.arange(len(tokens) + 1, dtype=np.int64)
    starts[place + 1 :] -= 1
    pieces = np.arange(len(tokens) - 1, dtype=np.int32)
    return tokens[:place] + tokens[place + 1 :], translate(ids, starts, pieces, False)
