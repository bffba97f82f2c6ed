"""What some tests need and some machines lack. Those tests are skipped there, and the rest run."""

import os
from importlib import import_module
from importlib.util import find_spec

import pytest


def require(present, what):
    """Skips the test without `what`, or fails it with FASTVEC_TEST_OPTIONAL=required."""
    if not present:
        stop = pytest.fail if os.environ.get("FASTVEC_TEST_OPTIONAL") == "required" else pytest.skip
        stop(f"{what} is not installed")


class Peer:
    """A module of gensim's, imported on first use: it cannot be installed on every Python."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith(("_", "pytest")):  # pytest looks for fixtures and marks
            raise AttributeError(attribute)
        require(find_spec("gensim"), "gensim")
        return getattr(import_module(self._name), attribute)


gensim = Peer("gensim")


def datapath(name):
    """The path of a sample file in gensim's wheel."""
    return Peer("gensim.test.utils").datapath(name)
