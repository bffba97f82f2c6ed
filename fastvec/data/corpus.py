"""A corpus, read once into integer ids."""

import os
import reprlib
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._core import ids as native
from .._core import paging
from .._core.arrays import Counts, Ids
from .._core.tokens import TokenList
from . import objects, shares, text
from .encoding import Encoded, Key, Keys, drop_token, split_tokens
from .formats import corpus_file
from .formats.files import File, reading
from .formats.native import checking
from .preprocess import Preprocess, splitter
from .storage import Budget, Folder

Source: TypeAlias = "str | os.PathLike[str] | Iterable[Any]"


class Encodable(ABC):
    """Sentences that have a faster way to become a Corpus than being iterated over."""

    @abstractmethod
    def encoded(self, budget: Budget) -> "Corpus": ...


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
        memory: bytes for the ids and their reading. Ids that pass a tenth of it go to a temporary
            file. By default they do so past a quarter of the free memory.
        temp_dir: the folder for that file. The default is the system's.
        share: (i, n) reads only share i of n of the files, counting from 0. The n shares
            together hold exactly the tokens of the whole, and one may be empty.
    """

    distinct: TokenList
    """`tokens` in compact form, with no Python object for a token until it is asked for."""
    counts: Counts
    """How often each of `tokens` occurs."""
    ids: Ids
    """Every token's id in order, with -1 after each sentence. It may be mapped from a file."""
    longest_sentence: int
    preprocess: Preprocess
    budget: Budget
    """It also holds for the corpora that are made from this one."""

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
        temp_dir: Folder = None,
        share: tuple[int, int] | None = None,
    ) -> None:
        split = splitter(preprocess)
        source = _list_if_paths(source)
        if share is not None and _as_paths(source) is None:
            raise TypeError("share= divides files: give a path, or a list of paths, as the source")
        if isinstance(source, np.ndarray) and np.any(getattr(source, "mask", False)):
            raise TypeError("a mask does not leave ids out: give ids.filled(-1), with padding=-1")
        if isinstance(source, Corpus):
            memory = source.budget.memory if memory is None else memory
            temp_dir = temp_dir or source.budget.temp_dir
        budget = Budget(memory, temp_dir, workers)
        source = source.encoded(budget) if isinstance(source, Encodable) else source
        if offsets is not None:
            bounds = objects.checked_offsets(source, offsets)
            encoded = objects.read_array(np.asarray(source), bounds, padding, budget)
        elif (paths := _as_paths(source)) is not None:
            spans = shares.spans(text.list_files(paths), share, encoding)
            encoded = text.read_files(spans, encoding, budget)
            if padding is not None:
                encoded = drop_token(encoded, str(padding), budget)
        elif isinstance(source, Corpus):
            encoded = Encoded(source.distinct, source.ids)
            preprocess = preprocess or source.preprocess
        elif isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iu":
            encoded = objects.read_array(np.asarray(source), None, padding, budget)
        elif isinstance(source, Iterable):
            encoded = objects.read_sentences(source, padding, budget)
        else:
            raise TypeError(
                f"a corpus is a path or an iterable of token lists, not {reprlib.repr(source)}"
            )
        if padding is not None:
            encoded = drop_token(encoded, padding, budget)
        if split:
            encoded = split_tokens(encoded, split, budget)
        self._hold(encoded, preprocess, budget)

    @classmethod
    def from_ids(
        cls, tokens: Keys, ids: Ids, preprocess: Preprocess = None, budget: Budget | None = None
    ) -> Self:
        """A corpus over ids that are already encoded, as the attributes describe them."""
        corpus = cls.__new__(cls)
        encoded = Encoded(tokens if isinstance(tokens, TokenList) else TokenList(tokens), ids)
        corpus._hold(encoded, preprocess, budget or Budget(None, None, None))
        return corpus

    def _hold(self, encoded: Encoded, preprocess: Preprocess, budget: Budget) -> None:
        (self.distinct, self.ids), self.preprocess, self.budget = encoded, preprocess, budget
        self.counts, self._sentences, self.longest_sentence = native.count(
            self.ids, len(self.distinct)
        )
        # The kernels trust these without checking them again.
        self.ids.flags.writeable = self.counts.flags.writeable = False

    def save(self, fname: File) -> None:
        """Writes the encoded corpus to one native file, whole or not at all."""
        encoded = Encoded(self.distinct, self.ids)
        corpus_file.save(fname, corpus_file.SavedCorpus(encoded, self.counts, self.preprocess))

    @classmethod
    def load(
        cls,
        fname: File,
        mmap: Literal["r"] | None = None,
        *,
        memory: float | None = None,
        temp_dir: Folder = None,
    ) -> Self:
        """Opens a saved corpus and checks all of it. The ids are copied, within `memory`.

        `mmap="r"` uses them where they lie, so the file must not be edited while it is in use.
        """
        budget = Budget(memory, temp_dir, None)
        with reading(fname) as source:
            encoded, counts, preprocess = corpus_file.load(source, mmap, budget)
        with checking(source.name):
            corpus = cls.from_ids(*encoded, preprocess, budget)
            if not np.array_equal(corpus.counts, counts):
                raise ValueError("the ids do not add up to the counts")
        return corpus

    @cached_property
    def tokens(self) -> list[Key]:
        """The distinct tokens, in order of first appearance. A token's id is its place here."""
        return list(self.distinct)

    def checksum(self) -> int:
        """CRC-32 of the ids."""
        checksum = 0
        for ids in paging.pieces(self.ids):
            checksum = zlib.crc32(ids.data, checksum)
        return checksum

    def same_as(self, other: "Corpus") -> bool:
        """Whether it has the same tokens in the same sentences."""
        if self is other:
            return True
        if len(self.ids) != len(other.ids) or self.distinct != other.distinct:
            return False
        pairs = zip(paging.pieces(self.ids), paging.pieces(other.ids), strict=True)
        return all(np.array_equal(*pair) for pair in pairs)

    @property
    def total_words(self) -> int:
        return len(self.ids) - self._sentences

    def __len__(self) -> int:
        """The number of sentences."""
        return self._sentences

    def __iter__(self) -> Iterator[list[Key]]:
        tokens = np.array([*self.distinct, None], object)
        unfinished: list[Key] = []
        for ids in paging.pieces(self.ids, objects.BLOCK_TOKENS):
            block, first = tokens[ids].tolist(), 0
            for end in np.flatnonzero(ids == native.SENTENCE_END).tolist():
                yield unfinished + block[first:end]
                unfinished, first = [], end + 1
            unfinished += block[first:]

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} sentences, {self.total_words:,} tokens, "
            f"{len(self.distinct):,} distinct>"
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
