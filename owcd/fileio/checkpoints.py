"""What is known of checkpoints without torch: their format, and where a run keeps them."""

import re
from pathlib import Path
from typing import Any

from owcd.fileio.formats import Format

# What the shipped configs changed after the first release. These keys reach a user's own config
# through its bases, and change what a checkpoint's weights mean or how they go on.
_REVISED_IN_BASES = (
    *("model.augmenter.mean", "model.augmenter.std", "model.projector", "model.raw_projection"),
    *("model.aligned_levels", "model.labelled_targets", "model.weight_shrink"),
    *("model.regroup_epochs", "model.refiner_margin", "model.refiner_view", "global_batch"),
)
_REVISED_IN_LEAVES = (
    *("model.augmenter.weak", "model.teacher_ramp_epochs"),
    *("param_scheduler", "optim_wrapper.paramwise_cfg"),
)


def _upgrade_version_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Mark a checkpoint of the first release, which had no ``global_batch``, to keep its recipe.

    ``pinned_keys`` names the keys for which its own config counts, and not the one it is given.
    """
    meta = checkpoint["meta"]
    if "config" not in meta or "global_batch" in meta["config"]:
        return checkpoint
    pinned = {
        "own_config": [*_REVISED_IN_BASES],
        "shipped_config": [*_REVISED_IN_BASES, *_REVISED_IN_LEAVES],
    }
    config = {**meta["config"], "global_batch": False}
    return {**checkpoint, "meta": {**meta, "config": config, "pinned_keys": pinned}}


FORMAT = Format("checkpoint", upgrades=(_upgrade_version_1,))


def is_checkpoint(content: Any) -> bool:
    """Tell whether what a PyTorch file holds is an owcd checkpoint."""
    return isinstance(content, dict) and {"format_version", "meta"} <= content.keys()


def list_checkpoints(folder: Path) -> list[Path]:
    """Return a run's ``epoch_N.pth`` files, oldest first."""
    found = ((re.fullmatch(r"epoch_(\d+)\.pth", path.name), path) for path in folder.glob("*.pth"))
    return [path for _, path in sorted((int(match[1]), path) for match, path in found if match)]
