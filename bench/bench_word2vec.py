"""Word2vec against gensim and Intel's pWord2Vec: time, ratio, peak memory and quality.

Each job runs in a fresh process, and is timed from the text to the vectors.
"""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import quality
from harness import Measurement, measure, print_header, print_row, stopwatch

Scorer = Callable[[list[str], np.ndarray], Any]
SHARED = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-3, "epochs": 5}
HS = {"hs": 1, "negative": 0}


def train(
    system: str, corpus: Path, score: Scorer, from_list: bool = False, **settings: Any
) -> Any:
    """The same call serves both libraries. corpus_file= is gensim's fastest mode."""
    model_class = import_module(system).Word2Vec
    source: dict[str, Any] = {"corpus_file": str(corpus)}
    if from_list:
        source = {"sentences": [line.split() for line in corpus.read_text("utf-8").splitlines()]}
    with stopwatch():
        wv = model_class(**source, **settings).wv
    return score(wv.index_to_key, wv.vectors)


def read(system: str, corpus: Path, score: Scorer, **settings: Any) -> None:
    model = import_module(system).Word2Vec(**settings)
    with stopwatch():
        model.build_vocab(corpus_file=str(corpus))


def train_intel(program: str, corpus: Path, score: Scorer, **settings: Any) -> Any:
    flags = {"vector_size": "size", "epochs": "iter", "workers": "threads"}
    arguments = {flags.get(k, k): v for k, v in settings.items() if k not in ("sg", "seed")}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "vectors.bin")
        arguments |= {"train": corpus, "output": output, "binary": 1, "min-count": 5}
        arguments["batch-size"] = 2 * settings["window"] + 1  # as its authors advise
        command = [program, *(x for k, v in arguments.items() for x in (f"-{k}", str(v)))]
        with stopwatch():
            subprocess.run(command, check=True, capture_output=True)
        wv = import_module("fastvec").KeyedVectors.load(output)
    return score(wv.index_to_key, wv.vectors)


@cache
def run(job: Any, system: str, corpus: Path, score: Scorer, kernel: str, **settings: Any) -> Any:
    """Rows that need the same run share it."""
    return measure(job, system, corpus, score, env={"FASTVEC_KERNEL": kernel}, **settings)


@dataclass
class Bench:
    corpus: Path
    score: Scorer
    workers: int
    seeds: int
    pword2vec: str | None

    def mean(
        self, system: str, seeds: int, job: Any = train, kernel: str = "", **changes: Any
    ) -> Measurement:
        settings = SHARED | {"workers": self.workers, "alpha": 0.05} | changes
        corpus, score = settings.pop("corpus", self.corpus), settings.pop("score", self.score)
        settings = {k: v for k, v in sorted(settings.items()) if v is not None}
        runs = [
            run(job, system, corpus, score, kernel, seed=seed + 1, **settings)
            for seed in range(seeds)
        ]
        scores = [r.result for r in runs if r.result is not None]
        return Measurement(
            statistics.mean(r.seconds for r in runs),
            max(r.peak_mb for r in runs),
            np.atleast_1d(np.mean(scores, axis=0)) if scores else [],
        )

    def against_gensim(self, name: str, seeds: int = 1, kernel: str = "", **changes: Any) -> None:
        ours = self.mean("fastvec", self.seeds, kernel=kernel, **changes)
        compare(name, ours, self.mean("gensim.models", seeds, **changes))

    def skipgram(self) -> None:
        self.against_gensim("skip-gram", self.seeds, sg=1)
        for kernel in ("avx2", "blas"):
            if kernel in import_module("fastvec._core.targets").available():
                self.against_gensim(f"skip-gram, `{kernel}` kernel", self.seeds, kernel, sg=1)
        if self.pword2vec:
            intel = self.mean(self.pword2vec, self.seeds, train_intel, sg=1)
            compare("skip-gram; peer: pWord2Vec", self.mean("fastvec", self.seeds, sg=1), intel)

    def cbow(self) -> None:
        self.against_gensim("CBOW", self.seeds, sg=0)
        self.against_gensim("CBOW from token lists", sg=0, from_list=True)
        self.against_gensim("reading and counting", self.seeds, job=read)

    def scaling(self) -> None:
        for sg, name in [(1, "skip-gram"), (0, "CBOW")]:
            alone = self.mean("fastvec", self.seeds, sg=sg, workers=1)
            for workers in (self.workers, 16, 64):
                many = self.mean("fastvec", self.seeds, sg=sg, workers=workers)
                compare(f"{name}, {workers} workers; peer: fastvec on 1", many, alone)

    def wide(self) -> None:
        self.against_gensim("skip-gram, dimension 300", sg=1, vector_size=300)

    def hs(self) -> None:
        self.against_gensim("skip-gram, hierarchical softmax", sg=1, **HS)
        self.against_gensim("CBOW, hierarchical softmax", sg=0, **HS)

    def defaults(self) -> None:
        self.against_gensim("skip-gram, each at its default alpha", self.seeds, sg=1, alpha=None)
        self.against_gensim("CBOW, each at its default alpha", self.seeds, sg=0, alpha=None)

    def windows(self) -> None:
        self.against_gensim("skip-gram, window 2", sg=1, window=2)
        heavy = {"window": 15, "negative": 15, "corpus": corpora.head(self.corpus, 1_000_000)}
        self.against_gensim("skip-gram, window 15, 15 negatives, 1M tokens", sg=1, **heavy)

    def small(self) -> None:
        held_out = partial(quality.held_out_pairs, text=corpora.head(self.corpus, 200_000, 60_000))
        small = {"corpus": corpora.head(self.corpus, 60_000), "score": held_out}
        equal = {"corpus": corpora.equal_keys(), "score": quality.group_precision}
        for sg, name in [(1, "skip-gram"), (0, "CBOW")]:
            self.against_gensim(
                f"{name}, 60,000 tokens (held-out pairs)", self.seeds, sg=sg, **small
            )
            self.against_gensim(f"{name}, 300 equal keys (precision)", self.seeds, sg=sg, **equal)


def print_comparison_header() -> None:
    columns = ["Peak MB", "Similarity", "Analogy"]
    print_header("Job", "fastvec, s", "Peer, s", "Ratio", *(f"{c}, ours / peer" for c in columns))


def compare(name: str, ours: Measurement, peer: Measurement) -> None:
    print_row(
        name,
        f"{ours.seconds:.2f}",
        f"{peer.seconds:.2f}",
        f"{peer.seconds / ours.seconds:.1f}x",
        f"{ours.peak_mb:.0f} / {peer.peak_mb:.0f}",
        *(f"{a:.3f} / {b:.3f}" for a, b in zip(ours.result, peer.result, strict=True)),
        *[""] * (2 - len(ours.result)),
    )


def main() -> None:
    groups = ["skipgram", "cbow", "scaling", "wide", "hs", "defaults", "windows", "small"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a text file (default: the dictionary corpus)")
    parser.add_argument("--word-pairs", type=Path, help="a folder of word similarity sets")
    parser.add_argument("--pword2vec", help="the path of a built pWord2Vec")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    options = parser.parse_args()
    bench = Bench(
        options.corpus or corpora.dictionary(),
        partial(quality.word_scores, folder=options.word_pairs),
        options.workers,
        options.seeds,
        options.pword2vec,
    )
    print_comparison_header()
    for group in options.only:
        getattr(bench, group)()


if __name__ == "__main__":
    main()
