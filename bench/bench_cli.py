"""What the command adds to the library: python bench/bench_cli.py"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import corpora
from harness import Measurement, measure, print_header, print_row, stopwatch

FASTVEC = [sys.executable, "-m", "fastvec"]
KEYS, DIM = 200_000, 300
GENSIM_SIMILAR = (
    "import sys; from gensim.models import KeyedVectors; "
    "print(KeyedVectors.load(sys.argv[1], mmap='r').most_similar(sys.argv[2]))"
)


def run_program(*words: object, piped: Path | None = None) -> None:
    """From the start of its process to its end. `piped` reaches it through `cat`."""
    command = list(map(str, words))
    with stopwatch():
        if piped is None:
            subprocess.run(command, check=True, capture_output=True)
        else:
            with subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) as cat:
                subprocess.run(command, check=True, capture_output=True, stdin=cat.stdout)


def run_library(corpus: Path, output: Path) -> None:
    """The call alone: Python has started, and the imports are done."""
    from fastvec import Model

    with stopwatch():
        Model(corpus).train().save(output)


def write_vectors(folder: Path) -> None:
    import gensim
    import numpy as np

    from fastvec import KeyedVectors

    keys = [f"word{n}" for n in range(KEYS)]
    matrix = np.random.default_rng(0).standard_normal((KEYS, DIM), np.float32)
    KeyedVectors.from_arrays(keys, matrix).save(folder / "vectors.safetensors")
    theirs = gensim.models.KeyedVectors(DIM)
    theirs.add_vectors(keys, matrix)
    theirs.save(str(folder / "vectors.kv"))


def similarity(model: Path) -> float:
    import quality

    from fastvec import KeyedVectors

    vectors = KeyedVectors.load(model)
    return quality.similarity(vectors.index_to_key, vectors.vectors, None)


def in_turn(jobs: dict[str, Callable[[], None]], repeats: int) -> dict[str, list[Measurement]]:
    """The jobs take turns, so that a slow spell of the machine falls on them all."""
    rounds = [[measure(job) for job in jobs.values()] for _ in range(repeats)]
    return dict(zip(jobs, map(list, zip(*rounds, strict=True)), strict=True))


def seconds(runs: list[Measurement]) -> float:
    return median(run.seconds for run in runs)


def cells(runs: list[Measurement]) -> list[str]:
    times = sorted(run.seconds for run in runs)
    peak = max(run.peak_mb for run in runs)
    return [f"{seconds(runs):.2f}", f"{times[0]:.2f} to {times[-1]:.2f}", f"{peak:.0f}"]


def starting(folder: Path, repeats: int) -> None:
    measure(write_vectors, folder)
    word = f"word{KEYS - 1}"  # the slowest to find
    jobs = {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`fastvec --help`": [*FASTVEC, "--help"],
        "`fastvec similar`": [*FASTVEC, "similar", folder / "vectors.safetensors", word],
        "the same query in gensim": [
            sys.executable,
            "-c",
            GENSIM_SIMILAR,
            folder / "vectors.kv",
            word,
        ],
    }
    programs = {name: partial(run_program, *words) for name, words in jobs.items()}
    print_header("Process", "Seconds", "Range", "MB")
    for name, runs in in_turn(programs, repeats).items():
        print_row(name, *cells(runs))


def training(folder: Path, repeats: int) -> None:
    print_header("Corpus", "Job", "Seconds", "Range", "MB", "Over the call", "Similarity")
    whole = corpora.dictionary()
    for size, corpus in {"0.6M": corpora.head(whole, 600_000), "7.9M": whole}.items():
        outputs = [folder / f"{name}.safetensors" for name in ("call", "file", "pipe")]
        train = partial(run_program, *FASTVEC, "train", "-o")
        jobs = {
            "the library call": partial(run_library, corpus, outputs[0]),
            "`fastvec train FILE`": partial(train, outputs[1], corpus),
            "`fastvec train -`": partial(train, outputs[2], "-", piped=corpus),
        }
        results = in_turn(jobs, repeats)
        for (name, runs), output in zip(results.items(), outputs, strict=True):
            extra = seconds(runs) - seconds(results["the library call"])
            score = measure(similarity, output).result
            print_row(size, name, *cells(runs), f"{extra:+.2f}", f"{score:.3f}")


def main() -> None:
    parts = {"starting": starting, "training": training}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else parts:
            parts[name](Path(folder), options.repeats)


if __name__ == "__main__":
    main()
