"""Runs one job in a fresh process and reports its wall time and peak memory (Linux)."""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

CACHE = Path(__file__).parent / ".cache"


@dataclass
class Measurement:
    seconds: float = 0.0
    peak_mb: float = 0.0
    result: Any = None


_current = Measurement()


def memory_mb(field: str = "VmHWM") -> float:
    """This process's peak (VmHWM) or present (VmRSS) resident memory.

    ru_maxrss will not do: it survives exec, so it can be the parent's peak.
    """
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


@contextmanager
def stopwatch() -> Iterator[None]:
    """Marks the part of a job that counts: imports come before it, scoring after it."""
    start = time.perf_counter()
    yield
    _current.seconds += time.perf_counter() - start
    programs_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    _current.peak_mb = max(memory_mb(), programs_mb)


def _run(job: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Measurement:
    _current.result = job(*args, **kwargs)
    return _current


def measure(
    job: Callable[..., Any], *args: Any, env: Mapping[str, str] | None = None, **kwargs: Any
) -> Measurement:
    """Calls `job`, a module-level function that uses `stopwatch`, in a new interpreter."""
    with patch.dict(os.environ, env or {}):
        # These pin OpenBLAS to an older, slower kernel, which would handicap the peers.
        os.environ.pop("OPENBLAS_CORETYPE", None)
        os.environ.pop("OPENBLAS_L2_SIZE", None)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_run, job, args, kwargs).result()


def print_row(*cells: object) -> None:
    """Prints a row of a Markdown table at once, since a table can take an hour to fill."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
