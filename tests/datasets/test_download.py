"""Downloads survive a bad connection, and happen once."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from owcd.datasets.download import download
from owcd.errors import OwcdError

CONTENT = bytes(range(256)) * 400
CHECKSUM = hashlib.md5(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Yield the address of a server that cuts its first answer short, and the offsets asked for."""
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("owcd.datasets.download._SECONDS_BETWEEN_TRIES", 0)
    offsets = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            offsets.append(start)
            if self.path.endswith("-gone") or start >= len(CONTENT):
                return self.send_error(416 if start else 404)
            if self.path.endswith("-without-ranges"):
                start = 0
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
            self.end_headers()
            self.wfile.write(CONTENT[start : start + 30_000 if len(offsets) == 1 else None])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/archive", offsets
        listening.shutdown()


def test_of_several_callers_one_downloads_and_resumes(server, tmp_path):
    url, offsets = server
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: download(url, tmp_path / "data/archive", CHECKSUM, ""), range(3)))
    assert (tmp_path / "data/archive").read_bytes() == CONTENT
    assert offsets == [0, 30_000]


def test_a_killed_download_is_carried_on(server, tmp_path):
    url, offsets = server
    (tmp_path / "cache/downloads").mkdir(parents=True)
    (tmp_path / f"cache/downloads/{CHECKSUM}.partial").write_bytes(CONTENT[:80_000])
    download(url, tmp_path / "archive", CHECKSUM, "")
    assert (tmp_path / "archive").read_bytes() == CONTENT and offsets == [80_000]


def test_a_server_without_ranges_starts_again(server, tmp_path):
    url, offsets = server
    download(f"{url}-without-ranges", tmp_path / "archive", CHECKSUM, "")
    assert (tmp_path / "archive").read_bytes() == CONTENT and offsets == [0, 30_000]


def test_a_damaged_download_is_named_and_then_made_afresh(server, tmp_path):
    url, _ = server
    (tmp_path / "cache/downloads").mkdir(parents=True)
    (tmp_path / f"cache/downloads/{CHECKSUM}.partial").write_bytes(CONTENT[::-1])
    with pytest.raises(OwcdError, match="arrived damaged"):
        download(url, tmp_path / "archive", CHECKSUM, "")
    download(url, tmp_path / "archive", CHECKSUM, "")
    assert (tmp_path / "archive").read_bytes() == CONTENT


def test_a_refusal_ends_with_the_cause_and_the_layout(server, tmp_path):
    url, _ = server
    with pytest.raises(OwcdError, match="(?s)cannot download .*404.*Put it here"):
        download(f"{url}-gone", tmp_path / "archive", CHECKSUM, "Put it here.")
