"""What is known of checkpoints without torch: their format, and where a run keeps them."""

import re
from pathlib import Path
from typing import Any

from owcd.fileio.formats import Format

FORMAT = Format("checkpoint")


def is_checkpoint(content: Any) -> bool:
    """Tell whether what a PyTorch file holds is an owcd checkpoint."""
    return isinstance(content, dict) and {"format_version", "meta"} <= content.keys()


def list_checkpoints(folder: Path) -> list[Path]:
    """Return a run's ``epoch_N.pth`` files, oldest first."""
    found = ((re.fullmatch(r"epoch_(\d+)\.pth", path.name), path) for path in folder.glob("*.pth"))
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]
