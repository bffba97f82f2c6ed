"""Reads text files into blocks of ids, in parallel."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from .._core.arrays import Ids
from .._core.ids import Translator
from .._core.threads import in_order
from .._core.tokens import TokenList, TokenTable
from .encoding import Encoded, split_tokens
from .formats.files import decompressed, reading
from .formats.identify import is_native
from .shares import Span
from .storage import Budget, collect

BLOCK_BYTES = 2 << 20
MIN_BLOCK_BYTES = 256 << 10
WORKING_BYTES_PER_BYTE = 24  # a block, its ids, and its table when few tokens repeat
MAX_TOKEN_BYTES = 64 << 20
MAX_READERS = 16  # more would only wait for the one thread that joins their blocks
BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
# What the native scanner, which knows only ASCII, leaves inside tokens: the other spaces of
# str.split(), and BOMs, which files that were joined with cat have at the start of each part.
UNSPLIT = re.compile(rf"[^\S\n]|{BOM}")

# NUL is never text, so it can also mark whatever does not decode.
codecs.register_error("fastvec.nul", lambda error: ("\0", getattr(error, "end", 0)))


def list_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files, and those under the folders in order of name, leaving hidden ones out."""

    def expand(path: Path) -> Iterator[Path]:
        # Unlike pathlib, os.path answers False for a text that is too long to be a path.
        if os.path.isdir(path):  # noqa: PTH112
            for child in sorted(path.iterdir()):
                if not child.name.startswith("."):
                    yield from expand(child)
        elif os.path.exists(path):  # noqa: PTH110
            yield path
        else:
            raise FileNotFoundError(
                f"there is no file or folder {str(path)[:200]!r}. A string is read as a path; "
                "to train on text itself, give a list of token lists: [text.split()]"
            )

    if "" in paths:  # Path("") would be the whole working folder
        raise FileNotFoundError("the corpus's path is an empty string")
    return [file for path in paths for file in expand(Path(path).expanduser())]


def read_files(files: Sequence[Span], encoding: str, budget: Budget) -> Encoded:
    """Each block is scanned with a small table of its own, and then they are joined in order."""
    table, needs_splitting = TokenTable(), False
    room = budget.work_room // WORKING_BYTES_PER_BYTE
    workers, size = budget.in_flight(room, MIN_BLOCK_BYTES, BLOCK_BYTES)
    scans = in_order(_scan, _text_blocks(files, encoding, size), min(workers, MAX_READERS))

    def blocks() -> Iterator[Ids]:
        nonlocal needs_splitting
        inside_sentence = False
        for ids, tokens, sources in scans:
            known = len(table.tokens)
            numbers = table.absorb(tokens)
            text = table.tokens.text_since(known).decode("utf-8", "fastvec.nul")
            if "\0" in text:
                raise _not_text(sources, encoding)
            needs_splitting |= not text.isascii() and bool(UNSPLIT.search(text))
            starts = np.arange(len(numbers) + 1, dtype=np.int64)
            translator = Translator(starts, numbers, inside_sentence)
            yield translator.translate(ids)
            inside_sentence = translator.inside_sentence

    with closing(scans):  # after an error, the reading threads end now
        encoded = Encoded(table.tokens, collect(blocks(), budget))
    if needs_splitting:
        return split_tokens(encoded, lambda token: token.replace(BOM, "").split(), budget)
    return encoded


def _scan(block: tuple[bytes, list[Path]]) -> tuple[Ids, TokenList, list[Path]]:
    table = TokenTable()
    return table.add_text(block[0]), table.tokens, block[1]


def _text_blocks(
    files: Sequence[Span], encoding: str, least: int
) -> Iterator[tuple[bytes, list[Path]]]:
    """UTF-8 blocks that end between tokens, each with the files that it comes from."""
    parts: list[bytes | memoryview] = []
    sources: dict[Path, None] = {}
    size = 0
    for span in files:
        file = span.file
        for data in utf8_pieces(span, encoding, least):
            sources[file] = None
            size += len(data)
            cut = max(map(data.rfind, b" \n\t\r")) + 1 if size >= least else 0
            if cut:
                yield b"".join([*parts, memoryview(data)[:cut]]), list(sources)
                parts, sources, size = [data[cut:]], {file: None}, len(data) - cut
            elif size > MAX_TOKEN_BYTES:
                raise no_spaces(str(file))
            else:
                parts.append(data)
    yield b"".join([*parts, b"\n"]), list(sources)


def utf8_pieces(span: Span, encoding: str, size: int) -> Iterator[bytes]:
    """The text, and then a newline. What does not decode is left, or becomes NUL."""
    file, start, stop = span
    try:
        with decompressed(file) as stream:
            pieces = iter(lambda: stream.read(size), b"")
            if stop is not None:
                starts = range(stream.seek(start), stop, size)
                pieces = (stream.read(min(size, stop - at)) for at in starts)
            if codecs.lookup(encoding).name == "utf-8":
                yield from pieces
            else:
                yield from map(str.encode, codecs.iterdecode(pieces, encoding, "fastvec.nul"))
    except (FileNotFoundError, PermissionError, LookupError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own error class
        raise ValueError(f"{file} cannot be read as {encoding} text: {error}") from error
    yield b"\n"


def no_spaces(name: str) -> ValueError:
    return ValueError(
        f"{name} runs for over {MAX_TOKEN_BYTES >> 20} MiB without a space or a line end: "
        "a corpus is text with spaces between its tokens"
    )


def _not_text(sources: Sequence[Path], encoding: str) -> ValueError:
    for file in filter(Path.is_file, sources):  # a pipe cannot be read again
        with reading(file) as source:
            if is_native(source):
                return ValueError(
                    f"{file} is a safetensors file, not text. If it is a saved corpus, open it "
                    "with Corpus.load"
                )
        if line := _first_bad_line(file, encoding):
            return not_text(f"{file}, line {line}", encoding)
    return not_text(" or ".join(map(str, sources)), encoding)


def not_text(place: str, encoding: str) -> ValueError:
    return ValueError(
        f"{place} is not {encoding} text, or holds a NUL. Name its encoding if it has another: "
        'encoding="cp1252", encoding="latin-1" or encoding="utf-16"'
    )


def _first_bad_line(file: Path, encoding: str) -> int | None:
    line = 1
    with decompressed(file) as stream, io.TextIOWrapper(stream, encoding, "fastvec.nul") as text:
        while block := text.read(BLOCK_BYTES):
            before, bad, _ = block.partition("\0")
            line += before.count("\n")
            if bad:
                return line
    return None
