"""The commands that stand in for word2vec.c and fastText. The defaults are from their sources."""

from pathlib import Path

import numpy as np
import pytest
from commands import refused, run
from corpora import topic_accuracy, write
from optional import gensim

from fastvec import FastText, KeyedVectors, Word2Vec, load_facebook_model

WORD2VEC = "word2vec -train text.txt -size 16 -threads 1"
FASTTEXT = "-input text.txt -output out -dim 16 -bucket 1000 -thread 1"


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch, topics):
    monkeypatch.chdir(tmp_path)
    return write(Path("text.txt"), topics)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {"sg": 0, "alpha": 0.05}),
        ("-cbow 0", {"sg": 1, "alpha": 0.025}),
        (
            "-alpha 0.1 -hs 1 -negative 0 -window 3 -iter 2 -iter 9 -sample 1 -classes 0",
            {"alpha": 0.1, "hs": 1, "negative": 0, "window": 3, "epochs": 2, "sample": 0},
        ),
    ],
)
def test_word2vecs_flags_and_defaults(flags, settings):
    run(f"{WORD2VEC} -output v.txt {flags}")
    original = {"window": 5, "sample": 1e-3, "hs": 0, "negative": 5, "epochs": 5, "min_count": 5}
    rest = {"vector_size": 16, "workers": 1, "min_alpha": settings["alpha"] * 1e-4}
    expected = Word2Vec("text.txt", **original | settings | rest).wv
    vectors = gensim.models.KeyedVectors.load_word2vec_format("v.txt")
    assert vectors.index_to_key == ["</s>", *expected.index_to_key]
    np.testing.assert_array_equal(vectors.vectors[1:], expected.vectors)


def test_word2vecs_files_are_laid_out_as_the_originals():
    assert not run(f"{WORD2VEC} -output v.txt -debug 0").output
    run(f"{WORD2VEC} -output v.bin -binary 1")
    header, *rows = Path("v.txt").read_text().splitlines()
    assert header == "101 16"
    fields = [row.split(" ") for row in rows]
    assert all(row[-1] == "" for row in fields)
    packed = (f"{row[0]} ".encode() + np.array(row[1:-1], "<f4").tobytes() for row in fields)
    assert Path("v.bin").read_bytes() == b"101 16\n" + b"\n".join(packed) + b"\n"


def test_word2vecs_vocabulary_files():
    Path("few.txt").write_text("b a b </s> a b c\n</s>\n")
    run("word2vec -train few.txt -save-vocab vocab.txt -min-count 2")
    assert Path("vocab.txt").read_text() == "</s> 2\nb 3\na 2\n"
    Path("vocab.txt").write_text("</s> 9\n0_0 50\n0_1 70\nabsent 6\n0_2 4\n")
    run(f"{WORD2VEC} -read-vocab vocab.txt -output v.txt -sample 0")
    assert KeyedVectors.load("v.txt").index_to_key == ["</s>", "0_1", "0_0", "absent"]


@pytest.mark.parametrize("command", ["skipgram", "cbow"])
def test_fasttexts_defaults(command, topics):
    run(f"{command} {FASTTEXT}")
    original = {"alpha": 0.05, "min_alpha": 0, "sample": 1e-4, "ns_exponent": 0.5, "seed": 0}
    original |= {"window": 5, "epochs": 5, "min_count": 5, "negative": 5, "min_n": 3, "max_n": 6}
    rest = {"sg": command == "skipgram", "vector_size": 16, "bucket": 1000, "workers": 1}
    expected = FastText([[*sentence, "</s>"] for sentence in topics], **original | rest).wv
    for file in ("out.vec", "out.bin"):
        vectors = KeyedVectors.load(file)
        assert vectors.index_to_key == expected.index_to_key
        np.testing.assert_allclose(vectors.vectors, expected.vectors, atol=1e-6)
    assert not Path("out.output").exists()


@pytest.mark.parametrize("flags", ["-loss ns", "-loss hs", "-loss softmax -maxn 0", "-minn 9"])
def test_fasttext_itself_opens_the_model(flags):
    fasttext = pytest.importorskip("fasttext")
    run(f"skipgram {FASTTEXT} -epoch 9 -epoch 3 -t 1 -saveOutput -lrUpdateRate 50 {flags}")
    theirs, vectors = fasttext.load_model("out.bin"), KeyedVectors.load("out.vec")
    settings = theirs.f.getArgs()
    assert (settings.epoch, settings.t, settings.lrUpdateRate) == (3, 1, 50)
    assert settings.loss.name == (flags.split()[1] if "-loss" in flags else "ns")
    assert theirs.words == vectors.index_to_key
    np.testing.assert_allclose([theirs[w] for w in theirs.words], vectors.vectors, atol=1e-5)
    outputs = KeyedVectors.load("out.output").vectors
    np.testing.assert_array_equal(theirs.get_output_matrix(), outputs)
    assert topic_accuracy(vectors) > 0.9


def test_an_empty_name_stands_for_no_file():
    run(["cbow", *FASTTEXT.split(), "-pretrainedVectors", ""])
    assert len(KeyedVectors.load("out.vec")) == 101


def test_labels_are_not_words_and_line_ends_are(topics):
    write(Path("text.txt"), [["__label__x", *sentence] for sentence in topics])
    run(f"cbow {FASTTEXT}")
    model = load_facebook_model("out.bin")
    assert (model.vocab.keys[0], model.vocab.counts[0]) == ("</s>", len(topics))
    assert len(model.vocab) == 101


def test_pretrained_words_join_the_vocabulary(rng):
    start = KeyedVectors.from_arrays(["0_0", "absent"], rng.random((2, 16), np.float32))
    start.save_word2vec_format("start.vec")
    run(f"skipgram {FASTTEXT} -pretrainedVectors start.vec -lr 0")
    np.testing.assert_allclose(
        KeyedVectors.load("out.vec")[start.index_to_key], start.vectors, atol=1e-5
    )
    assert "-dim is 8" in refused(f"skipgram {FASTTEXT} -pretrainedVectors start.vec -dim 8")
    line = f"skipgram {FASTTEXT} -pretrainedVectors start.vec -output start"
    assert "would replace the input" in refused(line)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{WORD2VEC} -output v -classes 500", "-classes is not supported"),
        (f"{WORD2VEC} -output v -threshold 100", "-threshold is not supported"),
        (f"{WORD2VEC} -output", "-output needs a value"),
        (f"{WORD2VEC} -output -binary 1", "-output needs a value"),
        (f"{WORD2VEC} v.txt", "v.txt follows no flag"),
        (WORD2VEC, "give -output"),
        (f"{WORD2VEC} -output v -iter 0", "-iter 0: give a whole number"),
        (f"{WORD2VEC} -output none/v", "No such file"),
        (f"{WORD2VEC} -output v -save-vocab text.txt", "would replace the input"),
        ("word2vec -output v", "-train"),
        (f"skipgram {FASTTEXT} -qnorm", "-qnorm is not supported"),
        (f"cbow {FASTTEXT} -autotune-validation x", "-autotune-validation is not supported"),
        (f"cbow {FASTTEXT} -loss ova", "'ova' is not one of"),
        (f"cbow {FASTTEXT} -minCount 99999", "Lower -minCount"),
        (f"cbow {FASTTEXT} -output none/out", "none/out.bin: No such file"),
    ],
)
def test_refusals_name_the_flag(line, cause, text):
    assert cause in refused(line)
    assert list(Path().iterdir()) == [text]


@pytest.mark.parametrize("command", ["word2vec -alpha 2 -train", "skipgram -lr 2 -input"])
def test_too_high_a_rate_is_refused_before_the_text_is_read(command):
    assert "would make training diverge" in refused(f"{command} none.txt -output out")
