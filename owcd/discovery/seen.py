"""The hidden file beside a table of `owcd predict`, which says what photos its rows are about."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.catalogue import EncoderChoice, Photo
from owcd.discovery.memory import FORMAT
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text


class Seen(NamedTuple):
    photos: Sequence[Photo]
    encoder: EncoderChoice


def write_seen(table: Path, seen: Seen) -> None:
    write_text(_beside(table), json.dumps({"version": FORMAT.version, **seen._asdict()}))


def read_seen(table: Path) -> Seen | None:
    """Return None for a table that came without the file, whose paths are then taken on trust."""
    path = _beside(table)
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_bytes())
        FORMAT.check(content["version"], path)
        photos = [Photo(*photo) for photo in content["photos"]]
        return Seen(photos, EncoderChoice(*content["encoder"]))
    except OwcdError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise OwcdError(f"{path} is damaged. Delete it, or run `owcd predict` again.") from error


def _beside(table: Path) -> Path:
    return table.with_name(f".{table.name}.photos.json")
