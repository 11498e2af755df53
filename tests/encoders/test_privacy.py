"""Nothing but a model's download leaves the machine. Each case starts a fresh interpreter."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import owcd

ROOT = Path(owcd.__file__).parents[1]
WEIGHTS = b"weights"


@pytest.fixture
def server():
    """Yield the address of a stand-in for the hub and for a proxy, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers.get("User-Agent", "")))
            self.send_response(200 if self.path.endswith("model.safetensors") else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(WEIGHTS)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(WEIGHTS)

        do_CONNECT = do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", requests
        listening.shutdown()


def run_python(script, *, home, address):
    """The environment is bare, since ONNX Runtime keeps quiet by itself where it sees CI's."""
    environment = {
        **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home)),
        **dict.fromkeys(("HF_ENDPOINT", "https_proxy"), address),
    }
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True)


@pytest.mark.parametrize(
    "script",
    [
        "import owcd.encoders.onnx_runtime",
        "import owcd, onnxruntime",
        "import owcd, subprocess, sys; "
        "subprocess.run([sys.executable, '-c', 'import onnxruntime'], check=True)",
    ],
    ids=["by owcd", "by another library", "in a child process"],
)
def test_onnx_runtime_stores_no_device_id_and_no_events(script, server, tmp_path):
    address, requests = server
    run_python(script, home=tmp_path, address=address)
    assert not list(tmp_path.rglob("*")) and not requests


@pytest.mark.parametrize("before", ["pass", "import huggingface_hub.constants"])
def test_a_download_asks_for_the_weights_and_nothing_else(before, server, tmp_path):
    address, requests = server
    script = f"{before}; from owcd.fileio.hub import fetch_weights; fetch_weights('dinov2-small')"
    run_python(script, home=tmp_path, address=address)
    assert requests
    for path, user_agent in requests:
        assert path.startswith("/facebook/dinov2-small/resolve/") and "torch" not in user_agent
