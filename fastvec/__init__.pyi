from . import plot
from .data.cooccurrence import Cooccurrence
from .data.corpus import Corpus
from .data.lexicon import Lexicon
from .data.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from .data.readers import LineSentence, PathLineSentences, Text8Corpus
from .data.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP
from .models.fasttext import FastText
from .models.fasttext_files import load_facebook_model, save_facebook_model
from .models.glove import GloVe
from .models.word2vec import Word2Vec
from .picker import Model
from .training.callbacks import Callback, CallbackAny2Vec, EarlyStopping
from .training.task import DivergenceError
from .vectors.alignment import align
from .vectors.keyed import KeyedVectors
from .vectors.retrofitting import retrofit
from .vectors.subword import FastTextKeyedVectors, load_facebook_vectors

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "Callback",
    "CallbackAny2Vec",
    "Cooccurrence",
    "Corpus",
    "DivergenceError",
    "EarlyStopping",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "GloVe",
    "KeyedVectors",
    "Lexicon",
    "LineSentence",
    "Model",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "Text8Corpus",
    "Word2Vec",
    "align",
    "load_facebook_model",
    "load_facebook_vectors",
    "plot",
    "retrofit",
    "save_facebook_model",
]
