"""What every model promises: the life cycle, progress, Ctrl-C, repeatability and errors."""

import _thread
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from corpora import topic_accuracy, topic_sentences, write

from fastvec import Corpus, DivergenceError, Model
from fastvec.training import pool


@pytest.fixture
def on_chunk(monkeypatch):
    """on_chunk(n, action) calls `action` in the worker that takes the nth chunk from now."""

    def arrange(n, action):
        keys, taken = pool.epoch_keys, iter(range(1, 10**9))

        def counting(*args):
            if next(taken) == n:
                action()
            return keys(*args)

        monkeypatch.setattr(pool, "epoch_keys", counting)

    return arrange


def ctrl_c():
    _thread.interrupt_main()
    threading.Event().wait(0.3)  # so that training cannot end before the main thread notices


def test_the_headline_call(method, topics):
    model = Model(topics, method=method).train()
    assert topic_accuracy(model.wv) == 1
    assert model.wv.most_similar("3_0", topn=1)[0][0].startswith("3_")
    losses = [epoch.loss for epoch in model.history]
    assert len(losses) == model.epochs
    assert 0 < losses[-1] < losses[0]
    assert all(type(loss) is float for loss in losses)
    vectors = model.wv.vectors
    assert (vectors.shape, vectors.dtype, vectors.flags.carray) == ((100, 100), np.float32, True)
    assert model.wv.get_vecattr("3_0", "count") == sum(s.count("3_0") for s in topics)


def test_every_source_gives_the_same_vectors(make, topics, tmp_path):
    expected = make(topics).wv.vectors
    file = write(tmp_path / "corpus.txt", topics)
    for model in (
        make(iter(topics)),
        make(Corpus(file)),
        make(sentences=topics),
        make(corpus_file=str(file)),
    ):
        assert np.array_equal(model.wv.vectors, expected)


def test_a_pending_model_trains_once_when_looked_at(make, topics):
    model = make(topics, epochs=2)
    assert "not trained yet" in repr(model)
    assert (len(model.vocab), model.history) == (100, [])
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: model.wv.vectors.copy(), range(4)))
    assert len(model.history) == 2
    expected = make(topics, epochs=2).train().wv.vectors
    assert all(np.array_equal(vectors, expected) for vectors in seen)
    with pytest.warns(UserWarning, match=r"already trained.*train\(epochs=n\)"):
        assert model.train() is model
    assert np.array_equal(model.wv.vectors, expected)


def test_epochs_start_a_new_schedule(make, topics):
    model = make(topics).train(epochs=2)
    assert np.array_equal(model.wv.vectors, make(topics, epochs=2).wv.vectors)
    assert len(model.train(epochs=3).history) == 5


def test_gensim_s_two_step_style(make, topics):
    model = make(epochs=2)
    with pytest.raises(RuntimeError, match="no vocabulary"):
        model.train(topics)
    model.build_vocab(topics)
    assert (len(model.wv), model.history) == (100, [])
    model.train(topics, total_examples=len(topics), epochs=model.epochs)
    assert np.array_equal(model.wv.vectors, make(topics, epochs=2).wv.vectors)


def test_a_corpus_given_twice_is_trained_twice_with_a_warning(make, topics):
    with pytest.warns(UserWarning, match="twice"):
        assert len(make(topics, epochs=2).train(topics, epochs=1).history) == 3
    assert len(make(topics, epochs=2).train([*topics, ["new"]], epochs=1).history) == 3


def test_a_refused_call_changes_nothing(make, topics):
    model = make(topics, epochs=1).train()
    before = model.wv.vectors.copy()
    with pytest.warns(UserWarning, match="learned nothing.*update=True"):
        model.train([["unknown", "words"]])
    with pytest.raises(ValueError, match="empty"):
        model.build_vocab([])
    with pytest.raises(DivergenceError, match="alpha"):
        model.train(start_alpha=50)
    assert np.array_equal(model.wv.vectors, before)
    assert len(model.train(epochs=1).history) == 2


def test_a_learning_rate_of_50(make, topics):
    model = make(topics, alpha=50)
    for _ in range(2):
        with pytest.raises(DivergenceError, match="alpha"):
            model.wv  # noqa: B018


def test_ctrl_c_then_resuming_equals_the_unbroken_run(make, topics, on_chunk, tmp_path):
    expected = make(topics).train()
    model = make(topics)
    on_chunk(3, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.train()
    assert "partly trained" in repr(model)
    assert len(model.wv.most_similar("3_0")) == 10
    assert len(model.history) < model.epochs
    model.save(tmp_path / "model")
    for resumed in (model.train(), Model.load(tmp_path / "model", corpus=topics).train()):
        assert np.array_equal(resumed.wv.vectors, expected.wv.vectors)
        assert [e.loss for e in resumed.history] == [e.loss for e in expected.history]


def test_an_error_in_a_worker_reaches_the_caller(make, on_chunk):
    model = make(topic_sentences(sentences=25_000), workers=3)
    on_chunk(5, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.train()


def test_one_seed_gives_the_same_bytes_in_any_process(method, topics, tmp_path):
    write(tmp_path / "corpus.txt", topics)
    program = (
        "import fastvec, sys; sentences = map(str.split, open('corpus.txt')); "
        f"model = fastvec.Model(sentences, {method!r}, workers=1, vector_size=16, epochs=2); "
        "sys.stdout.buffer.write(model.wv.vectors.tobytes())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    theirs = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    ours, other = (
        Model(topics, method, workers=1, vector_size=16, epochs=2, seed=seed).wv.vectors.tobytes()
        for seed in (1, 2)
    )
    assert theirs == ours != other


def test_a_line_an_epoch_and_no_bar_in_a_log(make, topics, caplog, capsys):
    with caplog.at_level(logging.INFO, "fastvec"):
        model = make(topics, epochs=2).train()
    lines = [message for message in caplog.messages if "epoch" in message]
    assert len(lines) == 2
    assert f"epoch 2/2: loss {model.history[1].loss:.4f}" in lines[1]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_the_progress_bar(make, topics, capsys, monkeypatch, place):
    if place == "terminal":
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    else:
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    make(topics, progress=False).train()
    assert not capsys.readouterr().err
    model = make(topics, epochs=2).train()
    last = capsys.readouterr().err.split("\r")[-1]
    for part in ("epoch 2/2: 100%", "/s", f"loss {model.history[1].loss:.4f}", "left"):
        assert part in last


@pytest.mark.parametrize(("groups", "words"), [(2, 2), (5, 4), (30, 10)])
def test_tiny_vocabularies_train_at_the_defaults(method, groups, words):
    model = Model(topic_sentences(groups, words, sentences=4000), method=method).train()
    assert np.isfinite(model.wv.vectors).all()
    assert topic_accuracy(model.wv) == 1


def test_a_window_of_500_and_min_count_0(make):
    model = make(topic_sentences(5, 6, sentences=40, length=700), window=500, min_count=0).train()
    assert topic_accuracy(model.wv) > 0.95


def test_integer_arrays_and_keys(make, method, rng):
    ids = rng.integers(5, size=(200, 10)) + 10 * (np.arange(200) % 3)[:, None]
    if method == "fasttext":
        with pytest.raises(TypeError, match="not text"):
            make(ids)
    else:
        keys = make(ids, epochs=1).wv.index_to_key
        assert sorted(keys) == [10 * g + i for g in range(3) for i in range(5)]


@pytest.mark.parametrize("cap", ["max_final_vocab", "max_vocab_size"])
def test_a_cap_on_the_vocabulary(make, topics, cap):
    assert make(topics, **{cap: 7}).vocab.keys == make(topics).vocab.keys[:7]


def test_raw_text(make, tmp_path):
    (tmp_path / "raw.txt").write_text("Red café, BLUE café!\n" * 200, "cp1252")
    model = make(tmp_path / "raw.txt", preprocess="words", encoding="cp1252").train()
    assert model.wv.index_to_key == ["café", "red", "blue"]


@pytest.mark.parametrize(
    ("corpus", "settings", "message"),
    [
        ([], {}, "empty"),
        ([[], []], {}, "empty"),
        ([["a", "b"]] * 3, {}, r"min_count=5.* 6 tokens, 2 distinct.* highest count is 3"),
        ([["red kite"], ["blue kite"]], {}, r"min_count=5.*'red kite'.*split\(\)"),
        ([["red kite"], ["blue kite"]], {"min_count": 1}, r"2 sentences.*'red kite'.*split\(\)"),
        ([["a", f"{i}"] for i in range(9)], {}, r"9 of 18 tokens.*min_count"),
    ],
)
def test_a_corpus_with_nothing_to_learn(make, corpus, settings, message):
    with pytest.raises(ValueError, match=message):
        make(corpus, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 0},
        {"window": 2.5},
        {"vector_size": 0},
        {"epochs": 0},
        {"epochs": "5"},
        {"min_count": -1},
        {"max_final_vocab": 0},
        {"alpha": float("nan")},
        {"alpha": -0.1},
        {"workers": 0},
        {"seed": -1},
        {"preprocess": "word"},
        {"trim_rule": "rare"},
        {"encoding": 8},
    ],
)
def test_a_bad_setting_is_named_before_the_corpus_is_read(make, settings):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(settings))}="):
        make("no such file", **settings)


@pytest.mark.parametrize(("old", "new"), [("size", "vector_size"), ("iter", "epochs")])
def test_gensim_3_s_keywords(make, topics, old, new):
    with pytest.raises(TypeError, match=f"write {new}="):
        make(topics, **{old: 5})


def test_minus_one_workers_is_every_core(make, method):
    assert make(workers=-1).workers == Model(method=method).workers >= 1


def test_a_model_too_large_for_the_machine(make, topics):
    with pytest.raises(MemoryError, match=r"needs [\d,]{15,} bytes.*vector_size"):
        make(topics, vector_size=10**11)


def test_an_unknown_method():
    with pytest.raises(ValueError, match="method='sg': choose one of skipgram, cbow"):
        Model(method="sg")
