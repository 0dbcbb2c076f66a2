"""The feature cache's size limit, and its recovery from corruption."""

import random
from contextlib import closing

import numpy as np
import pytest

from genretag.trainer.data.feature_cache import FeatureCache

ENTRY_BYTES = 100_000


def build_array(key):
    return np.random.default_rng(list(key)).random(ENTRY_BYTES // 8)


def build_keys(prefix, count=10):
    return [f"{prefix}{index}".encode() for index in range(count)]


def run_extraction(directory, keys, **options):
    """Use the cache as training does, check each array, and return the keys that were computed."""
    with closing(FeatureCache(directory, **options)) as cache:
        missing_keys = [key for key in keys if cache.has_array(key) is None]
        for key in missing_keys:
            cache.write_array(key, build_array(key))
        for key in keys:
            np.testing.assert_array_equal(cache.read_array(key), build_array(key))
    return missing_keys


def test_least_recently_used_entries_are_evicted(tmp_path):
    max_bytes = 27 * ENTRY_BYTES
    for prefix in "abac":
        run_extraction(tmp_path, build_keys(prefix), max_bytes=max_bytes)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= max_bytes
    assert run_extraction(tmp_path, build_keys("a") + build_keys("c")) == []
    assert run_extraction(tmp_path, build_keys("b"))


def test_entries_of_the_latest_run_and_of_a_concurrent_run_are_kept(tmp_path):
    run_extraction(tmp_path, build_keys("a"), max_bytes=0)
    with closing(FeatureCache(tmp_path)) as concurrent_cache:
        assert concurrent_cache.has_array(b"a0")
        run_extraction(tmp_path, build_keys("b"), max_bytes=0)
        np.testing.assert_array_equal(concurrent_cache.read_array(b"a0"), build_array(b"a0"))
    run_extraction(tmp_path, build_keys("b"), max_bytes=0)
    assert run_extraction(tmp_path, build_keys("a")) == build_keys("a")


def test_input_without_features_is_cached(tmp_path):
    with closing(FeatureCache(tmp_path)) as cache:
        cache.write_array(b"silence", None)
    with closing(FeatureCache(tmp_path)) as cache:
        assert (cache.has_array(b"silence"), cache.has_array(b"other")) == (False, None)


@pytest.mark.parametrize("kind", ["overwritten", "truncated", "zeroed page", "flipped bit"])
def test_corrupt_cache_is_rebuilt(tmp_path, kind):
    keys, path, generator = build_keys("a"), tmp_path / "features.db", random.Random(0)
    run_extraction(tmp_path, keys)
    original = path.read_bytes()
    for offset in [*range(0, 6 * 16384, 16384), *generator.sample(range(len(original)), 6)]:
        content = bytearray(original)
        match kind:
            case "overwritten":
                content[offset : offset + 200] = generator.randbytes(200)
            case "truncated":
                del content[offset:]
            case "zeroed page":
                content[offset : offset + 16384] = bytes(16384)
            case "flipped bit":
                content[offset] ^= 1
        path.write_bytes(content)
        run_extraction(tmp_path, keys)
        assert run_extraction(tmp_path, keys) == []
