"""Phrases, checked against gensim's on the same sentences."""

import copy
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optional import datapath, gensim

from fastvec import ENGLISH_CONNECTOR_WORDS, Corpus, FrozenPhrases, Phraser, Phrases, Word2Vec

CITY = [["new", "york", "times", word] for word in "abcdef"] + [["x", "y"], ["new"], ["times"]]


def by_count(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count - min_count + (len_vocab + corpus_word_count) / worda_count / wordb_count


@pytest.fixture(scope="module")
def news():
    with Path(datapath("lee_background.cor")).open(encoding="utf-8") as file:
        return [line.lower().split() for line in itertools.islice(file, 120)]


@pytest.fixture
def city():
    return Phrases(CITY, min_count=2, threshold=1)


def assert_same(ours, theirs, sentences):
    expected = list(theirs[sentences])
    assert list(ours[sentences]) == expected
    assert ours.find_phrases(sentences) == theirs.find_phrases(sentences)
    for sentence in sentences[:5]:
        assert list(ours.analyze_sentence(sentence)) == list(theirs.analyze_sentence(sentence))
    encoded, reference = Corpus(ours[sentences]), Corpus(expected)
    assert encoded.tokens == reference.tokens
    np.testing.assert_array_equal(encoded.ids, reference.ids)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"connector_words": ENGLISH_CONNECTOR_WORDS, "min_count": 2, "threshold": 3},
        {"scoring": "npmi", "threshold": 0.4, "delimiter": " ", "min_count": 3},
        {"scoring": by_count, "delimiter": "<>"},
    ],
    ids=["defaults", "connectors", "npmi", "custom"],
)
def test_two_passes_equal_gensims(news, options):
    sentences = news
    for _ in range(2):
        ours, theirs = (
            Phrases(sentences, **options),
            gensim.models.phrases.Phrases(sentences, **options),
        )
        assert dict(ours.vocab) == theirs.vocab
        assert ours.corpus_word_count == theirs.corpus_word_count
        assert ours.export_phrases() == theirs.export_phrases() != {}
        assert_same(ours, theirs, sentences)
        assert_same(ours.freeze(), theirs.freeze(), sentences)
        sentences = list(ours[sentences])


# Tokens that hold the delimiter, or a part of it, spell one text in several ways.
AWKWARD = st.lists(
    st.lists(st.sampled_from(["a", "b", "of", "_", "a_", "_b", "a_b", "a__b", "a_of", "é", "ab"])),
    min_size=1,
    max_size=8,
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    AWKWARD,
    AWKWARD,
    st.sampled_from(["_", "__", "_o", " ", ""]),
    st.sets(st.sampled_from(["of", "_", "a_b"])),
)
def test_any_spelling_equals_gensims(first, second, delimiter, connectors):
    options = {"min_count": 1, "threshold": 0.7, "delimiter": delimiter}
    ours = Phrases(first, connector_words=connectors, **options)
    theirs = gensim.models.phrases.Phrases(first, connector_words=connectors, **options)
    assert_same(ours, theirs, second)
    ours.add_vocab(second)
    theirs.add_vocab(second)
    assert dict(ours.vocab) == theirs.vocab
    assert len(ours.vocab) == len(theirs.vocab)
    assert_same(ours, theirs, first + second)
    if delimiter:  # gensim cannot export without one
        assert ours.export_phrases() == theirs.export_phrases()
        assert_same(ours.freeze(), theirs.freeze(), first + second)


def test_connector_words_and_scores_of_single_candidates(city):
    assert ENGLISH_CONNECTOR_WORDS == gensim.models.phrases.ENGLISH_CONNECTOR_WORDS
    score = (6 - 2) / (7 * 6) * len(city.vocab)
    for phrases in (city, Phraser(city)):
        assert phrases.score_candidate("new", "york", []) == ("new_york", score)
        assert phrases.score_candidate("x", "y", []) == (None, None)


def test_phrases_without_a_delimiter_can_be_frozen():
    sentences = [["北", "京", word] for word in "甲乙丙丁"]
    frozen = Phrases(sentences, min_count=2, threshold=1, delimiter="").freeze()
    assert frozen[["北", "京", "甲"]] == ["北京", "甲"]


def test_every_form_of_corpus_gives_the_same_phrases(city, tmp_path):
    path = tmp_path / "city.txt"
    path.write_text("\ufeff" + "\r\n".join(map("\t".join, CITY)), encoding="utf-8")
    expected = list(city[CITY])
    assert expected[0] == ["new_york", "times", "a"]
    sources = [
        lambda: path,
        lambda: str(path),
        lambda: [path],
        lambda: Corpus(CITY),
        lambda: (iter(sentence) for sentence in CITY),
        lambda: [np.array(sentence) for sentence in CITY],
    ]
    for source in sources:
        assert Phrases(source()).vocab == city.vocab
        assert list(city[source()]) == list(Corpus(city[source()])) == expected
    assert city[tuple(CITY[0])] == city[iter(CITY[0])] == city[np.array(CITY[0])] == expected[0]


def test_a_view_keeps_sentences_in_their_places(city):
    view = city[[[], ["new", "york"], []]]
    assert list(view) == list(view) == [[], ["new_york"], []]
    assert (len(view), view[1], list(view[1:])) == (3, ["new_york"], [["new_york"], []])
    assert city[[]] == city[iter(())] == []
    assert next(iter(city[itertools.repeat(["new", "york"])])) == ["new_york"]


def test_a_second_pass_feeds_a_model(city):
    longer = Phrases(city[CITY], min_count=2, threshold=1)
    model = Word2Vec(longer[city[CITY]], min_count=1, sample=0, epochs=1)
    assert model.wv.get_vecattr("new_york_times", "count") == 6


def test_the_cap_keeps_exactly_the_most_frequent(news):
    options = {"connector_words": ENGLISH_CONNECTOR_WORDS}
    whole, capped = Phrases(news, **options), Phrases(news, max_vocab_size=900, **options)
    assert sorted(capped.vocab.values()) == sorted(whole.vocab.values())[-900:]
    assert capped.vocab.items() <= whole.vocab.items()
    capped.add_vocab([["prime", "minister"]])
    assert capped.vocab["prime_minister"] == whole.vocab["prime_minister"] + 1


def test_edits_take_effect(city):
    frozen = city.freeze()
    sentence = ["new", "york", "x", "y"]
    assert frozen[sentence] == ["new_york", "x", "y"]
    frozen.phrasegrams["x_y"] = float("inf")
    assert frozen[sentence] == ["new_york", "x_y"]
    frozen.threshold = 100
    assert frozen[sentence] == ["new", "york", "x_y"]
    frozen.phrasegrams.pop("x_y")
    assert frozen[sentence] == sentence

    city.vocab["x_y"] = 2**32
    city.add_vocab([["x", "y"]])
    del city.vocab["new_york"]
    assert city.vocab["x_y"] == 2**32 + 1
    assert city[sentence] == ["new", "york", "x_y"]


def test_copies_are_independent(city):
    for phrases in (city, city.freeze()):
        for twin in (pickle.loads(pickle.dumps(phrases)), copy.deepcopy(phrases)):
            assert twin.find_phrases(CITY) == phrases.find_phrases(CITY) != {}
    twin = copy.deepcopy(city)
    twin.add_vocab(CITY)
    assert (city.vocab["new"], twin.vocab["new"]) == (7, 14)


def test_a_long_run_of_connectors_takes_linear_memory():
    sentence = ["a", *["of"] * 200_000, "b"]
    phrases = Phrases([sentence] * 2, min_count=1, threshold=0.1, connector_words={"of"})
    assert len(phrases.vocab) == 3
    assert phrases.freeze()[sentence] == ["_".join(sentence)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_count": 0}, ValueError, "min_count=0"),
        ({"threshold": -1}, ValueError, "threshold=-1"),
        ({"threshold": float("nan")}, ValueError, "threshold=nan"),
        ({"scoring": "npmi"}, ValueError, "from -1 to 1"),
        ({"scoring": "pmi"}, ValueError, '"default", "npmi" or a function'),
        ({"scoring": lambda a, b: 1}, ValueError, "takes worda_count"),
        ({"delimiter": b"_"}, TypeError, "give a string"),
        ({"connector_words": "of the"}, TypeError, "a set of strings"),
        ({"max_vocab_size": 0}, ValueError, "max_vocab_size=0"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        Phrases(CITY, **options)


def test_bad_sentences_change_nothing(city):
    before = dict(city.vocab)
    with pytest.raises(TypeError, match="the token 7 is of type int"):
        city.add_vocab([["new", "york"], ["new", 7]])
    with pytest.raises(TypeError, match=r"sentence 1 .* not a list of tokens"):
        city.add_vocab([["new", "york"], "new york"])
    assert city.vocab == before
    with pytest.raises(TypeError, match="the token None"):
        city[["new", None]]
    with pytest.raises(TypeError, match=r"sentence 1 .* not a list of tokens"):
        list(city[[["new"], "new york"]])
    with pytest.raises(FileNotFoundError, match=r"text\.split"):
        city["new york"]
    with pytest.raises(TypeError, match="freeze"):
        FrozenPhrases(CITY)


@pytest.mark.parametrize("scoring", ["default", by_count])
def test_save_and_load(news, scoring, tmp_path):
    phrases = Phrases(news, scoring=scoring, connector_words={"of", "für"}, delimiter=" ")
    for saved in (phrases.freeze(), phrases):
        saved.save(tmp_path / "phrases.gz")
        loaded = Phrases.load(tmp_path / "phrases.gz")
        assert (repr(loaded), loaded.scoring) == (repr(saved), saved.scoring)
        assert loaded.connector_words == {"of", "für"}
        assert loaded.find_phrases(news) == saved.find_phrases(news)
    loaded.add_vocab(CITY)
    phrases.add_vocab(CITY)
    assert loaded.export_phrases() == phrases.export_phrases()


def test_a_file_holds_no_scoring_code(tmp_path):
    phrases = Phrases(CITY, threshold=5, scoring=lambda **counts: counts["bigram_count"])
    phrases.save(tmp_path / "counts")
    phrases.freeze().save(tmp_path / "frozen")
    with pytest.raises(ValueError, match="scoring=function"):
        Phrases.load(tmp_path / "counts")
    expected = {"new_york": 6, "york_times": 6}
    assert Phrases.load(tmp_path / "counts", scoring=phrases.scoring).export_phrases() == expected
    assert FrozenPhrases.load(tmp_path / "frozen").phrasegrams == expected


def test_other_files_are_named(city, tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        Phrases.load(datapath("phrases-3.6.0.model"))
    city._table.node_records()["head"][-1] = 10**6
    city.save(tmp_path / "damaged")
    with pytest.raises(ValueError, match="is damaged"):
        Phrases.load(tmp_path / "damaged")


@pytest.mark.parametrize("name", ["phrases-1.safetensors", "frozen-phrases-1.safetensors"])
def test_files_of_earlier_releases_open(name):
    phrases = Phrases.load(Path(__file__).parent / "data" / name)
    assert phrases[["the", "bank", "of", "japan", "x"]] == ["the", "bank_of_japan", "x"]
    assert phrases.score_candidate("bank", "japan", ["of"]) == ("bank_of_japan", 33 / 16)


@pytest.mark.parametrize("delimiter", ["_", " "])
def test_phrases_keep_to_their_corpus_s_preprocess(tmp_path, delimiter):
    raw, phrase = [["New", "York.", f"w{i}"] for i in range(50)], f"new{delimiter}york"
    (file := tmp_path / "raw.txt").write_text("\n".join(map(" ".join, raw)))
    corpus = Corpus(file, preprocess="words")
    phrases = Phrases(corpus, threshold=1, delimiter=delimiter)
    phrases.freeze().save(tmp_path / "frozen")
    for joiner in (phrases, Phrases.load(tmp_path / "frozen")):
        assert list(joiner[file]) == list(phrases[corpus])
        assert list(joiner.find_phrases(file)) == [phrase]
    model = Word2Vec(phrases[corpus], min_count=1, sample=0)
    model.build_vocab(phrases[list(corpus)], update=True)
    assert (model.wv.get_vecattr(phrase, "count"), "new" in model.wv) == (100, False)
    phrases.add_vocab(file)
    assert phrases.vocab[phrase] == 100
    assert pickle.dumps(Phrases(Corpus(file, preprocess=lambda token: [token])))
