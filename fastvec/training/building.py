"""Giving a model its vocabulary, growing it, and starting from other vectors."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core import checks
from .._core.arrays import Counts
from .._core.machine import require_memory
from ..data.corpus import Source
from ..data.encoding import Key, Keys
from ..data.vocabulary import Selection, TrimRule, Vocabulary
from ..vectors.keyed import KeyedVectors
from ..vectors.table import plain_keys
from .core import ModelCore, State, only
from .engine import Text
from .progress import logger


class Coverage(NamedTuple):
    """How much of a model's vocabulary some pre-trained vectors had."""

    found: int
    key_share: float
    token_share: float
    missing: list[Key]
    """In the vocabulary's order, which puts the frequent keys first."""

    def __repr__(self) -> str:
        return (
            f"<Coverage: {self.found:,} of {self.found + len(self.missing):,} keys, "
            f"{self.token_share:.1%} of the tokens; missing {self.missing[:5]}>"
        )


class Building(ModelCore):
    def build_vocab(
        self,
        corpus_iterable: "Source | None" = None,
        corpus_file: "Source | None" = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
    ) -> None:
        """Reads a corpus and starts the model afresh on its vocabulary, ready for `train()`.

        With `update`, the model keeps its rows, adds the corpus's counts to theirs, and gains a
        row for each new key. `keep_raw_vocab` leaves every token's count in `raw_vocab`.
        """
        with self._exclusively():
            self._check_settings()
            corpus = self._read(only(corpus_iterable, corpus_file))
            is_text = isinstance(corpus, Text)
            tokens, counts = (
                (corpus.distinct, corpus.counts) if is_text else (corpus.keys, corpus.vocab.counts)
            )
            if update:
                self._extend(tokens, counts, self._selection(trim_rule))
            else:
                self._start(self._vocabulary(corpus, self._selection(trim_rule)))
            self._corpus, self.preprocess = corpus, corpus.preprocess or self.preprocess
            self._note_counts(tokens, counts, len(corpus) if is_text else 0, keep_raw_vocab)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """`build_vocab` from each token's count. `train` then needs a corpus."""
        tokens = plain_keys(word_freq.keys())
        counts = np.array([word_freq[token] for token in tokens])
        if counts.dtype.kind not in "iuf" or not np.all((counts >= 0) & (counts < 2**63)):
            raise ValueError("word_freq must give each token a count of 0 or more")
        if (fractions := np.flatnonzero(counts % 1)).size:
            raise ValueError(
                f"word_freq[{tokens[fractions[0]]!r}] is {counts[fractions[0]]}: give whole counts"
            )
        counts, sentences = (
            counts.astype(np.int64),
            checks.whole("corpus_count", corpus_count or 0, 0),
        )
        with self._exclusively():
            self._check_settings()
            if update:
                self._extend(tokens, counts, self._selection(trim_rule))
            else:
                self._start(Vocabulary.from_counts(tokens, counts, self._selection(trim_rule)))
            self._corpus = None
            self._note_counts(tokens, counts, sentences, keep_raw_vocab)

    def reset_from(self, other_model: ModelCore) -> None:
        """Starts afresh on a copy of another model's vocabulary, and with its corpus."""
        other_model._require_vocabulary("sharing it")
        with self._exclusively():
            self._check_settings()
            vocab = other_model.vocab
            self._start(Vocabulary(list(vocab.keys), vocab.counts.copy()))
            self._corpus = other_model._corpus if isinstance(other_model._corpus, Text) else None
            self.corpus_count = other_model.corpus_count
            self.corpus_total_words = other_model.corpus_total_words

    def start_from(
        self, vectors: KeyedVectors | str | os.PathLike[str], *, freeze: bool = False
    ) -> Coverage:
        """Copies pre-trained vectors into the rows of the keys that they have. It trains nothing.

        With `freeze`, training leaves those rows exactly as they are: see `wv.vectors_lockf`.
        """
        source: Any = vectors
        if isinstance(source, str | os.PathLike):
            source = KeyedVectors.load(source)
        if not hasattr(source, "key_to_index"):  # gensim's KeyedVectors will do too
            raise TypeError(f"give KeyedVectors or a file of them, not {type(source).__name__}")
        with self._lock:
            self._require_vocabulary("start_from()")
            self._check_keys()
            rows = self._wv._take_over(source, 0.0 if freeze else None, len(self.vocab))
            if not len(rows):
                raise ValueError(
                    f"the vectors have none of the model's keys, such as {self.vocab.keys[:3]}: "
                    f"theirs are like {source.index_to_key[:3]}"
                )
            self._take_parts(source)
        counts, missing = self.vocab.counts, np.delete(np.arange(len(self.vocab)), rows)
        coverage = Coverage(
            len(rows),
            len(rows) / len(counts),
            float(counts[rows].sum() / max(counts.sum(), 1)),
            [self.vocab.keys[row] for row in missing.tolist()],
        )
        logger.info("%r", coverage)
        return coverage

    def _take_parts(self, source: Any) -> None:
        """Copies whatever pre-trained vectors have beside the keys' vectors."""

    def _selection(self, trim_rule: TrimRule | None) -> Selection:
        cap = min(filter(None, [self.max_final_vocab, self.max_vocab_size]), default=None)
        return Selection(self.min_count, cap, trim_rule or self.trim_rule, bool(self.sorted_vocab))

    def _vocabulary(self, corpus: Any, selection: Selection) -> Vocabulary:
        return Vocabulary.from_corpus(corpus, selection)

    def _require_room(self, vocab: Vocabulary) -> None:
        require_memory(
            self._bytes_needed(vocab),
            f"a model of {len(vocab):,} keys by {self.vector_size:,} dimensions",
            "lower vector_size, raise min_count or set max_final_vocab",
        )

    def _start(self, vocab: Vocabulary) -> None:
        self._require_room(vocab)
        self._wv = self._allocate(vocab)
        self.vocab, self.history, self._schedule, self._state = vocab, [], None, State.BUILT

    def _extend(self, tokens: Keys, counts: Counts, selection: Selection) -> None:
        self._require_vocabulary("updating it")
        self._ensure_trained()
        self._check_keys()
        self._word_matrix()
        wv, old = self._wv, self.vocab
        # Keys that the user has added to wv join the vocabulary, so that the rows stay in step.
        known = Vocabulary(list(wv.index_to_key), np.pad(old.counts, (0, len(wv) - len(old))))
        vocab = known.extended(tokens, counts, selection)
        self._require_room(vocab)
        new_keys = vocab.keys[len(old) :]
        wv.add_vectors(new_keys, self._grow(new_keys))
        wv._attribute("count", vocab.counts.dtype)[:] = vocab.counts
        self.vocab, self._schedule, self._state = vocab, None, State.BUILT

    def _note_counts(self, tokens: Keys, counts: Counts, sentences: int, keep: bool) -> None:
        self.corpus_count, self.corpus_total_words = sentences, int(counts.sum())
        self.raw_vocab = dict(zip(tokens, counts.tolist(), strict=True)) if keep else {}
