"""Relations between words: from WordNet, from a file of pairs or from Python."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Self, TypeAlias

import numpy as np

from .encoding import Key
from .formats.files import File
from .pairs import CONVERSE, read_pairs
from .wordnet import DEBIAN, read_wordnet

Pairs: TypeAlias = Iterable[Iterable[Key]] | Mapping[Any, Key | Iterable[Key]]


class Lexicon:
    """Which words are synonyms, antonyms, hypernyms and hyponyms of which.

    Each argument is an iterable of pairs, or a mapping from a word to its related words. The
    second word is the first one's relative: `hypernyms=[("dog", "animal")]`. The converse of
    each pair is added, and `a | b` holds the pairs of two lexicons.
    """

    def __init__(
        self,
        *,
        synonyms: Pairs = (),
        antonyms: Pairs = (),
        hypernyms: Pairs = (),
        hyponyms: Pairs = (),
    ) -> None:
        # Lists, which may hold a word twice, take a third of the memory of sets.
        self._related: dict[str, dict[Key, list[Key]]] = {relation: {} for relation in CONVERSE}
        for relation, given in zip(
            CONVERSE, (synonyms, antonyms, hypernyms, hyponyms), strict=True
        ):
            forth, back = self._related[relation], self._related[CONVERSE[relation]]
            for word, other in _checked(relation, given):
                if word != other:
                    forth.setdefault(word, []).append(other)
                    back.setdefault(other, []).append(word)

    @classmethod
    def from_wordnet(cls, path: str | os.PathLike[str] = DEBIAN) -> Self:
        """Reads the folder or zip file that holds `data.noun` and WordNet's other data files."""
        return cls(**read_wordnet(path))

    @classmethod
    def from_file(
        cls,
        file: File,
        relation: str = "synonyms",
        *,
        header: bool | None = None,
        columns: tuple[int, int] | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Reads two words a line, separated by a tab, a semicolon, a comma or spaces.

        `header` says whether the first line holds the columns' titles. By default it does if
        they are usual ones, such as "word1,word2" or "word,synonym". `columns` picks the word and
        its relative from a wider table, counting from 0.
        """
        return cls(**{relation: read_pairs(file, _known(relation), header, columns, encoding)})

    def synonyms(self, word: Key) -> list[Key]:
        """The words that share a meaning with `word`: none, if the lexicon does not have it."""
        return self._relatives("synonyms", word)

    def antonyms(self, word: Key) -> list[Key]:
        """The opposites of `word`."""
        return self._relatives("antonyms", word)

    def hypernyms(self, word: Key) -> list[Key]:
        """The words one step more general than `word`."""
        return self._relatives("hypernyms", word)

    def hyponyms(self, word: Key) -> list[Key]:
        """The words one step more specific than `word`."""
        return self._relatives("hyponyms", word)

    def _relatives(self, relation: str, word: Key) -> list[Key]:
        return list(dict.fromkeys(self._related[relation].get(word, ())))

    def pairs(self, relation: str) -> Iterator[tuple[Key, Key]]:
        """Each (word, relative) once. Synonyms and antonyms come in both orders."""
        related = self._related[_known(relation)]
        return ((word, other) for word in related for other in dict.fromkeys(related[word]))

    @property
    def words(self) -> list[Key]:
        """Every word that has a relative."""
        return list({word: None for related in self._related.values() for word in related})

    def __contains__(self, word: object) -> bool:
        return any(word in related for related in self._related.values())

    def __len__(self) -> int:
        return len(self.words)

    def __or__(self, other: "Lexicon") -> "Lexicon":
        if not isinstance(other, Lexicon):
            return NotImplemented
        relations = ("synonyms", "antonyms", "hypernyms")
        return Lexicon(**{name: [*self.pairs(name), *other.pairs(name)] for name in relations})

    def __repr__(self) -> str:
        counts = (f"{len(related):,} with {name}" for name, related in self._related.items())
        return f"<Lexicon of {len(self):,} words: {', '.join(counts)}>"


def _known(relation: str) -> str:
    if relation not in CONVERSE:
        raise ValueError(f"relation={relation!r}: choose one of {', '.join(CONVERSE)}")
    return relation


def _checked(relation: str, given: Any) -> Iterator[tuple[Key, Key]]:
    if isinstance(given, str | os.PathLike):
        raise TypeError(
            f"{relation}={given!r:.60} is not a list of pairs. To read a file, use "
            f"Lexicon.from_file(path, {relation!r})"
        )
    if hasattr(given, "columns"):  # iterating over a data frame gives its titles
        given = np.asarray(given).tolist()
    elif isinstance(given, Mapping):
        given = [
            (word, other)
            for word, others in given.items()
            for other in (others if _is_collection(others) else [others])
        ]
    for place, pair in enumerate(given):
        words = pair if type(pair) is tuple else tuple(pair) if _is_collection(pair) else ()
        if len(words) == 2 and type(pair) is tuple and type(words[0]) is type(words[1]) is str:
            yield pair
        elif isinstance(pair, Set) and CONVERSE[relation] != relation:
            raise TypeError(f"pair {place} of {relation} is a set, which has no order: use a tuple")
        elif len(words) == 2 and all(isinstance(word, str | int | np.integer) for word in words):
            first, second = (str(word) if isinstance(word, str) else int(word) for word in words)
            yield first, second
        else:
            raise TypeError(
                f"pair {place} of {relation} is {reprlib.repr(pair)}: give two words for each, "
                f'as in {relation}=[("one", "other")]'
            )


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
