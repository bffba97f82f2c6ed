"""Deals a list of files into shares of about equal bytes, which separate processes can read."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._core import checks
from .formats.files import decompressed, is_plain

SCAN_BYTES = 1 << 20
# In these, the bytes of a line end are never part of another character.
CUTTABLE = ("utf-8", "ascii", "iso8859", "cp125")


class Span(NamedTuple):
    """Bytes of a file. With no `stop` it is the whole file, which may be compressed."""

    file: Path
    start: int = 0
    stop: int | None = None


def spans(files: Sequence[Path], share: Any, encoding: str) -> list[Span]:
    """Share i of n. Neighbours find their common edge by the same rule, so no byte is lost."""
    if share is None:
        return [Span(file) for file in files]
    if not isinstance(share, tuple | list) or len(share) != 2:
        raise TypeError(f"share={share!r}: give (i, n) for share i of n, counting from 0")
    n = checks.whole("share[1]", share[1], 1)
    i = checks.whole("share[0]", share[0], 0, n - 1)
    sizes = [max(file.stat().st_size, 1) for file in files]  # a pipe's size is 0
    edges = [sum(sizes) * k // n for k in (i, i + 1)]
    found = []
    for file, size in zip(files, sizes, strict=True):
        start, stop = (_cut(file, size, edge, encoding) for edge in edges)
        if start < stop:
            found.append(Span(file) if stop - start == size else Span(file, start, stop))
        edges = [edge - size for edge in edges]
    return found


def _cut(file: Path, size: int, near: int, encoding: str) -> int:
    """Where the file can be cut near this byte. It never falls as `near` rises.

    A line is never cut, however long: its sentence would become two, and lose the pairs between.
    """
    if not 0 < near < size:
        return 0 if near <= 0 else size
    with decompressed(file) as stream:
        if not (is_plain(stream) and codecs.lookup(encoding).name.startswith(CUTTABLE)):
            return 0 if 2 * near < size else size
        at = stream.seek(near - 1)
        while data := stream.read(SCAN_BYTES):
            if ends := [data.find(mark) for mark in b"\n\r" if mark in data]:
                return at + min(ends) + 1
            at += len(data)
    return size
