"""The ``owcd`` command."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import owcd
from owcd.cli import commands
from owcd.errors import OwcdError

# Windows gives a file or a pipe its regional code page, but owcd reads a printed config as UTF-8.
OUTPUT_ENCODING = "utf-8" if os.name == "nt" else None


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="owcd", description=owcd.__doc__)
    parser.add_argument("--version", action="version", version=f"owcd {owcd.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name, help=description.partition("\n")[0], description=description
        )
        module.add_arguments(subparser)
        subparser.set_defaults(command=module.run)
    return parser


@contextmanager
def _using_device(name: str | None) -> Iterator[None]:
    """The environment carries the choice to `owcd.ops.devices`, in child processes too."""
    before = os.environ.get("OWCD_DEVICE", "")
    os.environ["OWCD_DEVICE"] = name or before
    try:
        yield
    finally:
        os.environ["OWCD_DEVICE"] = before


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. ``OWCD_DEBUG=1`` shows tracebacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that it cannot hold must not end a run.
        sys.stdout.reconfigure(encoding=OUTPUT_ENCODING, errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        with _using_device(getattr(arguments, "device", None)):
            return arguments.command(arguments) or 0
    except (OwcdError, OSError) as error:
        if os.environ.get("OWCD_DEBUG"):
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
