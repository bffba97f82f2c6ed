"""`similar`, `analogy` and `evaluate`."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import click

import fastvec

from . import formats
from .console import Command, json_option, say, show, show_json
from .paths import input_path

topn_option = click.option(
    "-n", "--topn", type=click.IntRange(1), default=10, metavar="N", help="Answers.  [default: 10]"
)


@click.command(cls=Command)
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@topn_option
@formats.limit_option
@formats.encoding_option
@json_option
def similar(
    file: str, words: Sequence[str], topn: int, limit: int | None, encoding: str, as_json: bool
) -> None:
    """List the nearest neighbours of words.

    FILE is a model or vectors in any format. Each row has a neighbour and its cosine; with several
    words, it starts with the word. Put -- before a word that starts with a dash.
    """
    vectors = formats.load(file, limit, encoding)
    keys = [formats.key_of(word, vectors) for word in words]
    rankings = [(key, vectors.most_similar(key, topn=topn)) for key in keys]
    if as_json:
        show_json([{"query": key} | row for key, found in rankings for row in _records(found)])
        return
    for key, found in rankings:
        for neighbour, cosine in found:
            show(*[key] if len(keys) > 1 else [], neighbour, f"{cosine:.4f}")


def analogy_terms(ctx: click.Context, param: click.Parameter, words: Sequence[str]) -> list[str]:
    if list(words[1::2]) in (["-", "+"], ["−", "+"]) and len(words) == 5:
        return list(words[::2])
    if len(words) != 3:
        raise click.UsageError("give three words, as in: king man woman, or king - man + woman")
    return list(words)


terms_argument = click.argument("words", nargs=-1, metavar="A B C", callback=analogy_terms)


@click.command(cls=Command)
@click.argument("file")
@terms_argument
@topn_option
@formats.limit_option
@formats.encoding_option
@json_option
def analogy(
    file: str, words: Sequence[str], topn: int, limit: int | None, encoding: str, as_json: bool
) -> None:
    """List the words nearest to A - B + C.

    `king man woman` asks for king - man + woman, which may also be typed in that form.
    """
    vectors = formats.load(file, limit, encoding)
    a, b, c = (formats.key_of(word, vectors) for word in words)
    found = vectors.most_similar([a, c], [b], topn=topn)
    if as_json:
        show_json(_records(found))
        return
    say(f"{a} - {b} + {c} =")
    for key, cosine in found:
        show(key, f"{cosine:.4f}")


def _records(ranking: Sequence[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"key": key, "similarity": cosine} for key, cosine in ranking]


@click.command(cls=Command)
@click.argument("file")
@click.argument("sets", nargs=-1, required=True, metavar="SET...")
@click.option(
    "--restrict-vocab",
    type=click.IntRange(0),
    default=300_000,
    metavar="N",
    help="Use only the first N keys, or all for 0.  [default: 300000]",
)
@click.option("--case-sensitive", is_flag=True, help="Tell upper case from lower.")
@formats.encoding_option
@json_option
def evaluate(
    file: str,
    sets: Sequence[str],
    restrict_vocab: int,
    case_sensitive: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """Score vectors on word pairs or analogies.

    A SET has lines "word word score", or lines "a b c d" under lines ": section". Items with an
    unknown word are skipped, and the coverage is the share that is left.
    """
    from ..data.formats.files import read_text

    texts = [read_text(input_path(name), encoding)[1] for name in sets]
    vectors = formats.load(file, None, encoding)
    options = {"restrict_vocab": restrict_vocab, "case_insensitive": not case_sensitive}
    results = [_scores(vectors, *each, options) for each in zip(sets, texts, strict=True)]
    if as_json:
        show_json(results)
        return
    for result in results:
        measure = "accuracy" if "accuracy" in result else "spearman"
        score = "undefined" if result[measure] is None else f"{result[measure]:.4f}"
        show(result["set"], measure, score, "coverage", f"{result['coverage']:.4f}")


def _scores(
    vectors: fastvec.KeyedVectors, name: str, text: str, options: dict[str, Any]
) -> dict[str, Any]:
    file = io.BytesIO(text.encode())
    file.name = name
    if re.match(r"(\s*#.*)*\s*:([ \t]|\S+[ \t]*[\r\n])", text):  # it starts with a section
        scores = vectors.evaluate_word_analogies(file, **options)
        sections = [
            {
                "section": each["section"],
                "correct": len(each["correct"]),
                "incorrect": len(each["incorrect"]),
            }
            for each in scores[1][:-1]
        ]
        result = {"accuracy": scores[0] if scores.coverage else None, "sections": sections}
    else:
        scores = vectors.evaluate_word_pairs(file, **options)
        pearson, spearman = (None if math.isnan(r) else float(r) for r, _ in scores[:2])
        result = {"spearman": spearman, "pearson": pearson}
    return {"set": name, "coverage": scores.coverage} | result
