"""gensim's steps of `build_vocab`, for programs that look at the counts before they choose."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .._core import checks
from ..data import sampling
from ..data.corpus import Source
from ..data.vocabulary import TrimRule
from ..training.building import Building
from ..training.core import only

BYTES_PER_KEY = 200  # a short string, its places in the lists and the index, and its count


class VocabularySteps(Building):
    sample: float

    def scan_vocab(
        self,
        corpus_iterable: "Source | None" = None,
        corpus_file: "Source | None" = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Leaves every token's count in `raw_vocab`, and returns (tokens, sentences)."""
        with self._exclusively():
            self._check_settings()
            corpus = self._read(only(corpus_iterable, corpus_file))
            self._note_counts(corpus.distinct, corpus.counts, len(corpus), keep=True)
            self.preprocess = corpus.preprocess or self.preprocess
        return self.corpus_total_words, self.corpus_count

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Builds the vocabulary from `raw_vocab`, and reports its size. `dry_run` only reports.

        `min_count` and `sample` replace the model's.
        """
        raw = self.raw_vocab
        if not raw:
            raise RuntimeError("there are no counts to choose from: call scan_vocab(corpus) first")
        min_count = self.min_count if min_count is None else checks.whole("min_count", min_count, 0)
        sample = self.sample if sample is None else checks.number("sample", sample, 0)
        counts = np.array([*raw.values()], np.int64)
        selection = replace(self._selection(trim_rule), min_count=min_count)
        kept = counts[selection.choose([*raw], counts)]
        chances = sampling.keep_probabilities(kept, sample)
        if not dry_run:
            self.min_count, self.sample = min_count, sample
            self.build_vocab_from_freq(raw, keep_raw_vocab, self.corpus_count, trim_rule, update)
        return {
            "drop_unique": len(raw) - len(kept),
            "retain_total": int(kept.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int(kept @ chances),
            "num_retained_words": len(kept),
        }

    def prepare_weights(self, update: bool = False) -> None:
        """`prepare_vocab` has made the matrices, so this only checks that it was called."""
        self._require_vocabulary("prepare_weights()")

    @property
    def effective_min_count(self) -> int:
        """`min_count`, or the lowest count that a full vocabulary had room for."""
        if len(self.vocab) == self._selection(None).max_size:
            return max(self.min_count, int(self.vocab.counts.min()))
        return self.min_count

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for each part of a model with this many keys, by default its own, and "total"."""
        size = len(self.vocab) if vocab_size is None else checks.whole("vocab_size", vocab_size, 0)
        report = report or {}
        report |= {"vocab": BYTES_PER_KEY * size, **self._matrix_bytes(size)}
        report["total"] = sum(value for name, value in report.items() if name != "total")
        return report

    @abstractmethod
    def _matrix_bytes(self, keys: int) -> dict[str, int]: ...
