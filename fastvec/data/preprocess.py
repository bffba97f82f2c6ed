"""How one raw token, a run of text between spaces, becomes tokens."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

import regex

Preprocess = str | Callable[[str], Iterable[str]] | None

_SPELLINGS = str.maketrans({"’": "'", "\N{SOFT HYPHEN}": None})


@cache
def _word_pattern() -> regex.Pattern[str]:
    # Marks count as letters (re's \w would cut up Hindi and Thai). Apostrophes, underscores and
    # joiners stay inside a word, as do the separators inside a number.
    letters = r"[\p{L}\p{M}\p{N}]"
    inside = r"['_\u200c\u200d]|(?<=\d)[.,](?=\d)"
    return regex.compile(rf"[\p{{L}}\p{{N}}]{letters}*(?:(?:{inside}){letters}+)*")


def words(text: str) -> list[str]:
    """The text's words and numbers in lower case, without the punctuation between them."""
    text = text.lower()
    if text.isascii():
        if text.isalnum():
            return [text]
    else:
        text = unicodedata.normalize("NFC", text.translate(_SPELLINGS))
    return _word_pattern().findall(text)


NAMED = {"words": words}


def saved_name(preprocess: object) -> str | None:
    """What a file holds of a `preprocess=`, checked on the way in and out. A function is lost."""
    if preprocess is None or callable(preprocess):
        return None
    if isinstance(preprocess, str) and preprocess in NAMED:
        return preprocess
    raise ValueError(f"there is no preprocess named {preprocess!r:.60}")


def splitter(preprocess: Preprocess) -> Callable[[str], list[str]] | None:
    """The function that a `preprocess=` argument stands for, with its results checked."""
    if preprocess is None:
        return None
    if isinstance(preprocess, str) and preprocess in NAMED:
        return NAMED[preprocess]
    if not callable(preprocess):
        raise ValueError(
            f'preprocess={preprocess!r}: give "words", or a function from one raw token to a '
            "list of tokens"
        )

    def checked(token: str) -> list[str]:
        result = preprocess(token)
        if isinstance(result, Iterable) and not isinstance(result, str | set | frozenset):
            result = list(result)
            if all(isinstance(piece, str) for piece in result):
                return [str(piece) for piece in result if piece]
        raise TypeError(
            f"preprocess returned {result!r} for {token!r}. It must return a list of strings, "
            "as in preprocess=lambda token: [token.lower()]; an empty list drops the token"
        )

    return checked
