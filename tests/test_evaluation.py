"""Analogies and word pairs: gensim's results, from files however they were saved."""

import gzip

import numpy as np
import pytest
from optional import datapath, gensim

from fastvec import KeyedVectors

PAIRS = "a\tb\t1.5\na\tc\t4\nb\tc\t2\nc\td\t3\na\tunknown\t9\n"
QUESTIONS = ": one\na b c d\n: two\nb a d c\na b c unknown\n"


@pytest.fixture(scope="module")
def both():
    path = datapath("euclidean_vectors.bin")
    classes = KeyedVectors, gensim.models.KeyedVectors
    pair = [cls.load_word2vec_format(path, binary=True) for cls in classes]
    for wv in pair:  # keys that differ from others only in case
        wv.add_vectors(["He", "She", "His", "Her"], wv[["he", "she", "his", "her"]] + 0.01)
    return pair


@pytest.fixture(scope="module")
def abcd():
    return KeyedVectors.from_arrays("abcde", [[1, 0], [1, 1], [-1, 0.1], [-1, 1], [0.1, -1]])


OPTIONS = [{}, {"restrict_vocab": 900, "dummy4unknown": True}, {"case_insensitive": False}]


@pytest.mark.parametrize("options", OPTIONS)
def test_analogies_match_gensim(both, options):
    path = datapath("questions-words.txt")
    ours, theirs = (wv.evaluate_word_analogies(path, **options) for wv in both)
    assert ours == theirs
    assert 0 < ours.coverage < 0.1


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
def test_pairs_match_gensim(both, name, options):
    ours, theirs = (wv.evaluate_word_pairs(datapath(name), **options) for wv in both)
    np.testing.assert_allclose(np.hstack(ours), np.hstack(theirs), atol=1e-4)
    assert ours.coverage == pytest.approx(1 - theirs[2] / 100)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + PAIRS.replace("\n", "\r\n\r\n").encode(),
        PAIRS.replace("\n", "\r").replace("\t", "  ").encode(),
        b"Word 1,Word 2,Score\n" + PAIRS.replace("\t", ",").replace("a,", '"a",').encode(),
        PAIRS.replace("\t", ";").replace(".", ",").replace("\n", ";\n").encode(),
        gzip.compress(PAIRS.encode(), mtime=0),
    ],
)
def test_pairs_as_people_save_them(abcd, tmp_path, data):
    (tmp_path / "clean").write_text(PAIRS)
    (tmp_path / "other").write_bytes(data)
    result = abcd.evaluate_word_pairs(tmp_path / "other")
    assert result == abcd.evaluate_word_pairs(tmp_path / "clean")
    assert result.coverage == 0.8


def test_analogies_by_3cosmul(both):
    wv, path = both[0], datapath("questions-words.txt")
    _, sections = wv.evaluate_word_analogies(path, None, False, similarity_function="3CosMul")
    assert sections[-1]["correct"]
    for outcome in ("correct", "incorrect"):
        for a, b, c, d in sections[-1][outcome]:
            assert (wv.most_similar_cosmul([b, c], a)[0][0] == d) == (outcome == "correct")


def test_questions_as_people_save_them(abcd, tmp_path):
    path = tmp_path / "questions"
    path.write_bytes(QUESTIONS.replace("\n", " \r\n\r\n").encode("utf-16"))
    result = abcd.evaluate_word_analogies(path, encoding="utf-16")
    assert [len(section["correct"]) for section in result[1]] == [1, 1, 2]
    assert result.coverage == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match=r"line 1 .*encoding="):
        abcd.evaluate_word_analogies(path)


def test_accents_match_however_they_are_composed(abcd, tmp_path):
    wv = KeyedVectors.from_arrays("\xe9bcde", abcd.vectors)
    (tmp_path / "pairs").write_text(PAIRS.replace("a", "e\u0301"), encoding="utf-8")
    assert wv.evaluate_word_pairs(tmp_path / "pairs").coverage == 0.8


def test_bad_lines_are_named(abcd, tmp_path):
    path = tmp_path / "file"
    path.write_text(QUESTIONS + "a b c\n")
    with pytest.warns(UserWarning, match="line 6 is 'a b c'"):
        assert abcd.evaluate_word_analogies(path)[0] == 1
    with pytest.raises(ValueError, match="no line of two words and a score: line 1"):
        abcd.evaluate_word_pairs(path)
    path.write_text(PAIRS.replace("1.5", "n/a"))
    with pytest.warns(UserWarning, match="line 1 is"):
        assert abcd.evaluate_word_pairs(path).coverage == 0.75
    path.write_text("x y 1\ny z 2\n")
    with pytest.raises(ValueError, match="0 of the 2 pairs"):
        abcd.evaluate_word_pairs(path)
    with pytest.raises(ValueError, match="no line of four words"):
        abcd.evaluate_word_analogies(path)
