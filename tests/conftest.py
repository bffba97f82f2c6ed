import signal
import threading
from functools import partial

import numpy as np
import pytest
from corpora import topic_sentences
from hypothesis import settings

from fastvec import Model
from fastvec._core import targets
from fastvec.picker import METHODS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(params=targets.available())
def kernel(request, monkeypatch):
    """Runs a test on each kernel target that this CPU has."""
    monkeypatch.setenv("FASTVEC_KERNEL", request.param)
    return targets.kernel()


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def make(method):
    return partial(Model, method=method, vector_size=16, workers=1)


@pytest.fixture(autouse=True)
def no_thread_outlives_a_test():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A process that a shell starts in the background ignores SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def topics():
    """Sentences about 10 topics, each with 10 words of its own."""
    return topic_sentences()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
