"""Reads what Stanford GloVe's `vocab_count` and `cooccur` (or `shuffle`) write."""

import re
from collections.abc import Iterator

import numpy as np

from ..encoding import Key
from ..formats.files import File, read_text, reading
from ..vocabulary import Vocabulary
from . import bands
from .bands import Band, Entries
from .storage import WORKING_BYTES_PER_PAIR, Budget

RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])  # ids count from 1
MAX_RECORDS_AT_ONCE = 2 << 20
# Only ASCII spaces separate: Stanford's words may hold any other.
ENTRY = re.compile(r"([^ \t]+)[ \t]+([0-9]{1,18})")


def read_vocabulary(file: File, encoding: str) -> Vocabulary:
    name, text = read_text(file, encoding)
    counts: dict[Key, int] = {}
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if not (line := line.strip(" \t")):
            continue
        if not (entry := ENTRY.fullmatch(line)):
            raise ValueError(
                f"{name}, line {number} is {line[:60]!r}: a vocabulary file holds a word "
                "and its count on each line, as vocab_count writes it"
            )
        if entry[1] in counts:
            raise ValueError(
                f"{name}, line {number} repeats the word {entry[1]!r}: give the file "
                "that vocab_count wrote"
            )
        counts[entry[1]] = int(entry[2])
    if not counts:
        raise ValueError(f"{name} holds no words: give the file that vocab_count wrote")
    return Vocabulary(list(counts), np.array(list(counts.values()), np.int64))


def read_counts(file: File, size: int, budget: Budget) -> list[Band]:
    """Records may come in any order, and those of one pair add up."""
    at_once = min(budget.share // WORKING_BYTES_PER_PAIR, MAX_RECORDS_AT_ONCE)
    return bands.from_entries(lambda: _entries(file, size, at_once), size, budget)


def _entries(file: File, size: int, at_once: int) -> Iterator[Entries]:
    done = 0
    with reading(file) as source:
        while data := source.read(at_once * RECORD.itemsize):
            records = np.frombuffer(data, RECORD, len(data) // RECORD.itemsize)
            rows, columns, counts = (records[name] for name in ("row", "column", "count"))
            unknown = (np.minimum(rows, columns) < 1) | (np.maximum(rows, columns) > size)
            for at in np.flatnonzero(unknown | ~np.isfinite(counts) | (counts < 0))[:1]:
                raise ValueError(
                    f"{source.name}, record {done + at + 1:,} gives words {rows[at]} and "
                    f"{columns[at]} the count {counts[at]:g}, where words run from 1 to {size:,} "
                    "and counts are finite and not negative. Give the file that cooccur wrote, "
                    "with the vocabulary file that it used"
                )
            done += len(records)
            if len(data) % RECORD.itemsize:
                raise ValueError(
                    f"{source.name} is cut short inside record {done + 1:,}: run cooccur again"
                )
            yield rows - 1, columns - 1, counts
