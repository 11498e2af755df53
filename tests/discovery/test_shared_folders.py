"""The lock of a folder that several accounts share, or that lies on a drive without locks."""

import errno
import os
import subprocess
import sys

import pytest

from owcd.discovery.store import claims
from owcd.errors import OwcdError

fcntl = pytest.importorskip("fcntl")

WITHOUT_LOCKS = """
import errno, fcntl, os, pathlib, sys
from unittest.mock import Mock
from owcd.discovery.store.claims import lock_folder
fcntl.flock = Mock(side_effect=OSError(errno.ENOSYS, "no locks"))
lock = lock_folder(pathlib.Path(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""


def test_any_account_may_take_the_lock(tmp_path):
    before = os.umask(0o077)
    try:
        with claims.lock_folder(tmp_path):
            assert (tmp_path / claims.LOCK_FILE).stat().st_mode & 0o777 == 0o666
    finally:
        os.umask(before)


def test_another_accounts_files_are_replaced_unless_it_is_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "_is_foreign", lambda path: path.exists())
    (log := tmp_path / "edits.jsonl").write_text("{}\n")
    with (tmp_path / claims.LOCK_FILE).open("w") as held, log.open() as theirs:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(OwcdError, match="is in use"):
            claims.lock_folder(tmp_path)
        fcntl.flock(held, fcntl.LOCK_UN)
        claims.lock_folder(tmp_path).release()
        assert os.fstat(held.fileno()).st_nlink == os.fstat(theirs.fileno()).st_nlink == 0
    assert log.read_text() == "{}\n"


def test_a_marker_ends_with_its_process(tmp_path, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    words = [sys.executable, "-c", WITHOUT_LOCKS, tmp_path]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(OwcdError, match="is in use.* delete"):
            claims.lock_folder(tmp_path)
        other.kill()
    lock = claims.lock_folder(tmp_path)
    assert lock.is_locked
    lock.release()
