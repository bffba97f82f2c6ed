"""Reads a file of related words, two a line, as a person or a spreadsheet saves it."""

import csv
import io
import re
import unicodedata

from .._core import checks
from .formats.files import File, read_text

# Each relation, and the one that holds when its two words change places.
CONVERSE = {
    "synonyms": "synonyms",
    "antonyms": "antonyms",
    "hypernyms": "hyponyms",
    "hyponyms": "hypernyms",
}
# The usual titles of the words' column, and of their relatives'.
FIRST = re.compile(r"(word|term|key)[1as]?|source|from")
SECOND = re.compile(r"(word|term|key)[2b]|target|to")
NOT_DATA = re.compile(r'[\s,;"]*$|\s*#(\s|$)|sep=.\s*$')  # the last is Excel's

Row = tuple[str, ...]


def read_pairs(
    file: File, relation: str, header: bool | None, columns: tuple[int, int] | None, encoding: str
) -> list[Row]:
    if columns is not None and len({checks.whole("columns", at, 0) for at in columns}) != 2:
        raise ValueError(f"columns={columns!r}: give the places of two columns, such as (0, 1)")
    name, text = read_text(file, encoding)
    if "\0" in text:
        raise ValueError(
            f"{name} is not {encoding} text. If it is text, name its encoding, such as "
            'encoding="utf-16"'
        )
    numbered = enumerate(io.StringIO(unicodedata.normalize("NFC", text), newline=None), 1)
    lines = [(number, line.rstrip()) for number, line in numbered if not NOT_DATA.match(line)]
    lines = lines[1:] if header else lines
    # The delimiter is whichever makes the most lines valid. Spaces, which a word may hold, serve
    # only where most lines have no other: "a,b, c" must not pass for a pair.
    marks = [mark for mark in "\t;," if 2 * sum(mark in s.lstrip() for _, s in lines) >= len(lines)]
    readings = ([_words(line, mark, columns) for _, line in lines] for mark in marks or [" "])
    rows = max(readings, key=lambda rows: sum(len(row) == 2 for row in rows))
    for (number, line), row in zip(lines, rows, strict=True):
        if len(row) != 2:
            advice = "Pick two with columns=(0, 1)" if row[2:] else 'Put "# " before a comment'
            advice += ", or give header=True if it holds titles" if number == lines[0][0] else ""
            raise ValueError(
                f"{name}, line {number} is {line[:60]!r}: give two words a line, with one kind "
                f"of separator throughout. {advice}"
            )
    if rows and header is None:
        rows = _under_titles(name, rows, relation)
    if not rows:
        raise ValueError(f"{name} has no pairs: give two words a line")
    return rows


def _words(line: str, delimiter: str, columns: tuple[int, int] | None) -> Row:
    """The line's cells that are not empty, with single spaces inside."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        cells = [cells[at] for at in columns] if columns else cells
    except (csv.Error, IndexError):
        return ()
    return tuple(filter(None, (" ".join(cell.split()) for cell in cells)))


def _under_titles(name: str, rows: list[Row], relation: str) -> list[Row]:
    """If the first row holds titles, the other rows, in the order that the titles give."""
    titles = [re.sub(r"[\W_]", "", cell.lower()) for cell in rows[0]]
    named = [title.removesuffix("s") + "s" for title in titles]
    for word, relative in [(0, 1), (1, 0)]:
        if FIRST.fullmatch(titles[word]) or named[word] == CONVERSE[relation] != relation:
            if SECOND.fullmatch(titles[relative]) or named[relative] == relation:
                return [(row[word], row[relative]) for row in rows[1:]]
            if named[relative] in CONVERSE:
                raise ValueError(
                    f"{name} has the title {rows[0][relative]!r}, and is being read as {relation}: "
                    f"give relation={named[relative]!r}, or header=False if that line is a pair"
                )
    return rows
