"""Damages good files at random. Each must be refused with a clear error, or load and then work.

test_fuzzing.py tries a few hundred. For a long run: python tests/fuzzing.py SECONDS [TARGET ...]
"""

import gzip
import io
import itertools
import logging
import random
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from fastvec import Cooccurrence, Corpus, DivergenceError, FastText, GloVe, KeyedVectors, Model
from fastvec.data.formats import native
from fastvec.data.formats.files import reading
from fastvec.data.readers import LineSentence
from fastvec.models.fasttext_files import load_facebook_model, save_facebook_model
from fastvec.models.phrases import Phrases

DATA = Path(__file__).parent / "data"
SENTENCES = [[f"w{(i * j) % 23}" for j in range(9)] for i in range(60)]
SETTINGS = {"vector_size": 3, "min_count": 1, "workers": 1, "epochs": 1}
KINDS = ["vectors", "model", "corpus", "cooccurrence", "phrases", "frozen phrases"]

EDGES = [0, 1, 2, 3, -1, -2, 255, 2**16, 2**31 - 1, -(2**31), 2**32, 2**62, 2**63 - 1, -(2**63)]
VALUES = [*EDGES, 2**70, 0.5, -0.5, 1e308, float("nan"), None, True, "", "w1", "\udce9", [], [1]]
VALUES += [{}, [[]], "words", "utf-16", "hex", "running", "pending", "empty", "fasttext", "glove"]
PIECES = [bytes([byte]) for byte in b"\0\t\n\r\x1c -+.0159e\x80\xff"]
PIECES += [text.encode() for text in ("\ufeff", "\xa0", "\u2028", "猫", "nan", "1e-45", "e999")]
PIECES += [b"9" * 30, b"\xed\xa0\x80", b"[" * 2000]


def damaged_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randint(0, rng.choice([len(data), min(len(data), 100)]))
        size = rng.choice([1, 1, 4, 8, 40])
        match rng.randrange(7):
            case 0:
                data[at : at + size] = rng.randbytes(size)
            case 1:
                data[at:at] = rng.choice(PIECES)
            case 2:
                data[at : at + 1] = rng.choice(PIECES)
            case 3:
                del data[at : at + rng.choice([size, size, len(data)])]
            case 4:
                data[at:at] = data[at : at + size] * rng.choice([1, 3, 100])
            case _:
                at, size = at - at % 4, rng.choice([4, 8])
                data[at : at + size] = rng.choice(EDGES).to_bytes(8, "little", signed=True)[:size]
    return bytes(data)


def damaged_array(array, rng):
    match rng.randrange(8):
        case 0:
            return array.astype(rng.choice(list(native.DTYPES.values())))
        case 1:
            return rng.choice([array.ravel(), array[None], array.T, np.zeros((), array.dtype)])
        case 2 if array.ndim:
            return rng.choice(
                [array[:0], array[1:], array[..., 1:], array[::-1], array.repeat(2, 0)]
            )
    array = array.copy()
    if array.size:
        value = rng.choice([*EDGES, rng.randrange(30), float("nan"), float("inf"), 1e30])
        place = rng.choice([rng.randrange(array.size)] * 3 + [slice(None)])
        array.flat[place] = np.array(value).astype(array.dtype)
    return array


def damaged_value(value, rng):
    """One part, at any depth, is changed or left out."""
    if isinstance(value, np.ndarray):
        return damaged_array(value, rng)
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.03:
        return rng.choice(VALUES)
    value = value.copy()
    places = list(value) if isinstance(value, dict) else range(len(value))
    (place,) = rng.choices(places, [min(len(repr(value[each])), 99) + 20 for each in places])
    if rng.random() < 0.05:
        del value[place]
    else:
        value[place] = damaged_value(value[place], rng)
    return value


def damaged_contents(data, rng):
    """A native file that is well formed, with wrong things in it."""
    with reading(io.BytesIO(data)) as source:
        contents = native.load(source, KINDS)
    part = getattr(contents, rng.choice(["metadata", "metadata", "arrays", "arrays", "lists"]))
    if part:
        name = rng.choice(list(part))
        part[name] = damaged_value(part[name], rng)
    return written(native.save, contents)


def written(save, *args, **options):
    stream = io.BytesIO()
    save(stream, *args, **options)
    return stream.getvalue()


# What is done with whatever loads


def use_vectors(wv):
    assert wv.vectors.shape == (len(wv), wv.vector_size)
    keys = wv.index_to_key[:3]
    assert len(wv.key_to_index) == len(wv)
    for key in keys:
        assert not np.isnan([score for _, score in wv.most_similar(key)]).any()
    assert wv.embed([[*keys, "unseen"]]).shape == (1, wv.vector_size)
    if hasattr(wv, "get_sentence_vector"):
        wv.get_sentence_vector("w1 unseen")
    assert KeyedVectors.load(io.BytesIO(written(wv.save))).index_to_key == wv.index_to_key
    written(wv.save_word2vec_format)


class OneEpoch:
    def on_epoch_end(self, model):
        model.stop_training = True


def use_model(model):
    repr(model)
    with suppress(RuntimeError):  # it may have no vocabulary
        model.train(callbacks=[OneEpoch()])
        model.train(SENTENCES, epochs=1)
        model.get_latest_training_loss()
        model.build_vocab([["w1", "new"] * 9], update=True)
        model.train([["w1", "new"] * 9], epochs=1)
    written(model.save)
    use_vectors(model.wv)


def use_corpus(corpus):
    assert sum(map(len, corpus)) == corpus.total_words == corpus.counts.sum()
    Model(corpus, sample=0, **SETTINGS).train()


def use_counts(counts):
    assert counts.to_scipy().shape == (len(counts.keys),) * 2
    counts.probability(counts.keys[0], counts.keys[-1])
    written(counts.save)
    GloVe(counts, **SETTINGS).train()


def use_phrases(phrases):
    assert list(phrases[Corpus(SENTENCES[:5])]) == [phrases[each] for each in SENTENCES[:5]]
    if hasattr(phrases, "add_vocab"):
        dict(phrases.vocab)
        phrases.add_vocab(SENTENCES[:5])
        phrases.freeze()
    written(phrases.save)


def read_as_python_does(path):
    corpus = Corpus(path, workers=2)
    lines = path.read_text("utf-8").replace("\ufeff", "").split("\n")
    expected = [line.split() for line in lines if line.split()]
    assert list(corpus) == expected == list(LineSentence(path))
    return corpus


# Each target: a list of (a good file's bytes, how to load it, how to use it)


def corpus_text():
    text = "the café is open\r\n<unk> a-rather-long-token-of-text\tthe\n\n猫 the\xa0end\n" * 3
    return [
        (text.encode(), read_as_python_does, use_corpus),
        (text.encode(), lambda path: Corpus(path, preprocess="words"), list),
        (text.encode("utf-16"), lambda path: Corpus(path, encoding="utf-16"), list),
        (gzip.compress(text.encode(), mtime=0), Corpus, list),
    ]


def vector_files(*forms):
    rng, keys = np.random.default_rng(0), ["the", "café", "猫", "7", "<unk>"]
    loaders = [
        KeyedVectors.load,
        lambda path: KeyedVectors.load(path, limit=2),
        lambda path: KeyedVectors.load_word2vec_format(path, datatype=np.float64, no_header=True),
    ]
    tables = [KeyedVectors.from_arrays(keys, rng.normal(size=(5, n)).astype("f4")) for n in (1, 9)]
    return [
        (written(wv.save_word2vec_format, **form), load, use_vectors)
        for wv, form, load in itertools.product(tables, forms, loaders)
    ]


def fasttext_bin():
    cases = []
    for objective in ({}, {"hs": 1, "negative": 0, "sg": 1}):
        stream = io.BytesIO()
        save_facebook_model(
            FastText(SENTENCES, bucket=11, sample=0, **SETTINGS | objective), stream
        )
        cases += [
            (stream.getvalue(), load_facebook_model, use_model),
            (stream.getvalue(), KeyedVectors.load, use_vectors),
            (stream.getvalue(), lambda path: KeyedVectors.load(path, limit=2), use_vectors),
        ]
    return cases


def native_files():
    def fixture(name):
        return (DATA / f"{name}-1.safetensors").read_bytes()

    def streamed(load):
        return lambda path: load(io.BytesIO(path.read_bytes()))

    models = [fixture(name) for name in ("word2vec", "glove", "fasttext")]
    models.append(written(Model(SENTENCES, "cbow", hs=1, sample=0, **SETTINGS).save))
    vectors = [fixture("vectors"), fixture("fasttext-vectors")]
    cases = [(fixture("word2vec"), lambda path: Model.load(path, corpus=SENTENCES), use_model)]
    for files, load, use in [
        (models, Model.load, use_model),
        (vectors, KeyedVectors.load, use_vectors),
        ([fixture("corpus")], Corpus.load, use_corpus),
        ([fixture("phrases"), fixture("frozen-phrases")], Phrases.load, use_phrases),
    ]:
        loaders = [load, streamed(load), lambda path, load=load: load(path, "r")]
        cases += itertools.product(files, loaders, [use])
    loaders = [Cooccurrence.load, streamed(Cooccurrence.load)]
    return [*cases, *itertools.product([fixture("cooccurrence")], loaders, [use_counts])]


TARGETS = {
    "corpus": cache(corpus_text),
    "text": cache(lambda: vector_files({}, {"write_header": False})),
    "binary": cache(lambda: vector_files({"binary": True})),
    "fasttext": cache(fasttext_bin),
    "native": cache(native_files),
}


def try_one(target, seed, folder):
    """Returns whether the damaged file loaded. Raises unless fastvec kept its promise."""
    rng, path = random.Random(seed), Path(folder) / f"damaged-{seed}"
    data, load, use = rng.choice(TARGETS[target]())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        damage = damaged_contents if target == "native" and rng.random() < 0.8 else damaged_bytes
        path.write_bytes(damage(data, rng))
        try:
            loaded = load(path)
        except (ValueError, MemoryError) as error:
            if path.name in str(error) or "the file" in str(error):
                return False
            raise
        # A file can hold what is well formed but of no use, such as a key that text cannot hold.
        with suppress(ValueError, MemoryError, DivergenceError):
            use(loaded)
    return True


def main(seconds, *targets):
    logging.disable()
    for target in targets or TARGETS:
        end, faults, loaded = time.process_time() + float(seconds), set(), 0
        for tried, seed in enumerate(itertools.count(random.randrange(10**9)), 1):
            with tempfile.TemporaryDirectory() as folder:
                print(target, seed, end="\r", file=sys.stderr)  # it stays there after a crash
                try:
                    loaded += try_one(target, seed, folder)
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1][:2]
                    if place not in faults:
                        print(target, seed, traceback.format_exc(-3), flush=True)
                    faults.add(place)
            if time.process_time() > end:
                print(f"{target}: {tried} tried, {loaded} loaded, {len(faults)} faults", flush=True)
                break


if __name__ == "__main__":
    main(*sys.argv[1:])
