"""gensim's corpus classes. Models read them natively; iterating over one streams its sentences."""

import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from xopen import xopen

from .._core import checks
from .._core.ids import SENTENCE_END
from .corpus import Corpus, Encodable
from .text import BOM, list_files

MAX_SENTENCE = 10_000
PIECE = 1 << 16  # characters


class LineSentence(Encodable):
    """A sentence a line, cut every `max_sentence_length` tokens, from the first `limit` lines.

    `source` is a path, compressed or not, or an open file.
    """

    joins_lines = False

    def __init__(
        self,
        source: str | os.PathLike[str] | IO[Any],
        max_sentence_length: int = MAX_SENTENCE,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        self.source, self.encoding = source, encoding
        self.max_sentence_length = checks.whole("max_sentence_length", max_sentence_length, 1)
        self.limit = None if limit is None else checks.whole("limit", limit, 0)

    def _files(self) -> list[Path] | None:
        return list_files([self.source]) if isinstance(self.source, str | os.PathLike) else None

    def encoded(self) -> Corpus:
        files = self._files()
        if not files or self.limit is not None or type(self).__iter__ is not LineSentence.__iter__:
            return Corpus(iter(self))
        corpus = Corpus(files, encoding=self.encoding)
        ids, longest = corpus.ids, self.max_sentence_length
        if self.joins_lines:
            ids = np.append(ids[ids != SENTENCE_END], ids[-1:])
        elif corpus.longest_sentence <= longest:
            return corpus
        ends = np.flatnonzero(ids == SENTENCE_END)
        starts = np.append(0, ends + 1)[:-1]
        long = np.column_stack([starts + longest, ends])[ends - starts > longest].tolist()
        cuts = [cut for first, end in long for cut in range(first, end, longest)]
        return Corpus.from_ids(corpus.tokens, np.insert(ids, cuts, SENTENCE_END))

    def __iter__(self) -> Iterator[list[str]]:
        if (files := self._files()) is None:
            stream: Any = self.source
            stream.seek(0)
            is_text = isinstance(stream, io.TextIOBase)
            yield from self._sentences(
                line if is_text else str(line, self.encoding) for line in stream
            )
        for file in files or ():
            with xopen(file, "rt", threads=0, encoding=self.encoding) as text:
                yield from self._sentences(_pieces(text) if self.joins_lines else text)

    def _sentences(self, lines: Iterable[str]) -> Iterator[list[str]]:
        split = (line.replace(BOM, "").split() for line in islice(lines, self.limit))
        for tokens in [chain.from_iterable(split)] if self.joins_lines else map(iter, split):
            while sentence := list(islice(tokens, self.max_sentence_length)):
                yield sentence


class PathLineSentences(LineSentence):
    """`LineSentence` over the files of a folder, in order of name. `limit` is for each file."""

    @property
    def input_files(self) -> list[str]:
        return [str(file) for file in self._files() or ()]


class Text8Corpus(LineSentence):
    """A file as one run of tokens, whatever its lines, cut every `max_sentence_length` tokens."""

    joins_lines = True

    def __init__(
        self,
        fname: str | os.PathLike[str],
        max_sentence_length: int = MAX_SENTENCE,
        *,
        encoding: str = "utf-8",
    ) -> None:
        super().__init__(fname, max_sentence_length, encoding=encoding)
        self.fname = fname


def _pieces(text: IO[str]) -> Iterator[str]:
    """The text in pieces that end between tokens, so that one huge line need not be held whole."""
    while first := text.read(PIECE):
        piece = [first]
        while piece[-1] and not piece[-1][-1].isspace():
            piece.append(text.read(1))
        yield "".join(piece)
