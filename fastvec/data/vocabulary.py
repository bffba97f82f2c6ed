"""The keys that a model has rows for, and their counts."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from .._core.arrays import Counts, Ids
from .._core.ids import has_pair
from .corpus import Corpus
from .encoding import Key
from .spelling import UnknownKeyError


class Vocabulary:
    """Keys in row order, with their counts."""

    def __init__(self, keys: list[Key], counts: Counts) -> None:
        self.keys = keys
        self.counts = counts
        self._rows: WeakKeyDictionary[Corpus, Ids] = WeakKeyDictionary()

    @classmethod
    def from_corpus(cls, corpus: Corpus, min_count: int, max_size: int | None = None) -> Self:
        """The most frequent tokens first. Of two with one count, the first seen comes first."""
        if not corpus.total_words:
            raise ValueError("the corpus is empty: it has 0 sentences with a token in them")
        frequent = np.flatnonzero(corpus.counts >= min_count)
        if not len(frequent):
            raise ValueError(
                f"no token occurs min_count={min_count} times: the corpus has "
                f"{corpus.total_words:,} tokens, {len(corpus.tokens):,} distinct, and the highest "
                f"count is {corpus.counts.max():,}. Lower min_count{_split_advice(corpus)}"
            )
        ids = frequent[np.argsort(-corpus.counts[frequent], kind="stable")[:max_size]]
        vocab = cls([corpus.tokens[i] for i in ids.tolist()], corpus.counts[ids])
        rows = vocab._rows[corpus] = np.full(len(corpus.tokens), -1, np.int32)
        rows[ids] = np.arange(len(ids))
        return vocab

    @cached_property
    def key_to_index(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def rows(self, corpus: Corpus) -> Ids:
        """The row of each of `corpus.tokens`, or -1. Raises if there is no pair to learn from."""
        if corpus not in self._rows:
            row_of = self.key_to_index.get
            self._rows[corpus] = np.array([row_of(token, -1) for token in corpus.tokens], np.int32)
        rows = self._rows[corpus]
        if not has_pair(corpus.ids, rows):
            raise ValueError(
                f"there is nothing to learn from: none of the {len(corpus):,} sentences holds two "
                f"tokens of the vocabulary ({len(self):,} keys, which cover "
                f"{corpus.counts[rows >= 0].sum():,} of {corpus.total_words:,} tokens). "
                f"Lower min_count or give longer sentences{_split_advice(corpus)}"
            )
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.keys, self.counts)

    def one_hot(self, tokens: Iterable[Key], *, ignore_missing: bool = False) -> Any:
        """A SciPy CSR array with a row for each token and a 1 in the column of its key.

        With `ignore_missing`, an unknown token gets a row of zeros instead of an error.
        """
        from scipy.sparse import csr_array

        tokens = [tokens] if isinstance(tokens, str | int) else list(tokens)
        columns = np.array([self.key_to_index.get(token, -1) for token in tokens], np.int64)
        known = np.flatnonzero(columns >= 0)
        if len(known) < len(tokens) and not ignore_missing:
            raise UnknownKeyError(tokens[columns.argmin()], self.key_to_index)
        ones = np.ones(len(known), np.float32)
        return csr_array((ones, (known, columns[known])), shape=(len(tokens), len(self)))

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        return key in self.key_to_index

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} keys, {self.counts.sum():,} tokens>"


def _split_advice(corpus: Corpus) -> str:
    if not corpus.tokens or corpus.total_words > len(corpus):
        return ""
    return (
        f". Every sentence is a single token, such as {str(corpus.tokens[0])[:40]!r}: "
        "split each at its spaces, with sentence.split()"
    )
