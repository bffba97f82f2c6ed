"""The corpora that the benchmarks train on."""

import gzip
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import CACHE

DICTD = Path("/usr/share/dictd")
# GCIDE: pronunciations and [etymologies, sources]. WordNet: "n 1:", "2:", "[syn:".
MARKUP = {
    "gcide": re.compile(r"\\[^\\]*\\|\[[^\]]*\]"),
    "wn": re.compile(r"\b(?:n|v|adj|adv)? ?\d+:|\[(?:syn|ant):"),
}


def cached(name: str, lines: Iterable[str]) -> Path:
    """The file `name` in the cache folder, written from `lines` if it is not there yet."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        partial.replace(path)
    return path


def _dictionary_lines() -> Iterator[str]:
    lines = []
    for name, markup in MARKUP.items():
        source = DICTD / f"{name}.dict.dz"
        if not source.exists():
            raise SystemExit(f"{source} is missing: apt-get install dict-gcide dict-wn")
        text = gzip.decompress(source.read_bytes()).decode("latin-1")
        for entry in re.split(r"\n(?=\S)", text):
            words = re.findall("[a-z]+", markup.sub(" ", entry).lower())
            if len(words) >= 3:
                lines.append(" ".join(words))
    random.Random(0).shuffle(lines)
    yield from lines


def dictionary() -> Path:
    """Debian's dict-gcide and dict-wn: one entry a line, lower-cased and shuffled."""
    return cached("dictionary.txt", _dictionary_lines())


def head(corpus: Path, tokens: int, skip: int = 0) -> Path:
    """The lines that hold the corpus's first `tokens` tokens, after the first `skip`."""

    def lines() -> Iterator[str]:
        seen = 0
        with corpus.open(encoding="utf-8") as file:
            for line in file:
                words = line.split()
                if part := words[max(skip - seen, 0) : skip + tokens - seen]:
                    yield " ".join(part)
                seen += len(words)
                if seen >= skip + tokens:
                    return

    return cached(f"{corpus.stem}-{corpus.stat().st_size}-{skip}-{tokens}.txt", lines())


def equal_keys(groups: int = 30, size: int = 10, sentences: int = 20_000) -> Path:
    """Equally frequent keys, named "group.member". A fifth of a sentence is from its own group."""

    def lines() -> Iterator[str]:
        rng = random.Random(0)
        for _ in range(sentences):
            own = rng.randrange(groups)
            picks = [own if rng.random() < 0.2 else rng.randrange(groups) for _ in range(20)]
            yield " ".join(f"{group}.{rng.randrange(size)}" for group in picks)

    return cached(f"equal-{groups}-{size}-{sentences}.txt", lines())
