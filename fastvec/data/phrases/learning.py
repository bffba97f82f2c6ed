"""Counts words and pairs, and scores the pairs."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence

import numpy as np

from ..._core import checks
from ..._core.phrases import NODE, PhraseTable, Rule
from ..corpus import Source
from ..formats import native
from . import settings
from .frozen import FrozenPhrases
from .joining import Joiner
from .settings import Scorer

SAVED_NUMBERS = ("max_vocab_size", "progress_per", "corpus_word_count")
NODE_FIELDS = ("head", "tail", "count")
MAX_WORDS = 2**62  # more can still be added in 64 bits


class PhraseCounts(MutableMapping[str, int]):
    """`Phrases.vocab`: the count of each word and each joined pair."""

    def __init__(self, table: PhraseTable) -> None:
        self._table = table

    def __getitem__(self, text: str) -> int:
        if isinstance(text, str) and (count := self._table.get(str(text))):
            return count
        raise KeyError(text)

    def __setitem__(self, text: str, count: int) -> None:
        self._table.set(text, count)

    def __delitem__(self, text: str) -> None:
        if text not in self:
            raise KeyError(text)
        self._table.set(text, 0)

    def __iter__(self) -> Iterator[str]:
        return self._table.texts()

    def __len__(self) -> int:
        return self._table.entries

    def __repr__(self) -> str:
        return f"<counts of {len(self):,} words and pairs>"


class Phrases(Joiner, saved_as="phrases"):
    """Learns phrases from the counts of words and of neighbouring pairs.

    Args:
        sentences: a corpus, in any form that `Corpus` takes.
        min_count: pairs that are rarer than this are no phrases.
        threshold: a phrase scores above this.
        max_vocab_size: after counting, only this many of the most frequent entries stay.
        delimiter: what a phrase has between its words.
        progress_per: accepted for gensim's sake.
        scoring: "default", "npmi", or a function with the parameters of `original_scorer`.
        connector_words: words such as "of", which may stand inside a phrase but not at its ends,
            and do not enter its score. `ENGLISH_CONNECTOR_WORDS` is one such set.
    """

    def __init__(
        self,
        sentences: "Source | None" = None,
        min_count: float = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        self.scoring = settings.scorer(scoring)
        self.min_count = settings.positive("min_count", min_count)
        self.max_vocab_size = settings.positive("max_vocab_size", max_vocab_size)
        self.threshold = settings.threshold(threshold, self.scoring)
        self.connector_words = settings.connectors(connector_words)
        self.progress_per = progress_per
        self.corpus_word_count = 0
        if not isinstance(delimiter, str):
            raise TypeError(f'delimiter={delimiter!r}: give a string, such as "_" or " "')
        self._table = PhraseTable(str(delimiter))
        if sentences is not None:
            self.add_vocab(sentences)

    @property
    def delimiter(self) -> str:
        return self._table.delimiter

    @property
    def vocab(self) -> PhraseCounts:
        return PhraseCounts(self._table)

    @vocab.setter
    def vocab(self, counts: Mapping[str, int]) -> None:
        table = PhraseTable(self.delimiter)
        PhraseCounts(table).update(counts)
        self._table = table

    def add_vocab(self, sentences: Source) -> None:
        """Adds the counts of more sentences. If they cannot be read, nothing changes."""
        corpus = self._read(sentences)
        self._table.count(corpus.distinct, corpus.ids, self.connector_words)
        self.corpus_word_count += corpus.total_words
        self.preprocess = corpus.preprocess or self.preprocess
        if self._table.entries > self.max_vocab_size:
            self._table = self._table.most_frequent(int(self.max_vocab_size))

    def _lookup(self) -> tuple[PhraseTable, Rule]:
        table = self._table
        return table, Rule(
            self.scoring, self.threshold, self.min_count, table.entries, self.corpus_word_count
        )

    def score_candidate(
        self, word_a: str, word_b: str, in_between: Sequence[str]
    ) -> tuple[str, float] | tuple[None, None]:
        table, rule = self._lookup()
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = rule.score(table.get(word_a), table.get(word_b), table.get(phrase))
        return (phrase, score) if score > self.threshold else (None, None)

    def export_phrases(self) -> dict[str, float]:
        """Every phrase with its score, by the counts of its first and its last word."""
        table, rule = self._lookup()
        if len(self.delimiter) == 1:  # the table's pieces are then the words
            return table.export(rule)
        found: dict[str, float] = {}
        for text in table.texts():
            for first, last in _ends(text, self.delimiter):
                score = rule.score(table.get(first), table.get(last), table.get(text))
                if score > found.get(text, self.threshold):
                    found[text] = score
        return found

    def freeze(self) -> FrozenPhrases:
        """The phrases without the counts: small and faster, but closed to `add_vocab`."""
        return FrozenPhrases(self)

    def _store(self, contents: native.Contents) -> None:
        contents.metadata |= {name: getattr(self, name) for name in SAVED_NUMBERS}
        contents.lists["pieces"] = self._table.pieces
        nodes = self._table.node_records()
        contents.arrays |= {name: nodes[name] for name in NODE_FIELDS}

    def _restore(self, contents: native.Contents) -> None:
        about = contents.metadata
        self.max_vocab_size = settings.positive("max_vocab_size", about["max_vocab_size"])
        self.progress_per = about["progress_per"]
        self.corpus_word_count = checks.whole("words", about["corpus_word_count"], 0, MAX_WORDS)
        nodes = np.zeros(len(contents.arrays["count"]), NODE)
        for name in NODE_FIELDS:
            nodes[name] = contents.arrays[name]
        pieces = settings.saved(str, contents.lists["pieces"])
        self._table = PhraseTable(about["delimiter"], pieces, nodes)

    def __repr__(self) -> str:
        return (
            f"Phrases<{len(self.vocab)} vocab, min_count={self.min_count}, "
            f"threshold={self.threshold}, max_vocab_size={self.max_vocab_size}>"
        )


def _ends(text: str, delimiter: str) -> list[tuple[str, str]]:
    """The first and last words that a joined text may have. With no delimiter, any cut will do."""
    if not delimiter:
        return [(text[:cut], text[cut:]) for cut in range(1, len(text))]
    words = text.split(delimiter)
    return [(words[0], words[-1])] if len(words) > 1 else []
