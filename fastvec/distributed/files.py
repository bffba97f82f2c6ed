"""A corpus of files, each share of which is read by one node and stays there."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._core.arrays import Ids
from .._core.tokens import TokenTable
from ..data.corpus import Corpus
from ..data.vocabulary import NoPairsError, Vocabulary
from ..training.engine import Engine, RemoteCorpus
from ..training.fingerprints import same
from .team import Crew, Result, Team

CRC_POLYNOMIAL = 0xEDB88320


class SharedFiles(RemoteCorpus):
    """The driver holds the tokens and their counts, in the order in which one machine finds them.

    `threads` gives each node's number of readers.
    """

    readers: Team
    numbers: list[Ids]
    """For each share, its tokens' places in `distinct`."""
    lengths: list[int]

    def __init__(
        self,
        files: list[Path],
        options: dict[str, Any],
        crew: Crew,
        threads: Callable[[Team], list[int]],
        engine: Engine,
    ) -> None:
        self.files, self.options, self.crew, self.threads = files, options, crew, threads
        self.engine, self.preprocess = engine, options["preprocess"]
        self.is_training = False
        crew.surviving(self._read)

    def with_crew(self, crew: Crew, engine: Engine) -> Self:
        """The same corpus, which that crew reads when it needs to."""
        other = copy.copy(self)
        other.crew, other.engine, other.is_training = crew, engine, False
        return other

    def surviving(self, step: Callable[[Team], Result]) -> Result:
        """As `Crew.surviving`. A new team first reads the files again."""

        def after_reading(team: Team) -> Result:
            if team is not self.readers:
                again = copy.copy(self)
                again._read(team)
                self._require_same(again)
                self.readers, self.numbers, self.lengths = team, again.numbers, again.lengths
            return step(team)

        return self.crew.surviving(after_reading)

    def _read(self, team: Team) -> None:
        reading = [
            team.call(node, "read", self.files, (node, len(team)), self.options | {"workers": n})
            for node, n in enumerate(self.threads(team))
        ]
        table = TokenTable()
        self.numbers, self.lengths = [], []
        self.counts, self.longest_sentence = np.zeros(0, np.int64), 0
        for future in reading:
            [(tokens, counts, length, longest)] = team.get([future])
            numbers = table.absorb(tokens)
            self.counts = np.pad(self.counts, (0, len(table.tokens) - len(self.counts)))
            self.counts[numbers] += counts
            self.numbers.append(numbers)
            self.lengths.append(length)
            self.longest_sentence = max(self.longest_sentence, longest)
        self.distinct, self.total_words, self.crc = table.tokens, int(self.counts.sum()), 0
        checksums = [team.call(node, "checksum", own) for node, own in enumerate(self.numbers)]
        for checksum, length in zip(team.get(checksums), self.lengths, strict=True):
            self.crc = joined_crc(self.crc, checksum, 4 * length)
        self.readers = team

    def __len__(self) -> int:
        return sum(self.lengths) - self.total_words

    def checksum(self) -> int:
        return self.crc

    def rows(self, vocab: Vocabulary) -> Ids:
        rows = vocab._rows_of(self.distinct)
        if not any(self.surviving(lambda team: self.ask_shares(team, "has_pair", rows))):
            raise NoPairsError(
                f"there is nothing to learn from: none of the {len(self):,} sentences holds two "
                "tokens of the vocabulary. Lower min_count or give longer sentences"
            )
        return rows

    def ask_shares(self, team: Team, method: str, rows: Ids) -> list[Any]:
        """Calls each node with the rows of its share's tokens."""
        return team.get([team.call(i, method, rows[own]) for i, own in enumerate(self.numbers)])

    def read_here(self) -> Corpus:
        corpus = Corpus(self.files, **self.options)
        self._require_same(corpus)
        return corpus

    def _require_same(self, again: Corpus | RemoteCorpus) -> None:
        if not same(again, self):
            raise ValueError(
                f"the corpus ({self.files[0]}{', ...' * (len(self.files) > 1)}) had to be read "
                "again, and has changed since it was first read. Put it back as it was, or start "
                "a new schedule with train(corpus, epochs=n)"
            )


def joined_crc(first: int, second: int, second_bytes: int) -> int:
    """The CRC-32 of two texts end to end: first * x^(8 * second_bytes) + second."""
    power = 1 << 23  # x^8, since the top bit is x^0
    while second_bytes:
        if second_bytes & 1:
            first = _product(first, power)
        power, second_bytes = _product(power, power), second_bytes >> 1
    return first ^ second


def _product(a: int, b: int) -> int:
    """Of two polynomials over GF(2), modulo CRC-32's."""
    product = 0
    for bit in reversed(range(32)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ CRC_POLYNOMIAL * (b & 1)
    return product
