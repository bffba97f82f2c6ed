"""Runs a schedule's epochs on a pool of threads."""

import struct
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from hashlib import blake2b

from threadpoolctl import threadpool_limits

from .schedule import Epoch, Schedule
from .task import Chunk, Task, Worker

POLL_SECONDS = 0.1


def epoch_keys(seed: int, epoch: int, start: int) -> tuple[int, int]:
    """The random streams of an epoch, and of its chunk at `start`."""
    texts = (f"{seed} {epoch}", f"{seed} {epoch} {start}")
    first, second = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return struct.unpack("<QQ", first + second)


def run_epochs(
    task: Task,
    schedule: Schedule,
    workers: int,
    seed: int,
    history: list[Epoch],
    poll: Callable[[], None],
) -> Generator[Epoch, None, None]:
    """Trains what is left of the schedule, and yields each epoch once it is in `history`.

    Chunks are handed out in order and none is abandoned, so after Ctrl-C the schedule says
    exactly what has been done. `poll` is called on this thread while the workers run.
    """
    team = task.workers(workers)
    lock = threading.Lock()
    stopping = threading.Event()

    def next_chunk() -> tuple[Chunk, AbstractContextManager[None]] | None:
        with lock:
            start = schedule.position
            if stopping.is_set() or start >= task.size:
                return None
            stop = schedule.position = min(start + task.chunk_size, task.size)
            alphas = schedule.alpha(start / task.size), schedule.alpha(stop / task.size)
            chunk = Chunk(start, stop, *alphas, *epoch_keys(seed, len(history), start), schedule.top)
            return chunk, task.reserve(chunk)

    def work(worker: Worker) -> None:
        worker.start_epoch()
        while reserved := next_chunk():
            chunk, turn = reserved
            with turn:
                report = worker.train(chunk)
            with lock:
                schedule.current.add(report)

    with ExitStack() as stack:
        if task.uses_blas:  # the workers already fill the cores
            stack.enter_context(threadpool_limits(1, "blas"))
        pool = stack.enter_context(ThreadPoolExecutor(len(team), "fastvec-train"))
        stack.callback(stopping.set)
        while not schedule.finished:
            began = time.perf_counter()
            try:
                running = {pool.submit(work, worker) for worker in team}
                while running:
                    ended, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    poll()
            finally:
                schedule.current.seconds += time.perf_counter() - began
            history.append(schedule.next_epoch())
            yield history[-1]
