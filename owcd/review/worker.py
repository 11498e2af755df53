"""A second process for the long steps, so that no fit ever holds up an answer."""

import multiprocessing
import os
import pickle
import signal
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from owcd.errors import OwcdError

Say = Callable[[str], None]


class _Line:
    """Objects to and from our own other process.

    They are unpickled as they stream in. In one piece, a model would stall every other thread.
    """

    def __init__(self, end: socket.socket) -> None:
        with end:  # the stream keeps it open
            self._stream = end.makefile("rwb")

    def send(self, message: Any) -> None:
        pickle.dump(message, self._stream, protocol=5)
        self._stream.flush()

    def recv(self) -> Any:
        return pickle.load(self._stream)


class Worker:
    """``prepare`` is called first in the new process, to import the user's plug-ins there."""

    def __init__(self, prepare: Callable[[], object] | None = None) -> None:
        self._prepare = prepare
        self._child: tuple[BaseProcess, _Line] | None = None
        self._is_stopped = False

    def run(self, job: Any, say: Say) -> Any:
        """Call ``job`` with what earlier jobs have kept, and a way to tell how far it has come."""
        if self._child is None or not self._child[0].is_alive():
            # Left to itself, glibc keeps large freed arrays, which adds to a fit's peak of memory.
            os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2 * 2**20))
            # A fork would copy the server's threads in mid-step, and its hold on the folder.
            context = multiprocessing.get_context("spawn")
            ours, theirs = socket.socketpair()
            process = context.Process(target=_serve, args=(theirs, self._prepare), daemon=True)
            process.start()
            theirs.close()
            self._child = process, _Line(ours)
        connection = self._child[1]
        try:
            if self._is_stopped:  # perhaps while the process was being started
                raise EOFError
            connection.send(job)
            while isinstance(reply := connection.recv(), str):
                say(reply)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._kill()
            raise OwcdError("The work was cut short, perhaps for lack of memory.") from error
        if isinstance(reply, OwcdError):
            raise reply
        return reply

    def stop(self) -> None:
        """End the job under way, and refuse all further ones."""
        self._is_stopped = True
        self._kill()

    def _kill(self) -> None:
        if self._child is not None:
            self._child[0].kill()
            self._child[0].join()


def _serve(end: socket.socket, prepare: Callable[[], object] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)  # at 19, any other busy program would bring the fit to a standstill
    if prepare is not None:
        prepare()
    connection = _Line(end)
    kept: dict[Any, Any] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            job = connection.recv()
            try:
                connection.send(job(kept, connection.send))
            except OwcdError as error:
                connection.send(OwcdError(str(error)))
            except Exception as error:
                if os.environ.get("OWCD_DEBUG"):
                    traceback.print_exc()
                connection.send(OwcdError(f"{type(error).__name__}: {error}"))


def _end_with_parent() -> None:
    """Once the server is gone, another program may take the folder, and we must not write to it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
