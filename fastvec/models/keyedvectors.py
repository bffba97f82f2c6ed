"""The names of `gensim.models.keyedvectors`."""

from ..vectors.keyed import KeyedVectors

__all__ = ["KeyedVectors"]
