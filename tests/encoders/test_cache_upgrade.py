"""Caches of version 1, as two releases wrote them. See tests/released/make_stored.py."""

import sqlite3
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from owcd.encoders import cache_upgrade, embed_files
from owcd.encoders.cache import FILE_NAME, open_cache
from tests.released.conftest import STORED

CACHE = Path("tiff-cache")
FILES = [Path("tiffs", name) for name in ("heights.tif", "ordinary.tif", "photo.png")]


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def unpack(name):
        with zipfile.ZipFile(STORED / "caches" / f"{name}-1.zip") as archive:
            archive.extractall(tmp_path)
        return dict(np.load("tiffs.npz"))

    monkeypatch.chdir(tmp_path)
    return unpack


def embed(folder=CACHE):
    return embed_files(FILES, "encoder.safetensors", 8, views=1, cache_dir=folder, frame="centre")


def query(statement, folder=CACHE):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        return database.execute(statement).fetchall()


def test_of_the_first_releases_features_only_the_misread_tiffs_are_made_again(unpack):
    stored, right = unpack("without-checksums"), embed(Path("empty"))
    assert not np.allclose(stored["features"][0], right.features[0], atol=0.01)
    for count in (1, 0):
        result = embed()
        assert result.num_embedded == count and not result.cache_problems
        np.testing.assert_allclose(result.features, right.features, atol=1e-4)
        np.testing.assert_allclose(result.views, right.views, atol=1e-4)
        np.testing.assert_array_equal(result.features[1:], stored["features"][1:])


def test_a_cache_with_checksums_keeps_everything(unpack):
    stored, digests = unpack("with-checksums"), query("SELECT content, digest FROM pixels")
    result = embed()
    assert result.num_embedded == 0
    np.testing.assert_array_equal(result.features, stored["features"])
    np.testing.assert_array_equal(result.views, stored["views"])
    with open_cache(CACHE) as cache:
        assert {content: cache.pixels(content) for content in result.hashes} == dict(digests)


def test_a_checksum_does_not_vouch_for_a_tiff_that_was_never_read_again(unpack):
    unpack("with-checksums")
    query("DELETE FROM renewed")
    assert [embed().num_embedded for _ in range(2)] == [1, 0]


def test_damage_that_only_the_old_checksum_shows_is_found(unpack):
    unpack("with-checksums")
    query("UPDATE features SET vector = (SELECT vector FROM features LIMIT 1) WHERE rowid = 6")
    result = embed()
    assert result.num_embedded == 1 and result.cache_problems


@pytest.mark.parametrize("name", ["without-checksums", "with-checksums"])
def test_several_openers_at_once_leave_the_tables_of_a_new_cache(unpack, name):
    unpack(name)
    start = threading.Barrier(4)

    def open_and_close(folder):
        start.wait()
        with open_cache(folder):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(open_and_close, [CACHE] * 4 + [Path("new")] * 4))
    columns = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"
    assert query(columns) == query(columns, Path("new"))


def test_an_interrupted_upgrade_leaves_the_file_as_it_was(unpack, monkeypatch):
    def interrupt(database, encoder):
        raise KeyboardInterrupt

    unpack("without-checksums")
    before = (CACHE / FILE_NAME).read_bytes()
    monkeypatch.setattr(cache_upgrade, "_add_checksums", interrupt)
    with pytest.raises(KeyboardInterrupt):
        embed()
    assert (CACHE / FILE_NAME).read_bytes() == before
