"""Read a JSON file that another program wrote, within limits."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from owcd.errors import OwcdError

MAX_JSON_BYTES = 500_000_000
MAX_JSON_DEPTH = 32


def read_json(path: Path, most_bytes: int | None = None) -> Any:
    most_bytes = most_bytes or MAX_JSON_BYTES
    if path.stat().st_size > most_bytes:
        raise OwcdError(f"{path} is over the limit of {most_bytes // 10**6} MB for a JSON file.")
    return parse_json(path.read_bytes(), str(path))


def parse_json(text: str | bytes, name: str) -> Any:
    too_deep = f"{name} is nested too deeply: the limit is {MAX_JSON_DEPTH} levels."
    try:
        content = json.loads(text)
    except RecursionError as error:
        raise OwcdError(too_deep) from error
    except ValueError as error:
        raise OwcdError(f"{name} is not JSON in UTF-8, or is cut short ({error}).") from error
    level: list[Any] = [[content]]
    for _ in range(MAX_JSON_DEPTH + 1):
        level = [
            each.values() if type(each) is dict else each
            for values in level
            for each in values
            if type(each) in (dict, list)
        ]
        if not level:
            return content
    raise OwcdError(too_deep)


@contextmanager
def expecting(path: Path, form: str) -> Iterator[None]:
    """Turn what goes wrong with content that is not in the ``form`` into a message."""
    try:
        yield
    except OwcdError:
        raise
    except KeyError as error:
        raise OwcdError(f"{path} seems to be {form}, but an entry lacks {error}.") from error
    except (TypeError, ValueError, AttributeError, ArithmeticError, IndexError) as error:
        raise OwcdError(
            f"{path} seems to be {form}, but has a value of the wrong kind ({error})."
        ) from error
