"""Trains on English that is already installed: the docstrings of Python, NumPy and SciPy."""

import re
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ._core import targets
from .data.corpus import Corpus
from .picker import Model

QUERIES = ["matrix", "file", "integer", "error", "gaussian", "socket", "two"]
SKIPPED_FOLDERS = {"test", "tests", "site-packages", "dist-packages", "idle_test", "encodings"}
DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def _sources() -> Iterator[Path]:
    specs = filter(None, map(find_spec, ["numpy", "scipy"]))
    packages = [Path(spec.origin).parent for spec in specs if spec.origin]
    for root in [Path(sysconfig.get_path("stdlib")), *packages]:
        for child in sorted(root.iterdir()):
            if child.name not in SKIPPED_FOLDERS:
                for file in sorted(child.rglob("*.py")) if child.is_dir() else [child]:
                    if file.suffix == ".py" and SKIPPED_FOLDERS.isdisjoint(
                        file.relative_to(root).parts
                    ):
                        yield file


def paragraphs() -> Iterator[str]:
    """The docstrings' prose, a paragraph at a time, without the code examples."""
    for file in _sources():
        for docstring in DOCSTRING.findall(file.read_text("utf-8", errors="ignore")):
            for paragraph in docstring.split("\n\n"):
                if ">>>" not in paragraph:
                    yield paragraph.replace("\n", " ")


def run() -> Iterator[str]:
    """Yields the lines to print, as the work goes on."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "docstrings.txt")
        path.write_text("\n".join(paragraphs()), "utf-8")
        corpus = Corpus(path, preprocess="words")
    yield f"Read {corpus.total_words:,} words from the docstrings of Python, NumPy and SciPy."

    start = time.perf_counter()
    model = Model(corpus, epochs=10).train()
    seconds = time.perf_counter() - start
    yield (
        f"Trained skip-gram for {model.epochs} epochs in {seconds:.1f} s: "
        f"{corpus.total_words * model.epochs / seconds / 1e6:.1f} million words a second "
        f"({model.workers} threads, {targets.selected()} kernel).\n"
    )
    for word in QUERIES:
        if word in model.wv:
            neighbours = model.wv.most_similar(word, topn=6)
            yield f"{word:>10}: {', '.join(str(key) for key, _ in neighbours)}"
