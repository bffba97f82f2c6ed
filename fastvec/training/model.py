"""The life cycle that every model shares."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self

import numpy as np

from .._core import checks
from ..data.corpus import Source
from ..data.vocabulary import NoPairsError
from . import callbacks as hooks
from .building import Building
from .core import State, only
from .engine import Run
from .fingerprints import same
from .progress import Progress, logger
from .schedule import Schedule
from .storage import Storage, require_checkpoint_place
from .task import DivergenceError

MAX_ALPHA = 1.0

Path = str | os.PathLike[str]


class BaseModel(Building, Storage):
    """The constructor reads the corpus, and `train` trains. docs/training.md has the states."""

    _trained_by_constructor = False
    _loss_zero: tuple[Schedule | None, float] = None, 0.0  # what that schedule's loss counts from

    def __post_init__(self, *sources: "Source | None") -> None:
        super().__post_init__()
        if (source := only(*sources)) is not None:
            self.build_vocab(source)
            self._rows(self.vocab, self._corpus)
            self._state = State.PENDING
            if self.callbacks:  # their effects may be all that the caller wants
                self.train()._trained_by_constructor = True

    def train(
        self,
        corpus_iterable: "Source | None" = None,
        corpus_file: "Source | None" = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
        *,
        checkpoint: Path | None = None,
    ) -> Self:
        """Trains, and returns the model.

        With no arguments it runs the model's schedule, or finishes an interrupted one. A corpus,
        `epochs` or a learning rate starts a new schedule from the current vectors. Tokens outside
        the vocabulary are skipped. The model is saved to `checkpoint` after each epoch.
        gensim's totals, and its arguments from `word_count` to `compute_loss`, are not needed.
        """
        source, callbacks = only(corpus_iterable, corpus_file), hooks.checked(callbacks or ())
        is_new = any(given is not None for given in (source, epochs, start_alpha, end_alpha))
        with self._exclusively():
            self._check_settings()
            self._require_vocabulary("train()")
            just_trained, self._trained_by_constructor = self._trained_by_constructor, False
            if checkpoint is not None:
                require_checkpoint_place(checkpoint)
            if not is_new and (just_trained or self._warn_if_idle()):
                if just_trained and checkpoint is not None:
                    warnings.warn(
                        "callbacks= made the constructor train, with no checkpoint until now. "
                        "To have both, call train(callbacks=..., checkpoint=...)",
                        stacklevel=2,
                    )
                    self.save(checkpoint)
                return self

            schedule = self._schedule
            if is_new or schedule is None:
                schedule = self._new_schedule(epochs, start_alpha, end_alpha)
            corpus = self._corpus if source is None else self._read_again(source)
            if corpus is None:
                raise ValueError("the model has no corpus: call train(corpus, epochs=n)")
            corpus = self._engine.adopt(self, corpus)
            try:
                rows = self._rows(self.vocab, corpus)
            except NoPairsError:
                if not self.history and self._state not in (State.PENDING, State.FINISHED):
                    raise
                warnings.warn(
                    "no sentence of this corpus holds two keys of the vocabulary, so train() "
                    "learned nothing from it. To add keys, call build_vocab(corpus, update=True)",
                    stacklevel=2,
                )
                return self
            if source is not None and self._state is State.PENDING:
                if same(corpus, self._corpus):
                    warnings.warn(
                        "this corpus was also given to the constructor, so it is trained on "
                        "twice, as in gensim. To train once, call train() without it",
                        stacklevel=2,
                    )
                self.train()
            # As in gensim, the constructor's callbacks serve one training and are not kept.
            callbacks, self.callbacks = (*self.callbacks, *callbacks), ()
            with self._running(corpus, schedule):
                hooks.call(callbacks, "on_train_begin", self)
                with closing(self._engine.start(self, corpus, rows)) as run:
                    self._run_epochs(run, schedule, callbacks, checkpoint)
            hooks.call(callbacks, "on_train_end", self)
            self._warn_if_unlearned(schedule)
        return self

    def get_latest_training_loss(self) -> float:
        """As in gensim: the loss of the current or latest schedule, summed over its predictions."""
        self._ensure_trained()
        if (schedule := self._schedule) is None:
            return 0.0
        epochs = [*self.history[len(self.history) - schedule.epochs_done :], schedule.current]
        total = sum(epoch.loss * epoch.predictions for epoch in epochs)
        return total - self._loss_zero[1] if self._loss_zero[0] is schedule else total

    @property
    def running_training_loss(self) -> float:
        """gensim's callbacks set this to 0, to get each epoch's own loss."""
        return self.get_latest_training_loss()

    @running_training_loss.setter
    def running_training_loss(self, loss: float) -> None:
        self._loss_zero = None, 0.0
        total = self.get_latest_training_loss()
        self._loss_zero = self._schedule, total - loss

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    @property
    def total_train_time(self) -> float:
        self._ensure_trained()
        return sum(epoch.seconds for epoch in self.history)

    def _warn_if_idle(self) -> bool:
        """Whether a bare train() has nothing to do."""
        if self._state is State.FINISHED:
            message = (
                "the model is already trained, so train() did nothing. To train it further, "
                "call train(epochs=n) or train(corpus, epochs=n)"
            )
        elif self._state is State.INTERRUPTED and self._corpus is None:
            message = (
                "a loaded model has no corpus, so train() did nothing. To finish its "
                "schedule, call Model.load(path, corpus=corpus).train()"
            )
        else:
            return False
        warnings.warn(message, stacklevel=3)
        return True

    def _learning_rates(
        self, start_alpha: float | None = None, end_alpha: float | None = None
    ) -> tuple[float, float]:
        """The first and the last. Raises if either is too high for any vectors."""
        start = self.alpha if start_alpha is None else checks.number("start_alpha", start_alpha, 0)
        end = self.min_alpha if end_alpha is None else checks.number("end_alpha", end_alpha, 0)
        if max(start, end) > MAX_ALPHA:
            raise DivergenceError(
                f"a learning rate (alpha) of {max(start, end):g} would make training diverge: "
                f"the limit is {MAX_ALPHA:g}, and the default is {type(self).alpha:g}"
            )
        return start, min(start, end) if end_alpha is None else end

    def _new_schedule(
        self, epochs: int | None, start_alpha: float | None, end_alpha: float | None
    ) -> Schedule:
        start, end = self._learning_rates(start_alpha, end_alpha)
        epochs = self.epochs if epochs is None else checks.whole("epochs", epochs, 1)
        if (top := max(start, end)) > (limit := self._alpha_for_vectors()):
            logger.info("vectors this long overshoot at alpha=%g: starting from %g", top, limit)
            start, end = start * limit / top, end * limit / top
        return Schedule(epochs, start, end)

    @contextmanager
    def _running(self, corpus: Any, schedule: Schedule) -> Iterator[None]:
        before = self._corpus, self._schedule, self._state
        start = schedule.epochs_done, schedule.position
        try:
            self._corpus, self._schedule, self._state = corpus, schedule, State.RUNNING
            self.stop_training = False
            yield
        except DivergenceError:
            self._state = State.DIVERGED
            raise
        except BaseException:
            if start == (schedule.epochs_done, schedule.position):  # nothing was trained
                self._corpus, self._schedule, self._state = before
            raise
        finally:
            self._state = self._resting_state()

    def _warn_if_unlearned(self, schedule: Schedule) -> None:
        if schedule.finished and not any(e.predictions for e in self.history[-schedule.epochs :]):
            logger.warning(
                "subsampling left nothing to train on in so small a corpus: set sample=0"
            )

    def _run_epochs(
        self, run: Run, schedule: Schedule, callbacks: Sequence[Any], checkpoint: Path | None
    ) -> None:
        # Epochs follow each other directly unless somebody looks in between.
        looked_at = bool(callbacks) or checkpoint is not None
        with Progress(type(self).__name__, schedule, self.progress) as progress:
            while not (schedule.finished or self.stop_training):
                hooks.call(callbacks, "on_epoch_begin", self)
                if self.stop_training:
                    break
                self._check_settings()
                self._check_keys()
                with self._keeping_frozen_rows():
                    run.prepare()
                    try:
                        for _ in range(1 if looked_at else schedule.epochs - schedule.epochs_done):
                            run.run_epoch(schedule, lambda: progress.update(run))
                            self.history.append(schedule.next_epoch())
                            progress.epoch_ended(run, self.history[-1])
                    finally:
                        self._publish()
                if checkpoint is not None:
                    self.save(checkpoint)
                hooks.call(callbacks, "on_epoch_end", self)

    @contextmanager
    def _keeping_frozen_rows(self) -> Iterator[None]:
        """The kernels hold frozen rows still, but sums and means of them can lose the last bit."""
        locks = self._locks()
        rows = [] if locks is None else np.flatnonzero(locks == 0).tolist()
        keys = [self.vocab.keys[row] for row in rows]
        vectors: Any = self._wv[keys] if keys else None
        try:
            yield
        finally:
            if keys:
                self._wv[keys] = vectors
