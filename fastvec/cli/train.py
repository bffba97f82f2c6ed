"""`train`. Each option that sets the model has the name of the library's keyword."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import click

import fastvec

from . import checkpoints, formats
from .console import Command, json_option, progress, reserve_standard_output, say, show_json
from .paths import STANDARD_STREAM, check_outputs, input_path

SIZE = re.compile(r"(\d+\.?\d*(?:e\+?\d+)?|\.\d+) ?(?:([kmgt])(i?b?)|b?)")


def byte_count(text: str) -> float:
    """4GB is 4 * 1000^3 bytes. 4GiB is 4 * 1024^3, and so is 4G, as for `sort` and `java`."""
    if not (match := SIZE.fullmatch(text.strip().lower())):
        raise click.BadParameter(f"{text!r} is not a size such as 4GB, 500MB or 2GiB")
    number, prefix, rest = match.groups()
    unit: int = (1000 if rest == "b" else 1024) ** ("kmgt".index(prefix) + 1 if prefix else 0)
    return float(number) * unit


def setting(flags: str, kind: Any, text: str, default: str = "") -> Callable[[Any], Any]:
    """An option that is None unless it is given, which leaves the default to the library."""
    shown = {int: "N", float: "X", byte_count: "SIZE"}.get(kind)
    how = {"is_flag": True} if kind is bool else {"type": kind, "metavar": shown}
    text += f"  [default: {default}]" if default else ""
    return click.option(*flags.split(), default=None, help=text, **how)


@click.command(cls=Command)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where the result goes.")
@formats.format_option
@click.option(
    "-m",
    "--method",
    type=click.Choice(["skipgram", "cbow", "glove", "fasttext"]),
    default="skipgram",
    help="The model.  [default: skipgram]",
)
@setting("--preprocess", click.Choice(["words"]), "For raw text: lower case, no punctuation.")
@formats.encoding_option
@click.option("--phrases", is_flag=True, help="Join phrases first, such as new_york.")
@setting("--phrase-threshold threshold", float, "A phrase scores above this.", "10")
@click.option("--save-phrases", metavar="FILE", help="Keep the phrases, for Phrases.load.")
@click.option(
    "--checkpoint",
    metavar="FILE",
    help="Save here after each epoch and on Ctrl-C. If the file exists, resume from it.",
)
@setting("-d --vector-size --dim vector_size", int, "Dimensions.", "100")
@setting("--window", int, "The farthest that a context word lies.", "5; glove 10")
@setting("--min-count", int, "Leave out rarer tokens.", "5")
@setting("--max-final-vocab", int, "Keep only the N most frequent tokens.")
@setting("--epochs", int, "Passes over the corpus.", "5; glove 15")
@setting("--alpha", float, "The first learning rate.", "0.05; glove 0.25")
@setting("--min-alpha", float, "The last learning rate.", "0.0001")
@setting("--sample", float, "Subsample words above this frequency. Not glove.", "0.001")
@setting("--negative", int, "Noise words for each prediction. Not glove.", "5")
@setting("--ns-exponent", float, "Draw noise by count to this power. Not glove.", "0.75")
@setting("--hs", bool, "Train the hierarchical softmax; alone with --negative 0. Not glove.")
@setting("--softmax", bool, "Train the exact softmax, for a small vocabulary. Not glove.")
@setting("--min-n", int, "fasttext: the shortest n-gram.", "3")
@setting("--max-n", int, "fasttext: the longest n-gram.", "6")
@setting("--bucket", int, "fasttext: hash buckets for the n-grams.", "2000000")
@setting("--x-max", float, "glove: the count at which a pair has its full weight.", "10")
@setting("--power", float, "glove: the exponent of that weight.", "0.75")
@setting("--seed", int, "The random seed.", "1")
@setting("--deterministic", bool, "Give the same vectors for one --seed and --workers.")
@setting("-j --workers", int, "Threads.", "every core")
@setting("--memory", byte_count, "A budget, such as 4GB, for the corpus and GloVe's counts.")
@setting(
    "--temp-dir",
    click.Path(exists=True, file_okay=False, writable=True),
    "Where what is over that budget goes.",
)
@click.option(
    "--ray",
    "address",
    metavar="ADDRESS",
    help="Train on this Ray cluster: host:port, auto to find one, or local to start one.",
)
@click.option("--nodes", type=int, metavar="N", help="With --ray.  [default: one a machine]")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@json_option
def train(
    inputs: Sequence[str],
    output: str,
    file_format: str | None,
    method: str,
    phrases: bool,
    threshold: float | None,
    save_phrases: str | None,
    checkpoint: str | None,
    address: str | None,
    nodes: int | None,
    quiet: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train word2vec, GloVe or fastText on text.

    An INPUT is a file, compressed or not, a folder, or - for standard input. Each line is a
    sentence, with spaces between its tokens. For raw text, add --preprocess words.
    """
    start = time.perf_counter()
    note = (lambda message: None) if quiet else say
    if inputs.count(STANDARD_STREAM) > 1:
        raise click.UsageError("standard input can be read only once")
    if not phrases and (threshold is not None or save_phrases is not None):
        raise click.UsageError("--phrase-threshold and --save-phrases need --phrases")
    settings = {name: value for name, value in options.items() if value is not None}
    if address is not None:
        from ..distributed import Ray

        settings["engine"] = Ray(nodes, address)
        reserve_standard_output()  # Ray prints its news there, such as the loss of a machine
    elif nodes is not None:
        raise click.UsageError("--nodes needs --ray")
    wanted = _untrained(method, settings)
    joiner = fastvec.Phrases() if threshold is None else fastvec.Phrases(threshold=threshold)
    check_outputs([output, checkpoint, save_phrases], inputs)
    file_format = formats.chosen(file_format, output, "model", method == "fasttext")
    earlier = (
        checkpoint if checkpoint and checkpoints.can_resume(checkpoint, wanted, options) else None
    )

    corpus: Any = [input_path(given) for given in inputs]
    if phrases:
        from ..training.engine import Threads

        corpus = Threads().read(wanted, corpus)  # here, even for a cluster
        joiner.add_vocab(corpus)
        frozen = joiner.freeze()
        del joiner  # its counts are many times the size of the phrases
        corpus = frozen[corpus]
        note(f"Found {len(frozen.phrasegrams):,} phrases")
    model: Any
    if earlier:
        model = checkpoints.resume(earlier, wanted, corpus if phrases else wanted._read(corpus))
        note(f"Resuming from {earlier}: {len(model.history)} of {model.epochs} epochs are done")
    else:
        model = fastvec.Model(corpus, method, **settings)
        note(f"Read {model.corpus_total_words:,} tokens: {len(model.vocab):,} keys")
    with progress(not quiet) as model.progress:
        checkpoints.finish(model, checkpoint)
    model.progress = None  # the saved model is not bound to this terminal

    formats.save_model(model, output, file_format)
    if save_phrases:
        frozen.save(save_phrases)
    seconds = time.perf_counter() - start
    note(f"Wrote {output} after {seconds:.1f} s")
    if as_json:
        show_json(
            {
                "output": output,
                "format": file_format,
                "method": method,
                "keys": len(model.vocab),
                "vector_size": model.vector_size,
                "tokens": model.corpus_total_words,
                "loss": [epoch.loss for epoch in model.history],
                "seconds": seconds,
            }
        )


def _untrained(method: str, settings: dict[str, Any]) -> Any:
    """A model without a corpus, which shows that the settings are good before any text is read."""
    defaults = fastvec.Model(method=method)
    for name in settings:
        if not hasattr(defaults, name):
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not apply to --method {method}"
            )
    model: Any = fastvec.Model(method=method, **settings)
    model._learning_rates()
    return model
