"""Find a run's checkpoints without opening them."""

import re
from pathlib import Path


def list_checkpoints(folder: Path) -> list[Path]:
    """Return a run's ``epoch_N.pth`` files, oldest first."""
    found = ((re.fullmatch(r"epoch_(\d+)\.pth", path.name), path) for path in folder.glob("*.pth"))
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]
