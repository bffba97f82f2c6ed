"""Time and quality on more and more workers, from the dictionary corpus's text to vectors."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

import corpora
import quality
from bench_fasttext import DEFAULTS as FASTTEXT_DEFAULTS
from harness import measure, print_header, print_row, stopwatch

JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "skipgram": ("Word2Vec", {"sg": 1, "alpha": 0.05}),
    "cbow": ("Word2Vec", {"sg": 0, "alpha": 0.05}),
    "fasttext": ("FastText", {"sg": 1, **FASTTEXT_DEFAULTS}),
    "fasttext-cbow": ("FastText", {"sg": 0, **FASTTEXT_DEFAULTS}),
    "glove": ("GloVe", {}),
    "deterministic": ("Word2Vec", {"sg": 1, "alpha": 0.05, "deterministic": True}),
    "deterministic-cbow": ("Word2Vec", {"sg": 0, "alpha": 0.05, "deterministic": True}),
}
WITH_PEER = ("skipgram", "cbow", "fasttext", "fasttext-cbow")


def train(system: str, job: str, workers: int, folder: Path | None) -> tuple[float, ...]:
    """(seconds in the epochs, similarity, analogy)"""
    name, settings = JOBS[job]
    model_class = getattr(import_module(system), name)
    with stopwatch():
        model = model_class(corpus_file=str(corpora.dictionary()), workers=workers, **settings)
        wv = model.wv
    return model.total_train_time, *quality.word_scores(wv.index_to_key, wv.vectors, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOBS, nargs="+", default=JOBS)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    parser.add_argument("--gensim", action="store_true", help="run it on the most workers too")
    parser.add_argument("--word-pairs", type=Path, help="a folder of word similarity sets")
    options = parser.parse_args()
    print_header("Job", "Workers", "Seconds", "In the epochs", "Peak MB", "Similarity", "Analogy")
    for job in options.job:
        runs = [("fastvec", job, workers) for workers in options.workers]
        if options.gensim and job in WITH_PEER:
            runs.append(("gensim.models", f"{job}, gensim", max(options.workers)))
        for system, title, workers in runs:
            run = measure(train, system, job, workers, options.word_pairs)
            epochs, *scores = run.result
            figures = f"{run.seconds:.2f}", f"{epochs:.2f}", f"{run.peak_mb:,.0f}"
            print_row(title, workers, *figures, *(f"{score:.3f}" for score in scores))


if __name__ == "__main__":
    main()
