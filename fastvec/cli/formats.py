"""Opens and writes vector files for the commands."""

from __future__ import annotations

from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import click

import fastvec

from .paths import input_path

if TYPE_CHECKING:
    from ..data.encoding import Key
    from ..data.formats.files import Source

FORMATS = ("model", "vectors", "text", "binary", "glove", "fasttext")
NATIVE_SUFFIXES = ("", ".safetensors", ".model")

format_option = click.option(
    "--format",
    "file_format",
    type=click.Choice(FORMATS),
    help="fastvec's own model or vectors, word2vec's text or binary, GloVe's text, or fastText's "
    ".bin. By default the output's suffix decides: .safetensors, .txt, .vec or .bin.",
)
limit_option = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Read only the first N vectors."
)


def encoding_name(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(
            f"{name!r} is not an encoding such as utf-8, cp1252 or utf-16"
        ) from None
    return name


encoding_option = click.option(
    "--encoding",
    type=encoding_name,
    default="utf-8",
    metavar="NAME",
    help="The input's encoding.  [default: utf-8]",
)


def load(file: str, limit: int | None, encoding: str) -> fastvec.KeyedVectors:
    from ..data.formats.files import reading

    with reading(input_path(file)) as source:
        return read(source, limit, encoding)


def read(source: Source, limit: int | None, encoding: str) -> fastvec.KeyedVectors:
    """Vectors in any format."""
    return fastvec.KeyedVectors._read(source, mapping(source), limit, encoding=encoding)


def mapping(source: Source) -> Literal["r"] | None:
    """A native file is mapped, unless it is compressed or a pipe."""
    return "r" if source.size else None


def key_of(word: str, vectors: fastvec.KeyedVectors) -> Key:
    """The key that a typed word names: a shell cannot tell the id 7 from the word "7"."""
    key: Key = word
    if word.removeprefix("-").isdecimal():
        known = vectors.key_to_index
        key = int(word) if word not in known and int(word) in known else word
    if not vectors[key].any():
        raise ValueError(f"the vector of {word!r} is zero, so no key is nearer to it than another")
    return key


def chosen(given: str | None, output: str, native: str, has_subwords: bool) -> str:
    """The format to write. `native` is the one that .safetensors stands for."""
    from ..data.formats.files import COMPRESSIONS

    if given == "fasttext" and not has_subwords:
        raise click.UsageError("--format fasttext is for fastText models, and this is not one")
    if given:
        return given
    path = Path(output.lower())
    suffix = Path(path.stem).suffix if path.suffix[1:] in COMPRESSIONS else path.suffix
    if suffix in NATIVE_SUFFIXES:
        return native
    if suffix in (".txt", ".vec"):
        return "text"
    if suffix != ".bin":
        raise click.UsageError(
            f"the suffix of {output} names no format: use .safetensors, .txt, .vec or .bin, "
            "or give --format"
        )
    if has_subwords:
        raise click.UsageError(
            f"{output} could be either kind of .bin: give --format fasttext to keep the n-grams, "
            "or --format binary for word2vec's"
        )
    return "binary"


def save_model(model: Any, output: str | IO[bytes], file_format: str) -> None:
    if file_format == "model":
        model.save(output)
    elif file_format == "fasttext":
        fastvec.save_facebook_model(model, output)
    else:
        save_vectors(model.wv, output, file_format)


def save_vectors(
    vectors: fastvec.KeyedVectors,
    output: str | IO[bytes],
    file_format: str,
    dtype: str | None = None,
) -> None:
    if file_format == "vectors":
        vectors.save(output, dtype=dtype)
    else:
        vectors.save_word2vec_format(
            output, binary=file_format == "binary", write_header=file_format != "glove"
        )
