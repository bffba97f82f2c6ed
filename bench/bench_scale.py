"""Time per token and peak memory as the corpus grows: python bench/bench_scale.py --times 10

The large corpus is the dictionary corpus repeated, with min_count raised in step, so both have
one vocabulary. --times 127 is a billion tokens: 6 GB of text and 4 GB of ids in --temp-dir.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from harness import CACHE, measure, print_header, print_row, stopwatch

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "skipgram": ("Word2Vec", {"sg": 1}),
    "fasttext": ("FastText", {"sg": 1}),
    "glove": ("GloVe", {}),
}
MIN_COUNT = 5
LINE = 20  # tokens, in the corpus of rare ones


def train(path: Path, name: str, **settings: Any) -> dict[str, Any]:
    import fastvec

    kind, own = MODELS[name]
    make = getattr(fastvec, kind)
    with stopwatch():
        start = time.perf_counter()
        model = make(path, progress=False, **own, **settings)
        reading = time.perf_counter() - start
        model.train()
    return {
        "tokens": model.corpus_total_words,
        "keys": len(model.vocab),
        "reading": reading,
        "loss": model.history[-1].loss,
    }


def compare(text: Path, folder: Path, arguments: argparse.Namespace) -> None:
    large, content = folder / "large.txt", text.read_bytes()
    with large.open("wb") as file:
        file.writelines([content] * arguments.times)
    settings = {"epochs": arguments.epochs, "workers": arguments.workers, "temp_dir": folder}
    runs = [(text, 1, arguments.memory), (large, arguments.times, arguments.memory)]
    runs += [(large, arguments.times, None)] * arguments.unlimited
    print_header(
        *("Model", "Tokens", "memory=", "Keys", "Seconds", "Of which reading", "ns a token"),
        *("Against 1x", "Peak MB", "Loss"),
    )
    for name in arguments.model or MODELS:
        first = None
        for path, times, memory in runs:
            run = measure(train, path, name, min_count=MIN_COUNT * times, memory=memory, **settings)
            pace = run.seconds / run.result["tokens"] * 1e9
            first = first or pace
            print_row(
                name,
                f"{run.result['tokens']:,}",
                f"{memory / 1e6:,.0f} MB" if memory else "none",
                f"{run.result['keys']:,}",
                f"{run.seconds:.1f}",
                f"{run.result['reading']:.1f}",
                f"{pace:.0f}",
                f"{pace / first:.2f}",
                f"{run.peak_mb:,.0f}",
                f"{run.result['loss']:.4f}",
            )
    large.unlink()


def write_rare_tokens(path: Path, distinct: int) -> None:
    """Nine-digit numbers. Each occurs once, and every tenth once more at the end."""
    with path.open("wb") as file:
        for step in (1, 10):
            for start in range(0, distinct, 1_000_000):
                numbers = np.arange(start, min(start + 1_000_000, distinct), step)
                text = np.full((len(numbers), 10), ord(" "), np.uint8)
                text[:, :9] = numbers[:, None] // 10 ** np.arange(9) % 10 + ord("0")
                text[LINE - 1 :: LINE, 9] = ord("\n")
                file.write(text.data)


def is_exact(counts: Any, distinct: int) -> bool:
    return np.array_equal(counts, 1 + (np.arange(distinct) % 10 == 0))


def count_with_fastvec(path: Path, distinct: int, **settings: Any) -> bool:
    from fastvec import Corpus

    with stopwatch():
        corpus = Corpus(path, **settings)
    return is_exact(corpus.counts, distinct)


def count_with_counter(path: Path, distinct: int, **unused: Any) -> bool:
    from collections import Counter
    from itertools import chain

    with stopwatch(), path.open(encoding="ascii") as file:
        counts = Counter(chain.from_iterable(map(str.split, file)))
    return is_exact(np.fromiter(counts.values(), np.int64), distinct)


def count_rare_tokens(folder: Path, arguments: argparse.Namespace) -> None:
    path, distinct = folder / "rare.txt", int(arguments.distinct)
    write_rare_tokens(path, distinct)
    settings = {"memory": arguments.memory, "workers": arguments.workers, "temp_dir": folder}
    print_header("Counting", "Distinct tokens", "Seconds", "Peak MB", "Bytes each", "Exact")
    for name, job in {"Corpus": count_with_fastvec, "Counter": count_with_counter}.items():
        run = measure(job, path, distinct, **settings)
        print_row(
            name,
            f"{distinct:,}",
            f"{run.seconds:.1f}",
            f"{run.peak_mb:,.0f}",
            f"{run.peak_mb * 2**20 / distinct:.0f}",
            "yes" if run.result else "NO",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--times", type=int, default=10, help="copies of the dictionary corpus")
    add("--epochs", type=int, default=1)
    add("--workers", type=int, default=-1, help="the default is every core")
    add("--memory", type=float, default=2.5e8, help="the budget, in bytes")
    add("--model", choices=MODELS, action="append", help="the default is all of them")
    add("--unlimited", action="store_true", help="also train the large corpus with no budget")
    add("--distinct", type=float, help="count this many distinct tokens instead, such as 3e7")
    add("--temp-dir", type=Path, default=CACHE, help="a folder on a disk")
    arguments = parser.parse_args()
    arguments.temp_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.temp_dir) as folder:
        if arguments.distinct:
            count_rare_tokens(Path(folder), arguments)
        else:
            compare(corpora.dictionary(), Path(folder), arguments)


if __name__ == "__main__":
    main()
