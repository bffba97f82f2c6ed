"""GloVe's step against NumPy, its blocks and their order, and the model around them."""

import _thread
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_accuracy, topic_sentences
from scipy import sparse

from fastvec import Cooccurrence, Corpus, DivergenceError, GloVe, KeyedVectors, Model
from fastvec._core import pairs
from fastvec._core.arrays import aligned_zeros, padded
from fastvec.data.cooccurrence import storage
from fastvec.models import glove_blocks
from fastvec.models.glove_task import GloVeTask

DATA = Path(__file__).parent / "data"
STREAMS = 4


@pytest.fixture
def small_blocks(monkeypatch):
    """A hundred keys then make seven groups, and can pass a budget."""
    monkeypatch.setattr(glove_blocks, "PAIRS_PER_BLOCK", 200)
    monkeypatch.setattr("fastvec.data.storage.MIN_MEMORY", 1)


@pytest.fixture(scope="module")
def corpus(topics):
    return Corpus(topics)


@pytest.fixture(scope="module")
def counts(corpus):
    return Cooccurrence(corpus)


def trained(source, **settings):
    return GloVe(source, **{"vector_size": 12, "epochs": 3} | settings).train()


def cost(x, words, contexts, biases, x_max=10, power=0.75):
    """The sum of f(x) * error^2 / 2 over the entries of a dense matrix."""
    errors = words @ contexts.T + biases[0, :, None] + biases[1] - np.log(np.where(x, x, 1))
    return ((x > 0) * np.minimum(1, x / x_max) ** power * errors**2).sum() / 2


def learned(model):
    contexts = model.context_wv.vectors
    return model.wv.vectors - contexts, contexts, model.biases


# The kernel


def random_block(rng, size, dim, density):
    x = rng.lognormal(1, 2, (size, size)) * (rng.random((size, size)) < density)
    blocks = glove_blocks.Blocks(
        Cooccurrence.from_scipy(x, range(size)), storage.Budget(None, None, 1)
    )
    vectors = aligned_zeros(2, size + pairs.SPARE_ROWS, padded(dim))
    vectors[:, :size, :dim] = rng.normal(0, dim**-0.5, (2, size, dim))
    states = aligned_zeros(2, size + pairs.SPARE_ROWS, 2)
    states[:, :size, 0], states[..., 1] = rng.normal(size=(2, size)), 3
    return x, blocks[0, 0], vectors, states


def fit(kernel, batches, vectors, states, dim, scale):
    arrays = vectors[0], states[0], vectors[1], states[1]
    return kernel.fit_block(batches, *arrays, dim, np.log(10), 0.75, scale, False)


@pytest.mark.parametrize("dim", [1, 7, 16, 100, 600])
def test_a_small_step_follows_the_gradient(kernel, rng, dim):
    size, rate = 20, 1e-4
    x, batches, vectors, states = random_block(rng, size, dim, 0.6)
    states[..., 1] = 1e12  # so that every row has the same rate
    before = np.concatenate([vectors[:, :size, :dim], states[:, :size, :1]], axis=2, dtype=float)
    total, n = fit(kernel, batches, vectors, states, dim, rate * 1e6)
    moved = np.concatenate([vectors[:, :size, :dim], states[:, :size, :1]], axis=2) - before

    def cost_at(point):
        return cost(x, *point[..., :dim], point[..., dim])

    assert (total, n) == (pytest.approx(cost_at(before), rel=0.01), np.count_nonzero(x))
    for _ in range(5):
        direction = 1e-6 * rng.normal(size=before.shape)
        slope = (cost_at(before + direction) - cost_at(before - direction)) / 2
        tolerance = 0.01 * np.linalg.norm(moved) * 1e-6
        assert (moved * direction).sum() == pytest.approx(-rate * slope, abs=tolerance)


@pytest.mark.parametrize("dim", [1, 7, 16, 100, 600])
@pytest.mark.parametrize("scale", [0.05, 2])  # the second meets the limits on the rates
def test_the_step_equals_numpy_s(kernel, rng, dim, scale):
    _, batches, vectors, states = random_block(rng, 23, dim, np.linspace(0, 1, 23)[:, None])
    assert set(batches["size"]) == set(range(1, 9))
    expected_vectors, expected_states = vectors.astype(float), states.astype(float)
    (words, contexts), (own, others) = expected_vectors, expected_states
    length, total = -(-len(batches) // STREAMS), 0
    for start in range(length):
        wave = [(i, js[:n], logs[:n]) for i, n, js, logs in batches[start::length]]
        scores = [(contexts[j] @ words[i], 1 / (1 + words[i] @ words[i])) for i, j, _ in wave]
        steps = []
        for (i, j, logs), (score, limit) in zip(wave, scores, strict=True):
            weights = np.minimum(1, np.exp(logs) / 10) ** 0.75
            errors = logs - score - own[i, 0] - others[j, 0]
            total += weights @ errors**2 / 2
            others[j, 1] += (weights * errors) ** 2
            pushes = np.minimum(weights * scale / others[j, 1] ** 0.5, limit / STREAMS) * errors
            others[j, 0] += pushes
            steps.append((i, j, weights * errors, pushes, limit / weights.sum()))
        for i, j, pulls, pushes, limit in steps:
            own[i, 1] += pulls @ pulls
            rate = min(scale / own[i, 1] ** 0.5, limit)
            own[i, 0] += rate * pulls.sum()
            move = rate * pulls @ contexts[j]
            contexts[j] += np.outer(pushes, words[i])
            words[i] += move

    assert fit(kernel, batches, vectors, states, dim, scale)[0] == pytest.approx(total, rel=1e-3)
    np.testing.assert_allclose(vectors, expected_vectors, atol=1e-3)
    np.testing.assert_allclose(states, expected_states, rtol=1e-3, atol=1e-3)
    assert not vectors[:, 23:].any()
    assert not vectors[..., dim:].any()


# Blocks and workers


@pytest.mark.parametrize("symmetric", [True, False])
def test_an_epoch_meets_every_pair_once(kernel, small_blocks, topics, symmetric):
    counts = Cooccurrence(topics[:300], symmetric=symmetric)
    model = GloVe(vector_size=5, alpha=0, epochs=1, x_max=2, power=0.5, workers=3)
    model.build_vocab(counts)
    model.wv.vectors *= 10
    (epoch,) = model.train().history
    expected = cost(counts.to_scipy().toarray(), *learned(model), x_max=2, power=0.5)
    assert glove_blocks.groups_for(counts.nnz, len(counts.vocab)) > 3
    assert epoch.words == epoch.predictions == counts.nnz
    assert epoch.loss == pytest.approx(expected / counts.nnz, rel=1e-4)


@pytest.mark.parametrize("symmetric", [True, False])
def test_workers_and_memory_change_no_byte(kernel, small_blocks, corpus, symmetric):
    expected = trained(corpus, workers=1, symmetric=symmetric).wv.vectors
    for settings in ({"workers": 2}, {"workers": 64}, {"workers": 3, "memory": 1e5}):
        assert np.array_equal(trained(corpus, symmetric=symmetric, **settings).wv.vectors, expected)


def test_blocks_past_the_budget_are_on_disk_until_training_ends(small_blocks, corpus, tmp_path):
    counts = Cooccurrence(corpus, memory=1e5)
    model = GloVe(counts, memory=1e5)
    task = model._task(counts, model._rows(model.vocab, counts))
    assert len(task.blocks.sheets) > 1
    assert all(isinstance(sheet.batches, storage.OnDisk) for sheet in task.blocks.sheets)
    model._task = lambda *_: task
    model.train(epochs=1)
    assert task.blocks.store.file.closed

    model = GloVe(counts, memory=1e5, temp_dir=tmp_path / "missing", epochs=1)
    with pytest.raises(OSError, match=r"missing.*temp_dir="):
        model.train()
    model.temp_dir = tmp_path
    assert len(model.train().history) == 1


def on_chunk(monkeypatch, n, action):
    train, taken = GloVeTask.train, iter(range(10**9))

    def counting(task, chunk):
        if next(taken) == n:
            action()
        return train(task, chunk)

    monkeypatch.setattr(GloVeTask, "train", counting)


def test_a_failed_chunk_does_not_strand_those_that_wait_for_it(small_blocks, corpus, monkeypatch):
    def fail():
        threading.Event().wait(0.05)  # the other workers run until they all wait
        raise ZeroDivisionError

    on_chunk(monkeypatch, 3, fail)
    with pytest.raises(ZeroDivisionError):
        trained(corpus, workers=7)


@pytest.mark.parametrize("source", ["corpus", "counts"])
def test_ctrl_c_among_waiting_workers_then_resuming(
    small_blocks, monkeypatch, tmp_path, request, source
):
    def ctrl_c():
        _thread.interrupt_main()
        threading.Event().wait(0.25)

    source = request.getfixturevalue(source)
    expected = trained(source, workers=1).wv.vectors
    model = GloVe(source, vector_size=12, epochs=3, workers=5)
    on_chunk(monkeypatch, 55, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.train()
    assert len(model.history) == 1
    model.save(tmp_path / "model")
    model.workers = 2
    assert np.array_equal(model.train().wv.vectors, expected)
    assert np.array_equal(
        Model.load(tmp_path / "model", corpus=source).train().wv.vectors, expected
    )
    with pytest.raises(ValueError, match="another corpus"):
        Model.load(tmp_path / "model", corpus=Cooccurrence([["a", "b"]] * 5))


# The model


def test_a_corpus_its_counts_and_their_matrix_give_the_same_vectors(small_blocks, corpus, counts):
    expected = trained(corpus).wv
    matrix = sparse.coo_matrix(counts.to_scipy())
    for model in (trained(counts), trained(matrix, keys=counts.keys)):
        assert model.wv.index_to_key == expected.index_to_key
        assert np.array_equal(model.wv.vectors, expected.vectors)


def test_it_fits_counts_of_low_rank(kernel, rng):
    factors, biases = rng.normal(0, 0.6, (2, 60, 3)), rng.normal(2, 1, (2, 60))
    x = np.exp(factors[0] @ factors[1].T + biases[0, :, None] + biases[1])
    model = trained(sparse.csr_array(x), keys=range(60), vector_size=6, epochs=40)
    assert cost(x, *learned(model)) / x.size < 1e-3


@pytest.mark.parametrize("size", [2, 30, 300])
@pytest.mark.parametrize("level", [1e-300, 1e9, 1e300])
@pytest.mark.parametrize("alpha", [GloVe.alpha, 1])
def test_a_tiny_vocabulary_with_extreme_counts(rng, size, level, alpha):
    x = level * rng.lognormal(0, 2, (size, size))
    x[0, 1] = 1
    model = trained(sparse.csr_array(x), keys=range(size), alpha=alpha, epochs=15)
    assert np.isfinite(model.wv.vectors).all()
    assert model.history[-1].loss <= model.history[0].loss


def test_huge_counts_are_as_useful_as_small_ones():
    counts = Cooccurrence(topic_sentences(2, 2, sentences=300))
    assert topic_accuracy(GloVe(counts.to_scipy() * 1e15, keys=counts.keys).wv) == 1


def test_probabilities_in_place_of_counts_need_their_own_x_max(counts):
    matrix = counts.to_scipy()
    model = GloVe(matrix / matrix.sum(), keys=counts.keys)
    with pytest.raises(ValueError, match=r"x_max=10 .*raw counts"):
        model.train()
    model.x_max /= matrix.sum()
    assert topic_accuracy(model.wv) == 1


def test_the_views(counts):
    model = trained(counts)
    assert np.array_equal(model.average_wv.vectors * 2, model.wv.vectors)
    assert model.biases.shape == (2, 100)
    mean_cost = cost(counts.to_scipy().toarray(), *learned(model)) / counts.nnz
    assert mean_cost == pytest.approx(model.history[-1].loss, rel=0.3)


def test_training_starts_from_what_wv_holds(small_blocks, counts):
    model = trained(counts)
    vectors = model.wv.vectors
    vectors[5] = 1
    before = vectors.copy()
    model.train(epochs=1, start_alpha=0)
    assert model.wv.vectors is vectors
    np.testing.assert_allclose(vectors, before, atol=1e-6)
    vectors[5, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.train(epochs=1)
    vectors[5] = 1e18
    with pytest.raises(DivergenceError):
        model.train(epochs=1)


@pytest.mark.parametrize("symmetric", [True, False])
def test_further_training_matches_counts_by_key(small_blocks, topics, symmetric):
    more = [*topics[:200], *[["new", "words"]] * 50]
    counts = Cooccurrence(more, min_count=1, symmetric=symmetric)
    first, second = (trained(topics, symmetric=symmetric) for _ in range(2))
    assert counts.keys[:100] != first.vocab.keys
    assert np.array_equal(first.train(counts).wv.vectors, second.train(more).wv.vectors)
    with pytest.raises(ValueError, match="no pairs"):
        first.train(Cooccurrence([["new", "words"]] * 5))


def test_ready_counts_bring_their_settings(corpus):
    counts = Cooccurrence(corpus, window=3, symmetric=False, min_count=1)
    model = GloVe(counts, window=3, min_count=1, max_final_vocab=100)
    assert (model.window, model.symmetric) == (3, False)
    for name, value in {"window": 4, "min_count": 10**6, "max_final_vocab": 9}.items():
        with pytest.raises(ValueError, match=f"{name}={value}.*already made"):
            GloVe(counts, **{name: value})


def test_a_matrix_and_its_keys_go_together(counts, topics):
    with pytest.raises(TypeError, match="keys="):
        GloVe(counts.to_scipy())
    with pytest.raises(TypeError, match="SciPy"):
        GloVe(topics, keys=counts.keys)


@pytest.mark.parametrize(
    "settings", [{"x_max": 0}, {"x_max": "10"}, {"power": -1}, {"symmetric": 2}, {"memory": 4.0}]
)
def test_a_bad_setting_is_named_before_the_corpus_is_read(settings):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(settings))}="):
        GloVe("no such file", **settings)


def test_a_copy_trains_on_as_the_original_does(small_blocks, counts, tmp_path):
    model = trained(counts, x_max=3, temp_dir=tmp_path)
    model.save(tmp_path / "model")
    assert np.array_equal(KeyedVectors.load(tmp_path / "model").vectors, model.wv.vectors)
    copies = [GloVe.load(tmp_path / "model", mmap) for mmap in (None, "r")]
    copies.append(pickle.loads(pickle.dumps(model)))
    expected = model.train(epochs=2).wv.vectors
    for copy in copies:
        assert np.array_equal(copy.train(counts, epochs=2).wv.vectors, expected)


def test_an_empty_model_is_saved(tmp_path):
    GloVe(x_max=3).save(tmp_path / "model")
    assert Model.load(tmp_path / "model").x_max == 3


def test_a_file_of_version_1():
    model = Model.load(DATA / "glove-1.safetensors")
    counts = Cooccurrence.load(DATA / "cooccurrence-1.safetensors")
    assert (type(model), model.vocab.keys, model.window) == (GloVe, counts.keys, 2)
    loss = cost(counts.to_scipy().toarray(), *learned(model), model.x_max) / counts.nnz
    assert loss == pytest.approx(model.history[-1].loss, rel=0.05)
    assert model.train(counts, epochs=20).history[-1].loss < loss


def test_ctrl_c_while_a_thread_starts_leaves_no_chunk_running(small_blocks, counts, monkeypatch):
    """The executor never learns of that thread, and so does not wait for it."""
    model = GloVe(counts, vector_size=12, epochs=3, workers=2)
    start, threads = threading.Thread.start, []

    def interrupted_start(thread):
        start(thread)
        if "train" in thread.name:
            threads.append(thread)
            thread.join(0.05)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted_start)
        on_chunk(patch, 0, lambda: threading.Event().wait(0.3))
        with pytest.raises(KeyboardInterrupt):
            model.train()
    resumed = model.train().wv.vectors
    threads[0].join()
    assert np.array_equal(resumed, trained(counts).wv.vectors)
