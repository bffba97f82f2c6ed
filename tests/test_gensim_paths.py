"""`gensim.models` becomes `fastvec.models` in an import."""

from importlib import import_module

import pytest
from optional import Peer

import fastvec

NAMES = {
    "": "Word2Vec FastText KeyedVectors Phrases",
    ".word2vec": "Word2Vec LineSentence PathLineSentences Text8Corpus",
    ".fasttext": "FastText load_facebook_model load_facebook_vectors save_facebook_model",
    ".keyedvectors": "KeyedVectors",
    ".phrases": "Phrases Phraser FrozenPhrases ENGLISH_CONNECTOR_WORDS",
    ".callbacks": "CallbackAny2Vec",
}


@pytest.mark.parametrize("path", NAMES)
def test_the_names_are_where_gensim_has_them(path):
    ours, theirs = import_module(f"fastvec.models{path}"), Peer(f"gensim.models{path}")
    for name in NAMES[path].split():
        assert hasattr(theirs, name)
        assert getattr(ours, name) is getattr(fastvec, name)
