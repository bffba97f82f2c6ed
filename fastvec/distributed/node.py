"""What a node keeps between calls: its share of the corpus, and the work in hand."""

import zlib
from collections.abc import Callable
from contextlib import closing
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from .._core import paging
from .._core.arrays import Counts, Ids
from .._core.ids import SENTENCE_END, has_pair
from .._core.tokens import TokenList
from ..data.corpus import Corpus
from ..data.storage import Budget, Store, Stored, collect

END = np.array([SENTENCE_END], np.int32)


def as_rows(ids: Ids, start: int, stop: int, rows: Ids, size: int) -> Ids:
    """ids[start:stop], with each token as its row in a vocabulary of `size` keys, or as `size`
    if it has none."""
    # An end is -1, so it takes the last entry.
    found = np.append(np.where(rows < 0, np.int32(size), rows), END)[ids[start:stop]]
    paging.release(ids, start, stop)
    return found


class Node:
    share: Corpus
    """What this node has read from the files."""
    corpus: Corpus
    """What it trains on: its share, or a run of ids that it has been sent."""
    rows: Ids
    """The vocabulary row of each of `corpus.distinct`, or -1."""

    def __init__(self) -> None:
        self.work: Any = None

    def call(self, method: str, *args: Any) -> Any:
        return attrgetter(method)(self)(*args)

    # Files

    def read(
        self, files: list[Path], share: tuple[int, int], options: dict[str, Any]
    ) -> tuple[TokenList, Counts, int, int]:
        """Returns (the tokens, their counts, the length of the ids, the longest sentence's)."""
        for file in files:
            if not file.exists():
                raise FileNotFoundError(
                    f"node {share[0]} has no file {file}: put the corpus on storage that every "
                    "machine sees at the same path, or give Corpus(files) to send it from here"
                )
        read = self.share = Corpus(files, share=share, **options)
        return read.distinct, read.counts, len(read.ids), read.longest_sentence

    def checksum(self, numbers: Ids) -> int:
        """The CRC-32 of the share, with its tokens numbered as in the whole corpus."""
        checksum, numbers = 0, np.append(numbers, END)
        for ids in paging.pieces(self.share.ids):
            checksum = zlib.crc32(numbers[ids].data, checksum)
        return checksum

    def has_pair(self, rows: Ids) -> bool:
        return has_pair(self.share.ids, rows)

    # The corpus to train on

    def use_share(self, rows: Ids) -> None:
        self.corpus, self.rows = self.share, rows

    def send_ids(self, start: int, stop: int, size: int) -> Ids:
        return as_rows(self.corpus.ids, start, stop, self.rows, size)

    def expect_ids(self, limits: dict[str, Any]) -> None:
        self.budget = Budget(**limits, workers=1)
        self.store = Store(self.budget.ids_room, self.budget.temp_dir, "the corpus's ids")
        self.received: list[Stored] = []

    def receive_ids(self, ids: Ids) -> None:
        self.received.append(self.store.keep(ids.copy()))

    def use_received(self, size: int) -> None:
        """A run that stops inside a sentence gets an end."""
        blocks, self.received = self.received, []
        if blocks and blocks[-1][-1:] != END:
            blocks.append(END)
        with closing(self.store):
            ids = collect((block[:] for block in blocks), self.budget)
        self.corpus = Corpus.from_ids([*range(size + 1)], ids, None, self.budget)
        self.rows = np.append(np.arange(size, dtype=np.int32), np.int32(-1))

    # The work

    def begin(self, make: Callable[..., Any], *args: Any) -> None:
        self._close_work()
        self.work = make(self, *args)

    def end(self) -> None:
        """Frees all but the share."""
        self._close_work()
        for name in ("corpus", "rows", "received", "store"):
            vars(self).pop(name, None)

    def _close_work(self) -> None:
        work, self.work = self.work, None
        if work is not None:
            work.close()
