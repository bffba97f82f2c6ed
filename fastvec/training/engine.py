"""An engine reads a model's corpus and runs its epochs. The default one uses this machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from .._core.arrays import Counts, Ids
from .._core.tokens import TokenList
from ..data.corpus import Corpus, Source
from ..data.preprocess import Preprocess
from ..data.vocabulary import Vocabulary
from .pool import Pool
from .schedule import Schedule
from .task import Task

if TYPE_CHECKING:
    from .core import ModelCore


class RemoteCorpus(ABC):
    """A corpus whose ids are on other machines. Its attributes are those of the whole `Corpus`."""

    distinct: TokenList
    counts: Counts
    preprocess: Preprocess
    longest_sentence: int
    total_words: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def checksum(self) -> int: ...

    @abstractmethod
    def rows(self, vocab: Vocabulary) -> Ids:
        """As `Vocabulary.rows`."""

    @abstractmethod
    def read_here(self) -> Corpus: ...


Text = Corpus | RemoteCorpus


def length_of(corpus: Text) -> int:
    """Of its ids: the tokens and the sentences' ends."""
    return corpus.total_words + len(corpus)


class Run(ABC):
    """One call of `train`. Between epochs the model's matrices hold all that has been learned."""

    size: int
    """The length of an epoch, once the run is prepared."""
    unit: str

    @abstractmethod
    def prepare(self) -> None:
        """Takes up the model's settings, vectors and locks, which a callback may have changed."""

    @abstractmethod
    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        """Trains what is left of the current epoch, and calls `poll` now and then.

        However it ends, the schedule then says what the model's matrices have been trained on.
        """

    @abstractmethod
    def close(self) -> None: ...


class Engine(ABC):
    @abstractmethod
    def read(self, model: "ModelCore", source: Source) -> Text: ...

    @abstractmethod
    def adopt(self, model: "ModelCore", corpus: Any) -> Any:
        """A corpus that any engine has read, in a form that this one can train on."""

    @abstractmethod
    def start(self, model: "ModelCore", corpus: Any, rows: Ids) -> Run: ...


class Threads(Engine):
    """A pool of threads in this process."""

    def read(self, model: "ModelCore", source: Source) -> Corpus:
        return Corpus(source, workers=model.workers, **model._reading_options())

    def adopt(self, model: "ModelCore", corpus: Any) -> Any:
        return corpus.read_here() if isinstance(corpus, RemoteCorpus) else corpus

    def start(self, model: "ModelCore", corpus: Any, rows: Ids) -> Run:
        return ThreadsRun(model, corpus, rows)


class ThreadsRun(Run):
    def __init__(self, model: "ModelCore", corpus: Any, rows: Ids) -> None:
        self.model, self.corpus, self.rows = model, corpus, rows
        self.task: Task | None = None
        self.workers = 0
        self.threads = ExitStack()

    def prepare(self) -> None:
        model, old, given = self.model, self.task, (self.corpus, self.rows)
        self.task = model._next_task(old, *given) if old else model._task(*given)
        if self.task is not old or self.workers != model.workers:
            self.threads.close()
            self.pool = self.threads.enter_context(Pool(self.task, model.workers))
        self.size, self.unit, self.workers = self.task.size, self.task.unit, model.workers

    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        self.pool.run_epoch(schedule, self.model.seed, len(self.model.history), poll)

    def close(self) -> None:
        self.threads.close()
        if self.task:
            self.task.close()
