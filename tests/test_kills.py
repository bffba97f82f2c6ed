"""A process that is killed at a random moment of a save leaves a file that opens.

FASTVEC_TEST_KILLS sets the number of kills for each kind of file.
"""

import multiprocessing
import os
import time
from functools import partial

import numpy as np
import pytest
from corpora import topic_sentences
from forks import child, forking

from fastvec import Corpus, FastText, KeyedVectors, Model
from fastvec.models.fasttext_files import save_facebook_model

pytestmark = forking

KILLS = int(os.environ.get("FASTVEC_TEST_KILLS", "2"))
# Little to train and much to write, so that most kills land inside a save.
SENTENCES = topic_sentences(sentences=20)
SETTINGS = {"vector_size": 500, "min_count": 1, "workers": 1}


def kills(work, rng):
    """Runs `work(saved)` again and again, and kills it some time after it has called `saved`."""
    for delay in rng.uniform(0, 0.03, KILLS):
        saved = multiprocessing.get_context("fork").Semaphore(0)
        with child(partial(work, saved.release)) as process:
            assert saved.acquire(timeout=60)
            time.sleep(delay)
            assert process.is_alive()
        yield


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("model", FastText.save),
        ("fasttext.bin", save_facebook_model),
        ("vectors", lambda model, path: model.wv.save(path)),
        ("text", lambda model, path: model.wv.save_word2vec_format(path, write_header=False)),
        ("binary", lambda model, path: model.wv.save_word2vec_format(path, binary=True)),
        ("binary.gz", lambda model, path: model.wv.save_word2vec_format(path, binary=True)),
    ],
)
def test_a_killed_save(name, save, rng, tmp_path):
    model = FastText(SENTENCES, bucket=100, **SETTINGS).train()

    def work(saved):
        while True:
            save(model, tmp_path / name)
            saved()

    for _ in kills(work, rng):
        np.testing.assert_array_equal(KeyedVectors.load(tmp_path / name).vectors, model.wv.vectors)


def test_a_killed_checkpoint(method, rng, tmp_path):
    corpus, path = Corpus(SENTENCES), tmp_path / "checkpoint"

    class Tell:
        def __init__(self, saved):
            self.on_epoch_end = lambda model: saved()

    def work(saved):
        model = Model(corpus, method, epochs=10**6, **SETTINGS)
        model.train(checkpoint=path, callbacks=[Tell(saved)])

    for _ in kills(work, rng):
        model = Model.load(path, corpus=corpus)
        assert "partly trained" in repr(model)
        assert np.isfinite(model.train(epochs=1).wv.vectors).all()
