"""The nodes as the driver sees them, and how it replaces them when one is lost."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from ..training.progress import logger

ATTEMPTS = 4  # at one step, such as an epoch

Future: TypeAlias = Any
Result = TypeVar("Result")


class NodeLostError(ConnectionError, RuntimeError):
    """A node of the cluster has died or cannot be reached."""


class Team(ABC):
    """A `Node` in each of several processes. Each runs its calls one at a time, in order.

    A future that is given as an argument arrives as its value, straight from the node that made
    it. Arrays arrive read-only.
    """

    cores: list[int]
    """Each node's share of its machine."""

    def __len__(self) -> int:
        return len(self.cores)

    @abstractmethod
    def call(self, node: int, method: str, *args: Any, results: int = 1) -> Future:
        """Queues a call, such as "work.merge". For several `results` it gives a future of each."""

    @abstractmethod
    def put(self, value: Any) -> Future:
        """Stores a value once, for several nodes to fetch."""

    @abstractmethod
    def get(self, futures: Sequence[Future]) -> list[Any]:
        """Raises what a call raised, or NodeLostError."""

    @abstractmethod
    def close(self) -> None: ...

    def each(self, size: int, method: str, *args: Any) -> list[Future]:
        """The same call on the first `size` nodes."""
        return [self.call(node, method, *args) for node in range(size)]

    def all_to_all(
        self, size: int, send: str, receive: str, *args: Any
    ) -> tuple[list[Future], list[Future]]:
        """`send(*args)` returns a note and then a part for each node, and `receive(*parts)` gets
        one from each node. Returns the notes, and the results of `receive`."""
        sent = [self.call(node, send, *args, results=1 + size) for node in range(size)]
        notes, *parts = zip(*sent, strict=True)
        return list(notes), [self.call(node, receive, *parts[node]) for node in range(size)]


class Crew:
    """A team that is hired when it is first needed, and again after the loss of a node.

    `hire` is given the team that it replaces, if there was one.
    """

    def __init__(self, hire: Callable[[Team | None], Team]) -> None:
        self.hire = hire
        self.team: Team | None = None
        self.lost: Team | None = None

    def surviving(self, step: Callable[[Team], Result]) -> Result:
        """Runs `step`, from its start on a new team if need be."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                self.team = self.team or self.hire(self.lost)
                return step(self.team)
            except NodeLostError as error:
                self.lost = self.team or self.lost
                self.close()
                if attempt == ATTEMPTS:
                    raise NodeLostError(
                        f"the cluster failed {ATTEMPTS} times running. The model and its "
                        "checkpoint are as the last whole epoch left them, and training can go "
                        f"on from there. The last failure was: {error}"
                    ) from error
                logger.warning("a node was lost, so the others start this step again: %s", error)
        raise AssertionError

    def close(self) -> None:
        team, self.team = self.team, None
        if team:
            team.close()
