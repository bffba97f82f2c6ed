"""A corpus, read once into integer ids."""

import os
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._core import ids as native
from .._core.arrays import Counts, Ids
from .._core.machine import worker_count
from . import objects, shares, text
from .encoding import Key, drop_token, split_tokens
from .preprocess import Preprocess, splitter

Source: TypeAlias = "str | os.PathLike[str] | Iterable[Any]"


class Encodable(ABC):
    """Sentences that have a faster way to become a Corpus than being iterated over."""

    @abstractmethod
    def encoded(self) -> "Corpus": ...


class Corpus:
    """Sentences as integer ids, with every token's count. Read it once and train on it often.

    Args:
        source: a file or folder (compressed files too), a list of those, an iterable of token
            sequences, a 2-D integer array or another Corpus. A file has one sentence a line,
            split as `str.split()` splits it. Empty sentences are left out.
        preprocess: "words" for raw text, or a function from one raw token to a list of tokens.
            It runs once per distinct token.
        padding: an id that stands for no token, and is left out.
        offsets: for a 1-D integer array, where each sentence starts, and then the array's length.
        encoding: the files' encoding.
        workers: threads for reading files. The default is every usable core.
        share: (i, n) reads only share i of n of the files, counting from 0. The n shares
            together hold exactly the tokens of the whole, and one may be empty.
    """

    tokens: list[Key]
    """The distinct tokens, in order of first appearance. A token's id is its place here."""
    counts: Counts
    """How often each of `tokens` occurs."""
    ids: Ids
    """Every token's id in order, with -1 after each sentence."""
    longest_sentence: int
    preprocess: Preprocess

    def __init__(
        self,
        source: Source,
        *,
        preprocess: Preprocess = None,
        padding: int | None = None,
        offsets: ArrayLike | None = None,
        encoding: str = "utf-8",
        workers: int | None = None,
        memory: float | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        share: tuple[int, int] | None = None,
    ) -> None:
        split = splitter(preprocess)
        source = _list_if_paths(source)
        if share is not None and _as_paths(source) is None:
            raise TypeError("share= divides files: give a path, or a list of paths, as the source")
        source = source.encoded() if isinstance(source, Encodable) else source
        if offsets is not None:
            bounds = objects.checked_offsets(source, offsets)
            tokens, ids = objects.read_array(np.asarray(source), bounds, padding)
        elif (paths := _as_paths(source)) is not None:
            spans = shares.spans(text.list_files(paths), share, encoding)
            tokens, ids = text.read_files(spans, encoding, worker_count(workers))
        elif isinstance(source, Corpus):
            tokens, ids, preprocess = source.tokens, source.ids, preprocess or source.preprocess
        elif isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iu":
            bounds = np.arange(len(source) + 1, dtype=np.int64) * source.shape[1]
            tokens, ids = objects.read_array(source, bounds, padding)
        elif isinstance(source, Iterable):
            tokens, ids = objects.read_sentences(source)
        else:
            raise TypeError(
                f"a corpus is a path or an iterable of token lists, not {reprlib.repr(source)}"
            )
        if padding is not None:
            tokens, ids = drop_token(tokens, ids, padding)
        if split:
            tokens, ids = split_tokens(tokens, ids, split)
        self._hold(tokens, ids, preprocess)

    @classmethod
    def from_ids(cls, tokens: list[Key], ids: Ids, preprocess: Preprocess = None) -> Self:
        """A corpus over ids that are already encoded, as the attributes describe them."""
        if len(ids) and not (ids[-1] == ids.min() == -1 and ids.max() < len(tokens)):
            raise ValueError("ids must be places in tokens, with -1 after each sentence")
        corpus = cls.__new__(cls)
        corpus._hold(tokens, ids, preprocess)
        return corpus

    def _hold(self, tokens: list[Key], ids: Ids, preprocess: Preprocess) -> None:
        self.tokens, self.ids, self.preprocess = tokens, ids, preprocess
        self.counts, self._sentences, self.longest_sentence = native.count(ids, len(tokens))
        # The kernels trust these without checking them again.
        self.ids.flags.writeable = self.counts.flags.writeable = False

    @property
    def total_words(self) -> int:
        return len(self.ids) - self._sentences

    def __len__(self) -> int:
        """The number of sentences."""
        return self._sentences

    def __iter__(self) -> Iterator[list[Key]]:
        tokens = np.array([*self.tokens, None], object)
        unfinished: list[Key] = []
        for start in range(0, len(self.ids), objects.BLOCK_TOKENS):
            ids = self.ids[start : start + objects.BLOCK_TOKENS]
            block, first = tokens[ids].tolist(), 0
            for end in np.flatnonzero(ids == native.SENTENCE_END).tolist():
                yield unfinished + block[first:end]
                unfinished, first = [], end + 1
            unfinished += block[first:]

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} sentences, {self.total_words:,} tokens, "
            f"{len(self.tokens):,} distinct>"
        )


def _list_if_paths(source: Source) -> Source:
    """Lists an iterator of paths, such as Path.glob gives. Any other keeps all its items."""
    if not isinstance(source, Iterator):
        return source
    first = list(islice(source, 1))
    whole = chain(first, source)
    return list(whole) if first and isinstance(first[0], os.PathLike) else whole


def _as_paths(source: Source) -> Sequence[str | os.PathLike[str]] | None:
    if isinstance(source, str | os.PathLike):
        return [source]
    if not isinstance(source, list | tuple) or not source:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in source):
        return None
    for position, item in enumerate(source):
        if isinstance(item, str) and not os.path.exists(os.path.expanduser(item)):  # noqa: PTH110, PTH111
            raise TypeError(
                f"item {position} of the corpus, {reprlib.repr(item)}, is neither a file nor a "
                "list of tokens. If these are paths, that one does not exist. If they are "
                "sentences, split them: [text.split() for text in texts]"
            )
    return source
