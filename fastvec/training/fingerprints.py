"""Tells whether two corpora are the same, wherever they are held."""

import json
import zlib

import numpy as np

from ..data.cooccurrence import Cooccurrence
from ..data.corpus import Corpus
from .engine import RemoteCorpus

Data = Corpus | RemoteCorpus | Cooccurrence


def fingerprint(corpus: Data) -> list[int]:
    """Tells whether a schedule's position refers to this corpus. It is part of the format."""
    if isinstance(corpus, Cooccurrence):
        size, checksum, keys = corpus.nnz, corpus.checksum(), corpus.keys
    elif isinstance(corpus, RemoteCorpus):
        size, checksum, keys = corpus.length, corpus.checksum, corpus.tokens
    else:
        size, checksum, keys = len(corpus.ids), zlib.crc32(corpus.ids.data), corpus.tokens
    return [size, checksum, zlib.crc32(json.dumps(keys, separators=(",", ":")).encode())]


def same(one: Data, other: Data) -> bool:
    if isinstance(one, Corpus) and isinstance(other, Corpus):
        return one.tokens == other.tokens and np.array_equal(one.ids, other.ids)
    return fingerprint(one) == fingerprint(other)
