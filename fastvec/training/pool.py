"""Runs a schedule's epochs on a pool of threads."""

import struct
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from hashlib import blake2b
from typing import Self

from .._core.threads import single_threaded_blas
from .schedule import Epoch, Schedule
from .task import Chunk, Task, Worker

POLL_SECONDS = 0.1


def epoch_keys(seed: int, epoch: int, start: int) -> tuple[int, int]:
    """The random streams of an epoch, and of its chunk at `start`."""
    texts = (f"{seed} {epoch}", f"{seed} {epoch} {start}")
    first, second = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return struct.unpack("<QQ", first + second)


def chunk_at(task: Task, start: int, schedule: Schedule, seed: int, number: int) -> Chunk:
    stop = min(start + task.chunk_size, task.size)
    alphas = schedule.alpha(start / task.size), schedule.alpha(stop / task.size)
    return Chunk(start, stop, *alphas, *epoch_keys(seed, number, start), schedule.top)


class Pool:
    """A task's workers, each with a thread, for as many epochs as it stays open."""

    def __init__(self, task: Task, workers: int) -> None:
        self.task, self.team = task, task.workers(workers)
        self.lock, self.stopping = threading.Condition(), threading.Event()
        self.busy = 0  # workers

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for worker in self.team:
                stack.callback(worker.close)
            self.threads = stack.enter_context(ThreadPoolExecutor(len(self.team), "fastvec-train"))
            stack.callback(self._stop)
            self.closing = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self.closing.close()

    def _stop(self) -> None:
        """The executor alone would miss a thread that it was starting when Ctrl-C came."""
        self.stopping.set()
        with self.lock:
            self.lock.wait_for(lambda: not self.busy)

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self.lock:
            self.busy += 1
        try:
            yield
        finally:
            with self.lock:
                self.busy -= 1
                self.lock.notify_all()

    def run_epoch(
        self, schedule: Schedule, seed: int, number: int, poll: Callable[[], None]
    ) -> None:
        """Trains what is left of the schedule's current epoch, the model's `number`th.

        No chunk is abandoned, so after Ctrl-C the schedule says exactly what has been done.
        """

        def chunks() -> Iterator[Chunk]:
            for start in range(schedule.position, self.task.size, self.task.chunk_size):
                chunk = chunk_at(self.task, start, schedule, seed, number)
                schedule.position = chunk.stop
                yield chunk

        self.run(chunks(), schedule.current, poll)

    def run(
        self, chunks: Iterator[Chunk], total: Epoch, poll: Callable[[], None] = lambda: None
    ) -> None:
        """Hands the chunks out in order, and adds what they report to `total`.

        `poll` is called on this thread while the workers run. After an error they have all
        stopped, and the pool can only be closed.
        """

        def next_chunk() -> tuple[Chunk, AbstractContextManager[None]] | None:
            with self.lock:
                chunk = None if self.stopping.is_set() else next(chunks, None)
                return chunk and (chunk, self.task.reserve(chunk))

        @self._working()
        def work(worker: Worker) -> None:
            worker.start_epoch()
            while reserved := next_chunk():
                chunk, turn = reserved
                with turn:
                    report = worker.train(chunk)
                with self.lock:
                    total.add(report)

        poll()
        began = time.perf_counter()
        # The workers already fill the cores.
        with single_threaded_blas() if self.task.uses_blas else nullcontext():
            try:
                running = {self.threads.submit(work, worker) for worker in self.team}
                while running:
                    ended, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    poll()
            except BaseException:
                self._stop()
                raise
            finally:
                total.seconds += time.perf_counter() - began
