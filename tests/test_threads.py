"""Several threads at once get what one would, and a long-lived process keeps nothing back."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest
from corpora import topic_sentences, write
from threadpoolctl import threadpool_info, threadpool_limits

from fastvec import Corpus, KeyedVectors, Model
from fastvec._core.threads import single_threaded_blas
from fastvec.picker import METHODS
from fastvec.vectors import search


@pytest.fixture
def _frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.usefixtures("_frequent_switches", "kernel")
def test_models_train_side_by_side_on_one_corpus(topics):
    corpus = Corpus(topics[:1000])

    def train(method):
        return Model(corpus, method, vector_size=16, epochs=2, workers=1).wv.vectors.tobytes()

    before = blas_threads()
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(train, [*METHODS] * 2))
    assert blas_threads() == before
    assert together == list(map(train, METHODS)) * 2


@pytest.mark.usefixtures("_frequent_switches")
@pytest.mark.parametrize("method", ["cbow", "fasttext"])
def test_queries_from_many_threads(method, topics, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "BLOCK_SCORES", 640)  # so that a batch starts threads of its own
    model = Model(topics, method, vector_size=16, epochs=1)
    model.save(tmp_path / "model")

    def ask(wv, key):
        known, vector = key in wv, wv[key].tolist()
        near = wv.most_similar(key), wv.most_similar_batch([key, "0_0"])
        return known, vector, near, wv.embed([[key, "unseen"]]).tolist()

    keys, fresh = model.wv.index_to_key[:32], KeyedVectors.load(tmp_path / "model", mmap="r")
    with ThreadPoolExecutor(8) as threads:  # they race to index the mapped keys, too
        together = list(threads.map(partial(ask, fresh), keys))
    assert together == [ask(model.wv, key) for key in keys]


def test_blas_gets_its_threads_back_after_callers_that_overlap():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__()
        with second:
            assert blas_threads() <= {1}
            first.__exit__(None, None, None)
        assert blas_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="it counts what Linux counts")
def test_200_models_leave_nothing_behind(tmp_path):
    file, process = write(tmp_path / "corpus", topic_sentences(sentences=30)), psutil.Process()

    def held_after(rounds):
        for method in [*METHODS] * rounds:
            model = Model(file, method, vector_size=128, min_count=1, epochs=1, workers=2)
            model.save(tmp_path / "model")
            KeyedVectors.load(tmp_path / "model", mmap="r").most_similar("3_0")
        gc.collect()
        memory = sys.getallocatedblocks(), process.memory_info().rss
        return np.array([process.num_threads(), process.num_fds(), *memory])

    before = held_after(5)
    threads, files, objects, resident = held_after(50) - before
    assert threads <= 1  # one that has been joined may still be listed for a moment
    assert files <= 0
    assert objects < 2000  # Python's own caches take some
    assert resident < 5e6  # one matrix kept from each model would come to 10 MB
