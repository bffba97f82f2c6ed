"""Models and vectors go on working in a forked process, whatever other threads were doing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from corpora import topic_accuracy
from forks import child, forking, passes_in_a_child

from fastvec import KeyedVectors, Model
from fastvec._core.threads import single_threaded_blas
from fastvec.data.storage import Store
from fastvec.vectors import search

pytestmark = forking


@contextmanager
def paused(work):
    """Runs `work(pause)` in another thread, which stays inside `pause` while the block runs."""
    reached, released = threading.Event(), threading.Event()

    def pause(*args):
        reached.set()
        released.wait()

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(work, pause)
        try:
            assert reached.wait(60)
            yield
        finally:
            released.set()
        result.result()


def test_a_child_queries_and_trains_its_own_copy(method, topics):
    model = Model(topics, method, vector_size=16, workers=2).train()
    vectors, nearest = model.wv.vectors.copy(), model.wv.most_similar("3_0")

    def use():
        assert model.wv.most_similar("3_0") == nearest
        assert topic_accuracy(model.train(epochs=2).wv) == 1
        assert not np.array_equal(model.wv.vectors, vectors)

    assert passes_in_a_child(use)
    assert np.array_equal(model.wv.vectors, vectors)


def test_a_fork_during_another_thread_s_training(make, topics, tmp_path):
    model = make(topics)

    def training(pause):
        model.train(callbacks=[SimpleNamespace(on_epoch_end=pause)])

    def use():
        assert len(model.wv.most_similar("3_0")) == 10
        model.save(tmp_path / "model")
        assert len(model.train().history) == model.epochs
        assert topic_accuracy(model.wv) == 1

    with paused(training):
        assert passes_in_a_child(use)
    assert len(model.history) == model.epochs


def test_a_fork_during_another_thread_s_search(rng, monkeypatch):
    monkeypatch.setattr(search, "BLOCK_SCORES", 1000)
    wv = KeyedVectors.from_arrays(range(2000), rng.normal(size=(2000, 8)))
    expected = wv.most_similar_batch([1, 2])

    def searching(pause):
        with single_threaded_blas():
            pause()

    def use():
        assert wv.most_similar_batch([1, 2]) == expected

    with paused(searching):
        assert passes_in_a_child(use)


def test_parent_and_child_read_one_temporary_file_at_once(tmp_path):
    stored = Store(0, tmp_path).keep(np.arange(20_000))

    def read():
        assert all(stored[i : i + 1] == i for i in range(len(stored)))

    with stored.store.lock, child(read) as process:
        read()
        process.join(60)
        assert process.exitcode == 0
