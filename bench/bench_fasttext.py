"""fastText's training, loading and unseen words, against the fasttext package and gensim.

A peer trains for several minutes: --job and --peer pick a part of the whole.
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import quality
from harness import CACHE, Measurement, measure, print_header, print_row, stopwatch

THREADS = 2
PEERS = ("fasttext", "gensim")
# fastText's defaults, under gensim's names. The other settings are the same in all three.
DEFAULTS = {"alpha": 0.05, "min_alpha": 0.0, "sample": 1e-4, "ns_exponent": 0.5}
UNSEEN_WORDS = 100_000
LONG_WORD_LINES = 30_000
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")


def long_words() -> Path:
    """A part of the dictionary in Cyrillic, each word followed by its mirror image."""
    with corpora.dictionary().open(encoding="utf-8") as file:
        lines = (line.translate(CYRILLIC).split() for line in islice(file, LONG_WORD_LINES))
        doubled = (" ".join(word + word[::-1] for word in line) for line in lines)
        return corpora.cached("long-words.txt", doubled)


def train(system: str, path: Path, sg: int, threads: int = THREADS) -> tuple[list[str], Any]:
    """From a text file to the matrix of word vectors."""
    if system == "fasttext":
        import fasttext

        with stopwatch():
            kind = "skipgram" if sg else "cbow"
            model = fasttext.train_unsupervised(str(path), model=kind, thread=threads, verbose=0)
            return model.words, np.array([model.get_word_vector(word) for word in model.words])
    if system == "gensim":
        from gensim.models import FastText
    else:
        from fastvec import FastText
    with stopwatch():
        wv = FastText(corpus_file=str(path), sg=sg, workers=threads, **DEFAULTS).wv
        return wv.index_to_key, wv.vectors


def compare_training(name: str, path: Path, sg: int, arguments: argparse.Namespace) -> None:
    print_header(name, "Seconds", "Times fastvec's", "Peak MB", "Similarity", "Analogy")
    ours = measure(train, "fastvec", path, sg)
    for system in ("fastvec", *arguments.peer):
        run = ours if system == "fastvec" else measure(train, system, path, sg)
        ratio = f"{run.seconds / ours.seconds:.1f}x"
        english = scores(run, arguments) if path == corpora.dictionary() else ("", "")
        print_row(system, f"{run.seconds:.1f}", ratio, f"{run.peak_mb:,.0f}", *english)


def scores(run: Measurement, arguments: argparse.Namespace) -> list[str]:
    return [f"{score:.3f}" for score in quality.word_scores(*run.result, arguments.word_pairs)]


def compare_workers(arguments: argparse.Namespace) -> None:
    print_header("Workers", "Model", "Similarity", "Analogy")
    for sg, name in ((1, "skip-gram"), (0, "CBOW")):
        for workers in (1, 16):
            run = measure(train, "fastvec", corpora.dictionary(), sg, workers)
            print_row(workers, name, *scores(run, arguments))


def write_model(path: Path) -> None:
    import fastvec

    model = fastvec.FastText(corpora.dictionary(), sg=1, epochs=1, **DEFAULTS)
    fastvec.save_facebook_model(model, path)


def model_file() -> Path:
    """A .bin of the default size, in the system's file cache for everybody alike."""
    path = CACHE / "dictionary.bin"
    if not path.exists():
        measure(write_model, path)
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    return path


def loader(system: str) -> Any:
    if system == "fasttext":
        from fasttext import load_model

        return load_model
    if system == "gensim":
        from gensim.models.fasttext import load_facebook_vectors
    else:
        from fastvec import load_facebook_vectors
    return load_facebook_vectors


def load(system: str, path: Path) -> Any:
    load_file = loader(system)
    with stopwatch():
        return np.array(load_file(str(path))["unseenwordishness"])


def look_up(system: str, path: Path, words: list[str]) -> Any:
    model = loader(system)(str(path))
    with stopwatch():
        if system == "fasttext":  # it has no call for several words
            return [model.get_word_vector(word) for word in words]
        return model[words]


def unseen_words() -> list[str]:
    counts = Counter(corpora.dictionary().read_text(encoding="utf-8").split())
    return [word for word, count in counts.items() if count < 5][:UNSEEN_WORDS]


def compare_serving(name: str, job: Any, arguments: argparse.Namespace, *args: Any) -> None:
    print_header(name, "Seconds", "Times fastvec's", "Peak MB", "Largest difference")
    ours = measure(job, "fastvec", *args)
    for system in ("fastvec", *arguments.peer):
        run = ours if system == "fastvec" else measure(job, system, *args)
        print_row(
            system,
            f"{run.seconds:.3f}",
            f"{run.seconds / ours.seconds:.1f}x",
            f"{run.peak_mb:,.0f}",
            f"{np.abs(np.asarray(run.result) - ours.result).max():.0e}",
        )


JOBS = {
    "skipgram": lambda args: compare_training("Skip-gram", corpora.dictionary(), 1, args),
    "cbow": lambda args: compare_training("CBOW", corpora.dictionary(), 0, args),
    "long-words": lambda args: compare_training("Long words", long_words(), 1, args),
    "workers": compare_workers,
    "load": lambda args: compare_serving("Loading", load, args, model_file()),
    "unseen": lambda args: compare_serving("Unseen", look_up, args, model_file(), unseen_words()),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOBS, nargs="+", default=JOBS)
    parser.add_argument("--peer", choices=PEERS, nargs="*", default=PEERS)
    parser.add_argument("--word-pairs", type=Path, help="a folder of word similarity sets")
    arguments = parser.parse_args()
    for job in arguments.job:
        JOBS[job](arguments)


if __name__ == "__main__":
    main()
