"""The driver's side of one kind of model's training, on one team."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ..training.core import ModelCore
from ..training.schedule import Epoch, Report, Schedule
from .team import Team


class Job(ABC):
    """As `Run`, but it need not survive a lost node, nor put the schedule back after an error.
    It writes to the model's matrices only once it holds the result of a whole epoch."""

    size: int
    unit: str

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None: ...


def threads(model: ModelCore) -> Callable[[Team], list[int]]:
    """Each node's workers. A deterministic run cannot depend on where the nodes are placed."""
    workers = model.workers
    if workers == model._all_cores and not model.deterministic:
        return lambda team: team.cores
    return lambda team: [workers] * len(team)


def as_report(total: Epoch) -> Report:
    return Report(total.words, total.effective_words, total.loss, total.predictions)
