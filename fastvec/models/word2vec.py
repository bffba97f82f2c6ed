"""Word2vec: skip-gram and CBOW."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._core import checks
from .._core.arrays import Floats, Ids, aligned_zeros, padded, padded_rows
from ..data.corpus import Corpus
from ..data.encoding import Key
from ..data.vocabulary import Vocabulary
from ..training.model import BaseModel
from ..training.task import Task
from ..vectors import search
from ..vectors.keyed import KeyedVectors
from .prediction import PredictionTask, Settings

MAX_NEGATIVE = 10_000
MAX_SOFTMAX_KEYS = 100_000


@dataclass(eq=False, repr=False, kw_only=True)
class Word2Vec(BaseModel, saved_as="word2vec"):
    """Word2vec, with gensim's keywords. `Word2Vec(corpus, sg=1).train().wv` gives the vectors.

    Args:
        corpus: a path, an iterable of token sequences, a 2-D integer array or a `Corpus`.
        sg: 1 for skip-gram, 0 for CBOW.
        vector_size: the number of dimensions.
        window: the farthest that a context word lies from the centre word.
        shrink_windows: draw each window's reach from 1 to `window`, which favours near words.
        min_count: tokens that occur less often are left out.
        max_final_vocab: keep only this many of the most frequent tokens.
        sample: the frequency above which words are subsampled; 0 keeps them all.
        negative: noise words per prediction; 0 turns negative sampling off.
        ns_exponent: noise words are drawn in proportion to their count to this power.
        hs: train the hierarchical softmax too, or alone with `negative=0`.
        softmax: train the exact softmax instead. Its cost grows with the vocabulary.
        cbow_mean: CBOW takes the mean of the context (1) or its sum (0).
        epochs: passes over the corpus.
        alpha: the first learning rate, which falls in a straight line to `min_alpha`.
        seed: with `workers=1`, one seed gives the same vectors on every run.
        workers: threads. The default is every usable core.
        preprocess, encoding: how to read the corpus; see `Corpus`.
        progress: show or hide the progress bar. By default a terminal or notebook shows it.
    """

    sg: int = 0
    sample: float = 1e-3
    shrink_windows: bool = True
    negative: int = 5
    ns_exponent: float = 0.75
    hs: int = 0
    softmax: bool = False
    cbow_mean: int = 1

    def predict_output_word(
        self, context_words_list: Key | Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, float]] | None:
        """The likeliest words near these, by the softmax over every key's context vector.

        Unknown words are left out. If none is known the result is None, as in gensim.
        """
        wv, contexts = self.wv, self._context_matrix()
        given = context_words_list
        words = [
            word for word in ([given] if isinstance(given, str | int) else given) if word in wv
        ]
        if not words:
            return None
        hidden = wv[words].mean(axis=0) if self.cbow_mean else wv[words].sum(axis=0)
        scores = search.floats(contexts @ hidden)
        weights = np.exp(scores - scores.max(), dtype=np.float64)
        rows = np.arange(len(scores), dtype=np.int64)
        best, _ = search.top(scores, rows, topn, search.skip_list([], []))
        shares = (weights[best] / weights.sum()).tolist()
        return [(self.vocab.keys[row], share) for row, share in zip(best, shares, strict=True)]

    def _matrices(self) -> dict[str, Floats]:
        outputs = self._outputs if len(self.vocab) else {}
        return {name: matrix[:, : self._wv.vector_size] for name, matrix in outputs.items()}

    def _set_matrices(self, matrices: dict[str, Floats]) -> None:
        for name, matrix in matrices.items():
            if matrix.shape != (len(self.vocab), self._wv.vector_size):
                raise ValueError(f"{name} has the shape {matrix.shape}")
        self._outputs = matrices

    def _context_matrix(self) -> Floats:
        if (matrix := self._matrices().get("syn1neg")) is not None:
            return matrix
        if self.negative or self.softmax:  # not trained yet
            return np.zeros((len(self.vocab), self._wv.vector_size), np.float32)
        raise RuntimeError(
            "the hierarchical softmax has no context vectors: train with negative above 0, "
            "or with softmax=True"
        )

    def _check_settings(self) -> None:
        super()._check_settings()
        self.sg = int(checks.flag("sg", self.sg))
        self.hs = int(checks.flag("hs", self.hs))
        self.cbow_mean = int(checks.flag("cbow_mean", self.cbow_mean))
        self.softmax = checks.flag("softmax", self.softmax)
        self.shrink_windows = checks.flag("shrink_windows", self.shrink_windows)
        self.sample = checks.number("sample", self.sample, 0)
        self.negative = checks.whole("negative", self.negative, 0, MAX_NEGATIVE)
        self.ns_exponent = checks.number("ns_exponent", self.ns_exponent)
        if not (self.negative or self.hs or self.softmax):
            raise ValueError(
                "negative=0 leaves no objective to train: set negative above 0, hs=1 or "
                "softmax=True"
            )
        if self.hs and self.softmax:
            raise ValueError("hs=1 and softmax=True are two kinds of softmax: choose one")

    def _output_rows(self, vocab: Vocabulary) -> dict[str, int]:
        """The height of each output matrix that the objectives use, under gensim's names."""
        if self.softmax and len(vocab) > MAX_SOFTMAX_KEYS:
            raise ValueError(
                f"softmax=True visits every key for every token, and {len(vocab):,} keys are over "
                f"its limit of {MAX_SOFTMAX_KEYS:,}: use negative sampling, or set max_final_vocab"
            )
        used = {"syn1neg": self.negative or self.softmax, "syn1": self.hs}
        return {name: len(vocab) for name in used if used[name]}

    def _bytes_needed(self, vocab: Vocabulary) -> int:
        output_rows = sum(self._output_rows(vocab).values())
        return 4 * (len(vocab) * self.vector_size + output_rows * padded(self.vector_size))

    def _allocate(self, vocab: Vocabulary) -> KeyedVectors:
        vectors = aligned_zeros(len(vocab), self.vector_size)
        np.random.default_rng(self.seed).random(dtype=np.float32, out=vectors)
        vectors -= 0.5
        vectors *= 2 / self.vector_size
        # Output rows are padded to whole cache lines, with zeros that the kernels keep zero.
        self._outputs = {}
        return KeyedVectors.from_arrays(list(vocab.keys), vectors, vocab.counts)

    def _task(self, corpus: Corpus, rows: Ids) -> Task:
        used = self._output_rows(self.vocab)
        for name, height in used.items():
            self._outputs[name] = padded_rows(self._outputs.get(name), height, self._wv.vector_size)
        settings = Settings(
            skipgram=bool(self.sg),
            mean=bool(self.sg or self.cbow_mean),
            window=self.window,
            shrink_windows=self.shrink_windows,
            sample=self.sample,
            negative=self.negative,
            ns_exponent=self.ns_exponent,
            softmax=self.softmax,
        )
        outputs, nodes = (
            self._outputs[name] if name in used else None for name in ("syn1neg", "syn1")
        )
        return PredictionTask(
            settings, corpus, rows, self.vocab.counts, self._word_matrix(), outputs, nodes
        )
