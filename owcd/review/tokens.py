"""The token of a run, and what lets a tab that was left open work out that of the next run.

A tab keeps asking its port while the server is down, when any user of the machine could listen
there. So each token serves one run alone, and the secret behind them is never in a request.
"""

import getpass
import hmac
import os
import secrets
from pathlib import Path
from typing import NamedTuple

from owcd.fileio.hub import cache_folder

USUAL_PORTS = range(20_000, 32_000)  # below those that the systems hand out themselves


class Access(NamedTuple):
    secret: str  # of the folder; only the page itself holds it
    port: int
    run: str  # random, and no secret

    @property
    def token(self) -> str:
        """``renewToken`` in link.js computes the same."""
        message = f"{self.port} {self.run}".encode()
        return hmac.new(self.secret.encode(), message, "sha256").hexdigest()[:32]


def folder_secret(origin: bytes) -> str:
    """Return the same secret in each of this user's reviews of a folder."""
    try:
        path = cache_folder() / f"review-key-{getpass.getuser()}"
        if not path.exists():
            write_private(path, secrets.token_hex())
        path.chmod(0o600)  # fails if another user has put it into a shared cache
        key = path.read_bytes()
    except (OSError, KeyError):
        key = b""
    return hmac.new(key or secrets.token_bytes(), origin, "sha256").hexdigest()


def usual_port(secret: str) -> int:
    return USUAL_PORTS[int(Access(secret, port=0, run="").token, 16) % len(USUAL_PORTS)]


def write_private(path: Path, text: str) -> None:
    """Write a file that no other user can read at any moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as stream:
        stream.write(text)
