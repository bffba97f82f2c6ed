"""Lexicons from Python, from files however they were saved, and from WordNet."""

import gzip
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from optional import require

from fastvec import Lexicon
from fastvec.data.wordnet import DEBIAN

PAIRS = [("big", "large"), ("café", "coffee shop"), ("big", "huge")]
# A made-up database in WordNet's format.
DATABASE = {
    "data.noun": "  1 A licence | of sorts\n"
    "00000010 05 n 02 kite 0 red_kite 0 001 @ 00000020 n 0000 | a bird | of prey\n"
    "00000020 05 n 01 bird 0 001 ~ 00000010 n 0000 | it flies\n"
    "00000030 18 n 01 Tweety 0 001 @i 00000020 n 0000 | one of them\n",
    "data.verb": "00000010 29 v 02 soar 0 kite 1 001 + 00000010 n 0201 01 + 02 00 | go up\n",
    "data.adj": "00000010 00 a 02 high 0 aloft(p) 0 001 ! 00000020 a 0102 | up\n"
    "00000020 00 s 02 down(ip) 0 low 0 000 | not up\n",
    "data.adv": "00000010 02 r 0a " + "".join(f"w{i} 0 " for i in range(10)) + "000 | ten\n",
}


def held(lexicon, relation="synonyms"):
    return sorted(lexicon.pairs(relation))


def test_each_pair_gains_its_converse():
    lexicon = Lexicon(
        synonyms=[*PAIRS, ("large", "big"), ("big", "big")],
        antonyms=[("big", "small")],
        hypernyms=[("dog", "animal")],
        hyponyms=[("animal", "cat")],
    )
    assert (lexicon.synonyms("big"), lexicon.synonyms("huge")) == (["large", "huge"], ["big"])
    assert lexicon.antonyms("small") == ["big"]
    assert (lexicon.hypernyms("cat"), lexicon.hyponyms("animal")) == (["animal"], ["dog", "cat"])
    assert lexicon.hypernyms("animal") == lexicon.synonyms("kite") == []
    assert (len(lexicon), "dog" in lexicon, "kite" in lexicon) == (9, True, False)
    assert held(pickle.loads(pickle.dumps(lexicon))) == held(lexicon)


@pytest.mark.parametrize(
    "pairs",
    [
        {"big": ["large", "huge"], "café": "coffee shop"},
        np.array(PAIRS),
        pd.DataFrame(PAIRS, columns=["to", "of"]),
        [set(pair) for pair in PAIRS],
        [list(pair) for pair in PAIRS],
    ],
)
def test_the_forms_of_pairs(pairs):
    assert held(Lexicon(synonyms=pairs)) == held(Lexicon(synonyms=iter(PAIRS)))


def test_a_union():
    both = Lexicon(hyponyms=[(1, 2)], antonyms=[(1, 5)]) | Lexicon(hypernyms=np.array([[3, 1]]))
    assert (both.hyponyms(1), both.antonyms(5)) == ([2, 3], [1])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (("up", "on"), "pair 0 of hypernyms is 'up'"),
        ([("a", "b"), ("a", "b", "c")], "pair 1 .* two words"),
        ([("a", float("nan"))], "pair 0 .*nan"),
        ([{"a", "b"}], "no order"),
        ("pairs.csv", "from_file"),
    ],
)
def test_what_is_not_pairs(pairs, message):
    with pytest.raises(TypeError, match=message):
        Lexicon(hypernyms=pairs)


@pytest.mark.parametrize(
    "text",
    [
        "big\tlarge\ncafé\tcoffee shop\nbig\thuge\n",
        '\ufeffWord 1,Word 2\r\n"big","large"\r\n,\r\ncafé, coffee shop ,\r\nbig,huge',
        "sep=;\rword;hypernym\r# a note\r\rbig;large\rcafe\u0301;coffee\xa0shop\rbig;huge\r",
        "Hypernym;Hyponym\nlarge;big\ncoffee shop;café\nhuge;big",
        "word2,word1\nlarge,big\ncoffee shop,café\nhuge,big",
        'big  large\ncafé "coffee shop"\n big\xa0huge \n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (path := tmp_path / "pairs.gz").write_bytes(gzip.compress(text.encode()))
    assert held(Lexicon.from_file(path, "hypernyms"), "hypernyms") == sorted(PAIRS)


def test_titles_and_encodings_can_be_named(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("word,term\n#tag,hashtag\n", "utf-16")
    assert len(Lexicon.from_file(path, encoding="utf-16")) == 4
    assert Lexicon.from_file(path, header=True, encoding="utf-16").words == ["#tag", "hashtag"]
    path.write_text("word,synonym\n", "utf-8")
    assert Lexicon.from_file(path, header=False).synonyms("word") == ["synonym"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"big,large\ngood,bad,antonym\n", "line 2 is 'good,bad,antonym'"),
        (b"big,large, huge\n", "line 1 .* header=True"),
        (b"big,large\nbig,huge\nred kite\n", "line 3"),
        (b"word,antonym\ngood,bad\n", "relation='antonyms'"),
        (b"word1,word2,score\ngood,bad,0\n", "columns="),
        (b"word1,word2\n", "no pairs"),
        (b"\n# nothing\n", "no pairs"),
        ("big,café".encode("cp1252"), "line 1 .*encoding="),
        ("big,large".encode("utf-16-le"), "encoding="),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, data, message):
    (path := tmp_path / "pairs.csv").write_bytes(data)
    with pytest.raises(ValueError, match=f"pairs.csv.*{message}"):
        Lexicon.from_file(path)


def test_two_columns_of_a_wider_table(tmp_path):
    (path := tmp_path / "pairs.tsv").write_text("note\tsynonym\tword\n\tlarge\tbig\n", "utf-8")
    assert Lexicon.from_file(path, columns=(2, 1)).words == ["big", "large"]
    with pytest.raises(ValueError, match="line 2"):
        Lexicon.from_file(path, columns=(0, 1))


def test_an_unknown_relation():
    with pytest.raises(ValueError, match="choose one of synonyms"):
        Lexicon.from_file("pairs.csv", "meronyms")


@pytest.fixture
def database(tmp_path):
    (folder := tmp_path / "WordNet" / "dict").mkdir(parents=True)
    for name, text in DATABASE.items():
        (folder / name).write_text(text, "utf-8", newline="\r\n")
    return folder


@pytest.mark.parametrize("form", ["folder", "parent", "zip"])
def test_wordnet_s_format(database, tmp_path, form):
    archive = shutil.make_archive(tmp_path / "wordnet", "zip", tmp_path, "WordNet")
    path = {"folder": database, "parent": database.parent, "zip": archive}[form]
    lexicon = Lexicon.from_wordnet(path)
    assert (lexicon.synonyms("kite"), lexicon.synonyms("high")) == (["red_kite", "soar"], ["aloft"])
    assert lexicon.hyponyms("bird") == ["kite", "red_kite", "Tweety"]
    assert held(lexicon, "antonyms") == [("high", "low"), ("low", "high")]
    assert len(lexicon.synonyms("w9")) == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATABASE["data.noun"][:-30], "data.noun, line 4 is not"),
        ("\n".join(DATABASE["data.noun"].split("\n")[:2]), "line 2 points to .* 00000020"),
        ("<html>Not found</html>", "line 1 is not"),
        ("", "no synsets"),
    ],
)
def test_a_damaged_database(database, text, message):
    (database / "data.noun").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        Lexicon.from_wordnet(database)


def test_a_missing_database(database):
    (database / "data.adv").unlink()
    for path in (database, database / "nowhere", database / "data.noun"):
        with pytest.raises(FileNotFoundError, match=r"no data\..*wordnet-base"):
            Lexicon.from_wordnet(path)


def test_debian_s_wordnet():
    require(Path(DEBIAN, "data.noun").exists(), "Debian's wordnet-base")
    wordnet = Lexicon.from_wordnet()
    assert {"auto", "automobile"} < set(wordnet.synonyms("car"))
    assert wordnet.antonyms("happy") == ["unhappy"]
    assert "canine" in wordnet.hypernyms("dog")
    assert "puppy" in wordnet.hyponyms("dog")
    assert "national_capital" in wordnet.hypernyms("Paris")
    assert wordnet.synonyms("galore") == ["abounding"]
