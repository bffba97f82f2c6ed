"""The driver's side of one kind of model's training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..training.core import ModelCore
from ..training.schedule import Epoch, Report, Schedule
from .team import Team

Items = TypeVar("Items", range, list[Any], NDArray[Any])


class Job(ABC):
    """`ClusterRun` calls these in order, and each again when it is out of date."""

    size: int
    unit: str

    @abstractmethod
    def place(self, team: Team) -> None:
        """Gives a new team its data."""

    @abstractmethod
    def take_up(self) -> None:
        """As `Run.prepare`. It is not repeated for a new team, since `wv` may be stale by then."""

    @abstractmethod
    def send(self) -> None:
        """Readies the nodes to train the matrices as they now are."""

    @abstractmethod
    def run_epoch(self, schedule: Schedule, poll: Callable[[], None]) -> None:
        """It writes to the model's matrices only once it holds the result of the whole epoch."""


def threads(model: ModelCore) -> Callable[[Team], list[int]]:
    """Each node's workers. A deterministic run cannot depend on where the nodes are placed."""
    workers = model.workers
    if workers == model._all_cores and not model.deterministic:
        return lambda team: team.cores
    return lambda team: [workers] * len(team)


def limits(model: ModelCore) -> dict[str, Any]:
    """Each node's `memory` and `temp_dir`. It has its own home, but not our working folder."""
    folder = model.temp_dir
    if folder is not None and not str(folder).startswith("~"):
        folder = str(Path(folder).absolute())
    return {"memory": model.memory, "temp_dir": folder}


def dealt(items: Items, node: int, nodes: int) -> Items:
    """A node's run of the items. There are none for a node past the last."""
    return items[len(items) * node // nodes : len(items) * (node + 1) // nodes]


def as_report(total: Epoch) -> Report:
    return Report(total.words, total.effective_words, total.loss, total.predictions)
