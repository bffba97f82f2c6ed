"""deterministic=True: workers that train in rounds, and merge in a fixed order."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..training.schedule import Epoch, Report
from ..training.task import Chunk, Worker

if TYPE_CHECKING:
    from .prediction import PredictionWorker

Result = TypeVar("Result")


class Lockstep(Worker):
    """A team that takes each chunk together, as one worker of the pool.

    Each member trains its share on private copies of every row that it touches, so the shared
    rows stand still and timing cannot matter. Then each takes some of the rows, and adds all
    the members' changes to them in the members' order.
    """

    def __init__(self, team: Sequence["PredictionWorker"]) -> None:
        self.team = team
        self.threads = ThreadPoolExecutor(len(team) - 1, "fastvec-train")

    def start_epoch(self) -> None:
        for member in self.team:
            member.start_epoch()

    def train(self, chunk: Chunk) -> Report:
        size = len(self.team)
        cuts = [chunk.start + (chunk.stop - chunk.start) * i // size for i in range(size + 1)]
        alphas = np.linspace(chunk.first_alpha, chunk.last_alpha, size + 1).tolist()

        def train_share(i: int) -> Report:
            key = (chunk.key + i * 0xD1B54A32D192ED03) % 2**64
            share = chunk._replace(start=cuts[i], stop=cuts[i + 1], key=key)
            share = share._replace(first_alpha=alphas[i], last_alpha=alphas[i + 1])
            for view in self.team[i].views:
                view.pull()
            return self.team[i].train(share)

        def commit(i: int) -> None:
            for views in zip(*(member.views for member in self.team), strict=True):
                views[i].commit(views)

        total = Epoch()
        for report in self._together(train_share):
            total.add(report)
        self._together(commit)
        return Report(total.words, total.effective_words, total.loss, total.predictions)

    def _together(self, work: Callable[[int], Result]) -> list[Result]:
        others = self.threads.map(work, range(1, len(self.team)))
        return [work(0), *others]

    def close(self) -> None:
        self.threads.shutdown()
