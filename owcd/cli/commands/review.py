"""Check and correct a discovery folder in the browser.

Answer questions, go through whole groups, audit the result and download the tables. Each answer is
saved at once. The page is served to this computer alone, until you press Ctrl-C.
"""

import argparse
import signal
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from owcd.cli import photos as shared
from owcd.cli.run_options import add_import_argument, import_plugins


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="a folder that `owcd discover` wrote")
    add("--port", metavar="N", type=int, default=0, help="default: the folder's usual one")
    add("--no-browser", action="store_true", help="only print the address")
    add("--images", metavar="IMAGES", type=Path, help="the photos, if they have moved")
    add("--encoder", metavar="PATH", help="the encoder's weights, if they have moved")
    add("--method", metavar="FILE.py", help="your own config, if the folder was made with one")
    add_import_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.discovery import Project
    from owcd.encoders.choice import is_due
    from owcd.review.server import Server, favour_quick_answers
    from owcd.review.session import Session
    from owcd.review.worker import Worker

    import_plugins(arguments)
    project = Project.open(
        arguments.folder,
        images=arguments.images,
        encoder=arguments.encoder,
        method=arguments.method,
        say=shared.say,
    )
    try:
        project.review.prepare()
        session = Session(project, Worker(partial(_prepare_worker, arguments)))
        with ExitStack() as cleanup:
            cleanup.callback(session.chores.stop)
            server = Server(session, arguments.port)
            favour_quick_answers()
            server.start()
            cleanup.callback(server.stop)
            with suppress(KeyboardInterrupt):
                requests_to_end = _listen_for_the_end()
                shared.say(f"Review at {server.address}")
                shared.say("Press Ctrl-C when you are done.")
                if not arguments.no_browser:
                    cleanup.enter_context(_browser_at(server.address, arguments.folder))
                project.review.warm_up()
                session.chores.ask_for_refit()  # an earlier review may have ended before its fit
                while not requests_to_end:
                    time.sleep(1)
            session.refuse_edits()
            if project.review.lags:
                session.chores.finish()
        if not project.is_published:
            shared.say("Your answers are saved.")
            project.review.publish_as_it_stands()
    finally:
        project.close(publish=False)
    shared.say(f"The tables and the report in {arguments.folder} are up to date.")
    if project.review.lags:
        shared.say(
            "Your last answers stand on their own photos, but the model had no time to learn from "
            "them. The next `owcd review` or `owcd discover` does that."
        )
    choice, labels = project.table.catalogue.encoder_choice, project.table.given.values()
    if choice and is_due(choice, [label.name for label in labels]):
        shared.say(
            "With your answers, another `owcd discover` may find an encoder that does better."
        )


def _listen_for_the_end() -> list[int]:
    """Have Ctrl-C and SIGTERM interrupt, and return the list in which they are noted too.

    Python drops an interrupt that falls into a finaliser, as can happen during any import.
    """
    received = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    return received


@contextmanager
def _browser_at(address: str, folder: Path) -> Iterator[None]:
    """Go by way of a private file, since every user can read a browser's command line."""
    from owcd.review.tokens import write_private

    # A sandboxed browser can read neither the temporary folder nor the cache.
    page = folder.resolve() / ".owcd-review.html"
    with suppress(OSError):  # the address has been printed
        write_private(page, f'<meta http-equiv="refresh" content="0; url={address}">')
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
    try:
        yield
    finally:
        page.unlink(missing_ok=True)


def _prepare_worker(arguments: argparse.Namespace) -> None:
    from owcd.estimator.methods import admit_method

    import_plugins(arguments)
    if arguments.method:
        admit_method(arguments.method)
