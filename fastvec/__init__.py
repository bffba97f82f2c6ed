"""Static embeddings with gensim's API, trained many times faster."""

from .data.corpus import Corpus
from .models.word2vec import Word2Vec
from .picker import Model
from .training.task import DivergenceError
from .vectors.keyed import KeyedVectors

__all__ = ["Corpus", "DivergenceError", "KeyedVectors", "Model", "Word2Vec"]
