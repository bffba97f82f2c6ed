"""Text from users' data, made fit for one line of a terminal, a picture or a table."""

import re

# Control characters, the other line ends, bytes that did not decode, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def escaped(text: str) -> str:
    """As Python writes it in ASCII."""
    return text.encode("unicode_escape").decode()


def printable(text: str) -> str:
    r"""The text, with a tab as `\t`, an escape as `\x1b` and so on."""
    return _UNPRINTABLE.sub(lambda match: escaped(match[0]), text)


def visible(key: object) -> str:
    """`printable`, with a blank key in quotes."""
    text = printable(str(key))
    return text if text.replace("\ufeff", "").strip() else f'"{escaped(text)}"'
