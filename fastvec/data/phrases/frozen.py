"""A fixed list of phrases."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import numpy as np

from ..._core.phrases import PhraseTable
from ..formats import native
from . import settings
from .joining import Joiner


class _Phrasegrams(dict[str, float]):
    """A dictionary that drops the table made from it whenever it is edited."""

    table: tuple[float, PhraseTable] | None = None  # for one threshold

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def _dropping_table(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def edit(self: _Phrasegrams, /, *args: Any, **kwargs: Any) -> Any:
        self.table = None
        return method(self, *args, **kwargs)

    return edit


for _name in ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault"):
    setattr(_Phrasegrams, _name, _dropping_table(getattr(dict, _name)))
_Phrasegrams.update = _dropping_table(dict.update)  # type: ignore[method-assign]


class FrozenPhrases(Joiner, saved_as="frozen phrases"):
    """The phrases that a `Phrases` has found, without its counts."""

    def __init__(self, phrases_model: Any) -> None:
        if not hasattr(phrases_model, "export_phrases"):
            raise TypeError(
                f"FrozenPhrases takes a Phrases, not a {type(phrases_model).__name__}: "
                "write Phrases(sentences).freeze()"
            )
        self.threshold, self.min_count = phrases_model.threshold, phrases_model.min_count
        self.scoring, self.connector_words = phrases_model.scoring, phrases_model.connector_words
        self._delimiter: str = phrases_model.delimiter
        self.preprocess = getattr(phrases_model, "preprocess", None)  # gensim's has none
        self.phrasegrams = phrases_model.export_phrases()

    @property
    def delimiter(self) -> str:
        return self._delimiter

    @property
    def phrasegrams(self) -> dict[str, float]:
        """Each phrase's score. Add and delete entries to change what is joined."""
        return self._phrasegrams

    @phrasegrams.setter
    def phrasegrams(self, scores: Mapping[str, float]) -> None:
        self._phrasegrams = _Phrasegrams(scores)

    def _lookup(self) -> tuple[PhraseTable, None]:
        phrasegrams = self._phrasegrams
        if phrasegrams.table is None or phrasegrams.table[0] != self.threshold:
            table = PhraseTable(self.delimiter)
            for phrase, score in phrasegrams.items():
                table.set(phrase, score > self.threshold)
            phrasegrams.table = self.threshold, table
        return phrasegrams.table[1], None

    def _score(self, phrase: str, from_rule: float) -> float:
        return self._phrasegrams[phrase]

    def score_candidate(
        self, word_a: str, word_b: str, in_between: Sequence[str]
    ) -> tuple[str, float] | tuple[None, None]:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self._phrasegrams.get(phrase, -math.inf)
        return (phrase, score) if score > self.threshold else (None, None)

    def _store(self, contents: native.Contents) -> None:
        contents.lists["phrases"] = list(self._phrasegrams)
        contents.arrays["scores"] = np.array(list(self._phrasegrams.values()), np.float64)

    def _restore(self, contents: native.Contents) -> None:
        (self._delimiter,) = settings.saved(str, [contents.metadata["delimiter"]])
        phrases = settings.saved(str, contents.lists["phrases"])
        scores = settings.saved(float, contents.arrays["scores"].tolist())
        self.phrasegrams = dict(zip(phrases, scores, strict=True))

    def __repr__(self) -> str:
        return (
            f"FrozenPhrases<{len(self.phrasegrams)} phrases, min_count={self.min_count}, "
            f"threshold={self.threshold}>"
        )


Phraser = FrozenPhrases
