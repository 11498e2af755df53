"""The shipped configs by name. Those of the ViT methods are composed, and need no file each.

``<method>/<backbone>_<dataset>`` joins ``_base_/vit/<method>.py`` with a line of each table below.
Where the method has settings of its own for that dataset, its file ``vitb16_<dataset>.py`` holds
them, for every backbone.
"""

import tempfile
from functools import cache
from pathlib import Path

from owcd.fileio.configs import shipped_folder

# The name of the architecture, which is also that of its weights.
BACKBONES = {
    "vitb16": "dino-vitb16",
    "dinov2b": "dinov2-base",
    "dinov2breg": "dinov2-with-registers-base",
}
# The file in _base_/datasets.
DATASETS = {
    "cub": "cub_gcd",
    "cars": "cars_gcd",
    "aircraft": "aircraft_gcd",
    "herbarium19": "herbarium19_gcd",
    "cifar10": "cifar10_gcd",
    "cifar100": "cifar100_gcd",
    "imagenet100_gcd": "imagenet100_gcd",
    "cifar10_longtail": "cifar10_bacon",
    "cifar100_longtail": "cifar100_bacon",
}
# Sinkhorn needs an unlabelled row of a batch for each class, and the datasets' batches have 64.
BATCH_SIZES = {"tida": 512, "uno": 512}


def shipped_names() -> list[str]:
    """Return the names of the configs that have a file."""
    paths = shipped_folder().glob("[!_]*/*.py")
    return sorted(f"{path.parent.name}/{path.stem}" for path in paths)


def vit_methods() -> list[str]:
    recipes = shipped_folder().glob("_base_/vit/*.py")
    return sorted(path.stem for path in recipes if (shipped_folder() / path.stem).is_dir())


def composed_names() -> list[str]:
    """Return every name that a ViT method, a backbone and a dataset make."""
    return [
        f"{method}/{backbone}_{dataset}"
        for method in vit_methods()
        for backbone in BACKBONES
        for dataset in DATASETS
    ]


def shipped_file(name: str) -> Path | None:
    """Return the file of a shipped config. That of a composed one lasts as long as the process."""
    if (own := shipped_folder() / f"{name}.py").is_file():
        return own
    if name not in composed_names():
        return None
    path = Path(_scratch().name, f"{name}.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_composed_text(name), encoding="utf-8")
    return path


def _composed_text(name: str) -> str:
    method, _, rest = name.partition("/")
    backbone, _, dataset = rest.partition("_")
    folder, arch = shipped_folder().resolve(), BACKBONES[backbone]
    bases = [folder / method / f"vitb16_{dataset}.py"]
    lines = [f"model = dict(backbone=dict(arch={arch!r}))", f"pretrained = dict(weights={arch!r})"]
    if not bases[0].is_file():
        bases = [
            folder / f"_base_/datasets/{DATASETS[dataset]}.py",
            folder / f"_base_/vit/{method}.py",
        ]
        if method in BATCH_SIZES:
            lines.append(f"train_dataloader = dict(batch_size={BATCH_SIZES[method]})")
    # BaCon scores the balanced test set. A dataset's base cannot say so, since the method's does.
    if dataset.endswith("longtail"):
        lines.append("val_evaluator = dict(scored_on='test')")
    return "\n".join([f"_base_ = {[base.as_posix() for base in bases]!r}", *lines, ""])


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="owcd-configs-")
