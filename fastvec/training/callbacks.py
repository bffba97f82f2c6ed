"""Users' code that runs between epochs."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

from .._core import checks

HOOKS = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")


class Callback:
    """gensim's hooks. In each, `model.wv` is current and `model.save` works.

    Set `model.stop_training = True` to stop before the next epoch; `train()` goes on from there.
    """

    def on_train_begin(self, model: Any) -> None:
        pass

    def on_epoch_begin(self, model: Any) -> None:
        pass

    def on_epoch_end(self, model: Any) -> None:
        pass

    def on_train_end(self, model: Any) -> None:
        pass


CallbackAny2Vec = Callback


class EarlyStopping(Callback):
    """Stops once `metric(model)` has not improved for `patience` epochs in a row.

    Args:
        metric: a function from the model to a number. It is called after each epoch.
        mode: whether higher ("max") or lower ("min") is better.
        min_delta: a gain of no more than this is no improvement.
    """

    def __init__(
        self,
        metric: Callable[[Any], float],
        patience: int = 2,
        *,
        mode: Literal["max", "min"] = "max",
        min_delta: float = 0.0,
    ) -> None:
        if not callable(metric):
            raise TypeError(
                "metric is a function of the model, such as lambda model: score(model.wv)"
            )
        if mode not in ("max", "min"):
            raise ValueError(f'mode={mode!r}: choose "max" or "min"')
        self.metric, self.mode = metric, mode
        self.patience = checks.whole("patience", patience, 1)
        self.min_delta = checks.number("min_delta", min_delta, 0)
        self.on_train_begin(None)

    def on_train_begin(self, model: Any) -> None:
        self.scores: list[float] = []
        self.best_epoch = 0
        """Counted from 1, within the latest call of `train`."""
        self._best = -math.inf

    def on_epoch_end(self, model: Any) -> None:
        self.scores.append(float(self.metric(model)))
        gain = self.scores[-1] if self.mode == "max" else -self.scores[-1]
        if gain > self._best + self.min_delta:
            self._best, self.best_epoch = gain, len(self.scores)
        elif len(self.scores) - self.best_epoch >= self.patience:
            model.stop_training = True


def checked(callbacks: Any) -> tuple[Any, ...]:
    """Any object with one of the hooks will do, so subclasses of gensim's class work too."""
    given = tuple(callbacks) if isinstance(callbacks, Iterable) else (callbacks,)
    for callback in given:
        if isinstance(callback, type) or not any(hasattr(callback, hook) for hook in HOOKS):
            raise TypeError(
                f"callbacks holds {callback!r:.80}. Give instances of Callback, with one or more "
                f"of the methods {', '.join(HOOKS)}"
            )
    return given


def call(callbacks: Iterable[Any], hook: str, model: Any) -> None:
    for callback in callbacks:
        if method := getattr(callback, hook, None):
            method(model)
