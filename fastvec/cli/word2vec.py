"""`fastvec word2vec`, with the flags, defaults and files of word2vec.c."""

from __future__ import annotations

from typing import Any

import click

import fastvec

from .console import progress, say
from .originals import (
    END,
    OriginalCommand,
    encoding_flag,
    flag,
    read_corpus,
    shared_settings,
    write_vectors,
)
from .paths import check_outputs, input_path

LAST_RATE = 1e-4  # of the first


class Word2VecCommand(OriginalCommand):
    first_wins = True


@click.command(cls=Word2VecCommand)
@flag("-train", "text", None, "The text to train on.", required=True)
@flag("-output", "output", None, "Where the vectors go.")
@flag("-size", "vector_size", 100, "Dimensions.")
@flag("-window", "window", 5, "The farthest that a context word lies.")
@flag("-sample", "sample", 1e-3, "Subsample words above this frequency.")
@flag("-hs", "hs", 0, "1 trains the hierarchical softmax.")
@flag("-negative", "negative", 5, "Noise words for each prediction.")
@flag("-threads", "workers", 12, "Threads, up to the number of cores.")
@flag("-iter", "epochs", 5, "Passes over the text.")
@flag("-min-count", "min_count", 5, "Leave out rarer words.")
@flag(
    "-alpha",
    "alpha",
    None,
    "The first learning rate.  [default: 0.05; 0.025 with -cbow 0]",
    type=float,
    metavar="X",
)
@flag("-cbow", "cbow", 1, "1 for CBOW, 0 for skip-gram.")
@flag("-binary", "binary", 0, "1 writes the vectors in binary.")
@flag("-save-vocab", "save_vocab", None, "Write each word and its count.")
@flag("-read-vocab", "read_vocab", None, "Take the words and counts from such a file.")
@flag("-debug", "debug", 2, "0 is silent, 1 shows the sizes, 2 the progress too.")
@flag("-classes", "classes", 0, "", hidden=True)
@encoding_flag
def word2vec(
    text: str,
    output: str | None,
    sample: float,
    workers: int,
    alpha: float | None,
    cbow: int,
    binary: int,
    save_vocab: str | None,
    read_vocab: str | None,
    debug: int,
    classes: int,
    **settings: Any,
) -> None:
    """Stand in for the original word2vec program.

    It takes that program's flags, with their defaults, and writes the same kinds of file.
    """
    import numpy as np

    if classes:
        raise click.UsageError("-classes is not supported: fastvec writes vectors, not clusters")
    if output is None and save_vocab is None:
        raise click.UsageError("give -output, or -save-vocab to count the words only")
    alpha = (0.05 if cbow else 0.025) if alpha is None else alpha
    settings |= shared_settings(workers, sample)
    model = fastvec.Word2Vec(sg=not cbow, alpha=alpha, min_alpha=alpha * LAST_RATE, **settings)
    model._learning_rates()  # a bad one is refused before the text is read
    check_outputs([output, save_vocab], [text, read_vocab])

    counts = None if read_vocab is None else _read_counts(read_vocab)
    corpus = read_corpus(text, model.encoding, model.workers)
    if counts is None:
        ends = len(corpus)
        model.build_vocab(corpus)
    else:
        ends = counts.pop(END, 0)
        model.build_vocab_from_freq(counts)
    keys = [END, *model.vocab.keys]  # the original always lists it first, and never trains it
    if debug > 0:
        say(f"Vocab size: {len(keys)}")
        say(f"Words in train file: {ends + model.vocab.counts.sum()}")
    if save_vocab is not None:
        _write_counts(save_vocab, keys, [ends, *model.vocab.counts.tolist()])
    if output is not None:
        with progress(debug > 1) as model.progress:
            model.train(corpus)
        matrix = np.concatenate([model._untrained(1, 1), model.wv.vectors])
        write_vectors(output, keys, matrix, bool(binary))


def _read_counts(file: str) -> dict[Any, int]:
    from ..data.formats.files import reading
    from ..data.formats.reader import read_counts

    with reading(input_path(file)) as source:
        return read_counts(source, "utf-8", "strict")


def _write_counts(file: str, keys: list[Any], counts: list[int]) -> None:
    from ..data.formats.files import writing

    with writing(file) as stream:
        stream.writelines(f"{key} {n}\n".encode() for key, n in zip(keys, counts, strict=True))
