"""Spreads calls that release the GIL over threads. No thread outlives the call."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limiting_blas = threading.Lock()


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result, None, None]:
    """map(function, items), with at most one item more than `workers` in flight."""
    items = iter(items)
    head = list(islice(items, 2))
    if workers == 1 or len(head) < 2:
        yield from map(function, chain(head, items))
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers, "fastvec") as pool:
        for item in chain(head, items):
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def share(
    work: Callable[[Iterator[Item]], Result], items: Sequence[Item], workers: int
) -> list[Result]:
    """Calls `work` once in each thread, this one included, on one shared iterator of `items`."""
    queue = iter(list(items))  # a list's iterator hands out each item once, to any thread
    helpers = min(workers, len(items)) - 1
    if helpers < 1:
        return [work(queue)]
    with ThreadPoolExecutor(helpers, "fastvec") as pool:
        try:
            others = [pool.submit(work, queue) for _ in range(helpers)]
            return [work(queue), *(other.result() for other in others)]
        finally:
            deque(queue, 0)  # after an error or Ctrl-C, leave the others nothing to do


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """For threads that fill the cores themselves.

    The limit is the whole process's. A caller that finds it set leaves it to the one that set it,
    and never waits: in a forked child, that thread is gone.
    """
    from threadpoolctl import threadpool_limits

    if not _limiting_blas.acquire(blocking=False):
        yield
        return
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _limiting_blas.release()
