"""Training over time."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

from .canvas import COLOURS, ImageFile, drawing
from .lettering import plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def loss(
    models: Any, *, title: str | None = None, ax: Axes | None = None, file: ImageFile = None
) -> Axes:
    """Each epoch's mean loss, for a model, its `history`, or a mapping from names to either.

    The other arguments are those of `neighbours`.
    """
    named = models if isinstance(models, Mapping) else {"the model": models}
    if not named:
        raise ValueError("there is nothing to draw: give one or more models")
    curves = [_losses(name, model) for name, model in named.items()]
    with drawing(ax, file, (6.4, 4), title) as ax:
        lines = [
            ax.plot(range(1, len(curve) + 1), curve, "o-", color=colour, markersize=4)[0]
            for curve, colour in zip(curves, cycle(COLOURS))
        ]
        ax.set(xlabel="epoch", ylabel="mean loss")
        ax.locator_params("x", integer=True, min_n_ticks=1)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", alpha=0.3)
        if named is models:
            names, style = plain_text(named)
            # The names go in afterwards: a legend leaves out those that start with an underscore.
            legend = ax.legend(lines, ["-"] * len(lines), frameon=False)
            for text, name in zip(legend.get_texts(), names, strict=True):
                text.set(text=name, **style)
    return ax


def _losses(name: object, model: Any) -> list[float]:
    if hasattr(model, "history"):
        model._ensure_trained()
        model = model.history
    if not (isinstance(model, list | tuple) and all(hasattr(epoch, "loss") for epoch in model)):
        raise TypeError(f"give a model, its history or {{name: model}}, not {model!r:.60}")
    if not model:
        raise ValueError(f"{name} has not finished an epoch, so it has no loss to draw")
    return [epoch.loss for epoch in model]
