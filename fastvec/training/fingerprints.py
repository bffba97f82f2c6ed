"""Tells whether two corpora are the same, wherever they are held."""

from ..data.cooccurrence import Cooccurrence
from ..data.corpus import Corpus
from ..data.encoding import keys_checksum
from .engine import Text, length_of

Data = Text | Cooccurrence


def fingerprint(corpus: Data) -> list[int]:
    """Tells whether a schedule's position refers to this corpus. It is part of the format."""
    if isinstance(corpus, Cooccurrence):
        return [corpus.nnz, corpus.checksum(), keys_checksum(corpus.keys)]
    return [length_of(corpus), corpus.checksum(), keys_checksum(corpus.distinct)]


def same(one: Data, other: Data) -> bool:
    if isinstance(one, Corpus) and isinstance(other, Corpus):
        return one.same_as(other)
    return fingerprint(one) == fingerprint(other)
