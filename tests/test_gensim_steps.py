"""gensim's `build_vocab`, a step at a time."""

import numpy as np
import pytest
from optional import datapath, gensim

from fastvec import FastText, Word2Vec


@pytest.mark.parametrize("options", [{}, {"min_count": 2, "sample": 1e-4, "dry_run": True}])
def test_the_reports_are_gensim_s(options):
    ours, theirs, file = Word2Vec(), gensim.models.Word2Vec(), datapath("lee_background.cor")
    assert ours.scan_vocab(corpus_file=file) == theirs.scan_vocab(corpus_file=file)
    assert ours.raw_vocab == theirs.raw_vocab
    assert ours.prepare_vocab(**options) == pytest.approx(theirs.prepare_vocab(**options), abs=1)
    assert set(ours.vocab) == set(theirs.wv.index_to_key)
    assert bool(ours.raw_vocab) == bool(theirs.raw_vocab)


@pytest.mark.parametrize("model_class", [Word2Vec, FastText])
def test_the_steps_add_up_to_build_vocab(model_class, topics):
    whole, stepped = (model_class(vector_size=16, workers=1, max_final_vocab=50) for _ in "ab")
    whole.build_vocab(topics)
    with pytest.raises(RuntimeError, match="scan_vocab"):
        stepped.prepare_vocab()
    stepped.scan_vocab(topics)
    stepped.prepare_vocab()
    stepped.prepare_weights()
    assert stepped.effective_min_count == whole.vocab.counts[-1] > 5
    assert np.array_equal(stepped.train(topics).wv.vectors, whole.train().wv.vectors)
    report = stepped.estimate_memory()
    assert report["vectors"] == report["syn1neg"] == stepped.syn1neg.nbytes
    assert 2 * report["total"] == sum(report.values())
    assert stepped.estimate_memory(500)["vectors"] == 10 * report["vectors"]
