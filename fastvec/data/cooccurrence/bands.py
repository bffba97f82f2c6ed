"""A square sparse matrix as bands of consecutive rows, each small enough to work on in memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import paging
from ..._core.arrays import Counts, Ids
from ..._core.threads import in_order
from .storage import Budget, Joined, Store, Stored

FOLD = 4  # runs are added up once they take this many times the room of the last sum

Entries = tuple[Ids, Ids, NDArray[np.float64]]  # rows, columns and values


class Band(NamedTuple):
    """Rows from `first` on, in CSR form. A row's columns ascend, and no value is zero."""

    first: int
    starts: Stored
    columns: Stored
    values: Stored

    def arrays(self) -> tuple[Counts, Ids, NDArray[Any]]:
        return self.starts[:], self.columns[:], self.values[:]

    def rows(self) -> Counts:
        """The row of each value."""
        starts = self.starts[:]
        return np.repeat(np.arange(len(starts) - 1) + self.first, np.diff(starts))

    def diagonal_size(self) -> int:
        """How many rows of a triangle end on the diagonal."""
        starts = self.starts[:]
        filled = np.flatnonzero(np.diff(starts))
        return int(np.count_nonzero(self.columns[:][starts[filled + 1] - 1] == self.first + filled))

    def checked(self, size: int, triangle: bool) -> "Band":
        """Raises unless the band is what the kernels take on trust."""
        rows, (_, columns, values) = self.rows(), self.arrays()
        if not (
            rows.shape == columns.shape == values.shape
            and np.all((columns >= 0) & (columns <= (rows if triangle else size - 1)))
            and np.all(np.diff(rows * size + columns) > 0)
            and np.all(np.isfinite(values) & (values > 0))
        ):
            raise ValueError(f"the rows from {self.first:,} on are not valid counts")
        return self

    def kept_in(self, store: Store) -> "Band":
        starts, columns, values = self.arrays()
        return Band(self.first, store.keep(starts), store.keep(columns), store.keep(values))


def look_up(bands: Sequence[Band], row: int, column: int) -> float:
    band = bands[bisect_right(bands, row, key=lambda band: band.first) - 1]
    start, stop = band.starts[row - band.first : row - band.first + 2].tolist()
    columns = band.columns[start:stop]
    at = int(np.searchsorted(columns, column))
    if at == len(columns) or columns[at] != column:
        return 0.0
    return float(band.values[start + at : start + at + 1][0])


def cut(sizes: NDArray[Any], most: float) -> list[tuple[int, int]]:
    """Ranges of rows whose sizes add up to `most` or less, or else that are a single row."""
    ends = np.concatenate([[0], np.cumsum(sizes)])
    edges = [0]
    while edges[-1] < len(sizes):
        stop = int(np.searchsorted(ends, ends[edges[-1]] + most, "right")) - 1
        edges.append(max(stop, edges[-1] + 1))
    return list(pairwise(edges))


def split(
    starts: NDArray[Any], columns: Stored, values: Stored, ranges: Iterable[tuple[int, int]]
) -> Iterator[Band]:
    """Copies the arrays of a CSR matrix into bands."""
    for first, stop in ranges:
        part = slice(int(starts[first]), int(starts[stop]))
        own = starts[first : stop + 1].astype(np.int64) - part.start
        yield Band(first, own, columns[part].astype(np.int32), values[part].astype(np.float64))
        for array in (columns, values):
            paging.release(array, part.start, part.stop)


def join(bands: Sequence[Band]) -> tuple[Counts, Joined, Joined]:
    """The bands as the (starts, columns, values) of one CSR matrix."""
    starts = np.concatenate([[0], *(np.diff(band.starts[:]) for band in bands)]).cumsum()
    return starts, Joined([band.columns for band in bands]), Joined([band.values for band in bands])


def keep(bands: Iterable[Band], budget: Budget) -> list[Band]:
    with Store(budget.share, budget.temp_dir) as store:
        return [band.kept_in(store) for band in bands]


def add_up(
    runs: Iterable[Iterable[Band]], size: int, scale: float | None, budget: Budget
) -> list[Band]:
    """The sum of matrices that are cut into the same bands, divided by `scale` if given."""
    from scipy.sparse import csr_array

    def total(parts: Sequence[Band]) -> Any:
        if len(parts) > 1:
            return total(parts[: len(parts) // 2]) + total(parts[len(parts) // 2 :])
        starts, columns, values = parts[0].arrays()
        return csr_array((values, columns, starts), (len(starts) - 1, size))

    def merged(
        kept: list[list[Band]], divisor: float | None
    ) -> AbstractContextManager[Iterator[Band]]:
        def band(parts: Sequence[Band]) -> Band:
            matrix = total(parts)
            starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
            values = matrix.data / divisor if divisor else matrix.data
            return Band(parts[0].first, starts, columns, values)

        return closing(in_order(band, zip(*kept, strict=True), budget.workers))

    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(budget.share, budget.temp_dir)))
        kept: list[list[Band]] = []
        most = FOLD * budget.share
        for run in runs:
            # Without this the file would grow with the corpus, where the matrix hardly does.
            if store.size > most and len(kept) >= FOLD:
                with closing(store), merged(kept, None) as bands:
                    store = stack.enter_context(closing(Store(0, budget.temp_dir)))
                    kept = [[band.kept_in(store) for band in bands]]
                most = FOLD * max(store.size, budget.share)
            kept.append([band.kept_in(store) for band in run])
        with merged(kept, scale) as bands:
            return keep(bands, budget)


def from_entries(entries: Callable[[], Iterable[Entries]], size: int, budget: Budget) -> list[Band]:
    """Sorts entries that come in any order, and adds up those of one place. It reads them twice."""
    from scipy.sparse import csr_array

    sizes = np.zeros(size, np.int64)
    for rows, _, _ in entries():
        np.add.at(sizes, rows, 1)
    ranges = cut(sizes, budget.band_pairs)

    def run(rows: Ids, columns: Ids, values: NDArray[np.float64]) -> Iterator[Band]:
        matrix = csr_array((values, (rows, columns)), (size, size))
        matrix.eliminate_zeros()
        return split(matrix.indptr, matrix.indices, matrix.data, ranges)

    return add_up(starmap(run, entries()), size, 1.0, budget)


def renumber(
    bands: Sequence[Band], places: Ids, size: int, triangle: bool, budget: Budget
) -> list[Band]:
    """Moves row and column i to places[i], or drops them where that is -1."""

    def entries() -> Iterator[Entries]:
        for band in bands:
            rows, columns = places[band.rows()], places[band.columns[:]]
            if triangle:
                rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
            known = (rows >= 0) & (columns >= 0)
            yield rows[known], columns[known], band.values[:][known]

    return from_entries(entries, size, budget)
