"""Corpora with a known structure, and a measure of how well vectors recover it."""

import numpy as np

from fastvec._core.windows import Windower


def topic_sentences(topics=10, words=10, sentences=3000, length=12, purity=0.8, seed=0):
    """Tokens are named "topic_word". Each is from its sentence's topic with chance `purity`."""
    rng = np.random.default_rng(seed)
    own = rng.integers(topics, size=(sentences, 1))
    stray = rng.integers(topics, size=(sentences, length))
    topic = np.where(rng.random(stray.shape) < purity, own, stray)
    names = np.array([[f"{t}_{w}" for w in range(words)] for t in range(topics)])
    return names[topic, rng.integers(words, size=topic.shape)].tolist()


def topic_accuracy(wv):
    """The share of keys whose nearest other key has the same topic."""
    unit = wv.vectors / np.linalg.norm(wv.vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T - 2 * np.eye(len(unit))
    topic = np.array([key.split("_")[0] for key in wv.index_to_key])
    return np.mean(topic[cosines.argmax(axis=1)] == topic)


def write(path, sentences, **options):
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences), **options)
    return path


def windows(ids, start, stop, table, window, shrink, key, *sides):
    """(words, spans) of ids[start:stop]"""
    cut = Windower(ids, table, window, shrink, *sides)
    cut.cut(start, stop, key)
    return np.asarray(cut.words)[: cut.n_words], np.asarray(cut.spans)[: cut.n_spans]
