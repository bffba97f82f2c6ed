"""Holds BLAS to one thread while fastvec's own threads fill the cores."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# The limit is the whole process's, so the first caller sets it and the last one lifts it.
_lock = threading.Lock()
_callers: dict[object, int] = {}  # each one's thread
_limit = ExitStack()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    caller = object()
    try:
        with _lock:
            if not _callers:
                _limit.enter_context(threadpool_limits(1, "blas"))
            _callers[caller] = threading.get_ident()
        yield
    finally:
        with _lock:
            _callers.pop(caller, None)
            if not _callers:
                _limit.close()


def _forget_other_threads() -> None:
    """A forked child has none of them. Its next caller lifts their limit."""
    global _lock, _callers
    _lock = threading.Lock()
    _callers = {key: thread for key, thread in _callers.items() if thread == threading.get_ident()}


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_other_threads)
