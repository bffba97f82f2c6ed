"""Checks of settings. Each returns the value as a plain Python number, or says what is wrong."""

import math
import operator
from numbers import Real
from typing import Any

import numpy as np

MAX_WINDOW = 1_000_000_000


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name}={value!r}: give a whole number")
    if not least <= value <= most:
        limit = f"of at least {least}" if value < least else f"of at most {most:,}"
        raise ValueError(f"{name}={value}: give a whole number {limit}")
    return operator.index(value)


def number(name: str, value: Any, least: float = -math.inf) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name}={value!r}: give a number")
    if not math.isfinite(value) or float(value) < least:
        limit = f" of at least {least}" if math.isfinite(least) else ""
        raise ValueError(f"{name}={value}: give a finite number{limit}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name}={value!r}: give 0 or 1, or False or True")
    return bool(value)
