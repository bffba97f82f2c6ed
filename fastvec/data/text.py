"""Reads text files into blocks of ids, in parallel."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from xopen import xopen

from .._core.arrays import Ids
from .._core.ids import SENTENCE_END, translate
from .._core.threads import in_order
from .._core.tokens import TokenTable
from .encoding import Block, Blocks, Key, join, split_tokens
from .shares import Span

BLOCK_BYTES = 2 << 20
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


def read_files(files: Sequence[Span], encoding: str, workers: int) -> tuple[list[Key], Ids]:
    """Each block is scanned with a small table of its own, and then they are joined in order."""
    needs_splitting = False

    def blocks() -> Blocks:
        nonlocal needs_splitting
        table = TokenTable()
        inside_sentence = False
        scans = in_order(_scan, _text_blocks(files, encoding), min(workers, MAX_READERS))
        with closing(scans):
            for block_ids, block_table, sources in scans:
                known = table.size
                numbers = table.absorb(block_table)
                text = table.text_since(known).decode("utf-8", "fastvec.nul")
                if "\0" in text:
                    raise _not_text(sources, encoding)
                needs_splitting |= not text.isascii() and bool(UNSPLIT.search(text))
                ids = translate(
                    block_ids, np.arange(len(numbers) + 1, dtype=np.int64), numbers, inside_sentence
                )
                if len(ids):
                    inside_sentence = ids[-1] != SENTENCE_END
                    yield Block(ids, [*text.split("\n")[:-1]])

    tokens, ids = join(blocks())
    if needs_splitting:
        return split_tokens(tokens, ids, lambda token: token.replace(BOM, "").split())
    return tokens, ids


def _scan(block: tuple[bytes, list[Path]]) -> tuple[Ids, TokenTable, list[Path]]:
    table = TokenTable()
    return table.add_text(block[0]), table, block[1]


def _text_blocks(files: Sequence[Span], encoding: str) -> Iterator[tuple[bytes, list[Path]]]:
    """UTF-8 blocks that end between tokens, each with the files that it comes from."""
    parts: list[bytes | memoryview] = []
    sources: dict[Path, None] = {}
    size = 0
    for file, start, stop in files:
        for data in _utf8_pieces(file, start, stop, encoding):
            sources[file] = None
            size += len(data)
            cut = max(map(data.rfind, b" \n\t\r")) + 1 if size >= BLOCK_BYTES else 0
            if cut:
                yield b"".join([*parts, memoryview(data)[:cut]]), list(sources)
                parts, sources, size = [data[cut:]], {file: None}, len(data) - cut
            elif size > MAX_TOKEN_BYTES:
                raise ValueError(
                    f"{file} runs for over {MAX_TOKEN_BYTES >> 20} MiB without a space or a "
                    "line end: a corpus is text with spaces between its tokens"
                )
            else:
                parts.append(data)
    yield b"".join([*parts, b"\n"]), list(sources)


def _utf8_pieces(file: Path, start: int, stop: int | None, encoding: str) -> Iterator[bytes]:
    try:
        with xopen(file, "rb", threads=0) as stream:
            pieces = iter(lambda: stream.read(BLOCK_BYTES), b"")
            if stop is not None:
                starts = range(stream.seek(start), stop, BLOCK_BYTES)
                pieces = (stream.read(min(BLOCK_BYTES, stop - at)) for at in starts)
            if codecs.lookup(encoding).name == "utf-8":
                yield from pieces
            else:
                yield from map(str.encode, codecs.iterdecode(pieces, encoding, "fastvec.nul"))
    except (FileNotFoundError, PermissionError, LookupError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own error class
        raise ValueError(f"{file} cannot be read as {encoding} text: {error}") from error
    yield b"\n"


def _not_text(sources: Sequence[Path], encoding: str) -> ValueError:
    place = " or ".join(map(str, sources))
    for file in filter(Path.is_file, sources):  # a pipe cannot be read again
        if line := _first_bad_line(file, encoding):
            place = f"{file}, line {line}"
            break
    return ValueError(
        f"{place} is not {encoding} text. If it is text, name its encoding, such as "
        'encoding="cp1252", encoding="latin-1" or encoding="utf-16"'
    )


def _first_bad_line(file: Path, encoding: str) -> int | None:
    line = 1
    with xopen(file, "rt", threads=0, encoding=encoding, errors="fastvec.nul") as text:
        while block := text.read(BLOCK_BYTES):
            before, bad, _ = block.partition("\0")
            line += before.count("\n")
            if bad:
                return line
    return None
