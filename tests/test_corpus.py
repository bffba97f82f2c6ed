"""Every source and every way of saving a file gives the same corpus, or a clear error."""

import _thread
import bz2
import gzip
import lzma
import os
import sys
import threading
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from corpora import write
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from fastvec import Corpus, KeyedVectors
from fastvec.data import objects, text
from fastvec.data.preprocess import words
from fastvec.data.vocabulary import Selection, Vocabulary

SENTENCES = [["the", "café", "is", "open"], ["<unk>", "</s>", "the", "end"], ["naïve", "the"]]
CLEAN = "".join(" ".join(sentence) + "\n" for sentence in SENTENCES)
SPACES = [chr(c) for c in range(sys.maxunicode + 1) if chr(c).isspace() and chr(c) not in "\r\n"]


def assert_same(corpus, sentences):
    """Not only the same text but the same ids, on which the same vectors depend."""
    counts = Counter(token for sentence in sentences for token in sentence)
    assert list(corpus) == sentences
    assert corpus.tokens == list(counts)
    assert corpus.counts.tolist() == list(counts.values())
    assert (len(corpus), corpus.total_words) == (len(sentences), counts.total())
    assert corpus.longest_sentence == max(map(len, sentences), default=0)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "\ufeff\n" + CLEAN.replace("\n<unk>", "\n\ufeff<unk>"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n \t\n\xa0\n  "),
        CLEAN.rstrip(),
        *(CLEAN.replace(" ", space) for space in SPACES),
    ],
)
def test_files_as_people_save_them(file, content):
    file.write_bytes(content.encode())
    assert_same(Corpus(file), SENTENCES)


@given(st.text("ab \n\r\t\x1c\xa0\u2028éя😀", max_size=200), st.integers(1, 40), st.integers(1, 3))
def test_a_file_splits_as_python_splits_it(tmp_path_factory, content, block, workers):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_bytes(content.encode())
    lines = content.replace("\r", "\n").split("\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block)
        patch.setattr(objects, "BLOCK_TOKENS", block)
        assert_same(Corpus(file, workers=workers), [line.split() for line in lines if line.split()])


def test_many_distinct_and_long_tokens(file, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50_000)
    # The halves of a Thue-Morse word have the same polynomial hash.
    morse = ["".join("ab"[(i.bit_count() + k) % 2] for i in range(2048)) for k in (0, 1)]
    sentences = [[f"{i}", f"a-long-prefix-{i % 7000}"] for i in range(30_000)]
    sentences += [["x" * 1_000_000, *morse]]
    assert_same(Corpus(write(file, sentences)), sentences)


def test_a_file_with_no_spaces_is_refused(file, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(text, "MAX_TOKEN_BYTES", 1 << 20)
    file.write_bytes(b"ACGT" * (1 << 19))
    with pytest.raises(ValueError, match=r"corpus\.txt runs for over 1 MiB without a space"):
        Corpus(file)


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-le", "utf-32"])
def test_other_encodings(file, encoding):
    file.write_bytes(("plain\r\n\r\n" + CLEAN).encode(encoding))
    line = 1 if "utf" in encoding else 3
    with pytest.raises(ValueError, match=rf"corpus\.txt, line {line} is not utf-8.*encoding="):
        Corpus(file)
    assert_same(Corpus(file, encoding=encoding), [["plain"], *SENTENCES])


def test_the_error_names_the_bad_file_among_many(tmp_path):
    write(tmp_path / "a.txt", SENTENCES, encoding="utf-8")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"one\rtwo\r\x81"))
    with pytest.raises(ValueError, match=r"b\.txt\.gz, line 3 is not cp1252"):
        Corpus(tmp_path, encoding="cp1252")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files(tmp_path, suffix):
    path = tmp_path / f"corpus.{suffix}"
    with xopen(path, "wb", threads=0) as stream:
        stream.write(CLEAN.encode())
    assert_same(Corpus(path), SENTENCES)
    path.write_bytes(path.read_bytes() * 2)
    assert_same(Corpus(path), SENTENCES * 2)
    assert_same(Corpus(path.rename(tmp_path / "no-suffix")), SENTENCES * 2)
    path.write_bytes((tmp_path / "no-suffix").read_bytes()[:-12])
    with pytest.raises(ValueError, match=rf"corpus\.{suffix} cannot be read"):
        Corpus(path)


def test_folders_and_lists_of_files(tmp_path):
    first, second, third = (" ".join(sentence).encode() for sentence in SENTENCES)
    (tmp_path / "b").mkdir()
    (tmp_path / ".git").mkdir()
    files = {
        "a.txt": first,
        "b/1.bz2": bz2.compress(b"\xef\xbb\xbf" + second),
        "b/empty": b"",
        "c.xz": lzma.compress(third),
    }
    for name, content in (files | {".DS_Store": b"\0\1", ".git/HEAD": b"ref"}).items():
        (tmp_path / name).write_bytes(content)
    assert_same(Corpus(tmp_path), SENTENCES)
    assert_same(Corpus([str(tmp_path / name) for name in files]), SENTENCES)
    assert_same(Corpus(tmp_path / name for name in files), SENTENCES)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe(file):
    os.mkfifo(file)
    writer = threading.Thread(target=file.write_bytes, args=[CLEAN.encode()])
    writer.start()
    assert_same(Corpus(file), SENTENCES)
    writer.join()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
@pytest.mark.parametrize("read", [Corpus, KeyedVectors.load])
def test_ctrl_c_is_heard_while_a_pipe_stalls(file, read):
    os.mkfifo(file)
    heard, in_time = threading.Event(), []

    def stall():
        with file.open("wb", buffering=0) as pipe:
            pipe.write(CLEAN.encode())
            heard.wait(0.1)
            _thread.interrupt_main()  # as with a signal between two reads, no call is cut short
            in_time.append(heard.wait(30))

    writer = threading.Thread(target=stall)
    writer.start()
    with pytest.raises(KeyboardInterrupt):
        read(file)
    heard.set()
    writer.join()
    assert in_time == [True]


@pytest.mark.parametrize("path", ["missing.txt", "", "this is a sentence " * 500])
def test_a_string_that_is_no_path(path):
    with pytest.raises(FileNotFoundError):
        Corpus(path)


def test_a_list_of_strings_names_both_readings():
    with pytest.raises(TypeError, match=r"'red kite'.*paths.*text\.split\(\)"):
        Corpus(["red kite", "blue kite"])


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        pd.Series,
        Corpus,
        lambda sentences: map(tuple, sentences),
        lambda sentences: (iter(sentence) for sentence in sentences),
        lambda sentences: [np.array(sentence) for sentence in sentences],
        lambda sentences: [list(np.array(sentence)) for sentence in sentences],
        lambda sentences: [[], *sentences, [], []],
    ],
)
def test_iterables(make):
    corpus = Corpus(make(SENTENCES))
    assert_same(corpus, SENTENCES)
    assert {type(token) for token in corpus.tokens} == {str}


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, ">i8", np.uint64])
def test_integer_arrays(rng, dtype, monkeypatch):
    monkeypatch.setattr(objects, "BLOCK_TOKENS", 50)
    array = rng.integers(30, size=(7, 40)).astype(dtype).T
    array[0, 0] = np.iinfo(array.dtype.newbyteorder("=")).max
    for source in (array, list(array), [list(row) for row in array]):
        corpus = Corpus(source)
        assert_same(corpus, array.tolist())
        assert {type(token) for token in corpus.tokens} == {int}


def test_padding_is_not_trained_in_silence():
    with pytest.raises(ValueError, match="sentence 1 holds the negative id -1"):
        Corpus(np.array([[1, 2], [3, -1]]))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("red kite", r"the str 'red kite', not a list of tokens.*split\(\)"),
        (b"red kite", "the bytes"),
        (None, "is None"),
        (float("nan"), "the float nan"),
        (pd.NA, "<NA>"),
        ({"a", "b"}, r"sorted\("),
        (["a", None], "holds None"),
        (["a", float("nan")], "holds the float nan"),
        (["a", ["b"]], "holds the list"),
        (np.array([0.5, 1.5]), "holds the float 0.5"),
    ],
)
@pytest.mark.parametrize("position", [0, 700])
def test_a_bad_sentence_is_named(bad, message, position):
    with pytest.raises(TypeError, match=f"sentence {position} .*{message}"):
        Corpus([["a", "b"]] * position + [bad, ["c"]])


def test_an_error_in_the_corpus_reaches_the_caller():
    def sentences():
        yield ["a", "b"]
        raise ZeroDivisionError("the database went away")

    with pytest.raises(ZeroDivisionError, match="went away"):
        Corpus(sentences())


@pytest.mark.parametrize(
    ("raw", "tokens"),
    [
        ('"Hello,', ["hello"]),
        ("well-known…", ["well", "known"]),
        ("Don’t", ["don't"]),
        ("'tis_so_", ["tis_so"]),
        ("$1,000.50.", ["1,000.50"]),
        ("end.Next", ["end", "next"]),
        ("«Привет»!", ["привет"]),
        ("ΟΔΟΣ;", ["οδος"]),
        ("हिन्दी।", ["हिन्दी"]),
        ("می\u200cخواهم؟", ["می\u200cخواهم"]),
        ("CAFE\u0301", ["café"]),
        ("hy\xadphen", ["hyphen"]),
        ("--", []),
    ],
)
def test_words(raw, tokens):
    assert words(raw) == tokens


def test_preprocess_is_the_same_on_every_path(file):
    raw = [["The", "well-known", "END."], ["--"], ["the", "end"]]
    expected = [["the", "well", "known", "end"], ["the", "end"]]
    for source in (write(file, raw), raw, Corpus(raw)):
        corpus = Corpus(source, preprocess="words")
        assert_same(corpus, expected)
        assert corpus.preprocess == "words"


def test_a_preprocess_function_runs_once_per_distinct_token(file):
    calls = []

    def stem(token):
        calls.append(token)
        return [] if token == "the" else [token[:2], "#"]

    write(file, [["the", "cats\xa0cat"], ["cat", "the"]], encoding="utf-8")
    assert_same(Corpus(file, preprocess=stem), [["ca", "#", "ca", "#"], ["ca", "#"]])
    assert calls == ["the", "cats", "cat"]


def test_bad_preprocess():
    with pytest.raises(TypeError, match=r"returned 'the' for 'the'.*\[token\.lower\(\)\]"):
        Corpus(SENTENCES, preprocess=str.lower)
    with pytest.raises(ValueError, match="preprocess='word'"):
        Corpus(SENTENCES, preprocess="word")


def test_the_vocabulary_is_exactly_the_most_frequent(rng):
    sentences = rng.zipf(1.3, size=(2000, 10))
    counts = Counter(sentences.ravel().tolist())
    corpus = Corpus(sentences)
    capped = Vocabulary.from_corpus(corpus, Selection(1, 100))
    assert list(zip(capped.keys, capped.counts, strict=True)) == counts.most_common(100)
    assert set(Vocabulary.from_corpus(corpus, Selection(3))) == {
        k for k, n in counts.items() if n >= 3
    }


def test_ids_are_checked_before_the_kernels_trust_them():
    assert list(Corpus.from_ids(["a", "b"], np.array([1, 0, -1], np.int32))) == [["b", "a"]]
    for ids in ([2, -1], [0, -2, -1], [0, -1, 1]):
        with pytest.raises(ValueError, match="ids must be"):
            Corpus.from_ids(["a", "b"], np.array(ids, np.int32))
