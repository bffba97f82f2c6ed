"""Corpus.save and Corpus.load."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from fastvec import Corpus, KeyedVectors, Word2Vec
from fastvec._core import paging
from fastvec.data import storage
from fastvec.data.formats import native

FIXTURE = Path(__file__).parent / "data" / "corpus-1.safetensors"
SENTENCES = [["the", "café", "the"], [7, -7, 2**64 - 1, -(2**70)], ["the", 7]]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corpus.safetensors"


@pytest.mark.parametrize("mmap", [None, "r"])
def test_version_1_opens(mmap):
    corpus = Corpus.load(FIXTURE, mmap)
    assert (list(corpus), corpus.preprocess) == (SENTENCES, "words")
    assert corpus.counts.tolist() == [3, 1, 2, 1, 1, 1]
    assert paging.is_mapped(corpus.ids) == bool(mmap)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("memory", [None, 1000])
@pytest.mark.parametrize("sentences", [[], [["", "a\nb", "\ud83d"], *SENTENCES] * 50])
def test_a_round_trip(tmp_path, monkeypatch, sentences, memory, suffix):
    monkeypatch.setattr(storage, "MIN_MEMORY", 1)
    monkeypatch.setattr(native, "PIECE_BYTES", 64)
    Corpus(sentences, memory=memory).save(tmp_path / f"corpus{suffix}")
    loaded = Corpus.load(tmp_path / f"corpus{suffix}", memory=memory)
    assert list(loaded) == sentences
    assert paging.is_mapped(loaded.ids) == bool(memory and sentences)


def test_a_loaded_corpus_trains_the_same_model(topics, file):
    Corpus(topics, preprocess="words").save(file)
    mapped = Corpus.load(file, "r")
    mapped.save(file)  # over the file that it is mapped from
    first, second = (
        Word2Vec(source, preprocess="words", workers=1, epochs=1) for source in (topics, mapped)
    )
    assert first.wv.vectors.tobytes() == second.wv.vectors.tobytes()


def changed(place, value):
    def change(array):
        array[place] = value
        return array

    return change


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ids", changed(0, 6)),
        ("ids", changed(0, -2)),
        ("ids", changed(0, 2**31 - 1)),
        ("ids", changed(-1, 0)),
        ("ids", changed(0, 1)),
        ("ids", lambda ids: ids.astype(np.int64)),
        ("ids", lambda ids: ids.reshape(2, -1)),
        ("counts", lambda counts: counts[1:]),
        ("tokens.starts", changed(1, 10**12)),
        ("tokens.starts", changed(2, -1)),
        ("tokens.starts", lambda starts: starts[:0]),
        ("tokens.starts", lambda starts: starts.astype(np.int32)),
        ("tokens.text", changed(0, 0xFF)),
        ("tokens.text", changed(slice(20, 29), [0xFD, 7, 0, 0, 0, 0, 0, 0, 0])),
    ],
)
def test_damage_is_refused(file, name, change, mmap):
    arrays = load_file(FIXTURE)
    with safe_open(FIXTURE, "np") as opened:
        save_file(arrays | {name: change(arrays[name].copy())}, file, opened.metadata())
    with pytest.raises(ValueError, match=r"corpus\.safetensors is damaged"):
        Corpus.load(file, mmap)


def test_a_function_is_not_saved(file):
    Corpus([["A"]], preprocess=lambda token: [token.lower()]).save(file)
    with safe_open(file, "np") as opened:
        assert json.loads(opened.metadata()["metadata"]) == {"preprocess": None}
    assert list(Corpus.load(file)) == [["a"]]


def test_other_mistakes_are_named(file):
    with pytest.raises(ValueError, match=r"Corpus\.load"):
        Word2Vec(FIXTURE)
    with pytest.raises(ValueError, match="is a corpus file"):
        KeyedVectors.load(FIXTURE)
    with pytest.raises(ValueError, match="not a corpus file"):
        Corpus.load(FIXTURE.with_name("glove-1.safetensors"))
    with pytest.raises(ValueError, match="read-only"):
        Corpus.load(FIXTURE, "c")
    file.write_bytes(FIXTURE.read_bytes()[:-3])
    with pytest.raises(ValueError, match="cut short"):
        Corpus.load(file)
    file.write_text("some text")
    with pytest.raises(ValueError, match=r"not written by.*Corpus\(path\)"):
        Corpus.load(file)
