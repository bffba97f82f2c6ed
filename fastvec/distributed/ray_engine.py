"""The engine that users name. This is the only module that knows of Ray."""

import os
import re
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .._core import checks
from .cluster import Cluster
from .node import Node
from .team import Future, NodeLostError, Team

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "training on a cluster needs Ray: pip install ray", name="ray"
    ) from error

MAX_NODES = 1024
CONNECT_SECONDS = 10
HOST_AND_PORT = re.compile(r"\[?([^/]+?)\]?:(\d+)")


@dataclass(frozen=True)
class Ray(Cluster):
    """Trains on a Ray cluster: `Word2Vec(files, engine=Ray(nodes=4)).train()`.

    Args:
        nodes: the processes that train, dealt in turn to the machines that have CPUs. The
            default is one on each.
        address: the cluster to join, as `ray.init` takes it. By default that is the one that
            RAY_ADDRESS names or that runs on this machine, and otherwise a new local one. A
            process that has already called `ray.init` stays on its cluster.
        exchanges: how often in an epoch word2vec's and fastText's nodes merge the frequent rows.
            The default is 32 for skip-gram and 64 for CBOW, or more on a large corpus.
    """

    nodes: int | None = None
    address: str | None = None
    exchanges: int | None = None

    def __post_init__(self) -> None:
        if self.nodes is not None:
            checks.whole("nodes", self.nodes, 1, MAX_NODES)
        if self.exchanges is not None:
            checks.whole("exchanges", self.exchanges, 1)
        if not isinstance(self.address, str | None):
            raise TypeError(f'address={self.address!r:.60}: give "host:port" or "auto"')

    def hire(self, lost: Team | None, same_size: bool) -> Team:
        if not ray.is_initialized():
            self._connect()
        with _plain_errors():
            described = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        cpus = {node["NodeID"]: node["Resources"].get("CPU", 0) for node in described}
        machines = sorted(filter(cpus.get, cpus), key=cpus.__getitem__, reverse=True)
        if not machines:
            raise NodeLostError(f"none of the cluster's {len(cpus)} live machines has a CPU")
        size = self.nodes or len(machines)
        if isinstance(lost, RayTeam):
            # Two nodes on one machine would hold up all the others, which have one each.
            had_own = len(set(lost.places)) == len(lost)
            size = min(size, len(machines)) if had_own and not same_size else len(lost)
        return RayTeam([machines[node % len(machines)] for node in range(size)], cpus)

    def _connect(self) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        named = self.address not in (None, "auto")
        address = self.address if named else os.environ.get("RAY_ADDRESS") or self.address
        try:
            _require_listener(address)
            ray.init(address, include_dashboard=False)
        except ConnectionError as error:  # Ray's own advice names a flag of its own command
            raise ConnectionError(
                f"no Ray cluster answers at address={address!r}: give the host:port that "
                "`ray start --head` prints, or address='local' to start one here"
            ) from error
        except RuntimeError as error:  # such as another version of Ray on the cluster
            raise ConnectionError(f"cannot use Ray at address={address!r}: {error}") from error


class RayTeam(Team):
    """Ray ends the actors when their handles are dropped, so a team lives as long as its model."""

    def __init__(self, places: list[str], cpus: dict[str, float]) -> None:
        self.places, self.session, tenants = places, _session(), Counter(places)
        self.cores = [max(int(cpus[place] // tenants[place]), 1) for place in places]
        # They reserve no CPUs: a finished model still holds its corpus, and would block the next.
        # Ray places such an actor at random, unless its machine is a hard condition.
        actor: Any = ray.remote(num_cpus=0)(Node)
        pins = (NodeAffinitySchedulingStrategy(place, soft=False) for place in places)
        self.actors = [actor.options(scheduling_strategy=pin).remote() for pin in pins]

    def call(self, node: int, method: str, *args: Any, results: int = 1) -> Future:
        with self._connected():
            return self.actors[node].call.options(num_returns=results).remote(method, *args)

    def put(self, value: Any) -> Future:
        with self._connected():
            return ray.put(value)

    def get(self, futures: Sequence[Future]) -> list[Any]:
        with self._connected():
            return ray.get(list(futures))

    def close(self) -> None:
        actors, self.actors = self.actors, []
        for actor in actors if self.session == _session() else ():
            ray.kill(actor)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self.session != _session():
            raise NodeLostError("Ray has been shut down since these nodes started")
        with _plain_errors():
            yield


def _require_listener(address: str | None) -> None:
    """`ray.init` would retry a mistyped host:port for minutes, and ignore Ctrl-C meanwhile."""
    if match := HOST_AND_PORT.fullmatch(address or ""):
        host, port = match.groups()
        if host in ("localhost", "127.0.0.1", "::1"):  # as Ray reads these
            host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        try:
            socket.create_connection((host, int(port)), CONNECT_SECONDS).close()
        except OSError as error:
            raise ConnectionError(str(error)) from error


def _session() -> tuple[str, str] | None:
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """An error on a node is raised as itself. Any failure of Ray's own is the loss of a node."""
    try:
        yield
    except RayError as error:
        cause: BaseException = error
        while isinstance(cause, RayTaskError):
            cause = cause.cause
        if isinstance(cause, RayError):
            raise NodeLostError(str(cause)) from error
        raise cause from error
