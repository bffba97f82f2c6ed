"""The keys that a model has rows for, and their counts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Counts, Ids
from .._core.ids import has_pair
from .corpus import Corpus
from .encoding import Key, Keys
from .spelling import UnknownKeyError

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)  # what a trim rule returns, as in gensim.utils

TrimRule = Callable[[Any, int, int], int | None]


class NoPairsError(ValueError):
    """No sentence holds two tokens of the vocabulary."""


@dataclass(frozen=True)
class Selection:
    """Which tokens get a row."""

    min_count: int
    max_size: int | None = None
    trim_rule: TrimRule | None = None
    by_count: bool = True

    def choose(
        self, tokens: Keys, counts: Counts, among: NDArray[np.bool_] | None = None
    ) -> Counts:
        """Their places, most frequent first. Of two with one count, the first seen comes first."""
        kept = counts >= self.min_count
        if among is not None:
            kept &= among
        if rule := self.trim_rule:
            for i in range(len(tokens)) if among is None else np.flatnonzero(among).data:
                verdict = rule(tokens[i], counts.item(i), self.min_count)
                if verdict in (RULE_KEEP, RULE_DISCARD):
                    kept[i] = verdict == RULE_KEEP
        places = np.flatnonzero(kept)
        places = places[np.argsort(-counts[places], kind="stable")[: self.max_size]]
        return places if self.by_count else np.sort(places)


class Vocabulary:
    """Keys in row order, with their counts."""

    def __init__(self, keys: list[Key], counts: Counts) -> None:
        self.keys = keys
        self.counts = counts
        self._rows: WeakKeyDictionary[Corpus, Ids] = WeakKeyDictionary()

    @classmethod
    def from_corpus(cls, corpus: Corpus, selection: Selection) -> Self:
        return cls.from_counts(corpus.distinct, corpus.counts, selection, corpus)

    @classmethod
    def from_counts(
        cls, tokens: Keys, counts: Counts, selection: Selection, corpus: Corpus | None = None
    ) -> Self:
        if not counts.any():
            raise ValueError("the corpus is empty: it has 0 sentences with a token in them")
        ids = selection.choose(tokens, counts)
        if not len(ids):
            raise ValueError(
                f"no token occurs min_count={selection.min_count} times"
                f"{' and passes trim_rule' if selection.trim_rule else ''}: the corpus has "
                f"{counts.sum():,} tokens, {len(tokens):,} distinct, and the highest "
                f"count is {counts.max():,}. Lower min_count{_split_advice(corpus)}"
            )
        vocab = cls([tokens[i] for i in ids.tolist()], counts[ids])
        if corpus is not None:
            rows = vocab._rows[corpus] = np.full(len(tokens), -1, np.int32)
            rows[ids] = np.arange(len(ids))
        return vocab

    def extended(self, tokens: Keys, counts: Counts, selection: Selection) -> "Vocabulary":
        """These keys with the counts added to theirs, then the new ones while there is room."""
        rows = self._rows_of(tokens)
        if len(rows) and rows.max() < 0 and type(tokens[0]) is not type(self.keys[0]):
            spelled = set(map(str, self.keys))
            for twin in (token for token in tokens if str(token) in spelled):
                raise TypeError(
                    f"the new token {twin!r} would stand beside a key of another type that is "
                    "spelled the same. Ids from a text file are strings: give both corpora in "
                    "one form"
                )
        totals = self.counts.copy()
        totals[rows[rows >= 0]] += counts[rows >= 0]
        if selection.max_size is not None:
            selection = replace(selection, max_size=max(selection.max_size - len(self), 0))
        new = selection.choose(tokens, counts, rows < 0)
        keys = self.keys + [tokens[i] for i in new.tolist()]
        return Vocabulary(keys, np.concatenate([totals, counts[new]]))

    def _rows_of(self, tokens: Keys) -> Ids:
        row_of = self.key_to_index.get
        return np.fromiter(map(row_of, tokens, repeat(-1)), np.int32, len(tokens))

    @cached_property
    def key_to_index(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def rows(self, corpus: Corpus) -> Ids:
        """The row of each of `corpus.tokens`, or -1. Raises if there is no pair to learn from."""
        if corpus not in self._rows:
            self._rows[corpus] = self._rows_of(corpus.distinct)
        rows = self._rows[corpus]
        if not has_pair(corpus.ids, rows):
            raise NoPairsError(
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

        tokens = [tokens] if isinstance(tokens, str | int | np.integer) else list(tokens)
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


def _split_advice(corpus: Corpus | None) -> str:
    if not corpus or corpus.total_words > len(corpus):
        return ""
    return (
        f". Every sentence is a single token, such as {str(corpus.distinct[0])[:40]!r}: "
        "split each at its spaces, with sentence.split()"
    )
