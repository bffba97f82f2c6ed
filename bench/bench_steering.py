"""Graph walks and purchase histories against gensim, and what determinism and callbacks cost."""

import argparse
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import quality
from bench_word2vec import compare, print_comparison_header
from harness import CACHE, Measurement, measure, stopwatch

NODES, COMMUNITY, DEGREE = 100_000, 100, 10
ITEMS, AISLE, USERS, PURCHASES = 1_000_000, 200, 500_000, 20


def walks(per_node: int = 4, length: int = 20) -> np.ndarray:
    """Random walks on a graph in which half of each node's edges stay in its community."""
    rng = np.random.default_rng(0)
    shape = NODES, DEGREE
    inside = np.arange(NODES)[:, None] // COMMUNITY * COMMUNITY + rng.integers(
        COMMUNITY, size=shape
    )
    edges = np.where(rng.random(shape) < 0.5, inside, rng.integers(NODES, size=shape))
    steps = [rng.permutation(np.tile(np.arange(NODES), per_node))]
    while len(steps) < length:
        steps.append(edges[steps[-1], rng.integers(DEGREE, size=len(steps[-1]))])
    return np.column_stack(steps).astype(np.int32)


def purchases(users: int = USERS, seed: int = 0) -> np.ndarray:
    """Items follow Zipf's law. A user takes 70% from one aisle: the items of one remainder."""
    rng = np.random.default_rng(seed)
    aisles, popularity = ITEMS // AISLE, 1 / np.arange(1, ITEMS + 1)
    by_aisle = np.cumsum(popularity.reshape(AISLE, aisles).T) / popularity.sum()
    bounds = np.append(0, by_aisle[AISLE - 1 :: AISLE])
    own = np.searchsorted(bounds, rng.random((users, 1))) - 1
    draws = rng.random((users, PURCHASES))
    in_aisle = bounds[own] + draws * (bounds[own + 1] - bounds[own])
    places = np.searchsorted(by_aisle, np.where(rng.random(draws.shape) < 0.7, in_aisle, draws))
    aisle, rank = np.divmod(np.minimum(places, ITEMS - 1), AISLE)
    return (rank * aisles + aisle).astype(np.int32)


def nearest(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The 10 other rows that are nearest to each of these."""
    unit, found = quality.unit_rows(vectors), []
    for part in np.array_split(rows, len(rows) // 200):
        scores = unit[part] @ unit.T
        scores[np.arange(len(part)), part] = -np.inf
        found.append(np.argpartition(scores, -10, axis=1)[:, -10:])
    return np.concatenate(found)


def community_precision(ids: np.ndarray, vectors: np.ndarray) -> float:
    """The share of 2,000 nodes' 10 nearest that are in their community."""
    rows = np.argsort(ids)[:: len(ids) // 2000]
    return float(np.mean(ids[nearest(vectors, rows)] // COMMUNITY == ids[rows, None] // COMMUNITY))


def recall_at_10(ids: np.ndarray, vectors: np.ndarray) -> float:
    """How often a new user's next, different purchase is among the last one's 10 nearest."""
    last, following = purchases(10_000, seed=1)[:, :2].T
    row_of = np.full(ITEMS, -1)
    row_of[ids] = np.arange(len(ids))
    asked = (row_of[last] >= 0) & (last != following)
    return float(
        (ids[nearest(vectors, row_of[last[asked]])] == following[asked, None]).any(1).mean()
    )


def train_ids(system: str, name: str, score: Callable[..., float], **settings: Any) -> list[float]:
    model_class = import_module(system).Word2Vec
    if system == "fastvec":
        source: dict[str, Any] = {"sentences": np.load(CACHE / f"{name}.npy")}
    else:
        source = {"corpus_file": str(CACHE / f"{name}.txt")}
    with stopwatch():
        wv = model_class(**source, sg=1, workers=2, **settings).wv
    return [score(np.array(wv.index_to_key, int), wv.vectors)]


def against_gensim(title: str, make: Callable[[], np.ndarray], *args: Any, **settings: Any) -> None:
    name = make.__name__
    corpora.cached(f"{name}.txt", (" ".join(map(str, row)) for row in make().tolist()))
    np.save(CACHE / f"{name}.npy", make())
    runs = (measure(train_ids, s, name, *args, **settings) for s in ("fastvec", "gensim.models"))
    compare(title, *runs)


class Query:
    def on_epoch_end(self, model: Any) -> None:
        model.wv.most_similar(model.wv.index_to_key[0])


def train_text(folder: Path | None, method: str, extra: str = "", **settings: Any) -> Any:
    model_class = import_module("fastvec").Model
    with tempfile.TemporaryDirectory() as scratch, stopwatch():
        options = {
            "callback": {"callbacks": [Query()]},
            "checkpoint": {"checkpoint": f"{scratch}/a"},
        }
        wv = (
            model_class(corpora.dictionary(), method, **settings).train(**options.get(extra, {})).wv
        )
    return quality.word_scores(wv.index_to_key, wv.vectors, folder)


def in_turns(title: str, repeat: int, *jobs: Callable[[], Measurement]) -> None:
    """The best of each job's runs. They alternate, so a slow spell of the machine hits both."""
    rounds = [[job() for job in jobs] for _ in range(repeat)]
    compare(title, *(min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)))


def main() -> None:
    groups = ["graph", "purchases", "deterministic", "callbacks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--word-pairs", type=Path, help="a folder of word similarity sets")
    parser.add_argument("--repeat", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    options = parser.parse_args()

    def text(*args: Any, **settings: Any) -> Callable[[], Measurement]:
        return lambda: measure(train_text, options.word_pairs, *args, **settings)

    print_comparison_header()
    if "graph" in options.only:
        settings = {"vector_size": 128, "window": 10, "min_count": 1, "epochs": 1}
        for title, alpha in [("each at its default alpha", {}), ("alpha=0.05", {"alpha": 0.05})]:
            title = f"graph walks, {title} (community precision)"
            against_gensim(title, walks, community_precision, **settings, **alpha)
    if "purchases" in options.only:
        against_gensim("purchases (recall@10)", purchases, recall_at_10, epochs=3, alpha=0.05)
    if "deterministic" in options.only:
        for method, repeat in [("skipgram", options.repeat), ("cbow", 1), ("fasttext", 1)]:
            jobs = text(method, workers=2, deterministic=True), text(method, workers=1)
            in_turns(f"{method}, deterministic; peer: 1 worker", repeat, *jobs)
    if "callbacks" in options.only:
        for extra in ("callback", "checkpoint"):
            jobs = text("skipgram", extra, workers=2), text("skipgram", workers=2)
            in_turns(f"a {extra} each epoch; peer: without", options.repeat, *jobs)


if __name__ == "__main__":
    main()
