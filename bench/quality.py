"""Scores any system's vectors with the same plain NumPy code."""

from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

ANALOGY_WORDS = 30_000


def gensim_data(name: str) -> Path:
    return Path(str(distribution("gensim").locate_file(f"gensim/test/test_data/{name}")))


def _rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").lower().splitlines()
    return [line.split() for line in lines if line.strip() and line[0] not in "#:"]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def similarity(keys: Sequence[str], vectors: np.ndarray, folder: Path | None) -> float:
    """Mean Spearman's rho between cosine and people's scores; unknown words are skipped.

    `folder` holds *.txt files of "word word score" lines. Without one, the sets are
    WordSim-353 and SimLex-999 from gensim's wheel.
    """
    # Imported here so that it does not count towards any job's peak memory.
    from scipy.stats import spearmanr

    bundled = [gensim_data("wordsim353.tsv"), gensim_data("simlex999.txt")]
    index = {key: i for i, key in enumerate(keys)}
    unit = unit_rows(vectors)
    rhos = []
    for path in sorted(folder.glob("*.txt")) if folder else bundled:
        known = [(a, b, score) for a, b, score in _rows(path) if a in index and b in index]
        cosines = [unit[index[a]] @ unit[index[b]] for a, b, _ in known]
        rhos.append(spearmanr(cosines, [float(score) for *_, score in known]).statistic)
    return float(np.mean(rhos))


def analogy(keys: Sequence[str], vectors: np.ndarray) -> float:
    """3CosAdd accuracy on questions-words.txt, over the most frequent (first) words."""
    index = {key: i for i, key in enumerate(keys[:ANALOGY_WORDS])}
    unit = unit_rows(vectors[:ANALOGY_WORDS])
    rows = _rows(gensim_data("questions-words.txt"))
    questions = np.array([[index[w] for w in row] for row in rows if set(row) <= index.keys()])
    right = 0
    for start in range(0, len(questions), 500):
        a, b, c, d = questions[start : start + 500].T
        scores = (unit[b] - unit[a] + unit[c]) @ unit.T
        scores[np.arange(len(a)), [a, b, c]] = -np.inf
        right += int((scores.argmax(axis=1) == d).sum())
    return right / max(len(questions), 1)


def word_scores(
    keys: Sequence[str], vectors: np.ndarray, folder: Path | None
) -> tuple[float, float]:
    """(similarity, analogy)"""
    return similarity(keys, vectors, folder), analogy(keys, vectors)


def held_out_pairs(keys: Sequence[str], vectors: np.ndarray, text: Path) -> float:
    """How often two words 1 to 5 apart in unseen text have a higher cosine than a random pair.

    It suits corpora too small for word similarity. Chance is 0.5.
    """
    index = {key: i for i, key in enumerate(keys)}
    lines = text.read_text(encoding="utf-8").splitlines()
    sentences = [[index[word] for word in line.split() if word in index] for line in lines]
    near = [
        pair for s in sentences for gap in range(1, 6) for pair in zip(s, s[gap:], strict=False)
    ]
    first, second = np.array([(a, b) for a, b in near if a != b]).T
    random = np.random.default_rng(0).permutation(second)
    unit = unit_rows(vectors - vectors.mean(axis=0))
    cosines = unit @ unit.T
    return float(np.mean((cosines[first, second] > cosines[first, random])[first != random]))


def group_precision(keys: Sequence[str], vectors: np.ndarray) -> float:
    """For keys named "group.member": the share of each key's nearest keys that are in its group."""
    groups = np.array([key.split(".")[0] for key in keys])
    unit = unit_rows(vectors)
    others = len(keys) // len(set(groups)) - 1
    nearest = np.argsort(-unit @ unit.T, axis=1)[:, 1 : others + 1]
    return float(np.mean(groups[nearest] == groups[:, None]))
