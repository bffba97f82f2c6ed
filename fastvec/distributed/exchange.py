"""How word2vec's and fastText's nodes keep their copies of the matrices in step.

Every node holds the whole model and trains its own run of the corpus, in rounds. After a round,
each sends its changes to the rows that are due. Those rows are dealt out among the nodes, each of
which merges its part and sends that to all. Meanwhile the next round trains.

A row's work is its load (the scores that it takes part in) times the learning rate. It is due
once it has had enough work, so frequent rows go every round and rare ones once an epoch.

The merge is the threads' (training/replicas.py), made smooth and finer. In a direction where the
rows that it meets have the mean square e, work w takes a row the share 1 - exp(-s) of the way to
where it settles, with s = SLOPE * e * w. n nodes that each did w / n have together gone
n * (1 - exp(-s / n)) of the way, so the sum of their changes is scaled by the ratio of the two:
it stays a sum for little work, and becomes a mean for much. n is measured from the sizes of the
changes, so a word that only one node has seen is not damped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import changes
from .._core.arrays import Floats, Ids

SLOPE = 0.2  # the sigmoid's, on average. At 0.1 the frequent rows of 8 nodes oscillate
DUE_WORK = 2.0  # for each target of a window: about 7 occurrences of a word, at the defaults
# However large the corpus, no more words than this go every round, and the others in proportion to
# their load. So the traffic follows the model's size.
EVERY_ROUND, EVERY_ROUND_SHARE = 4096, 1 / 64
AXES = 8  # the steepest directions are treated alone, and the next stands for the rest
REST = 0.6  # most directions are flatter than that one
ITERATIONS = 3


class Plan(NamedTuple):
    """All nodes take one node's, since they must agree on which rows are due."""

    loads: dict[str, NDArray[np.float64]]
    """For each matrix's rows, the weight of the scores that they take part in over an epoch."""
    targets: float
    """Of a window."""

    def enough_work(self, longest: float) -> float:
        """`longest` is the most that a round adds to the clock."""
        words = self.loads["inputs"]
        rank = max(EVERY_ROUND, int(len(words) * EVERY_ROUND_SHARE))
        hot_load = -np.partition(-words, rank)[rank] if rank < len(words) else 0.0
        return max(DUE_WORK * self.targets, float(hot_load) * longest)


class Curvature(NamedTuple):
    """The eigenvectors of the mean of x x^T, over a sample of the rows x that a matrix meets."""

    axes: Floats  # columns
    values: Floats  # one for each axis, and then one for every other direction

    @classmethod
    def of(cls, sample: Floats) -> "Curvature":
        basis = np.random.default_rng(0).standard_normal((sample.shape[1], AXES + 1), np.float32)
        for _ in range(ITERATIONS):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
        along = sample @ basis
        values, turn = np.linalg.eigh(along.T @ along / len(sample))  # ascending
        return cls(basis @ turn, np.append(values, REST * values[0]))


def merged(parts: Sequence[Floats], work: NDArray[np.float64], curvature: Curvature) -> Floats:
    """One change to each row, from each node's."""
    total, lengths = np.zeros(parts[0].shape, np.float32), np.zeros((len(parts[0]), 2))
    for own in parts:
        changes.add(total, lengths, own)
    nodes = np.maximum(lengths[:, :1] ** 2 / (lengths[:, 1:] + 1e-300), 1).astype(np.float32)
    settled = np.maximum(SLOPE * work.astype(np.float32)[:, None] * curvature.values, 1e-6)
    scales = np.expm1(-settled) / (nodes * np.expm1(-settled / nodes))
    along = (total @ curvature.axes) * (scales[:, :-1] - scales[:, -1:])
    total *= scales[:, -1:]
    total += along @ curvature.axes.T
    return total


class Copy:
    """A node's copy of one matrix. `agreed` is the same on every node, bit for bit, and `matrix`
    is that plus the node's own changes that have not been merged yet."""

    def __init__(self, matrix: Floats, dim: int, loads: NDArray[np.float64]) -> None:
        self.matrix, self.agreed, self.loads = matrix, matrix[:, :dim].copy(), loads
        self.sent_at = np.zeros(len(loads))

    def due(self, clock: float, enough: float, everything: bool) -> tuple[Ids, NDArray[np.float64]]:
        """The rows to send now, and their work. `clock` is the epoch's summed learning rate.

        Every node must find the same rows, so this takes only operations that round one way.
        """
        work = self.loads * (clock - self.sent_at)
        rows = np.flatnonzero((work >= enough) | everything).astype(np.int32)
        self.sent_at[rows] = 0 if everything else clock
        return rows, work[rows]

    def take(self, rows: Ids) -> Floats:
        """This node's changes to the rows."""
        return changes.take(self.matrix, self.agreed, rows)

    def settle(self, rows: Ids, sent: Floats, merged: Floats) -> None:
        """Replaces the changes that this node sent by everyone's."""
        changes.settle(self.matrix, self.agreed, rows, sent, merged)

    def drop_rounding(self) -> None:
        """Once all is merged: so that going on from a checkpoint gives the same bytes."""
        self.matrix[:, : self.agreed.shape[1]] = self.agreed
