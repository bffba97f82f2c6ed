"""Static embeddings with gensim's API, trained many times faster."""

from .data.cooccurrence import Cooccurrence
from .data.corpus import Corpus
from .data.readers import LineSentence, PathLineSentences, Text8Corpus
from .data.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP
from .models.glove import GloVe
from .models.word2vec import Word2Vec
from .picker import Model
from .training.callbacks import Callback, CallbackAny2Vec, EarlyStopping
from .training.task import DivergenceError
from .vectors.keyed import KeyedVectors

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "Callback",
    "CallbackAny2Vec",
    "Cooccurrence",
    "Corpus",
    "DivergenceError",
    "EarlyStopping",
    "GloVe",
    "KeyedVectors",
    "LineSentence",
    "Model",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]
