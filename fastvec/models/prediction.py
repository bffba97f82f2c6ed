"""An epoch of skip-gram or CBOW, as chunks of the corpus for the kernels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import tables, targets
from .._core.arrays import Counts, Floats, Ids
from .._core.ids import SENTENCE_END
from .._core.windows import windows
from ..data import sampling
from ..data.corpus import Corpus
from ..training.replicas import replicas
from ..training.schedule import Report
from ..training.task import Chunk, DivergenceError, Task, Worker
from . import negatives
from .negatives import E

MEASURED_WINDOWS = 100_000  # an epoch's loss is the mean over about this many
DIVERGED = 4  # times the loss of an untrained model


@dataclass(frozen=True)
class Settings:
    skipgram: bool
    mean: bool
    window: int
    shrink_windows: bool
    sample: float
    negative: int
    ns_exponent: float
    softmax: bool


class PredictionTask(Task):
    """`outputs` serves negative sampling or the full softmax, and `nodes` the hierarchical one."""

    def __init__(
        self,
        settings: Settings,
        corpus: Corpus,
        rows: Ids,
        counts: Counts,
        inputs: Floats,
        outputs: Floats | None,
        nodes: Floats | None,
    ) -> None:
        self.settings, self.ids, self.counts = settings, corpus.ids, counts
        self.inputs, self.outputs, self.nodes = inputs, outputs, nodes
        keep = sampling.keep_probabilities(counts, settings.sample)
        self.sampling = sampling.sampling_table(rows, keep)
        self.kept = counts * keep
        self.size = len(corpus.ids)
        self.widest = min(2 * settings.window, self.size)
        self.chunk_size = E("C", 20000)
        self.measure_every = 1 + int(self.kept.sum()) // MEASURED_WINDOWS
        self.uses_blas = settings.softmax or targets.selected() == "blas"

    def workers(self, most: int) -> list[Worker]:
        settings, kernel, dim = self.settings, targets.kernel(), self.inputs.shape[1]
        count = min(most, math.ceil(self.size / self.chunk_size))
        hot = E("H", 1000)
        views = [replicas(self.inputs, dim, self.kept, E("HI", hot), count)]
        shape = settings.skipgram, settings.mean, self.widest
        if settings.softmax:
            assert self.outputs is not None
            views.append(replicas(self.outputs, dim, self.kept, len(self.outputs), count))
            trainers = [kernel.SoftmaxTrainer(*own, *shape, E("B", 32)) for own in zip(*views, strict=True)]
        else:
            objectives = []
            if self.outputs is not None:
                noise = sampling.noise_distribution(self.counts, settings.ns_exponent)
                alias = tables.alias_table(noise)
                plan = negatives.plan(settings.negative, self.widest if settings.skipgram else 1)
                touches = self.kept + settings.negative * self.kept.sum() * noise
                views.append(replicas(self.outputs, dim, touches, hot, count))
                objectives.append([kernel.NegativeSampling(own, alias, *plan) for own in views[-1]])
            if self.nodes is not None:
                starts, turns, touches = tables.huffman_tree(self.counts)
                views.append(replicas(self.nodes, dim, touches, hot, count))
                objectives.append([kernel.HierarchicalSoftmax(own, starts, turns) for own in views[-1]])
            trainers = [kernel.Trainer(own, rest, *shape) for own, *rest in zip(views[0], *objectives, strict=True)]
        return [PredictionWorker(self, *own) for own in zip(trainers, *views, strict=True)]


class PredictionWorker(Worker):
    def __init__(self, task: PredictionTask, trainer: Any, *replicas: Any) -> None:
        self.task, self.trainer, self.replicas = task, trainer, replicas

    def start_epoch(self) -> None:
        for replica in self.replicas:
            replica.pull()

    def train(self, chunk: Chunk) -> Report:
        task, settings = self.task, self.task.settings
        words, spans = windows(
            task.ids,
            chunk.start,
            chunk.stop,
            task.sampling,
            settings.window,
            settings.shrink_windows,
            chunk.epoch_key,
        )
        loss, untrained_loss, measured = self.trainer.train(
            words, spans, chunk.first_alpha, chunk.last_alpha, chunk.key, task.measure_every
        )
        if not loss <= DIVERGED * untrained_loss + 1000:
            raise DivergenceError(
                f"training diverged at a learning rate of {chunk.first_alpha:.3g}: lower alpha"
            )
        for replica in self.replicas:
            replica.merge()
        tokens = np.count_nonzero(task.ids[chunk.start : chunk.stop] != SENTENCE_END)
        predictions = (spans[:, 2] - spans[:, 0] - 1).sum() if settings.skipgram else len(spans)
        return Report(int(tokens), len(spans), loss / max(measured, 1), int(predictions))
