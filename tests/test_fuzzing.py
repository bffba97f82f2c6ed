"""A short, seeded run of fuzzing.py."""

import fuzzing
import pytest


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_a_damaged_file_is_refused_by_name_or_works(target, tmp_path):
    seeds = range(400 if target == "native" else 120)
    assert {fuzzing.try_one(target, seed, tmp_path) for seed in seeds} == {True, False}
