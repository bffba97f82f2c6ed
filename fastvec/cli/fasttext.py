"""`fastvec skipgram` and `fastvec cbow`, with the flags, defaults and files of fastText."""

from __future__ import annotations

from collections import Counter
from typing import Any

import click

import fastvec

from . import formats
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
from .paths import check_outputs

LOSSES = click.Choice(["ns", "hs", "softmax"])
POSITIVE = click.IntRange(1, 2**31 - 1)


@click.command(cls=OriginalCommand)
@flag("-input", "text", None, "The text to train on.", required=True)
@flag(
    "-output", "prefix", None, "Write PREFIX.bin and PREFIX.vec.", required=True, metavar="PREFIX"
)
@flag("-lr", "alpha", 0.05, "The first learning rate.")
@flag("-dim", "vector_size", 100, "Dimensions.")
@flag("-ws", "window", 5, "The farthest that a context word lies.")
@flag("-epoch", "epochs", 5, "Passes over the text.")
@flag("-minCount", "min_count", 5, "Leave out rarer words.")
@flag("-neg", "negative", 5, "Noise words for each prediction.")
@flag("-loss", "loss", "ns", "The objective.", type=LOSSES, metavar=None)
@flag("-bucket", "bucket", 2_000_000, "Hash buckets for the n-grams.")
@flag("-minn", "min_n", 3, "The shortest n-gram.")
@flag("-maxn", "max_n", 6, "The longest n-gram; 0 for none.")
@flag("-t", "sample", 1e-4, "Subsample words above this frequency.")
@flag("-thread", "workers", 12, "Threads, up to the number of cores.")
@flag("-pretrainedVectors", "pretrained", None, "Start from these vectors, and keep their words.")
@flag("-seed", "seed", 0, "The random seed.")
@flag("-verbose", "verbose", 2, "0 is silent, 1 shows the sizes, 2 the progress too.")
@flag("-label", "label", "__label__", "Leave out tokens that start with this.")
@click.option("-saveOutput", "save_output", is_flag=True, help="Write PREFIX.output too.")
@flag("-lrUpdateRate", "lr_update_rate", 100, "Only recorded in the .bin.", type=POSITIVE)
@flag("-wordNgrams", "word_ngrams", 1, "Only recorded in the .bin.", type=POSITIVE)
@encoding_flag
@click.pass_context
def skipgram(
    ctx: click.Context,
    /,
    text: str,
    prefix: str,
    loss: str,
    sample: float,
    workers: int,
    pretrained: str | None,
    verbose: int,
    label: str,
    save_output: bool,
    lr_update_rate: int,
    word_ngrams: int,
    **settings: Any,
) -> None:
    """Stand in for `fasttext skipgram`.

    It takes that command's flags, with their defaults, and writes the same kinds of file.
    """
    from ..models.fasttext_files import NS_EXPONENT

    if not prefix:
        raise click.UsageError("-output is empty")
    settings |= shared_settings(workers, sample)
    settings |= {"hs": loss == "hs", "softmax": loss == "softmax"}
    if loss == "hs":
        settings["negative"] = 0
    if 0 < settings["max_n"] < settings["min_n"]:  # fastText then finds no n-gram
        settings["max_n"] = 0
    is_skipgram = ctx.command is skipgram
    model = fastvec.FastText(sg=is_skipgram, min_alpha=0, ns_exponent=NS_EXPONENT, **settings)
    model._learning_rates()  # a bad one is refused before the text is read
    suffixes = [".bin", ".vec", *[".output"] * save_output]
    check_outputs([prefix + suffix for suffix in suffixes], [text, pretrained])

    start = formats.load(pretrained, None, "utf-8") if pretrained else None
    if start is not None and start.vector_size != model.vector_size:
        raise ValueError(
            f"{pretrained} has {start.vector_size} dimensions, and -dim is {model.vector_size}"
        )
    corpus = _as_fasttext_reads(read_corpus(text, model.encoding, model.workers), label)
    if start is None:
        model.build_vocab(corpus)
    else:
        _start_from(start, model, corpus)
    if verbose > 0:
        say(f"Read {corpus.total_words:,} tokens")
        say(f"Number of words:  {len(model.vocab)}")
    with progress(verbose > 1) as model.progress:
        model.train(corpus)

    model.sample = sample  # the .bin records the flag
    fastvec.save_facebook_model(model, f"{prefix}.bin", None, lr_update_rate, word_ngrams)
    write_vectors(f"{prefix}.vec", model.vocab.keys, model.wv.vectors)
    if save_output:
        write_vectors(f"{prefix}.output", model.vocab.keys, _output_matrix(model))


cbow = OriginalCommand(
    "cbow",
    callback=skipgram.callback,
    params=skipgram.params,
    help=str(skipgram.help).replace("skipgram", "cbow"),
)


def _as_fasttext_reads(corpus: fastvec.Corpus, label: str) -> fastvec.Corpus:
    """Without the labels, and with the end of each line as a word."""
    import numpy as np

    from .._core.ids import SENTENCE_END

    if any(str(token).startswith(label) for token in corpus.tokens):
        corpus = fastvec.Corpus(corpus, preprocess=lambda t: [] if t.startswith(label) else [t])
    ids = np.insert(corpus.ids, np.flatnonzero(corpus.ids == SENTENCE_END), len(corpus.tokens))
    return fastvec.Corpus.from_ids([*corpus.tokens, END], ids)


def _start_from(
    vectors: fastvec.KeyedVectors, model: fastvec.FastText, corpus: fastvec.Corpus
) -> None:
    """As in fastText, each pre-trained word joins the vocabulary and counts once more."""
    pairs = zip(corpus.tokens, corpus.counts.tolist(), strict=True)
    counts = Counter({token: count for token, count in pairs if count >= model.min_count})
    counts.update(vectors.index_to_key)
    model.build_vocab_from_freq(counts, trim_rule=lambda *_: fastvec.RULE_KEEP)
    model.start_from(vectors)


def _output_matrix(model: fastvec.FastText) -> Any:
    from ..models.fasttext_files import _other_way_up

    return _other_way_up(model.syn1) if model.hs else model.syn1neg
