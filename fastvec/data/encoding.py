"""Joins the blocks that any source yields into one encoded corpus."""

from array import array
from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np

from .._core.arrays import Ids
from .._core.ids import SENTENCE_END, translate

Key = str | int


class Block(NamedTuple):
    """A run of a source's raw tokens. Raw tokens are numbered in order of first appearance."""

    ids: Ids
    new_tokens: Sequence[Key]  # the raw tokens that no earlier block had
    numbers: Ids | None = None  # the raw token of each id, where the block has ids of its own


Blocks = Generator[Block, None, None]


def encode(
    blocks: Iterable[Block], split: Callable[[str], list[str]] | None
) -> tuple[list[Key], Ids]:
    """Returns (the distinct tokens, the ids). `split` runs once per distinct raw token."""
    index: dict[Key, int] = {}
    # Raw token r becomes the ids pieces[starts[r]:starts[r + 1]].
    starts, pieces = array("q", [0]), array("i")
    ids = bytearray()  # it grows in place, where joining arrays would double the memory
    inside_sentence = False
    for block in blocks:
        results: list[Sequence[Key]] = [
            split(token) if split and isinstance(token, str) else (token,)
            for token in block.new_tokens
        ]
        starts.extend(islice(accumulate(map(len, results), initial=starts[-1]), 1, None))
        pieces.extend([index.setdefault(key, len(index)) for key in chain.from_iterable(results)])
        numbers = block.numbers
        if numbers is None:
            numbers = np.arange(len(starts) - 1, dtype=np.int32)
        translated = translate(block.ids, numbers, starts, pieces, inside_sentence)
        if len(translated):
            ids += translated.data
            inside_sentence = bool(translated[-1] != SENTENCE_END)
    return list(index), np.frombuffer(ids, np.int32)
