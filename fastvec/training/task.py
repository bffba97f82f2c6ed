"""What a model hands over to be trained: an epoch's work, in chunks."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from .schedule import Report


class DivergenceError(ValueError, FloatingPointError):
    """The learning rate is too high for training to settle."""


class Chunk(NamedTuple):
    """A stretch of an epoch. It depends on nothing but the seed and where it lies."""

    start: int
    stop: int
    first_alpha: float
    last_alpha: float
    epoch_key: int  # the epoch's random stream
    key: int  # this chunk's own
    top_alpha: float  # the highest of its schedule


class Worker(ABC):
    """One thread's state. Its methods spend their time without the GIL."""

    def start_epoch(self) -> None:  # noqa: B027
        """Takes up whatever has changed since this worker last ran."""

    @abstractmethod
    def train(self, chunk: Chunk) -> Report: ...

    def close(self) -> None:  # noqa: B027
        """Ends any threads of its own."""


class Task(ABC):
    size: int
    """The length of an epoch."""
    chunk_size: int
    """It is read after `workers` has been called."""
    unit = "words"
    uses_blas = False
    made_from: Any = None
    """For the model to tell, after a callback, whether the task still serves."""

    @abstractmethod
    def workers(self, most: int) -> list[Worker]:
        """As many workers as the task has use for, up to `most`."""

    def reserve(self, chunk: Chunk) -> AbstractContextManager[None]:
        """Called for each chunk in order, one call at a time. The chunk is trained inside the
        result, which may wait for earlier chunks on entry."""
        return nullcontext()

    def close(self) -> None:  # noqa: B027
        """Called when training stops, for whatever reason."""
