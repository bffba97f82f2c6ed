"""Shows users' text as it is: never as mathematics or TeX, and in a font that has its letters."""

import warnings
from collections.abc import Iterable
from typing import Any

from .._core.printable import escaped, printable


def plain_text(texts: Iterable[object]) -> tuple[list[str], dict[str, Any]]:
    """The strings to draw, and the properties to draw them with."""
    from matplotlib import font_manager, rcParams

    def letters_of(path: str) -> set[str]:
        return set(map(chr, font_manager.get_font(path).get_charmap()))

    lines = [printable(str(text)) for text in texts]
    families = list(rcParams["font.family"])
    missing = set().union(*lines) - letters_of(font_manager.findfont(font_manager.FontProperties()))
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        if not missing:
            break
        # The Last Resort font has every character, as a box.
        usable = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if usable and missing & letters_of(font.fname):
            families.append(font.name)
            # Several files may have this name, and only one of them draws.
            drawn = font_manager.findfont(font_manager.FontProperties(family=[font.name]))
            missing -= letters_of(drawn)
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing))[:10]!r}, so the picture shows codes "
            "in place of such characters: install a font for them, such as one of the Noto family",
            stacklevel=2,
        )
        codes = {ord(letter): escaped(letter) for letter in missing}
        lines = [line.translate(codes) for line in lines]
    return lines, {"parse_math": False, "usetex": False, "fontfamily": families}
