"""Static embeddings with gensim's API, trained many times faster."""

from .data.cooccurrence import Cooccurrence
from .data.corpus import Corpus
from .models.glove import GloVe
from .models.word2vec import Word2Vec
from .picker import Model
from .training.task import DivergenceError
from .vectors.keyed import KeyedVectors

__all__ = [
    "Cooccurrence",
    "Corpus",
    "DivergenceError",
    "GloVe",
    "KeyedVectors",
    "Model",
    "Word2Vec",
]
