"""All that word2vec or fastText needs to make its task, on this machine or on another."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Counts, Floats, Ids
from ..data.corpus import Corpus
from ..data.subwords import WordRows
from .prediction import PredictionTask, Settings
from .subword_task import SubwordTask


@dataclass(frozen=True, eq=False)
class Recipe:
    settings: Settings
    counts: Counts
    matrices: dict[str, Floats]
    """The task trains these in place: "inputs", and any of "outputs", "nodes" and "ngrams"."""
    words: WordRows | None = None

    def task(self, corpus: Corpus, rows: Ids) -> PredictionTask:
        inputs, get = self.matrices["inputs"], self.matrices.get
        arguments = self.settings, corpus, rows, self.counts, inputs, get("outputs"), get("nodes")
        if self.words is None:
            task = PredictionTask(*arguments)
        else:
            task = SubwordTask(self.matrices["ngrams"], self.words, *arguments)
        task.made_from = self
        return task

    def has_locks_of(self, other: "Recipe") -> bool:
        return np.array_equal(self.settings.locks, other.settings.locks)  # type: ignore[arg-type]

    def makes_task_of(self, other: "Recipe") -> bool:
        """The matrices may hold other values, but must lie in the same memory."""
        return (
            replace(self.settings, locks=None) == replace(other.settings, locks=None)
            and self.has_locks_of(other)
            and np.array_equal(self.counts, other.counts)
            and self._places() == other._places()
            and self.words is other.words
        )

    def _places(self) -> dict[str, object]:
        return {name: matrix.__array_interface__ for name, matrix in self.matrices.items()}
