"""The error for faults that a user can mend, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from numbers import Integral


class OwcdError(ValueError):
    """Bad input or surroundings. The command line prints the message without a traceback."""


class OwcdWarning(UserWarning):
    """Something that a user should know, though the work can go on."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice closest to ``name``, or else lists them all."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if close:
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values())}." if by_lower_case else ""


def check_choice(setting: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OwcdError(f"'{setting}' is {' or '.join(map(repr, choices))}, not {value!r}.")


def check_seed(seed: object) -> None:
    largest = 2**32 - 1  # NumPy's limit
    if not isinstance(seed, Integral) or not 0 <= int(seed) <= largest:
        raise OwcdError(f"A seed is a whole number from 0 to {largest}, not {seed!r}.")


def require_extra(feature: str, extra: str, module: str, package: str = "") -> None:
    """Refuse a ``feature`` whose ``module`` is missing. pip may know that as ``package``."""
    if not find_spec(module):
        raise OwcdError(
            f"{feature} needs owcd's extra '{extra}'. Run: pip install {package or module}"
        )


def first_line(error: BaseException) -> str:
    """Return the gist of a library's error, for a message of ours that names the cause."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
