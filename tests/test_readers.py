"""gensim's corpus classes, against gensim's own."""

import codecs
import gzip
import io

import pytest
from optional import gensim

import fastvec
from fastvec import Corpus, LineSentence
from fastvec.data import readers

TEXT = "a b c d e f g\n\nnaïve i\r\nj k l\nlong-token m n o p q\n"


@pytest.mark.parametrize("length", [1, 3, 10_000])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LineSentence", {}),
        ("LineSentence", {"limit": 3}),
        ("PathLineSentences", {}),
        ("PathLineSentences", {"limit": 1}),
        ("Text8Corpus", {}),
    ],
)
def test_the_sentences_are_gensim_s(tmp_path, monkeypatch, name, options, length):
    monkeypatch.setattr(readers, "PIECE", 4)
    (tmp_path / "a.txt").write_bytes(TEXT.encode())
    (tmp_path / "b.gz").write_bytes(gzip.compress(TEXT.upper().encode()))
    source = str(tmp_path if name == "PathLineSentences" else tmp_path / "a.txt")
    expected = list(getattr(gensim.models.word2vec, name)(source, length, **options))
    ours = getattr(fastvec, name)(source, length, **options)
    assert list(ours) == list(ours) == list(Corpus(ours)) == expected


@pytest.mark.parametrize(
    "stream",
    [
        io.StringIO("\ufeff" + TEXT),
        io.BytesIO(TEXT.encode()),
        codecs.getreader("utf-8")(io.BytesIO(TEXT.encode())),
    ],
)
def test_open_files(stream):
    sentences = LineSentence(stream)
    assert list(sentences) == list(Corpus(sentences)) == [s.split() for s in TEXT.split("\n") if s]


def test_a_subclass_s_own_sentences_are_trained_on(tmp_path):
    class Shouting(LineSentence):
        def __iter__(self):
            return ([word.upper() for word in sentence] for sentence in super().__iter__())

    (tmp_path / "a.txt").write_text("a b")
    assert list(Corpus(Shouting(tmp_path / "a.txt"))) == [["A", "B"]]
