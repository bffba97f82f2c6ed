"""The search kernels of every target, against plain NumPy."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors
from fastvec._core import targets, threads
from fastvec.vectors import search


@pytest.fixture(autouse=True, params=targets.available())
def small_blocks_on_each_target(request, monkeypatch):
    monkeypatch.setenv("FASTVEC_KERNEL", request.param)
    sizes = {"PASS_NUMBERS": 999, "THREAD_NUMBERS": 999, "BLOCK_SCORES": 4000, "BLOCK_QUERIES": 16}
    for name, size in sizes.items():
        monkeypatch.setattr(search, name, size)


def unit(rows):
    rows = np.asarray(rows, np.float64)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def random_vectors(rows, dim, dtype=np.float32):
    matrix = np.random.default_rng(dim).standard_normal((rows, dim)).astype(dtype)
    return KeyedVectors.from_arrays(range(rows), matrix)


@pytest.mark.parametrize("dim", [1, 3, 8, 17, 100, 301])
def test_cosines_at_any_size_and_scale(dim):
    for rows in (1, 2, 7, 203):
        matrix = random_vectors(rows, dim).vectors
        matrix *= np.resize(np.float32([1, 1e-30, 1e30]), (rows, 1))
        assert_allclose(
            search.cosines(matrix, matrix[0]), unit(matrix) @ unit(matrix[0]), atol=1e-6
        )
        assert_allclose(search.unit(matrix), unit(matrix), atol=1e-6)


def test_every_float16_widens_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_array_equal(search.floats(halves), halves.astype(np.float32))


@pytest.mark.parametrize("k", [1, 2, 10, 999, 5000])
def test_top_is_a_stable_sort(k):
    scores = np.random.default_rng(k).integers(0, 50, 1000).astype(np.float32)
    expected = [row for row in np.argsort(-scores, kind="stable").tolist() if row % 7][:k]
    skip = search.skip_list(search.EVERY_QUERY, range(0, 1000, 7))
    assert search.top(scores, np.arange(1000), k, skip) == (expected, scores[expected].tolist())


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [{}, {"restrict_vocab": 300}, {"allow": range(0, 9999, 3), "exclude": range(0, 9999, 2)}],
)
def test_batch_is_brute_force(dtype, options):
    wv, keys = random_vectors(1000, 12, dtype), list(range(0, 1000, 27))
    expected = unit(wv.vectors[keys]) @ unit(wv.vectors).T
    allowed = set(options.get("allow", range(options.get("restrict_vocab", 1000))))
    allowed -= set(options.get("exclude", ()))
    expected[:, [row not in allowed for row in range(1000)]] = -np.inf
    expected[range(len(keys)), keys] = -np.inf
    rows, scores = wv.most_similar_batch(keys, 5, as_arrays=True, **options)
    assert_array_equal(rows, np.argsort(-expected)[:, :5])
    assert_allclose(scores, -np.sort(-expected)[:, :5], atol=1e-6)
    assert [key for key, _ in wv.most_similar(keys[-1], topn=5, **options)] == rows[-1].tolist()


def test_batch_takes_what_most_similar_takes():
    wv = random_vectors(200, 12)
    queries = [5, wv[6], [7, (8, 0.5)], [wv[9], 10]]
    for batch, negative in [(queries, None), (queries, [None, 1, [2, 3], 4]), (wv[[1, 2]], None)]:
        answers = wv.most_similar_batch(batch, negative=negative)
        for answer, *query in zip(answers, batch, negative or [None] * len(batch), strict=True):
            assert_allclose(answer, wv.most_similar(*query), atol=1e-6)


def test_batch_with_too_few_answers():
    wv = random_vectors(3, 4)
    rows, scores = wv.most_similar_batch([0, 2], allow=[0, 1], as_arrays=True)
    assert (rows[0].tolist(), scores[0, 1], sorted(rows[1])) == ([1, -1], -np.inf, [0, 1])
    assert wv.most_similar_batch([0], allow=[]) == wv.most_similar_batch([0], 0) == [[]]
    assert wv.most_similar_batch([]) == []


@pytest.mark.parametrize("multiply", [False, True])
def test_analogies_are_brute_force(multiply):
    matrix = random_vectors(700, 12).vectors
    triples = np.random.default_rng(0).integers(700, size=(20, 3))
    a, b, c = (1 + unit(matrix[triples.T]) @ unit(matrix).T) / 2
    scores = b * c / (a + 1e-6) if multiply else b + c - a
    scores[np.arange(20)[:, None], triples] = -np.inf
    best = search.nearest_analogies(matrix, np.arange(700), triples, 3, multiply)
    assert_array_equal(best, np.argsort(-scores)[:, :3])


def test_an_error_in_a_thread_reaches_the_caller_and_ends_the_rest():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        threads.share(lambda items: [1 / item for item in items], range(-50, 50), 3)
    with pytest.raises(ZeroDivisionError):
        list(threads.in_order(lambda item: 1 / item, range(-50, 50), 3))
    assert threading.active_count() == before
