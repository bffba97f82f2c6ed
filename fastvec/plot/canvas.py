"""Makes and saves figures. matplotlib is imported when one is first needed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.formats.files import writing
from .lettering import plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ImageFile = str | os.PathLike[str] | None

DPI = 120
# Dark enough to read as small text on white.
COLOURS = ("#1f62b0", "#c4500a", "#1b7f4b", "#b02a6f", "#6a4cb0", "#8a6a00", "#00788a", "#b3261e")
GREY = "#5f6368"


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ModuleNotFoundError(
            "pictures need matplotlib: pip install matplotlib", name="matplotlib"
        )


def image_format(file: str | os.PathLike[str]) -> str:
    require_matplotlib()
    from matplotlib.backend_bases import FigureCanvasBase

    suffix = Path(file).suffix[1:].lower()
    # A .pgf is TeX source: drawing it would run the keys as commands.
    if suffix == "pgf" or suffix not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"the suffix of {file} names no kind of picture: use .png, .svg or .pdf")
    return suffix


@contextmanager
def drawing(
    ax: Axes | None, file: ImageFile, inches: tuple[float, float], title: str | None
) -> Iterator[Axes]:
    """The axes to draw on. A new figure is pyplot's, to be shown, unless it is for a file."""
    require_matplotlib()
    kind = None if file is None else image_format(file)
    if ax is None:
        ax = _figure(file is None, figsize=inches, dpi=DPI, layout="constrained").add_subplot()
    if title:
        (text,), style = plain_text([title])
        ax.set_title(text, **style)
    yield ax
    if file is not None:
        with writing(file) as stream:
            ax.figure.figure.savefig(stream, format=kind)


def _figure(to_show: bool, **options: Any) -> Figure:
    if to_show:
        from matplotlib import pyplot

        return pyplot.figure(**options)
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    # A bare figure would make a whole new image each time that a label is measured.
    return FigureCanvasAgg(Figure(**options)).figure
