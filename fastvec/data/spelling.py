"""The error for an unknown key, which suggests close spellings."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

LONGEST_WORD = 50
COMMON_KEYS = 20_000


class UnknownKeyError(KeyError):
    """Suggestions are found only when the message is read: most KeyErrors are just caught."""

    def __init__(self, key: object, known: Mapping[Any, int]) -> None:
        super().__init__(f"Key '{key}' not present")
        self.key = key
        self._known = known

    def __str__(self) -> str:
        close = close_keys(self.key, self._known)
        advice = f". Did you mean {' or '.join(map(repr, close))}?" if close else ""
        return f"{self.args[0]}{advice}"

    def __reduce__(self) -> tuple[type[KeyError], tuple[str]]:
        return KeyError, (str(self),)


def close_keys(key: object, known: Mapping[Any, int], count: int = 3) -> list[Any]:
    """Other forms of `key`, then keys one edit away, then similar keys among the common ones."""
    import difflib
    import unicodedata

    word = str(key).strip()
    if len(word) > LONGEST_WORD:
        return []
    forms: list[Any] = [word, word.lower(), word.title(), word.upper(), word.replace(" ", "_")]
    forms += [unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)]
    forms += [int(word)] if word.removeprefix("-").isdecimal() else []
    common = [each for each in islice(known, COMMON_KEYS) if isinstance(each, str)]
    letters = ["", *set(word).union(*common[:2000])]
    edits = set()
    for i in range(len(word) + 1):
        start, rest = word[:i], word[i:]
        edits.add(start + rest[1:2] + rest[:1] + rest[2:])
        edits.update(start + letter + end for letter in letters for end in (rest, rest[1:]))
    found = [form for form in forms if form in known]
    if isinstance(key, str):
        found += sorted((edit for edit in edits if edit in known), key=known.__getitem__)
        alike = (each for each in common if each[:1] == word[:1])
        found = found or difflib.get_close_matches(word, alike, count, 0.75)
    return list(dict.fromkeys(found))[:count]
