"""`convert` and `info`."""

import sys
from typing import Any

import click

import fastvec

from . import formats
from .console import Command, json_option, show, show_json
from .paths import STANDARD_STREAM, check_outputs, input_path

FIRST_KEYS = 10


@click.command(cls=Command)
@click.argument("file")
@click.argument("output")
@formats.format_option
@click.option(
    "--dtype",
    type=click.Choice(["float16", "float32"]),
    help="The numbers of a .safetensors file. float16 halves its size.",
)
@formats.limit_option
@formats.encoding_option
@json_option
def convert(
    file: str,
    output: str,
    file_format: str | None,
    dtype: str | None,
    limit: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Write vectors in another format.

    FILE is a model or vectors in any format. An OUTPUT that ends in .safetensors opens at once
    from then on, a further .gz, .bz2, .xz or .zst compresses it, and - prints it as text.
    """
    printing = output == STANDARD_STREAM
    if printing and as_json:
        raise click.UsageError("--json and the output - would both use standard output")
    check_outputs([] if printing else [output], [file])
    whole = file_format in ("model", "fasttext")
    if whole and limit:
        raise click.UsageError(f"--format {file_format} holds every key: leave --limit out")
    given = file_format or ("text" if printing else None)
    # Whatever can be refused without the vectors is refused before they are read.
    if formats.chosen(given, output, "vectors", whole) != "vectors" and dtype:
        raise click.UsageError("--dtype is for vectors in a .safetensors file")

    model = _load_model(file, encoding) if whole else None
    vectors = model.wv if model else formats.load(file, limit, encoding)
    has_subwords = isinstance(vectors, fastvec.FastTextKeyedVectors)
    file_format = formats.chosen(given, output, "vectors", has_subwords)
    target = sys.stdout.buffer if printing else output
    if model:
        formats.save_model(model, target, file_format)
    else:
        formats.save_vectors(vectors, target, file_format, dtype)
    sys.stdout.flush()
    if as_json:
        size = {"keys": len(vectors), "vector_size": vectors.vector_size}
        show_json({"output": output, "format": file_format} | size)


def _load_model(file: str, encoding: str) -> Any:
    from ..data.formats import facebook
    from ..data.formats.files import reading

    if not (path := input_path(file)).is_file():
        raise ValueError(f"a whole model is converted from a file on a disk, and {file} is not one")
    with reading(path) as source:
        is_fasttext = facebook.is_fasttext(source)
    return fastvec.load_facebook_model(path, encoding) if is_fasttext else fastvec.Model.load(path)


@click.command(cls=Command)
@click.argument("file")
@formats.encoding_option
@json_option
def info(file: str, encoding: str, as_json: bool) -> None:
    """Describe a model or a file of vectors.

    For a model or a checkpoint, it also shows the settings and how far training has come.
    """
    from ..data.formats import facebook, native
    from ..data.formats.files import reading
    from ..data.formats.identify import is_native

    about = None
    with reading(input_path(file)) as source:
        if is_native(source):
            contents = native.load(source, ("vectors", "model"), formats.mapping(source))
            kind, about = f"fastvec {contents.kind}", contents.metadata.get("model")
            with native.checking(source.name):
                vectors = fastvec.KeyedVectors._from_contents(contents)
                dtype = contents.arrays["vectors"].dtype.name  # with n-grams, loading widens it
        else:
            kind = "fastText .bin" if facebook.is_fasttext(source) else "word2vec or GloVe vectors"
            vectors, dtype = formats.read(source, None, encoding), "float32"
    facts: dict[str, Any] = {
        "format": kind,
        "keys": len(vectors),
        "vector_size": vectors.vector_size,
        "dtype": dtype,
        "first_keys": vectors.index_to_key[:FIRST_KEYS],
    }
    if isinstance(vectors, fastvec.FastTextKeyedVectors):
        facts["ngrams"] = {"min_n": vectors.min_n, "max_n": vectors.max_n, "bucket": vectors.bucket}
    if about:
        facts |= {
            "model": about["class"],
            "state": about["state"],
            "epochs_done": len(about["history"]),
            "loss": [epoch["loss"] for epoch in about["history"]],
            "settings": about["settings"],
        }
    if as_json:
        show_json(facts)
        return
    for name, value in facts.items():
        show(f"{name:12} {_plain(value)}")


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={_plain(v)}" for name, v in value.items() if v is not None)
    if isinstance(value, list):
        return " ".join(map(_plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
