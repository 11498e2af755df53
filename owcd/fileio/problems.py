"""Faults in a user's files that are worth telling him about but need not stop the work."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

_EXAMPLES = 3


@dataclass(frozen=True)
class Problem:
    """One kind of fault: ``message`` shows a few cases, and ``cases`` holds them all."""

    kind: str
    message: str
    cases: tuple[str, ...] = ()


def command_line(words: Sequence[str]) -> str:
    """Quote ``words`` for this system's shell, for a message that tells what to run."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def count_of(number: int, noun: str, plural: str = "") -> str:
    """Return "1 photo" or "1,200 photos"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def summarise(kind: str, headline: str, cases: Sequence[str]) -> list[Problem]:
    """Return one problem for all ``cases``, or none if there are no cases."""
    if not cases:
        return []
    shown = "; ".join(cases[:_EXAMPLES])
    more = f"; and {len(cases) - _EXAMPLES:,} more" if len(cases) > _EXAMPLES else ""
    return [Problem(kind, f"{headline} ({len(cases):,}): {shown}{more}", tuple(cases))]
