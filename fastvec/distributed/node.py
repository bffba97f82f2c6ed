"""What a node keeps between calls: its share of the corpus, and the work in hand."""

import zlib
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from .._core.arrays import Counts, Ids
from .._core.ids import SENTENCE_END, has_pair
from ..data.corpus import Corpus
from ..data.encoding import Key

BLOCK_IDS = 1 << 22


def renumbered(ids: Ids, numbers: Ids) -> Ids:
    """numbers[id] for each id. The ends of sentences stay."""
    return np.append(numbers, np.int32(SENTENCE_END))[ids]


def as_rows(ids: Ids, rows: Ids, size: int) -> Ids:
    """Each token as its row in a vocabulary of `size` keys, or as `size` if it has none."""
    return renumbered(ids, np.where(rows < 0, np.int32(size), rows))


class Node:
    share: Corpus
    """What this node has read from the files."""
    corpus: Corpus
    """What it trains on: its share, or a run of ids that it has been sent."""
    rows: Ids
    """The vocabulary row of each of `corpus.tokens`, or -1."""

    def __init__(self) -> None:
        self.work: Any = None
        self.received: list[Ids] = []

    def call(self, method: str, *args: Any) -> Any:
        return attrgetter(method)(self)(*args)

    # Files

    def read(
        self, files: list[Path], share: tuple[int, int], options: dict[str, Any]
    ) -> tuple[list[Key], Counts, int, int]:
        """Returns (the tokens, their counts, the length of the ids, the longest sentence's)."""
        for file in files:
            if not file.exists():
                raise FileNotFoundError(
                    f"node {share[0]} has no file {file}: put the corpus on storage that every "
                    "machine sees at the same path, or give Corpus(files) to send it from here"
                )
        read = self.share = Corpus(files, share=share, **options)
        return read.tokens, read.counts, len(read.ids), read.longest_sentence

    def checksum(self, numbers: Ids) -> int:
        """The CRC-32 of the share, with its tokens numbered as in the whole corpus."""
        ids, checksum, step = self.share.ids, 0, max(BLOCK_IDS, len(numbers))
        for start in range(0, len(ids), step):
            checksum = zlib.crc32(renumbered(ids[start : start + step], numbers).data, checksum)
        return checksum

    def has_pair(self, rows: Ids) -> bool:
        return has_pair(self.share.ids, rows)

    # The corpus to train on

    def use_share(self, rows: Ids) -> None:
        self.corpus, self.rows = self.share, rows

    def send_ids(self, start: int, stop: int, size: int) -> Ids:
        return as_rows(self.corpus.ids[start:stop], self.rows, size)

    def receive_ids(self, ids: Ids) -> None:
        self.received.append(ids.copy())

    def use_received(self, size: int) -> None:
        """A run that stops inside a sentence gets an end."""
        blocks, self.received = self.received, []
        is_open = bool(blocks) and blocks[-1][-1] != SENTENCE_END
        ids = np.concatenate([*blocks, np.full(int(is_open), SENTENCE_END, np.int32)])
        self.corpus = Corpus.from_ids([*range(size + 1)], ids)
        self.rows = np.append(np.arange(size, dtype=np.int32), np.int32(-1))

    # The work

    def begin(self, make: Callable[..., Any], *args: Any) -> None:
        self._close_work()
        self.work = make(self, *args)

    def end(self) -> None:
        """Frees all but the share."""
        self._close_work()
        self.received = []
        for name in ("corpus", "rows"):
            vars(self).pop(name, None)

    def _close_work(self) -> None:
        work, self.work = self.work, None
        if work is not None:
            work.close()
