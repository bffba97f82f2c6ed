"""Integer ids for items and graphs: padding, ragged arrays, baskets and one-sided windows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, GloVe, KeyedVectors, Model, Word2Vec
from fastvec.data import objects


def padded(sentences, padding):
    width = max(map(len, sentences), default=0) + 1
    rows = [[padding] * (i % 2) + s + [padding] * width for i, s in enumerate(sentences)]
    return np.array([row[:width] for row in rows], np.int64).reshape(-1, width)


@given(st.lists(st.lists(st.integers(1, 2**62), max_size=6), max_size=8), st.sampled_from([-1, 0]))
def test_every_layout_gives_the_same_corpus(sentences, padding):
    flat = np.array([token for sentence in sentences for token in sentence], np.int64)
    offsets = np.cumsum([0, *map(len, sentences)])
    expected = Corpus(sentences)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(objects, "BLOCK_TOKENS", 5)
        for corpus in (
            Corpus(flat, offsets=offsets),
            Corpus(padded(sentences, padding), padding=padding),
            Corpus(padded(sentences, padding).tolist(), padding=padding),
        ):
            assert (corpus.tokens, corpus.ids.tolist()) == (expected.tokens, expected.ids.tolist())


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.array([[1, -1], [3, -2]]), {"padding": -1}, "sentence 1 holds the negative id -2"),
        (np.array([1, 2, -1]), {"offsets": [0, 0, 2, 3]}, "sentence 2 .*padding=-1"),
        ([[1, 2, -1]], {}, "padding=-1"),
        ([np.array([1, 2]), np.array([-1])], {"padding": 0}, "padding=-1"),
        (np.array([[1.0, 2.0]]), {}, "the float 1.0"),
        (np.array([1.0, 2.0]), {"offsets": [0, 2]}, "array of integers"),
        (np.array([1, 2]), {}, "offsets="),
        *(
            (np.arange(4), {"offsets": bad}, "rise from 0")
            for bad in ([0, 3], [1, 4], [0, 5, 4], [])
        ),
    ],
)
def test_bad_arrays(source, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Corpus(source, **options)


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
def test_ids_stay_integers(method, rng, tmp_path):
    walks = 2 * rng.integers(5, size=(300, 8)) + 10 * (np.arange(300) % 3)[:, None]
    walks[::2, 5:] = -1
    Model(walks, method, padding=-1, vector_size=8).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert sorted(model.wv.index_to_key) == list(range(0, 30, 2))
    matrix = model.wv.id_matrix()
    assert np.array_equal(matrix[::2], model.wv[range(0, 30, 2)])
    assert not matrix[1::2].any()
    assert model.wv.id_matrix(40).shape == (40, 8)
    assert len(model.train(walks, epochs=1).wv) == 15


def test_a_file_s_padding_is_left_out(tmp_path):
    (tmp_path / "walks.txt").write_text("1 2 -1\n3 -1 -1\n")
    assert list(Corpus(tmp_path / "walks.txt", padding=-1)) == [["1", "2"], ["3"]]


def test_ids_start_from_a_word2vec_file(rng, tmp_path):
    walks = rng.integers(9, size=(100, 5))
    known = Word2Vec(walks).wv
    known.save_word2vec_format(tmp_path / "vectors.bin", binary=True)
    model = Word2Vec(seed=2)
    model.build_vocab(walks)
    model.wv.intersect_word2vec_format(tmp_path / "vectors.bin")
    assert np.array_equal(model.train().wv.id_matrix(), known.id_matrix())
    assert model.start_from(tmp_path / "vectors.bin").found == 9
    with pytest.raises(ValueError, match="none of the model's keys"):
        model.start_from(KeyedVectors.from_arrays(["a", "b", "7"], np.ones((3, 100))))


def test_huge_sparse_ids_allocate_nothing_by_their_size(rng):
    wv = Word2Vec(rng.integers(4, size=(100, 5)) * 2**60).wv
    assert wv.vectors.shape == (4, 100)
    with pytest.raises(ValueError, match=r"4 ids reach up to .*subset\(sorted"):
        wv.id_matrix()
    with pytest.raises(ValueError, match="'a' is not an id"):
        KeyedVectors.from_arrays(["a"], [[1.0]]).id_matrix()


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize(
    ("sg", "context", "step"), [(1, "right", 1), (1, "left", -1), (0, "left", 1), (0, "right", -1)]
)
def test_one_sided_windows(sg, context, step, softmax):
    walks = (np.arange(2000)[:, None] + np.arange(3)) % 20
    model = Word2Vec(walks, sg=sg, context=context, window=1, sample=0, softmax=softmax).train()
    (first, p), (_, q) = model.predict_output_word([7], topn=2)
    assert (first, p > 10 * q) == (7 + step, True)


def test_an_id_from_an_array_is_one_key(rng):
    walks = rng.integers(9, size=(100, 5))
    model, item = Word2Vec(walks), walks[0, 0]
    assert model.predict_output_word(item) == model.predict_output_word([int(item)])
    assert model.vocab.one_hot(item).shape == (1, 9)


def test_a_basket_is_one_window():
    baskets = np.arange(600).reshape(20, 30)
    model = Word2Vec(baskets, sg=1, window=None, sample=0, min_count=1, epochs=1).train()
    assert model.history[0].predictions == 20 * 30 * 29
    flat = GloVe(baskets, window=30, distance_weighting=False, min_count=1)
    assert np.array_equal(GloVe(baskets, window=None, min_count=1).wv.vectors, flat.wv.vectors)


def test_masked_ids_are_not_trained_on():
    with pytest.raises(TypeError, match=r"filled\(-1\)"):
        Corpus(np.ma.masked_equal([[1, 2, 9]], 9))
    assert list(Corpus(np.ma.masked_equal([[1, 2]], 9))) == [[1, 2]]


def test_an_update_does_not_add_ids_again_as_text():
    model = Word2Vec([[0, 1]], min_count=1, sample=0)
    with pytest.raises(TypeError, match="'0' would stand beside"):
        model.build_vocab([["5", "0"]], update=True)
    model.build_vocab([["a", "b"]], update=True)
    assert model.vocab.keys == [0, 1, "a", "b"]


@pytest.mark.parametrize(("sg", "context"), [(0, "left"), (1, "right")])
def test_a_one_sided_model_scores_only_what_it_predicts(sg, context):
    settings = {"hs": 1, "negative": 0, "window": 1, "sample": 0, "workers": 1}
    model = Word2Vec([[0, 1], [1, 2], [2, 0]] * 300, sg=sg, context=context, **settings)
    chances = np.exp(model.score([[0, 0], [0, 1], [0, 2]]))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    assert chances[1] > 0.9
