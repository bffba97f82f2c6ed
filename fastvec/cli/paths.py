"""Checks a command's files before its work starts."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

import click

STANDARD_STREAM = "-"


def input_path(given: str) -> Path:
    """The library's readers take a pipe as they take a file, a block at a time."""
    if not given:
        raise click.UsageError("a file's name is empty")
    path = Path("/dev/stdin" if given == STANDARD_STREAM else given).expanduser()
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), given)
    return path


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Raises unless each output can be written without harm to an input or to another output."""
    from ..data.formats.files import require_writable
    from ..data.text import list_files

    sources = [input_path(given) for given in inputs if given is not None]
    read = {_identity(file): file for file in list_files(sources)}
    written = set()
    for given in outputs:
        if given is None:
            continue
        if given in ("", STANDARD_STREAM):
            raise click.UsageError(f"an output must be the name of a file, not {given!r}")
        path = Path(given).expanduser()
        if path.is_fifo() or path.is_char_device():  # opening a pipe to test it would end it
            continue
        if given.endswith(("/", os.sep)):
            raise IsADirectoryError(errno.EISDIR, "give a file's name, not a folder's", given)
        if (identity := _identity(path)) in read:
            raise ValueError(
                f"writing {given} would replace the input {read[identity]}: choose another output"
            )
        if identity in written:
            raise ValueError(f"{given} is named for two outputs: give each a file of its own")
        written.add(identity)
        for folder in filter(Path.is_dir, sources):
            if _is_read_with(path, folder):
                raise ValueError(
                    f"{given} is inside the input folder {folder}, so the next run would read it "
                    "as text: write it elsewhere"
                )
        require_writable(path)


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for every name and link of one file."""
    if not path.exists():
        return os.path.realpath(path)
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_read_with(path: Path, folder: Path) -> bool:
    path, folder = path.resolve(), folder.resolve()
    return path.is_relative_to(folder) and not any(
        part.startswith(".") for part in path.relative_to(folder).parts
    )
