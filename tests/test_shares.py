"""Corpus(files, share=(i, n))."""

import gzip

import numpy as np
import pytest

from fastvec import Corpus
from fastvec.data import shares


def lines(seed, count):
    rng = np.random.default_rng(seed)
    return [[f"wö{k}" for k in rng.integers(50, size=rng.integers(1, 9))] for _ in range(count)]


def text(sentences, end="\n"):
    return end.join(map(" ".join, sentences))


def read(source, n, **settings):
    return [list(Corpus(source, share=(i, n), **settings)) for i in range(n)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("n", [1, 2, 3, 7, 40])
def test_shares_hold_every_sentence_once_and_in_order(tmp_path, n, encoding):
    parts = [lines(seed, 30) for seed in range(4)]
    (tmp_path / "a").write_bytes(text(parts[0], "\r\n").encode(encoding))
    (tmp_path / "b").write_bytes(b"")
    (tmp_path / "c").write_bytes(gzip.compress(text(parts[1]).encode(encoding)))
    (tmp_path / "d").write_bytes(text(parts[2], "\r").encode(encoding))
    (tmp_path / "e").write_bytes((text(parts[3]) + "\n").encode(encoding))
    found = read(tmp_path, n, encoding=encoding)
    assert [line for share in found for line in share] == [line for part in parts for line in part]


def test_shares_are_about_equal(tmp_path):
    (tmp_path / "a").write_text(text(lines(0, 4000)), "utf-8")
    assert all(900 < len(share) < 1100 for share in read(tmp_path, 4))


@pytest.mark.parametrize("scan", [2, 7, 64])
def test_a_long_line_goes_whole_to_one_share(tmp_path, monkeypatch, scan):
    monkeypatch.setattr(shares, "SCAN_BYTES", scan)
    long = [token for line in lines(0, 100) for token in line]
    sentences = [long, ["a", "b"], long]
    (tmp_path / "a").write_text(text(sentences), "utf-8")
    for n in (3, 100):
        assert [line for share in read(tmp_path, n) for line in share] == sentences


@pytest.mark.parametrize("share", [(2, 2), (-1, 2), (0, 0), (0.5, 2), 3])
def test_a_bad_share_is_refused(tmp_path, share):
    with pytest.raises((TypeError, ValueError), match="share"):
        Corpus(tmp_path, share=share)


def test_only_files_are_shared():
    with pytest.raises(TypeError, match="divides files"):
        Corpus([["a", "b"]], share=(0, 2))
