"""How many negatives the targets of one step share, and how much each then weighs."""

import math
import os
from typing import NamedTuple

import numpy as np

from .._core.arrays import Floats, Ids, padded

E = lambda k, d: type(d)(os.environ.get(k, d))
GROUP = 8


class Plan(NamedTuple):
    """Row n of each table describes a step with n targets."""

    sizes: Ids  # (rows in all, fresh negatives)
    labels: Floats
    weights: Floats
    spread: int


def plan(negative: int, most_targets: int) -> Plan:
    targets = np.arange(min(most_targets, E("G", 12)) + 1)
    needed = np.maximum(np.ceil(targets * negative / E("W", 2.5)), negative)
    rows = np.ceil((targets + needed) / GROUP) * GROUP
    shared = rows - targets
    fresh = np.maximum(np.round(shared / E("R", 8.0)), 1)
    column = np.arange(padded(int(rows.max())))
    labels = column < targets[:, None]
    weights = np.where(labels, 1, (targets * negative / shared)[:, None]) * (column < rows[:, None])
    return Plan(
        np.column_stack([rows, fresh]).astype(np.int32),
        labels.astype(np.float32),
        weights.astype(np.float32),
        E("S", 1),
    )
