"""Exact cosine search over a matrix of any float type, in bounded memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.arrays import Counts, Floats
from .._core.machine import require_memory, usable_cores
from .._core.targets import kernel
from .._core.threads import share, single_threaded_blas

Matrix = NDArray[Any]

PASS_NUMBERS = 1 << 20  # of the matrix, in one step of a single query's pass
THREAD_NUMBERS = 1 << 21  # a pass over this many takes a few times as long as starting a thread
BLOCK_SCORES = 1 << 21  # in one matrix product: they are scanned while still in the cache
BLOCK_QUERIES = 2048
EVERY_QUERY = -1


def floats(array: ArrayLike) -> Floats:
    """As C-contiguous float32, without a copy if it is that already."""
    if isinstance(array, np.ndarray) and array.dtype == np.float16:
        out = np.empty(array.shape, np.float32)
        kernel().widen(array.ravel().view(np.uint16), out.ravel())
        return out
    return np.ascontiguousarray(array, np.float32)


def unit(array: ArrayLike) -> Floats:
    """A vector, or each row of a matrix, at length 1. Zero or not finite gives zeros."""
    rows = floats(array)
    out = np.empty(rows.shape, np.float32)
    if rows.size:
        kernel().normalize(rows.reshape(-1, rows.shape[-1]), out.reshape(-1, rows.shape[-1]))
    return out


def cosine(x: Matrix, y: Matrix) -> np.float32:
    x, y = x.astype(np.float64), y.astype(np.float64)
    squares = float(x.dot(x)) * float(y.dot(y))
    return np.float32(x.dot(y) / math.sqrt(squares) if 0 < squares < math.inf else 0)


def cosines(matrix: Matrix, query: ArrayLike, rows: Counts | None = None) -> Floats:
    """The cosine of `query` with every row, or with `rows`, in one pass over them."""
    direction = unit(query)
    if direction.shape != matrix.shape[1:]:
        raise ValueError(
            f"the vector has the shape {np.shape(query)}, and these have {matrix.shape[1]} numbers"
        )
    out = np.empty(len(matrix if rows is None else rows), np.float32)
    step = max(1, PASS_NUMBERS // matrix.shape[1])
    run = kernel().cosines

    def work(starts: Iterator[int]) -> None:
        scratch = np.empty(min(step, len(out)), np.float32)
        for start in starts:
            part = slice(start, start + step)
            run(floats(matrix[part if rows is None else rows[part]]), direction, out[part], scratch)

    # Starting t threads costs t and saves all but 1/t of the pass: the best t is a square root.
    worthwhile = math.isqrt(2 * len(out) * matrix.shape[1] // THREAD_NUMBERS)
    share(work, range(0, len(out), step), min(worthwhile, usable_cores()) if worthwhile > 1 else 1)
    return out


def skip_list(queries: ArrayLike, rows: ArrayLike) -> Counts:
    """The (query, row) pairs that are never answers, in the form that the kernel searches."""
    return np.sort(np.asarray(queries, np.int64) * (1 << 40) + np.asarray(rows, np.int64), None)


def top(scores: Floats, rows: Counts, k: int, skip: Counts) -> tuple[list[int], list[float]]:
    """The best k of `rows`, which rise, by their `scores`. Of two that tie, the earlier wins."""
    if k < 1 or not len(rows):
        return [], []
    heaps = _Heaps(1, min(k, len(rows)), skip)
    heaps.leaders.offer(scores[None], rows)
    best, values = heaps.rows[0], heaps.scores[0]
    order = np.lexsort((best, -values))[: np.count_nonzero(best + 1)]
    return best[order].tolist(), values[order].tolist()


def nearest(
    matrix: Matrix, rows: Counts, queries: Floats, k: int, skip: Counts
) -> tuple[Counts, Floats]:
    """For each unit query, the k of `rows` with the highest cosines; -1 and -inf fill any gap."""
    k = min(k, len(rows))
    if len(queries) * k > BLOCK_SCORES:
        require_memory(12 * len(queries) * k, "The result", "lower topn, or ask in parts")
    best, values = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    if not best.size:
        return best, values
    parts = -(-len(queries) // max(1, min(BLOCK_QUERIES, BLOCK_SCORES // k)))
    step = -(-len(queries) // parts)
    shared = skip[: np.searchsorted(skip, 0)]
    for start in range(0, len(queries), step):
        low, high = np.searchsorted(skip, [start << 40, (start + step) << 40])
        part_skip = np.concatenate([shared, skip[low:high] - (start << 40)])
        part = slice(start, start + step)
        best[part], values[part] = _scan(
            matrix,
            rows,
            queries[part],
            (len(queries[part]), k, part_skip),
            lambda leaders, scores, block: leaders.offer(scores, block),
        )
    return best, values


def nearest_analogies(
    matrix: Matrix, rows: Counts, triples: Counts, k: int, multiply: bool
) -> Counts:
    """The k best answers to each "a is to b as c is to ?", by 3CosAdd or else 3CosMul.

    Both are functions of the cosines of a, b and c, and a test set has far fewer words than
    questions, so the matrix product is taken for the words.
    """
    words, places = np.unique(triples, return_inverse=True)
    if len(words) > BLOCK_QUERIES:
        halves = np.array_split(triples, 2)
        return np.vstack([nearest_analogies(matrix, rows, half, k, multiply) for half in halves])
    terms = np.ascontiguousarray(places.reshape(triples.shape), np.int64)

    def offer(leaders: Any, scores: Floats, block: Counts) -> None:
        leaders.offer_analogies(scores, block, terms, multiply, np.empty(len(block), np.float32))

    skip = skip_list(np.arange(len(triples))[:, None], triples)
    return _scan(matrix, rows, unit(matrix[words]), (len(triples), k, skip), offer)[0]


class _Heaps:
    def __init__(self, queries: int, k: int, skip: Counts) -> None:
        self.scores = np.full((queries, k), -np.inf, np.float32)
        self.rows = np.full((queries, k), -1, np.int64)
        self.leaders = kernel().Leaders(self.scores, self.rows, skip)


def _merged(heaps: Sequence[_Heaps]) -> tuple[Counts, Floats]:
    scores = np.concatenate([each.scores for each in heaps], axis=1)
    rows = np.concatenate([each.rows for each in heaps], axis=1)
    order = np.lexsort((rows, -scores))[:, : heaps[0].rows.shape[1]]
    queries = np.arange(len(rows))[:, None]
    return rows[queries, order], scores[queries, order]


def _scan(
    matrix: Matrix,
    rows: Counts,
    queries: Floats,
    heaps: tuple[int, int, Counts],
    offer: Callable[[Any, Floats, Counts], None],
) -> tuple[Counts, Floats]:
    """Offers the cosines of `queries` with each block of `rows` to a thread's own heaps."""
    step = max(1, BLOCK_SCORES // max(len(queries), 4 * matrix.shape[1]))

    def work(starts: Iterator[int]) -> _Heaps:
        mine = _Heaps(*heaps)
        buffer = np.empty(len(queries) * min(step, len(rows)), np.float32)
        for start in starts:
            block = rows[start : start + step]
            is_run = block[-1] - block[0] == len(block) - 1
            units = unit(matrix[block[0] : block[-1] + 1] if is_run else matrix[block])
            scores = buffer[: len(queries) * len(block)].reshape(len(queries), len(block))
            offer(mine.leaders, np.matmul(queries, units.T, out=scores), block)
        return mine

    starts = range(0, len(rows), step)
    if len(starts) < 8:
        return _merged([work(iter(starts))])
    with single_threaded_blas():  # our threads each call it, so the work in between is parallel too
        return _merged(share(work, starts, usable_cores()))
