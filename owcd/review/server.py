"""Serve the review page on the loopback address."""

import gc
import logging
import secrets
import sys
import threading

from waitress import create_server, wasyncore

from owcd.errors import OwcdError
from owcd.review.app import create_app
from owcd.review.guard import MAX_REQUEST_BYTES
from owcd.review.session import Session

HOST = "127.0.0.1"
THREADS = 24  # a browser opens six connections, and a download holds one for a while


class Server:
    """It listens from the moment it is made. With the ``port`` 0, the system picks a free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        if not 0 <= port <= 65535:
            raise OwcdError(f"A port is a number up to 65535, not {port}.")
        token, self._sockets = secrets.token_urlsafe(24), dict[int, object]()
        app = create_app(session, token)
        logging.getLogger("waitress").setLevel(logging.ERROR)
        try:
            self._server = create_server(
                app,
                map=self._sockets,
                host=HOST,
                port=port,
                threads=THREADS,
                max_request_body_size=MAX_REQUEST_BYTES,
                # Larger messages would go through temporary files, and the disk may be full.
                inbuf_overflow=MAX_REQUEST_BYTES,
                outbuf_overflow=4 * MAX_REQUEST_BYTES,
            )
        except OSError as error:
            raise OwcdError(
                f"Cannot listen on port {port}: {error.strerror}. Leave out --port for a free one."
            ) from error
        self.address = f"http://{HOST}:{self._server.effective_port}/?token={token}"
        self._thread = threading.Thread(target=self._server.run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.task_dispatcher.shutdown(timeout=0.5)
        # The sockets belong to the server's own thread, whose loop ends when none is left.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join(timeout=5)


def favour_quick_answers() -> None:
    """Set this process up so that a thread which builds a long list never delays an answer."""
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(20_000, 10, 100)  # a full collection walks a list of every photo
