"""What retrofitting to WordNet does to vectors: python bench/bench_retrofit.py [--sets FOLDER]"""

import argparse
import tempfile
from pathlib import Path

import corpora
import quality
from harness import measure, print_header, print_row, stopwatch

from fastvec import KeyedVectors, Lexicon, Model, retrofit
from fastvec.data.wordnet import DEBIAN


def run_reading(wordnet: Path) -> None:
    with stopwatch():
        Lexicon.from_wordnet(wordnet)


def run_retrofit(path: Path, wordnet: Path) -> KeyedVectors:
    vectors, lexicon = KeyedVectors.load(path), Lexicon.from_wordnet(wordnet)
    with stopwatch():
        return retrofit(vectors, lexicon)


def scores(wv: KeyedVectors, sets: list[Path]) -> list[float]:
    rhos = [wv.evaluate_word_pairs(path)[1].statistic for path in sets]
    return [*rhos, quality.analogy(wv.index_to_key, wv.vectors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", action="append", help="the default is skipgram, cbow and glove")
    parser.add_argument("--sets", type=Path, help="*.txt files of pairs; the default is SimLex-999")
    parser.add_argument("--wordnet", type=Path, default=DEBIAN)
    arguments = parser.parse_args()
    simlex = quality.gensim_data("simlex999.txt")
    sets = sorted(arguments.sets.glob("*.txt")) if arguments.sets else [simlex]

    reading = measure(run_reading, arguments.wordnet)
    print(f"Reading WordNet: {reading.seconds:.1f} s, {reading.peak_mb:,.0f} MB")
    print_header("Vectors", "Seconds", "MB", *(path.stem for path in sets), "Analogy")
    for method in arguments.method or ["skipgram", "cbow", "glove"]:
        before = Model(corpora.dictionary(), method).train().wv
        with tempfile.TemporaryDirectory() as folder:
            before.save(path := Path(folder, "vectors.safetensors"))
            run = measure(run_retrofit, path, arguments.wordnet)
        changes = zip(scores(before, sets), scores(run.result, sets), strict=True)
        cells = [f"{old:.3f} → {new:.3f}" for old, new in changes]
        print_row(method, f"{run.seconds:.1f}", f"{run.peak_mb:,.0f}", *cells)


if __name__ == "__main__":
    main()
