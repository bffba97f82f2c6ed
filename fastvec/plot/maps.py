"""Words as points on a plane."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import checks
from ..vectors.derived import vectors_of
from ..vectors.search import unit
from ..vectors.table import KEY_TYPES, Key
from . import labels
from .canvas import COLOURS, GREY, ImageFile, drawing
from .labels import Array, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABELS = 400
LETTERS_AT_BASE_SIZE = 600  # a map with more grows, so that each letter keeps its share of room
STEPS = 200


def neighbours(
    vectors: Any,
    words: Key | Iterable[Key],
    topn: int = 8,
    *,
    title: str | None = None,
    ax: Axes | None = None,
    file: ImageFile = None,
) -> Axes:
    """A map of `words`, each in its own colour with its `topn` nearest keys.

    Args:
        vectors: `KeyedVectors`, or a model.
        ax: axes to draw on, in place of a new figure.
        file: where to save the picture. Its suffix gives the format.
    """
    wv, topn = vectors_of(vectors), checks.whole("topn", topn, 0)
    chosen: list[Any] = [words] if isinstance(words, KEY_TYPES) else list(dict.fromkeys(words))
    if not chosen:
        raise ValueError("there is nothing to draw: give one or more words")
    most = min(len(chosen) * (topn + 1), max(len(wv), len(chosen)))
    if most > MAX_LABELS:
        raise ValueError(
            f"{most:,} labels cannot be read on one map, whose limit is {MAX_LABELS}: give fewer "
            "words, lower topn, or export them to the projector"
        )
    found = [key for word in chosen for key, _ in wv.most_similar([word], topn=topn)]
    keys = list(dict.fromkeys(chosen + found))
    rows = unit(wv[keys]).astype(np.float64)
    groups = (rows @ rows[: len(chosen)].T).argmax(axis=1)  # a shared neighbour joins the nearest
    groups[: len(chosen)] = range(len(chosen))
    colours = [COLOURS[group % len(COLOURS) if topn else 0] for group in groups]
    is_chosen = (np.arange(len(keys)) < len(chosen)) & bool(topn)
    points, texts = layout(rows), list(map(shortened, keys))

    growth = max(1, (sum(len(text) + 3 for text in texts) / LETTERS_AT_BASE_SIZE) ** 0.5)
    with drawing(ax, file, (7.5 * growth, 6 * growth), title) as ax:
        for point, group, colour in zip(points, groups, colours, strict=True):
            ax.plot(*np.transpose([points[group], point]), color=colour, lw=0.7, alpha=0.15)
        ax.scatter(points[:, 0], points[:, 1], np.where(is_chosen, 48, 14), colours, zorder=3)
        _frame(ax, 0.1)
        styles = [
            {"color": colour, "size": 12 if bold else 9.5, "weight": "bold" if bold else "normal"}
            for colour, bold in zip(colours, is_chosen, strict=True)
        ]
        labels.draw(ax, points, texts, styles)
    return ax


def layout(rows: Array) -> Array:
    """Points whose distances follow d = (1 - cosine)^2 of these unit rows.

    It lowers the stress, the sum of (|x_i - x_j| - d_ij)^2 / d_ij^2, by majorisation. The first
    two principal components, where it starts, would put whole groups on top of each other. The
    square in d parts them further: with many dimensions, the cosines of strangers are all alike.
    """
    wanted = (1 - rows @ rows.T) ** 2
    wanted += 0.05 * wanted.max() + 1e-6  # equal vectors get dots of their own
    weights = (1 - np.eye(len(rows))) / wanted**2
    inverse = np.linalg.pinv(_laplacian(weights), hermitian=True, rcond=1e-10)
    points = _principal(rows) + np.random.default_rng(0).normal(0, 1e-3, (len(rows), 2))
    for _ in range(STEPS):
        x, y = points.T
        distances = np.maximum(np.hypot(x[:, None] - x, y[:, None] - y), 1e-12)
        points = inverse @ (_laplacian(weights * wanted / distances) @ points)
    return _principal(points)  # the longer side lies across the page


def _laplacian(weights: Array) -> Array:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _principal(rows: Array) -> Array:
    """The first two principal components, with zeros where there are fewer."""
    left, sizes, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    points = (left * sizes)[:, :2]
    points *= np.where(points[0] > 0, -1, 1)  # LAPACK's signs differ between machines
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


def analogy(
    vectors: Any,
    a: Key,
    b: Key,
    c: Key,
    *,
    title: str | None = None,
    ax: Axes | None = None,
    file: ImageFile = None,
) -> Axes:
    """a − b + c, as an arrow from b to a and another from c to the nearest answer.

    `analogy(wv, "king", "man", "woman")` draws king − man + woman. The other arguments are those
    of `neighbours`.
    """
    wv = vectors_of(vectors)
    if len({a, b, c}) < 3:
        raise ValueError(f"an analogy needs three different words, not {a!r}, {b!r} and {c!r}")
    answers = wv.most_similar([a, c], [b], topn=1)
    if not answers:
        raise ValueError("the vectors have no other key that could be the answer")
    ((d, cosine),) = answers
    rows = unit(wv[[a, b, c, d]]).astype(np.float64)
    # The plane of the two mean steps: across from (b, a) to (c, d), and up from (b, c) to (a, d).
    steps = np.array([[-1, -1, 1, 1], [1, -1, -1, 1]]) @ rows
    across = unit(steps[0])
    points = rows @ np.column_stack([across, unit(steps[1] - (steps[1] @ across) * across)])
    texts = list(map(shortened, (a, b, c, d)))
    if title is None:
        title = "{} − {} + {} ≈ {}".format(*texts) + f"  (cosine {cosine:.2f})"

    with drawing(ax, file, (max(6, 0.12 * len(title)), 4.2), title) as ax:
        colours = [COLOURS[0]] * 3 + [COLOURS[1]]
        ax.scatter(points[:, 0], points[:, 1], 40, colours, zorder=3)
        sides = [(1, 0), (2, 3), (1, 2), (0, 3)]
        for side, (start, end) in enumerate(sides):
            look = {"color": colours[end], "lw": 2} if side < 2 else {"color": GREY, "alpha": 0.35}
            arrow = {"arrowstyle": "-|>", "shrinkA": 6, "shrinkB": 6, "mutation_scale": 16}
            ax.annotate("", tuple(points[end]), tuple(points[start]), arrowprops=arrow | look)
        _frame(ax, 0.25)
        shafts = np.vstack([np.linspace(points[i], points[j], 40)[3:-3] for i, j in sides])
        styles = [{"color": colour, "size": 13, "weight": "bold"} for colour in colours]
        labels.draw(ax, points, texts, styles, shafts)
    return ax


def _frame(ax: Axes, margin: float) -> None:
    """The directions mean nothing, so there are no scales, and a length is the same in each."""
    ax.margins(margin)
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
