"""An engine that spreads the work over a team of nodes, whatever runs them."""

import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from .._core.arrays import Ids
from ..data import text
from ..data.corpus import Source, _as_paths, _list_if_paths
from ..models.glove import GloVe
from ..models.word2vec import Word2Vec
from ..training.core import ModelCore
from ..training.engine import Engine, Run, Text, Threads
from ..training.schedule import Schedule
from .files import SharedFiles
from .glove import GloVeJob
from .job import Job, limits, threads
from .prediction import PredictionJob
from .team import Crew, NodeLostError, Team

OWN_FILES = ("/dev/stdin", "/dev/fd/", "/proc/")  # each process has its own under these names


class Cluster(Engine):
    exchanges: int | None = None

    @abstractmethod
    def hire(self, lost: Team | None, same_size: bool) -> Team:
        """Starts a team. One that replaces another may be smaller, unless `same_size`."""

    def crew(self, model: ModelCore) -> Crew:
        return Crew(partial(self.hire, same_size=model.deterministic))

    def read(self, model: ModelCore, source: Source) -> Text:
        """The nodes read files. Any other source, a pipe too, is only here to be read."""
        source = _list_if_paths(source)
        files = [file.absolute() for file in text.list_files(_as_paths(source) or [])]
        if not files or not all(f.is_file() and not str(f).startswith(OWN_FILES) for f in files):
            return Threads().read(model, source)
        options = model._reading_options() | limits(model)
        return SharedFiles(files, options, self.crew(model), threads(model), self)

    def adopt(self, model: ModelCore, corpus: Any) -> Any:
        if isinstance(corpus, SharedFiles) and (corpus.engine != self or corpus.is_training):
            return corpus.with_crew(self.crew(model), self)
        return corpus

    def start(self, model: ModelCore, corpus: Any, rows: Ids) -> Run:
        job: Job
        if isinstance(model, GloVe):
            job = GloVeJob(model, corpus, rows)
        elif isinstance(model, Word2Vec):
            job = PredictionJob(model, corpus, rows, self.exchanges)
        else:
            raise TypeError(f"a {type(model).__name__} cannot train on a cluster")
        return ClusterRun(job, corpus if isinstance(corpus, SharedFiles) else self.crew(model))


class ClusterRun(Run):
    """The model on the driver is the last good state: a new team starts from it.

    The nodes that hold files outlive the run. Any others are hired for it alone.
    """

    def __init__(self, job: Job, nodes: SharedFiles | Crew) -> None:
        self.job, self.nodes = job, nodes
        self.team: Team | None = None
        if isinstance(nodes, SharedFiles):
            nodes.is_training = True

    def prepare(self) -> None:
        self.is_taken_up = self.is_sent = False
        self.nodes.surviving(self._bring_up_to_date)
        self.size, self.unit = self.job.size, self.job.unit

    def _bring_up_to_date(self, team: Team) -> None:
        if team is not self.team:
            self.team, self.is_sent = team, False
            self.job.place(team)
        if not self.is_taken_up:
            self.job.take_up()
            self.is_taken_up = True
        if not self.is_sent:
            self.job.send()
            self.is_sent = True

    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        position, so_far, began = schedule.position, schedule.current, time.perf_counter()

        def attempt(team: Team) -> None:
            self._bring_up_to_date(team)
            try:
                schedule.current = replace(so_far)
                poll()
                self.job.run_epoch(schedule, poll)
            except BaseException:
                schedule.position, schedule.current = position, so_far
                raise

        self.nodes.surviving(attempt)
        schedule.current.seconds += time.perf_counter() - began

    def close(self) -> None:
        if isinstance(self.nodes, Crew):
            self.nodes.close()
            return
        self.nodes.is_training = False
        if self.team and self.team is self.nodes.crew.team:
            with suppress(NodeLostError):  # the next use of the corpus will find that out
                self.team.each(len(self.team), "end")
