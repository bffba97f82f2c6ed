"""What is particular to word2vec. test_contract.py has what all models share."""

import logging

import numpy as np
import pytest
from corpora import topic_accuracy, topic_sentences, write
from optional import datapath

from fastvec import Corpus, DivergenceError, Model, Word2Vec
from fastvec._core import tables
from fastvec.data import sampling
from fastvec.models import prediction
from fastvec.models.prediction import PredictionTask
from fastvec.training.task import Worker

OBJECTIVES = {
    "negative": {},
    "hs": {"hs": 1, "negative": 0},
    "both": {"hs": 1},
    "softmax": {"softmax": True},
}
each_objective = pytest.mark.parametrize("objective", OBJECTIVES.values(), ids=OBJECTIVES)
each_model = pytest.mark.parametrize("sg", [0, 1])


@each_model
@each_objective
def test_every_objective_learns(kernel, topics, sg, objective):
    model = Word2Vec(topics, sg=sg, vector_size=24, **objective).train()
    assert topic_accuracy(model.wv) == 1
    assert model.history[-1].loss < model.history[0].loss


@each_model
@each_objective
@pytest.mark.parametrize("window", [5, 500])
def test_four_keys_with_no_subsampling(sg, objective, window):
    sentences = topic_sentences(2, 2, sentences=12, length=600)
    model = Word2Vec(sentences, sg=sg, sample=0, window=window, vector_size=16, **objective).train()
    assert np.abs(model.wv.vectors).max() < 10
    assert topic_accuracy(model.wv) == 1


@each_model
@each_objective
def test_a_single_key(sg, objective):
    model = Word2Vec([["a", "a", "a"]] * 9, sg=sg, sample=0, **objective)
    assert np.isfinite(model.wv.vectors).all()


def test_model_picks_the_architecture():
    assert (Model().sg, Model(method="cbow").sg, Word2Vec().sg) == (1, 0, 0)
    with pytest.raises(TypeError, match="method="):
        Model(method="skipgram", sg=0)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [({"negative": 7}, 8 * np.log(2)), ({"softmax": True}, np.log(100))],
)
def test_the_untrained_loss(topics, objective, expected):
    model = Word2Vec(topics, sg=1, alpha=0, epochs=1, **objective).train()
    assert model.history[0].loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("workers", [1, 4])
def test_every_token_of_one_long_line_is_trained(tmp_path, workers):
    tokens = [f"w{i}" for i in range(400_000)]
    file = write(tmp_path / "line.txt", [tokens])
    model = Word2Vec(min_count=1, sg=1, vector_size=8, epochs=2, workers=workers)
    model.build_vocab(file)
    before = model.wv.vectors.copy()
    model.train()
    assert [(e.words, e.effective_words) for e in model.history] == [(400_000, 400_000)] * 2
    assert (model.wv.vectors != before).any(axis=1).all()


def test_the_learning_rate_falls_in_a_straight_line(topics, monkeypatch):
    chunks, workers = [], PredictionTask.workers

    def recording(task, most):
        (worker,) = workers(task, most)
        train = worker.train
        worker.train = lambda chunk: chunks.append(chunk) or train(chunk)
        return [worker]

    monkeypatch.setattr(PredictionTask, "workers", recording)
    Word2Vec(topics, alpha=0.04, min_alpha=0.01, epochs=3, workers=1).train()
    done = np.cumsum([chunk.stop - chunk.start for chunk in chunks])
    np.testing.assert_allclose([c.last_alpha for c in chunks], 0.04 - 0.03 * done / done[-1])
    assert [c.first_alpha for c in chunks] == pytest.approx(
        [0.04] + [c.last_alpha for c in chunks[:-1]]
    )
    assert len({chunk.key for chunk in chunks}) == len(chunks)


class InTurn(Worker):
    """Workers that take turns on one thread: each is as out of date as on a core of its own."""

    def __init__(self, team):
        self.team = team

    def start_epoch(self):
        for worker in self.team:
            worker.start_epoch()

    def train(self, chunk):
        self.team.append(self.team.pop(0))
        return self.team[0].train(chunk)


@pytest.fixture(scope="module")
def zipf_topics():
    """2.6M tokens: 200 topics of 10 words, and frequent stop words."""
    rng = np.random.default_rng(0)
    shape = (130_000, 20)
    own = rng.zipf(1.1, (shape[0], 1)) % 200
    topical = 10 * np.where(rng.random(shape) < 0.5, own, rng.zipf(1.2, shape) % 200)
    ids = np.where(rng.random(shape) < 0.3, 2000 + rng.zipf(1.5, shape) % 50, topical)
    corpus = Corpus(np.where(ids < 2000, ids + rng.integers(10, size=shape), ids))
    return Corpus.from_ids([f"{i // 10}_{i}" for i in corpus.tokens], corpus.ids)


@pytest.mark.parametrize("settings", [{"sg": 1}, {"sg": 0}, {"sg": 0, **OBJECTIVES["hs"]}])
def test_many_workers_keep_the_quality_of_one(zipf_topics, settings, monkeypatch):
    def quality(workers):
        model = Word2Vec(zipf_topics, vector_size=24, epochs=2, workers=workers, **settings)
        return topic_accuracy(model.wv), model.history[-1].loss

    def in_turn(task, most):
        team = workers(task, most)
        assert len(team) == most
        return [InTurn(team)]

    accuracy, loss = quality(1)
    assert accuracy > 0.8
    results = [quality(16), quality(64)]
    # So small a corpus would get fewer workers than it asks for.
    monkeypatch.setattr(prediction, "FEWEST_ROUNDS", 16)
    monkeypatch.setattr(prediction, "SHORTEST_ROUND_PER_WORKER", 0)
    workers = PredictionTask.workers
    monkeypatch.setattr(PredictionTask, "workers", in_turn)
    results += [quality(16), quality(64)]
    for (many_accuracy, many_loss), margin in zip(results, [0.015, 0.03] * 2, strict=True):
        assert many_accuracy > accuracy - margin
        assert many_loss < loss * (1 + margin)


def test_training_starts_from_what_wv_holds(topics):
    model = Word2Vec(topics, vector_size=10, epochs=1).train()
    model.wv.vectors = np.asfortranarray(np.full((100, 10), 0.25))
    model.train(epochs=1, start_alpha=1e-6)
    np.testing.assert_allclose(model.wv.vectors, 0.25, atol=1e-2)
    model.wv.vectors = np.zeros((100, 11), np.float32)
    with pytest.raises(ValueError, match=r"shape \(100, 11\)"):
        model.train(epochs=1)


@each_model
@each_objective
def test_divergence_is_an_error_and_its_vectors_are_withheld(topics, sg, objective):
    model = Word2Vec(sg=sg, sample=0, **objective)
    model.build_vocab(topics)
    getattr(model, "syn1" if model.hs else "syn1neg")[:, 0] = np.tile([1e8, -1e8], 50)
    with pytest.raises(DivergenceError, match="lower alpha"):
        model.train()
    with pytest.raises(DivergenceError, match="alpha"):
        model.wv  # noqa: B018


def test_counts_past_32_bits(topics):
    model = Word2Vec(topics, hs=1, vector_size=16)
    small = model.vocab.counts
    large = model.vocab.counts = small * 2**33
    assert topic_accuracy(model.wv) == 1
    np.testing.assert_allclose(*(sampling.keep_probabilities(c, 1e-3) for c in (small, large)))
    assert np.array_equal(tables.huffman_tree(small)[1], tables.huffman_tree(large)[1])


def test_a_corpus_that_subsampling_empties_says_so(caplog):
    with caplog.at_level(logging.WARNING, "fastvec"):
        Word2Vec([["a", "b"]], min_count=1, sample=1e-9).train()
    assert "sample=0" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"negative": 0}, "no objective"),
        ({"negative": -1}, "negative=-1"),
        ({"hs": 1, "softmax": True}, "choose one"),
        ({"sg": "yes"}, "sg='yes'"),
        ({"sample": -1}, "sample=-1"),
        ({"ns_exponent": float("inf")}, "ns_exponent=inf"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        Word2Vec(**settings)


def test_the_full_softmax_has_a_limit():
    with pytest.raises(ValueError, match=r"100,002 keys.*100,000"):
        Word2Vec(np.arange(100_002).reshape(-1, 2), min_count=1, softmax=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"sg": 1, "negative": 100},
        {"sg": 1, "negative": 40, "window": 15},
        {"sg": 1, "negative": 15, "ns_exponent": 2},
        {"sg": 1, "alpha": 0.25},
        {"sg": 1, "alpha": 1, "hs": 1},
        {"sg": 0, "negative": 1000},
    ],
)
def test_heavy_settings_stay_stable_on_real_text(settings):
    corpus = datapath("lee_background.cor")
    model = Word2Vec(corpus, preprocess="words", epochs=2, vector_size=32, **settings).train()
    untrained = np.log(2) * (1 + model.negative + model.hs * np.log2(len(model.wv)))
    assert model.history[1].loss < 0.9 * untrained
    assert np.abs(model.wv.vectors).max() < 10  # gensim's reach 1 to 150 at these settings


def test_windows_wider_than_the_sentences():
    sentences = topic_sentences(length=40, sentences=5000)
    assert topic_accuracy(Word2Vec(sentences, window=500, sample=0, vector_size=16).wv) == 1


def test_one_long_sentence_does_not_slow_the_learning_of_the_rest(topics):
    unknown = [f"rare{i}" for i in range(30_000)]
    model = Word2Vec([*topics, unknown], window=10**6, sg=1, softmax=True, vector_size=16)
    assert topic_accuracy(model.wv) == 1


@each_model
def test_scores_are_log_probabilities(topics, sg):
    model = Word2Vec(topics, sg=sg, hs=1, vector_size=16, window=1)
    same, mixed, lone = model.score([["3_0", "?", "3_1"], ["3_0", "7_1"], ["3_0"]])
    assert mixed < same < lone == 0
    # With zero vectors but one, a pair's score is log P(key | that one) plus a known constant.
    model.wv.vectors[1:] = 0
    first, *others = keys = model.wv.index_to_key
    depth = np.diff(tables.huffman_tree(model.vocab.counts)[0])[0]
    scores = [*model.score([[first, key] for key in others]) + depth * np.log(2)]
    assert np.exp([*scores, model.score([[first, first]])[0] / 2]).sum() == pytest.approx(1, 1e-4)
    assert model.syn1.shape == model.syn1neg.shape == (len(keys), 16)
    with pytest.raises(RuntimeError, match="hs=1"):
        Word2Vec(topics).score(topics)


def test_reset_from(topics):
    model, other = Word2Vec(workers=1, vector_size=8), Word2Vec(topics, epochs=1).train()
    model.reset_from(other)
    expected = Word2Vec(topics, workers=1, vector_size=8)
    assert np.array_equal(model.train().syn1neg, expected.syn1neg)
