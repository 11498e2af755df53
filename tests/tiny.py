"""Runs small enough to take a fraction of a second, for every registered algorithm."""

import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from owcd.algorithms import methods
from owcd.datasets import Dataset, Digits
from owcd.engine.checkpoint import read_checkpoint
from owcd.engine.config import load_config, resolve_config, shipped_folder
from owcd.registry import DATASETS
from owcd.structures import Corpus, Samples

ROOT = Path(__file__).resolve().parent.parent
ALGORITHMS = methods()
# Those whose features stay as they come, so that they take no step.
FROZEN = ("KMeans", "PIM")
TINY_VIT = dict(
    type="ViT",
    arch=dict(width=16, depth=2, num_heads=2, patch_size=4, layer_scale=False),
    image_size=8,
    channels=1,
    num_prompts=3,
    trainable_blocks=2,
)
SMALL_PARTS = dict(
    projector=dict(widths=(8,)),
    refiner=dict(hidden_widths=(8,)),
    novel_heads=dict(num_heads=2, widths=(32, 16)),
    side_network=dict(width=8),
)


@cache
def all_digits():
    return Digits().load()


@cache
def _shipped_model(method):
    base = shipped_folder() / "_base_" / "methods" / f"{method.lower()}.py"
    return load_config(base, {"train_dataloader": {}})["model"]


@DATASETS.register_module()
@dataclass
class FewDigits(Dataset):
    """The same rows are labelled whatever the hidden labels are, so those can be scrambled."""

    scramble_hidden_labels: bool = False

    def load(self):
        corpus = all_digits()
        inputs, labels = corpus.train.inputs[:150].clone(), corpus.train.labels[:150].clone()
        labelled = (labels < 5) & (torch.arange(150) < 70)
        if self.scramble_hidden_labels:
            order = torch.randperm(int((~labelled).sum()), generator=torch.Generator())
            labels[~labelled] = labels[~labelled][order]
        test = Samples(corpus.train.inputs[150:190], corpus.train.labels[150:190])
        return Corpus(Samples(inputs, labels, labelled), test, corpus.class_names)


def tiny_config(method, work_dir, options=None):
    """Three epochs that pass through every phase of ``method``'s shipped recipe."""
    if method == "KMeans":
        model = dict(type="KMeans", restarts=1)
    else:
        model = copy.deepcopy(_shipped_model(method))
    model.update(
        ALGORITHMS[method].smoke_settings,
        backbone=dict(type="SmallCNN", channels=(4,), strides=(2,), width=16),
        augmenter=dict(
            type="ImageAugmenter",
            weak=[dict(type="RandomCrop", padding=1)],
            strong=[dict(type="RandAugment")],
        ),
    )
    if method.startswith("Prompt"):
        model["backbone"] = dict(TINY_VIT)
    if method == "OpenNCD":
        model["neck"]["widths"] = (32, 16)
    for part, small in SMALL_PARTS.items():
        if part in model:
            model[part].update(small)
    if method == "DebGCD":
        model["extra_losses"]["debiasing"]["detector_widths"] = (8,)
    if "ema_momentum" in model or method in ("FixMatch", "MixMatch", "UDA"):
        model["ema_momentum"] = 0.5
    if method in ("GCD", "SimCLR"):
        model["restarts"] = 1
    content = dict(
        name=f"{method.lower()}/tiny",
        model=model,
        train_dataloader=dict(dataset=dict(type="FewDigits"), batch_size=50, labelled_share=0.3),
        train_cfg=dict(max_epochs=3, val_interval=2),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.01)),
        param_scheduler=[
            dict(type="LinearLR", start_factor=0.1, end=1, convert_to_iter_based=True),
            dict(type="CosineAnnealingLR", begin=1),
        ],
        work_dir=str(work_dir),
    )
    if method in FROZEN or method.startswith("Prompt"):
        content["pretrained"] = dict(weights="random")
    return resolve_config(content, options)


def final_state(folder):
    return read_checkpoint(folder)["state_dict"]


def assert_same_state(first, second):
    assert first.keys() == second.keys()
    assert [key for key in first if not torch.equal(first[key], second[key])] == []
