"""Reads the relations between words from WordNet's database files, which wndb(5) describes.

NLTK's reader needs a `lexnames` file, which Debian's WordNet and Princeton's 3.1 do not have.
"""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path, PurePosixPath
from typing import IO

from .formats.files import read_text

Pair = tuple[str, str]

DEBIAN = "/usr/share/wordnet"
FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
# "@i" leads from an instance to its class, as from Paris to national capital.
POINTERS = {"@": "hypernyms", "@i": "hypernyms", "!": "antonyms"}
POSITION = re.compile(r"\((?:a|p|ip)\)(?= )")  # where an adjective may stand, as in galore(ip)


def read_wordnet(path: str | os.PathLike[str]) -> dict[str, list[Pair]]:
    """The pairs of synonyms, of antonyms, and of a word and its hypernym, over all senses."""
    synsets: dict[tuple[str, int], list[str]] = {}
    pointers = []
    for part, name, text in _texts(Path(path).expanduser()):
        known = len(synsets)
        for number, line in enumerate(text.splitlines(), 1):
            if line.startswith("  ") or not line.strip():  # the licence is indented
                continue
            try:
                offset, words, links = _synset(POSITION.sub("", line) if part == "a" else line)
            except (ValueError, LookupError):
                raise ValueError(
                    f"{name}, line {number} is not a WordNet synset: {line[:60]!r}. "
                    "Fetch the database again"
                ) from None
            synsets[part, offset] = words
            pointers += [(name, number, words, *link) for link in links]
        if len(synsets) == known:
            raise ValueError(f"{name} holds no synsets. Fetch the database again")

    pairs: dict[str, list[Pair]] = {"synonyms": [], "hypernyms": [], "antonyms": []}
    for words in synsets.values():
        pairs["synonyms"] += [(a, b) for i, a in enumerate(words) for b in words[:i]]
    for name, number, words, relation, target, first, second in pointers:
        try:
            others = synsets[target]
            # Words count from 1, and 0 stands for the whole synset.
            pairs[relation] += product(
                [words[first - 1]] if first else words, [others[second - 1]] if second else others
            )
        except LookupError:
            raise ValueError(
                f"{name}, line {number} points to a word at {target[1]:08} that "
                f"{FILES[target[0]]} does not have: a file is cut short, or from another "
                "version. Fetch the database again"
            ) from None
    return pairs


def _synset(line: str) -> tuple[int, list[str], list[tuple[str, tuple[str, int], int, int]]]:
    """(offset, words, pointers), each pointer as (relation, synset, our word, its word)."""
    fields = line[: line.index("|")].split()
    start = 5 + 2 * int(fields[3], 16)
    links = []
    for at in range(start, start + 4 * int(fields[start - 1]), 4):
        if fields[at] in POINTERS:
            symbol, offset, part, ends = fields[at : at + 4]
            part = part.replace("s", "a")  # a satellite is an adjective
            if part not in FILES:
                raise ValueError(part)
            links.append((POINTERS[symbol], (part, int(offset)), *divmod(int(ends, 16), 256)))
    return int(fields[0]), fields[4 : start - 1 : 2], links


def _texts(path: Path) -> Iterator[tuple[str, str, str]]:
    """(part of speech, file name, text), from a folder, its `dict` folder or a zip file."""
    with ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(path)) if zipfile.is_zipfile(path) else None
        members = archive.namelist() if archive else []
        found: dict[str, Path | IO[bytes]] = {
            file.name: file for place in ("dict/data.*", "data.*") for file in path.glob(place)
        }
        for member in members:
            if archive and (name := PurePosixPath(member).name) in FILES.values():
                found[name] = stack.enter_context(archive.open(member))
        if missing := [name for name in FILES.values() if name not in found]:
            raise FileNotFoundError(
                f"{path} is not a WordNet database: it has no {missing[0]}. Give the folder or zip "
                "file that holds it, or on Debian and Ubuntu install the package wordnet-base"
            )
        for part, name in FILES.items():
            yield part, *read_text(found[name], "utf-8")
