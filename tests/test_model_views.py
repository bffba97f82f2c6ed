"""A model's context vectors, its predictions, and one-hot rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optional import gensim

from fastvec import Word2Vec

SENTENCES = [["red", "kite"], ["red", "kite"], ["red", "kite"], ["red", "fox"], ["a", "b"]] * 200
SETTINGS = {"vector_size": 6, "min_count": 1, "sample": 0, "workers": 1}


def test_the_softmax_learns_the_probability_of_each_context():
    model = Word2Vec(SENTENCES, sg=1, softmax=True, **SETTINGS)
    shares = dict(model.predict_output_word("red"))
    assert sum(shares.values()) == pytest.approx(1)
    assert_allclose([shares["kite"], shares["fox"]], [0.75, 0.25], atol=0.05)


@pytest.mark.parametrize("cbow_mean", [0, 1])
def test_predictions_match_gensim_on_the_same_matrices(cbow_mean):
    model = Word2Vec(SENTENCES, cbow_mean=cbow_mean, **SETTINGS)
    peer = gensim.models.Word2Vec(cbow_mean=cbow_mean, **SETTINGS)
    peer.build_vocab(SENTENCES)
    keys = peer.wv.index_to_key
    peer.wv.vectors, peer.syn1neg = model.wv[keys], model.context_wv[keys]
    ours, theirs = (each.predict_output_word(["red", "a", "?"], 3) for each in (model, peer))
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    assert model.predict_output_word(["?"]) is None


def test_views_are_copies():
    model = Word2Vec(SENTENCES, **SETTINGS)
    context = model.context_wv
    assert context.vectors.any()
    assert_allclose(model.average_wv["fox"], (model.wv["fox"] + context["fox"]) / 2)
    assert_array_equal(model.context_wv.vectors, context.vectors)
    with pytest.raises(RuntimeError, match="no context vectors"):
        _ = Word2Vec(SENTENCES, hs=1, negative=0, **SETTINGS).context_wv


def test_one_hot_rows_pick_vectors():
    model = Word2Vec(SENTENCES, **SETTINGS)
    rows = model.vocab.one_hot(["fox", "?", "red"], ignore_missing=True)
    assert_array_equal(rows @ model.wv.vectors, [model.wv["fox"], np.zeros(6), model.wv["red"]])
    with pytest.raises(KeyError, match="Did you mean 'kite'"):
        model.vocab.one_hot(["red", "kyte"])
