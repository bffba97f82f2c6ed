"""Learning and applying phrases, against gensim: python bench/bench_phrases.py"""

import argparse
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import corpora
from harness import measure, print_header, print_row, stopwatch

JOBS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "connector words, NPMI": {"connectors": True, "scoring": "npmi", "threshold": 0.5},
    "lists to lists": {"in_memory": True},
}


def read_lists(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8") as file:
        return [line.split() for line in file]


def outcome(phrases: dict[str, float], sentences: Iterable[list[str]]) -> tuple[Any, str]:
    digest = hashlib.sha256()
    for sentence in sentences:
        digest.update(f"{' '.join(sentence)}\n".encode())
    return dict(phrases), digest.hexdigest()


def run_gensim(
    path: Path, in_memory: bool = False, connectors: bool = False, **options: Any
) -> Any:
    """Its fastest way: read the file once into lists, and freeze before applying."""
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

    options["connector_words"] = ENGLISH_CONNECTOR_WORDS if connectors else ()
    sentences = read_lists(path) if in_memory else None
    with stopwatch():
        sentences = sentences or read_lists(path)
        frozen = Phrases(sentences, **options).freeze()
        joined = list(frozen[sentences])
    return outcome(frozen.phrasegrams, joined)


def run_fastvec(
    path: Path, in_memory: bool = False, connectors: bool = False, **options: Any
) -> Any:
    from fastvec import ENGLISH_CONNECTOR_WORDS, Corpus, Phrases

    options["connector_words"] = ENGLISH_CONNECTOR_WORDS if connectors else ()
    sentences = read_lists(path) if in_memory else None
    with stopwatch():
        corpus = sentences or Corpus(path, workers=2)
        frozen = Phrases(corpus, **options).freeze()
        joined = list(frozen[corpus]) if in_memory else frozen[corpus]
    return outcome(frozen.phrasegrams, joined)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOBS, action="append", help="the default is all of them")
    arguments = parser.parse_args()
    path = corpora.dictionary()
    print_header(
        "Job", "gensim s", "fastvec s", "Ratio", "gensim MB", "fastvec MB", "Phrases", "Identical"
    )
    for name in arguments.job or JOBS:
        theirs, ours = (measure(run, path, **JOBS[name]) for run in (run_gensim, run_fastvec))
        print_row(
            name,
            f"{theirs.seconds:.1f}",
            f"{ours.seconds:.2f}",
            f"{theirs.seconds / ours.seconds:.1f}x",
            f"{theirs.peak_mb:,.0f}",
            f"{ours.peak_mb:,.0f}",
            f"{len(ours.result[0]):,}",
            "yes" if ours.result == theirs.result else "NO",
        )


if __name__ == "__main__":
    main()
