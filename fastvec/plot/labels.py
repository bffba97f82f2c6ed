"""Puts a label by each point, clear of the other labels, the points and the edges."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core.printable import visible
from .lettering import plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Array = NDArray[np.float64]

LONGEST = 40  # characters
# Lengths are in points, so the result holds at any resolution.
DOT, PADDING = 4.0, 1.0
GAPS = (*range(0, 40, 4), *range(40, 400, 12))  # between a dot and its label, nearest first
LINE_FROM = 8  # a label this far away is tied to its dot
# Right, left, above and below are tried before the directions between them.
_ANGLES = np.radians([0, 180, 90, 270, *(angle for angle in range(0, 360, 15) if angle % 90)])
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def shortened(key: object) -> str:
    text = visible(key)
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…"


def draw(
    ax: Axes,
    points: Array,
    texts: Sequence[str],
    styles: Sequence[Mapping[str, Any]],
    obstacles: Array | None = None,
) -> None:
    """Earlier labels choose first. `obstacles` are further points that no label may cover."""
    figure = ax.figure.figure
    lines, plain = plain_text(texts)
    figure.draw_without_rendering()  # settles the size of the axes
    labels = [
        ax.annotate(
            line, point, (0, 0), textcoords="offset points", ha="center", va="center", **plain, **s
        )
        for line, point, s in zip(lines, map(tuple, points), styles, strict=True)
    ]
    scale = 72 / figure.dpi
    sizes = np.array([label.get_window_extent().size for label in labels]) * scale
    marks = points if obstacles is None else np.vstack([points, obstacles])
    dots = ax.transData.transform(marks) * scale
    offsets, gaps = arrange(dots, sizes / 2 + PADDING, ax.bbox.get_points() * scale)
    for label, offset, gap, size in zip(labels, offsets, gaps, sizes, strict=True):
        label.set_position(offset)
        label.set_in_layout(False)
        if gap >= LINE_FROM:
            tie = {"arrowstyle": "-", "color": label.get_color(), "lw": 0.5, "alpha": 0.6}
            edge = offset - np.clip(offset, -size / 2, size / 2)
            ax.annotate("", label.xy, edge, textcoords="offset points", arrowprops=tie)


def arrange(dots: Array, halves: Array, frame: Array) -> tuple[Array, Array]:
    """Each label's offset from its dot, and the gap between them. `halves` are half their sizes."""
    centres, extents = dots, np.full(dots.shape, DOT)  # the boxes that are taken
    offsets, gaps, crowded = np.zeros(halves.shape), np.zeros(len(halves)), 0
    for i, half in enumerate(halves):
        others = np.delete(dots, i, axis=0)
        # A box touches the dot's own when it is `reach` away along either axis.
        reach = DIRECTIONS / np.abs(DIRECTIONS).max(axis=1, keepdims=True) * (half + DOT + 0.01)
        for gap in GAPS:
            places = dots[i] + reach + gap * DIRECTIONS
            inside = ((places - half >= frame[0]) & (places + half <= frame[1])).all(axis=1)
            overlaps = (np.abs(places[:, None] - centres) < half + extents).all(axis=2).any(axis=1)
            if (free := places[inside & ~overlaps]).size:
                # Of these, take one that cannot be mistaken for the label of another dot.
                apart = np.maximum(np.abs(free[:, None] - others) - half, 0)
                room = np.linalg.norm(apart, axis=2).min(axis=1, initial=3 * DOT)
                offsets[i], gaps[i] = free[room.argmax()] - dots[i], gap
                break
        else:
            offsets[i], crowded = reach[0], crowded + 1
        centres, extents = np.vstack([centres, dots[i] + offsets[i]]), np.vstack([extents, half])
    if crowded:
        warnings.warn(
            f"{crowded} labels found no free place: draw fewer words, or on larger axes",
            stacklevel=4,
        )
    return offsets, gaps
