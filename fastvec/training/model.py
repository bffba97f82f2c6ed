"""The life cycle that every model shares."""

import pickle
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import KW_ONLY, InitVar, dataclass
from enum import Enum
from typing import Any, ClassVar, Literal, Self, Unpack

import numpy as np

from .._core import checks
from .._core.arrays import Floats, Ids
from .._core.machine import require_memory, worker_count
from ..data.corpus import Corpus, Source
from ..data.formats import native
from ..data.formats.files import File, reading
from ..data.preprocess import Preprocess
from ..data.vocabulary import Vocabulary
from ..vectors.keyed import KeyedVectors
from . import storage
from .pool import run_epochs
from .progress import Progress, logger
from .schedule import Epoch, Schedule
from .task import DivergenceError, Task

GENSIM_3_NAMES = {"size": "vector_size", "iter": "epochs"}
MAX_ALPHA = 1.0


class State(Enum):
    EMPTY = "no vocabulary"
    PENDING = "not trained yet"  # the constructor got a corpus: looking at the result trains
    BUILT = "untrained"  # by build_vocab: only train() trains
    RUNNING = "training"
    INTERRUPTED = "partly trained"
    FINISHED = "trained"
    DIVERGED = "diverged"


@dataclass(eq=False, repr=False)
class BaseModel(ABC):
    """Settings are attributes, and may be changed between calls of `train`.

    A subclass adds its own settings, allocates its matrices, and makes the task that trains them.
    """

    corpus: InitVar["Source | None"] = None
    _: KW_ONLY
    sentences: InitVar["Source | None"] = None
    corpus_file: InitVar["Source | None"] = None
    vector_size: int = 100
    window: int = 5
    min_count: int = 5
    max_final_vocab: int | None = None
    max_vocab_size: int | None = None
    epochs: int = 5
    alpha: float = 0.05
    min_alpha: float = 0.0001
    seed: int = 1
    workers: int = -1
    preprocess: Preprocess = None
    encoding: str = "utf-8"
    progress: bool | None = None

    # Files name a model's class: `class X(BaseModel, saved_as="x")`.
    _saved_as: ClassVar[str]
    _classes: ClassVar[dict[str, type["BaseModel"]]] = {}

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        if saved_as:
            cls._saved_as = saved_as
            cls._classes[saved_as] = cls

    def __new__(cls, *args: Any, **settings: Any) -> Self:
        for old in GENSIM_3_NAMES.keys() & settings:
            raise TypeError(f"{old}= is gensim 3's name: write {GENSIM_3_NAMES[old]}= instead")
        return super().__new__(cls)

    def __post_init__(self, *sources: "Source | None") -> None:
        self._check_settings()
        self.vocab = Vocabulary([], np.zeros(0, np.int64))
        self.history: list[Epoch] = []
        self._wv = KeyedVectors(self.vector_size)
        self._corpus: Any = None  # what `_read` returned
        self._schedule: Schedule | None = None
        self._state = State.EMPTY
        self._lock = threading.RLock()
        self._lost_functions: tuple[str, ...] = ()  # settings that saving could not keep
        self._awaited_corpus: list[int] | None = None  # of a loaded, unfinished schedule
        if (source := _only(*sources)) is not None:
            self.build_vocab(source)
            self._state = State.PENDING

    # What each model defines

    def _check_settings(self) -> None:
        """Raises for a bad setting, and stores the good ones as plain Python values."""
        self.vector_size = checks.whole("vector_size", self.vector_size, 1)
        self.window = checks.whole("window", self.window, 1, checks.MAX_WINDOW)
        self.min_count = checks.whole("min_count", self.min_count, 0)
        self.epochs = checks.whole("epochs", self.epochs, 1)
        self.alpha = checks.number("alpha", self.alpha, 0)
        self.min_alpha = checks.number("min_alpha", self.min_alpha, 0)
        self.seed = checks.whole("seed", self.seed, 0)
        self.workers = worker_count(self.workers)
        for name in ("max_final_vocab", "max_vocab_size"):
            if getattr(self, name) is not None:
                setattr(self, name, checks.whole(name, getattr(self, name), 1))

    @abstractmethod
    def _bytes_needed(self, vocab: Vocabulary) -> int:
        """The size of the matrices that `_allocate` would make."""

    @abstractmethod
    def _allocate(self, vocab: Vocabulary) -> KeyedVectors:
        """Makes the untrained matrices, and returns the word vectors."""

    @abstractmethod
    def _task(self, corpus: Corpus, rows: Ids) -> Task:
        """The work of one epoch. rows[id] is the vocabulary row of each corpus id, or -1."""

    @abstractmethod
    def _matrices(self) -> dict[str, Floats]:
        """What must be saved beside the word vectors, by name."""

    @abstractmethod
    def _set_matrices(self, matrices: dict[str, Floats]) -> None:
        """Takes `_matrices()` back, perhaps read-only. Raises ValueError if they do not fit."""

    @abstractmethod
    def _context_matrix(self) -> Floats:
        """A row for each key as the context of other words. It need not be a copy."""

    # What users call

    @property
    def wv(self) -> KeyedVectors:
        """The word vectors. A model that was given a corpus but never trained trains now."""
        self._ensure_trained()
        return self._wv

    @property
    def context_wv(self) -> KeyedVectors:
        """A copy of the context vectors, which score a word as the neighbour of another."""
        self._ensure_trained()
        context = np.array(self._context_matrix(), order="C")
        return KeyedVectors.from_arrays(self.vocab.keys, context, self.vocab.counts.copy())

    @property
    def average_wv(self) -> KeyedVectors:
        """A copy of the mean of each key's word vector and context vector."""
        average = self.context_wv
        average.vectors += self._wv.vectors[: len(average)]
        average.vectors /= 2
        return average

    def build_vocab(
        self, corpus_iterable: "Source | None" = None, corpus_file: "Source | None" = None
    ) -> None:
        """Reads a corpus and starts the model afresh on its vocabulary, ready for `train()`."""
        with self._exclusively():
            self._check_settings()
            corpus = self._read(_only(corpus_iterable, corpus_file))
            vocab = self._vocabulary(corpus)
            self._rows(vocab, corpus)
            require_memory(
                self._bytes_needed(vocab),
                f"a model of {len(vocab):,} keys by {self.vector_size:,} dimensions",
                "lower vector_size, raise min_count or set max_final_vocab",
            )
            self._wv = self._allocate(vocab)
            self.vocab, self._corpus, self.preprocess = vocab, corpus, corpus.preprocess
            self.history, self._schedule, self._state = [], None, State.BUILT

    def train(
        self,
        corpus_iterable: "Source | None" = None,
        corpus_file: "Source | None" = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
    ) -> Self:
        """Trains, and returns the model.

        With no arguments it runs the model's schedule, or finishes an interrupted one. A corpus,
        `epochs` or a learning rate starts a new schedule from the current vectors. Tokens outside
        the vocabulary are skipped. gensim's two totals are not needed: the corpus is counted.
        """
        source = _only(corpus_iterable, corpus_file)
        with self._exclusively():
            self._check_settings()
            self._raise_if_diverged()
            if self._state is State.EMPTY:
                raise RuntimeError(
                    "the model has no vocabulary: give the constructor a corpus, or call "
                    "build_vocab(corpus) before train()"
                )
            is_new = any(given is not None for given in (source, epochs, start_alpha, end_alpha))
            if self._state is State.FINISHED and not is_new:
                warnings.warn(
                    "the model is already trained, so train() did nothing. To train it further, "
                    "call train(epochs=n) or train(corpus, epochs=n)",
                    stacklevel=2,
                )
                return self

            if self._state is State.INTERRUPTED and self._corpus is None and not is_new:
                warnings.warn(
                    "a loaded model has no corpus, so train() did nothing. To finish its "
                    "schedule, call Model.load(path, corpus=corpus).train()",
                    stacklevel=2,
                )
                return self

            schedule = self._schedule
            if is_new or schedule is None:
                schedule = self._new_schedule(epochs, start_alpha, end_alpha)
            corpus = self._corpus if source is None else self._read_again(source)
            if corpus is None:
                raise ValueError("a loaded model has no corpus: call train(corpus, epochs=n)")
            rows = self._rows(self.vocab, corpus)
            if source is not None and self._state is State.PENDING:
                if corpus is self._corpus:
                    warnings.warn(
                        "this corpus was also given to the constructor, so it is trained on "
                        "twice, as in gensim. To train once, call train() without it",
                        stacklevel=2,
                    )
                self.train()
            task = self._task(corpus, rows)
            self._corpus, self._schedule = corpus, schedule
            self._run(task, schedule)
        return self

    def save(self, fname: File, **unused: Unpack[native.PickleOptions]) -> None:
        """Writes all but the corpus to one native file, whole or not at all."""
        native.check_pickle_options(unused)
        with self._lock:
            self._ensure_trained()
            self._check_settings()
            native.save(fname, storage.to_contents(self, self._resting_state().name.lower()))

    @classmethod
    def load(
        cls,
        fname: File,
        mmap: Literal["r", "c"] | None = None,
        *,
        corpus: "Source | None" = None,
    ) -> Self:
        """Opens a saved model. With its `corpus`, `train()` finishes an interrupted schedule.

        `mmap="r"` maps the matrices instead of reading them; training then works on a copy.
        """
        with reading(fname) as source:
            contents = native.load(source, ["model"], mmap)
        with native.checking(source.name):
            about = contents.metadata["model"]
            saved = cls._classes.get(about["class"])
        if saved is None or not (issubclass(saved, cls) or issubclass(cls, saved)):
            advice = "use Model.load" if saved else "upgrade fastvec"
            raise ValueError(f"{source.name} holds a {about['class']} model: {advice}")
        with native.checking(source.name):
            model: Any = (cls if issubclass(cls, saved) else saved)(**about["settings"])
            storage.restore(model, contents)
            model._state = State[about["state"].upper()]
        if corpus is not None:
            model._corpus = model._read(corpus)
            if model._awaited_corpus not in (None, storage.fingerprint(model._corpus)):
                raise ValueError(
                    f"{source.name} was interrupted on another corpus. Give that one to finish "
                    "its schedule, or start a new one with load(path).train(corpus, epochs=n)"
                )
        return model  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            self._ensure_trained()
            state = self.__dict__ | {
                "_lock": None,
                "_corpus": None,
                "_state": self._resting_state(),
                "_awaited_corpus": storage.unfinished_corpus(self),
            }
        try:
            pickle.dumps(self.preprocess)
        except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, say
            state |= {"preprocess": None, "_lost_functions": ("preprocess",)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_lock": threading.RLock()}

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self.vocab):,} keys, "
            f"vector_size={self.vector_size}, {self._state.value}>"
        )

    # The steps

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """Another thread waits its turn; the training thread itself may not start over."""
        with self._lock:
            if self._state is State.RUNNING:
                raise RuntimeError("the model is in the middle of training")
            yield

    def _ensure_trained(self) -> None:
        """Trains a pending model. A thread that asks during training waits for the result."""
        if self._state is not State.FINISHED:
            with self._lock:
                if self._state is State.PENDING:
                    self.train()
                self._raise_if_diverged()

    def _resting_state(self) -> State:
        """The state of a copy made now."""
        if self._state is not State.RUNNING:
            return self._state
        return State.FINISHED if self._schedule and self._schedule.finished else State.INTERRUPTED

    def _raise_if_diverged(self) -> None:
        if self._state is State.DIVERGED:
            raise DivergenceError(
                "training diverged, so this model's vectors are useless: train a new model with "
                "a lower alpha"
            )

    def _read(self, source: "Source | None") -> Any:
        """A `Corpus`, or whatever else the subclass trains on: GloVe takes counts too."""
        if source is None:
            raise TypeError("give a corpus: a path, or an iterable of token lists")
        if isinstance(source, Corpus) and self.preprocess in (None, source.preprocess):
            return source
        if self.preprocess is None and "preprocess" in self._lost_functions:
            raise ValueError(
                "this model's corpus was read with a preprocess function, and a function is not "
                "saved: give Corpus(source, preprocess=function), or set model.preprocess again"
            )
        return Corpus(
            source, preprocess=self.preprocess, encoding=self.encoding, workers=self.workers
        )

    def _vocabulary(self, corpus: Corpus) -> Vocabulary:
        caps = filter(None, [self.max_final_vocab, self.max_vocab_size])
        return Vocabulary.from_corpus(corpus, self.min_count, min(caps, default=None))

    def _rows(self, vocab: Vocabulary, corpus: Corpus) -> Ids:
        return vocab.rows(corpus)

    def _read_again(self, source: Source) -> Any:
        """Reads a corpus, and keeps the one in hand instead if it is the same."""
        new, old = self._read(source), self._corpus
        if old is not None and new.tokens == old.tokens and np.array_equal(new.ids, old.ids):
            return old
        return new

    def _new_schedule(
        self, epochs: int | None, start_alpha: float | None, end_alpha: float | None
    ) -> Schedule:
        start = self.alpha if start_alpha is None else checks.number("start_alpha", start_alpha, 0)
        end = self.min_alpha if end_alpha is None else checks.number("end_alpha", end_alpha, 0)
        if max(start, end) > MAX_ALPHA:
            raise DivergenceError(
                f"a learning rate (alpha) of {max(start, end):g} would make training diverge: "
                f"the limit is {MAX_ALPHA:g}, and the default is {type(self).alpha:g}"
            )
        epochs = self.epochs if epochs is None else checks.whole("epochs", epochs, 1)
        return Schedule(epochs, start, min(start, end) if end_alpha is None else end)

    def _run(self, task: Task, schedule: Schedule) -> None:
        outcome = State.INTERRUPTED
        try:
            self._state = State.RUNNING
            name = type(self).__name__
            with closing(task), Progress(name, task, schedule, self.progress) as progress:
                epochs = run_epochs(
                    task, schedule, self.workers, self.seed, self.history, progress.update
                )
                with closing(epochs):
                    for epoch in epochs:
                        progress.epoch_ended(epoch)
        except DivergenceError:
            outcome = State.DIVERGED
            raise
        finally:
            self._state = State.FINISHED if schedule.finished else outcome
        if not any(epoch.predictions for epoch in self.history[-schedule.epochs :]):
            logger.warning(
                "subsampling left nothing to train on in so small a corpus: set sample=0"
            )

    def _word_matrix(self) -> Floats:
        """`wv.vectors`, made fit to be trained in place whatever the user has put there."""
        vectors = self._wv.vectors = np.require(self._wv.vectors, np.float32, ["C", "W", "A", "E"])
        if vectors.shape[1:] != (self.vector_size,) or len(vectors) < len(self.vocab):
            raise ValueError(
                f"wv.vectors has shape {vectors.shape}, and training needs "
                f"{(len(self.vocab), self.vector_size)}: to change vector_size, make a new model"
            )
        return vectors[: len(self.vocab)]


def _only(*sources: "Source | None") -> "Source | None":
    given = [source for source in sources if source is not None]
    if len(given) > 1:
        raise TypeError("give the corpus once: by position, as sentences= or as corpus_file=")
    return given[0] if given else None
