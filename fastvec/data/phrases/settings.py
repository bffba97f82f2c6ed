"""The settings of phrases: their checks, and the names that scoring functions are saved under."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from ..._core.phrases import npmi_scorer, original_scorer

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "the"}
    | {"at", "by", "for", "from", "in", "of", "on", "to", "with", "without"}
    | {"and", "or"}
)
SCORERS = {"default": original_scorer, "npmi": npmi_scorer}
SCORER_PARAMETERS = list(inspect.signature(original_scorer).parameters)

Scorer = Callable[..., float]


def scorer(scoring: str | Scorer) -> Scorer:
    if isinstance(scoring, str) and scoring in SCORERS:
        return SCORERS[scoring]
    if not callable(scoring):
        raise ValueError(f'scoring={scoring!r}: give "default", "npmi" or a function')
    try:
        inspect.signature(scoring).bind(**dict.fromkeys(SCORER_PARAMETERS))
    except TypeError as error:
        raise ValueError(
            f"a scoring function takes {', '.join(SCORER_PARAMETERS)}; this one does not: {error}"
        ) from None
    return scoring


def positive(name: str, value: Any) -> Any:
    if not isinstance(value, Real) or not float(value) > 0:
        raise ValueError(f"{name}={value!r}: give a number above 0")
    return value


def threshold(value: Any, scoring: Scorer) -> Any:
    if scoring is original_scorer:
        return positive("threshold", value)
    if not isinstance(value, Real) or math.isnan(value):
        raise ValueError(f"threshold={value!r}: give a number")
    if scoring is npmi_scorer and abs(float(value)) > 1:
        raise ValueError(
            f'threshold={value!r}: "npmi" scores lie from -1 to 1, so give such as 0.5'
        )
    return value


def connectors(words: Iterable[str]) -> frozenset[str]:
    if not isinstance(words, str | bytes) and isinstance(words, Iterable):
        words = frozenset(words)
        if all(isinstance(word, str) for word in words):
            return words
    raise TypeError(
        f'connector_words={words!r:.60}: give a set of strings, such as {{"of", "the"}}'
    )


def saved(kind: type, values: Iterable[Any]) -> list[Any]:
    """Values from a file, which must all be of this kind."""
    values = list(values)
    for found in set(map(type, values)):
        if not issubclass(found, kind):
            raise TypeError(f"a value of type {found.__name__} stands for a {kind.__name__}")
    return values


def scorer_name(scoring: Scorer) -> str:
    for name, function in SCORERS.items():
        if scoring is function:
            return name
    return f"{getattr(scoring, '__module__', '')}:{getattr(scoring, '__name__', 'a function')}"


def named_scorer(name: str) -> Scorer | None:
    """The function that was saved under this name, if the program has it. Nothing is imported."""
    if name in SCORERS:
        return SCORERS[name]
    module, _, function = name.partition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(function)
    if inspect.isfunction(found) and set(SCORER_PARAMETERS) <= {
        *inspect.signature(found).parameters
    }:
        return found
    return None
