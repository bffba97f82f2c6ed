"""The public class: a co-occurrence matrix, looked up by key."""

import math
import os
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._core import checks
from ..._core.arrays import Ids
from ..._core.machine import require_memory
from ..corpus import Corpus, Source
from ..encoding import Key
from ..formats import native
from ..formats.files import File, reading
from ..preprocess import Preprocess, saved_name
from ..spelling import UnknownKeyError
from ..vocabulary import Selection, Vocabulary
from . import bands, counting, stanford
from .bands import Band
from .storage import Budget, Folder

SCIPY_BYTES_PER_PAIR = 32  # while a whole matrix is put together


class Cooccurrence:
    """The matrix X of how often each key j occurs near each key i: `counts[i, j]`.

    Tokens outside the vocabulary are removed before windowing, and no window passes the end of
    a sentence. The counts do not depend on `memory` or `workers`.

    Args:
        corpus: a path, an iterable of token sequences, a 2-D integer array or a `Corpus`.
        window: the farthest that two tokens of a pair lie apart.
        symmetric: count j on both sides of i. If False, count only the j that follow i.
        distance_weighting: a pair at distance d adds 1/d. If False, it adds 1.
        min_count: tokens that occur less often are left out.
        max_final_vocab: keep only this many of the most frequent tokens.
        memory: bytes for the corpus's ids, the counts and their making. The rest goes to a
            temporary file. The default is half of the free memory.
        temp_dir: the folder for that file. The default is the system's.
        preprocess, encoding, workers: see `Corpus`.
    """

    vocab: Vocabulary
    """The keys, in the order of the rows and of the columns."""
    symmetric: bool
    """Whether X is known to be symmetric. Then `bands` hold only the columns j <= i."""
    bands: list[Band]
    # These are None for counts that another program made.
    window: int | None = None
    distance_weighting: bool | None = None
    preprocess: Preprocess = None

    def __init__(
        self,
        corpus: Source,
        *,
        window: int = 10,
        symmetric: bool = True,
        distance_weighting: bool = True,
        min_count: int = 5,
        max_final_vocab: int | None = None,
        memory: float | None = None,
        temp_dir: Folder = None,
        preprocess: Preprocess = None,
        encoding: str = "utf-8",
        workers: int | None = None,
    ) -> None:
        window = checks.whole("window", window, 1, checks.MAX_WINDOW)
        symmetric = checks.flag("symmetric", symmetric)
        distance_weighting = checks.flag("distance_weighting", distance_weighting)
        min_count = checks.whole("min_count", min_count, 0)
        if max_final_vocab is not None:
            max_final_vocab = checks.whole("max_final_vocab", max_final_vocab, 1)
        budget = Budget(memory, temp_dir, workers)
        if not (isinstance(corpus, Corpus) and preprocess in (None, corpus.preprocess)):
            corpus = Corpus(
                corpus,
                preprocess=preprocess,
                encoding=encoding,
                workers=workers,
                memory=memory,
                temp_dir=temp_dir,
            )
        vocab = Vocabulary.from_corpus(corpus, Selection(min_count, max_final_vocab))
        self._hold(
            vocab,
            counting.count(corpus, vocab, window, symmetric, distance_weighting, budget),
            symmetric,
        )
        self.window, self.distance_weighting = window, distance_weighting
        self.preprocess = corpus.preprocess

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        keys: Iterable[Key],
        *,
        memory: float | None = None,
        temp_dir: Folder = None,
    ) -> Self:
        """Copies a square sparse matrix, whose rows and columns are both in the order of `keys`.

        A key's count in `vocab` is the sum of its row, rounded up.
        """
        from scipy.sparse import csr_array, tril

        budget, keys = Budget(memory, temp_dir, 1), _distinct_keys(keys)
        if np.shape(matrix) != (len(keys), len(keys)):
            raise ValueError(
                f"the matrix has the shape {np.shape(matrix)}, and there are {len(keys):,} keys: "
                "give a square matrix, with one key for each row and its column"
            )
        if np.iscomplexobj(matrix):
            raise ValueError("the matrix holds complex numbers: counts are real")
        # A COO matrix of narrow integers would overflow as its duplicates are added up.
        matrix = csr_array(matrix.astype(np.float64) if hasattr(matrix, "astype") else matrix)
        matrix.check_format()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for at in np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data > 0)))[:1]:
            row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
            raise ValueError(
                f"the matrix holds {matrix.data[at]:g} for {keys[row]!r} and "
                f"{keys[matrix.indices[at]]!r}: counts must be finite and not negative"
            )
        totals = np.ceil(np.minimum(matrix @ np.ones(len(keys)), 2**62 // max(len(keys), 1)))
        if symmetric := not (matrix != matrix.T).nnz:
            matrix = tril(matrix, format="csr")
        ranges = bands.cut(np.diff(matrix.indptr), budget.band_pairs)
        kept = bands.keep(bands.split(matrix.indptr, matrix.indices, matrix.data, ranges), budget)
        return cls.from_bands(Vocabulary(keys, totals.astype(np.int64)), kept, symmetric)

    @classmethod
    def from_stanford(
        cls,
        cooccurrence_file: str | os.PathLike[str],
        vocab_file: str | os.PathLike[str],
        *,
        encoding: str = "utf-8",
        memory: float | None = None,
        temp_dir: Folder = None,
        workers: int | None = None,
    ) -> Self:
        """Reads the files of Stanford's `cooccur` (shuffled or not) and `vocab_count`."""
        budget = Budget(memory, temp_dir, workers)
        vocab = stanford.read_vocabulary(vocab_file, encoding)
        return cls.from_bands(
            vocab, stanford.read_counts(cooccurrence_file, len(vocab), budget), False
        )

    @classmethod
    def from_bands(cls, vocab: Vocabulary, rows: list[Band], symmetric: bool) -> Self:
        """Wraps rows that are already as the attributes describe them."""
        counts = cls.__new__(cls)
        counts._hold(vocab, rows, symmetric)
        return counts

    def _hold(self, vocab: Vocabulary, rows: list[Band], symmetric: bool) -> None:
        if not any(len(band.values) for band in rows):
            raise ValueError(
                f"there are no pairs: no count among the {len(vocab):,} keys is above zero"
            )
        self.vocab, self.bands, self.symmetric = vocab, rows, symmetric

    # Looking up

    @property
    def keys(self) -> list[Key]:
        return self.vocab.keys

    @cached_property
    def nnz(self) -> int:
        """The number of entries of X above zero."""
        stored = sum(len(band.values) for band in self.bands)
        if not self.symmetric:
            return stored
        return 2 * stored - sum(band.diagonal_size() for band in self.bands)

    def __getitem__(self, pair: tuple[Key, Key]) -> float:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f'give two keys, as in counts["ice", "solid"], not {pair!r:.60}')
        row, column = map(self._row, pair)
        if self.symmetric and row < column:
            row, column = column, row
        return bands.look_up(self.bands, row, column)

    def total(self, key: Key) -> float:
        """The sum of the key's row."""
        return float(self._totals[self._row(key)])

    def probability(self, key: Key, given: Key) -> float:
        """P(key | given) = X[given, key] / total(given), or 0 if `given` has no pairs."""
        return self[given, key] / (self.total(given) or 1)

    def ratio(self, key: Key, first: Key, second: Key) -> float:
        """P(key | first) / P(key | second), as in `ratio("solid", "ice", "steam")`.

        It is infinite if the key occurs only near `first`, and NaN if it is near neither.
        """
        above, below = self.probability(key, first), self.probability(key, second)
        return above / below if below else math.inf if above else math.nan

    def _row(self, key: Key) -> int:
        if key not in self.vocab:
            raise UnknownKeyError(key, self.vocab.key_to_index)
        return self.vocab.key_to_index[key]

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        totals = np.zeros(len(self.vocab))
        for band in self.bands:
            rows, (_, columns, values) = band.rows(), band.arrays()
            np.add.at(totals, rows, values)
            if self.symmetric:
                np.add.at(totals, columns, values * (columns != rows))
        return totals

    # Whole matrices

    def to_scipy(self) -> Any:
        """X as a new `scipy.sparse.csr_array` of float64, in the order of `keys`."""
        from scipy.sparse import csr_array, tril

        require_memory(
            SCIPY_BYTES_PER_PAIR * self.nnz,
            f"a SciPy matrix of {self.nnz:,} pairs",
            "raise min_count or set max_final_vocab",
        )
        starts, columns, values = bands.join(self.bands)
        if len(values) < 2**31:  # SciPy would widen the columns to match
            starts = starts.astype(np.int32)
        matrix = csr_array((values[:], columns[:], starts), (len(self.vocab),) * 2)
        return matrix + tril(matrix, -1).T if self.symmetric else matrix

    def ppmi(self) -> Any:
        """max(0, log(P(i, j) / (P(i) P(j)))), in the same form as `to_scipy()`."""
        matrix = self.to_scipy()
        row_totals, column_totals = matrix.sum(axis=1), matrix.sum(axis=0)
        matrix.data /= np.repeat(row_totals, np.diff(matrix.indptr))
        matrix.data /= (column_totals / column_totals.sum())[matrix.indices]
        np.log(np.maximum(matrix.data, 1, out=matrix.data), out=matrix.data)
        matrix.eliminate_zeros()
        return matrix

    def renumbered(self, vocab: Vocabulary, rows: Ids, budget: Budget) -> Self:
        """The counts among the keys of `vocab`. rows[i] is the place there of key i, or -1."""
        if np.array_equal(rows, np.arange(len(vocab))):
            return self
        kept = bands.renumber(self.bands, rows, len(vocab), self.symmetric, budget)
        return self.from_bands(vocab, kept, self.symmetric)

    # Files

    def save(self, fname: File) -> None:
        """Writes one native file, whole or not at all."""
        starts, columns, values = bands.join(self.bands)
        arrays: dict[str, Any] = {"counts": self.vocab.counts, "starts": starts}
        metadata = {
            "symmetric": self.symmetric,
            "window": self.window,
            "distance_weighting": self.distance_weighting,
            "preprocess": saved_name(self.preprocess),
        }
        arrays |= {"columns": columns, "values": values}
        native.save(fname, native.Contents("cooccurrence", metadata, arrays, {"keys": self.keys}))

    @classmethod
    def load(cls, fname: File, *, memory: float | None = None, temp_dir: Folder = None) -> Self:
        budget = Budget(memory, temp_dir, 1)
        with reading(fname) as source:
            contents = native.load(source, ["cooccurrence"], "r" if source.size else None)
        with native.checking(source.name):
            about, arrays = contents.metadata, contents.arrays
            keys, symmetric = _distinct_keys(contents.lists["keys"]), bool(about["symmetric"])
            starts, sizes = arrays["starts"], np.diff(arrays["starts"])
            if not (sizes.shape == arrays["counts"].shape == (len(keys),) and sizes.min() >= 0):
                raise ValueError(f"the rows do not fit the {len(keys):,} keys")
            if (starts[0], starts[-1]) != (0, len(arrays["values"])):
                raise ValueError("the rows do not fit the values")
            ranges = bands.cut(sizes, budget.band_pairs)
            rows = bands.split(starts, arrays["columns"], arrays["values"], ranges)
            kept = bands.keep((band.checked(len(keys), symmetric) for band in rows), budget)
            vocab = Vocabulary(keys, np.array(arrays["counts"], np.int64))
            counts = cls.from_bands(vocab, kept, symmetric)
            counts.preprocess = saved_name(about["preprocess"])
            if about["window"] is not None:
                counts.window = checks.whole("window", about["window"], 1, checks.MAX_WINDOW)
                counts.distance_weighting = bool(about["distance_weighting"])
        return counts

    def checksum(self) -> int:
        """CRC-32 of the values, in the order in which they are saved."""
        checksum = 0
        for band in self.bands:
            checksum = zlib.crc32(band.values[:].data, checksum)
        return checksum

    def __repr__(self) -> str:
        return f"<Cooccurrence of {len(self.vocab):,} keys, {self.nnz:,} pairs>"


def _distinct_keys(given: Iterable[Any]) -> list[Key]:
    if isinstance(given, str | dict | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(
            f"keys={given!r:.60}: give a list in the order of the rows. For a dict from key to "
            "row, that is sorted(index, key=index.get)"
        )
    keys = [key.item() if isinstance(key, np.generic) else key for key in given]
    for position, key in enumerate(keys):
        if not isinstance(key, str | int):
            raise TypeError(f"key {position} is {key!r:.60}: keys are strings or integers")
    if len(set(keys)) < len(keys):
        key, times = Counter(keys).most_common(1)[0]
        raise ValueError(f"the key {key!r} is given {times} times: each row needs its own")
    return keys
