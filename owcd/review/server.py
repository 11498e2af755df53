"""Serve the review page on the loopback address."""

import gc
import logging
import secrets
import socket
import sys
import threading

from waitress import create_server, wasyncore

from owcd.errors import OwcdError
from owcd.review.app import create_app
from owcd.review.guard import MAX_REQUEST_BYTES
from owcd.review.session import Session
from owcd.review.tokens import Access, folder_secret, usual_port

HOST = "127.0.0.1"
THREADS = 24  # a browser opens six connections, and a download holds one for a while


class Server:
    """It listens from the moment it is made.

    With the ``port`` 0 it takes the folder's usual one, so that an open tab finds it again, or
    else any that is free.
    """

    def __init__(self, session: Session, port: int = 0) -> None:
        if not 0 <= port <= 65535:
            raise OwcdError(f"A port is a number up to 65535, not {port}.")
        secret, self._sockets = folder_secret(session.project.review.origin), dict[int, object]()
        listener = _listen([port] if port else [usual_port(secret), 0])
        access = Access(secret, port=listener.getsockname()[1], run=secrets.token_hex(16))
        logging.getLogger("waitress").setLevel(logging.ERROR)
        self._server = create_server(
            create_app(session, access),
            map=self._sockets,
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            # Larger messages would go through temporary files, and the disk may be full.
            inbuf_overflow=MAX_REQUEST_BYTES,
            outbuf_overflow=4 * MAX_REQUEST_BYTES,
        )
        self.address = f"http://{HOST}:{access.port}/?token={access.token}"
        self._thread = threading.Thread(target=self._server.run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.task_dispatcher.shutdown(timeout=0.5)
        # The sockets belong to the server's own thread, whose loop ends when none is left.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join(timeout=5)


def _listen(ports: list[int]) -> socket.socket:
    for port in ports:
        try:
            return socket.create_server((HOST, port))
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
    raise OwcdError(f"Cannot listen on port {port}: {cause}. Leave out --port for a free one.")


def favour_quick_answers() -> None:
    """Set this process up so that a thread which builds a long list never delays an answer."""
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(20_000, 10, 100)  # a full collection walks a list of every photo
