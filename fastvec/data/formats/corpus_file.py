"""An encoded corpus in the native format."""

from typing import Any, NamedTuple

import numpy as np

from ..._core.arrays import Counts
from ..._core.tokens import TokenTable, from_arrays
from ..encoding import Encoded
from ..preprocess import Preprocess, saved_name
from ..storage import Budget, collect
from . import native
from .files import File, Source


class SavedCorpus(NamedTuple):
    encoded: Encoded
    counts: Counts
    preprocess: Preprocess


def save(file: File, corpus: SavedCorpus) -> None:
    text, starts = corpus.encoded.tokens.arrays()
    arrays: dict[str, Any] = {"ids": corpus.encoded.ids, "counts": corpus.counts}
    arrays |= {"tokens.text": text, "tokens.starts": starts}
    metadata = {"preprocess": saved_name(corpus.preprocess)}
    native.save(file, native.Contents("corpus", metadata, arrays, {}))


def load(source: Source, mmap: str | None, budget: Budget) -> SavedCorpus:
    """The tokens are checked here. The ids are checked by counting them."""
    if mmap not in (None, "r"):
        raise ValueError(f'mmap={mmap!r}: a corpus is read-only, so give "r" or None')
    sinks = {"ids": lambda pieces: collect(pieces, budget)}
    contents = native.load(source, ["corpus"], mmap, sinks=sinks)
    with native.checking(source.name):
        arrays, preprocess = contents.arrays, saved_name(contents.metadata["preprocess"])
        tokens = from_arrays(arrays.pop("tokens.text"), arrays.pop("tokens.starts"))
        if TokenTable().absorb(tokens).max(initial=-1) + 1 != len(tokens):
            raise ValueError("a token is listed twice")
        if arrays["ids"].dtype != np.int32 or arrays["ids"].ndim != 1:
            raise ValueError("the ids are not a row of 32-bit integers")
        return SavedCorpus(Encoded(tokens, arrays["ids"]), arrays["counts"], preprocess)
