"""Runs a function in a forked copy of the test's process."""

import multiprocessing
import sys
from contextlib import contextmanager

import pytest

forking = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]


@contextmanager
def child(function):
    """The running process, which is killed when the block ends."""
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def passes_in_a_child(function):
    """Whether it neither raises nor hangs."""
    with child(function) as process:
        process.join(60)
        return process.exitcode == 0
