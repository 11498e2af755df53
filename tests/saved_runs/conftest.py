"""Run folders with chosen figures, for the tests of what reads them."""

import json

import numpy as np
import pytest

from owcd.evaluation.diagnostics import pseudo_label_quality, subclass_purity
from owcd.evaluation.taxonomy import build_taxonomy


def _write_run(folder, seed=0, score=50.0, settings=None, metrics=None, classes=None, done=True):
    """``known`` is ``score`` + 10 and ``novel`` is ``score`` - 10. ``settings`` has dotted keys."""
    classes = classes or ["ant", "bee", "cat", "dog"]
    config = {
        "name": "mine/base",
        "model": {"type": "TRAILER", "refiner": {"type": "VPURefiner", "mixup_weight": 0.03}},
        "train_dataloader": {"dataset": {"type": "Features"}},
        "split": {},
        "train_cfg": {"max_epochs": 2},
        "randomness": {"seed": seed},
        "smoke": False,
    }
    for key, value in (settings or {}).items():
        *sections, last = key.split(".")
        part = config
        for section in sections:
            part = part.setdefault(section, {})
        part[last] = value
    figures = {"all": score, "known": score + 10, "novel": score - 10}
    half = len(classes) // 2
    records = {
        "config": config,
        "split": {
            "fingerprint": f"split-{seed}",
            "sizes": {"labelled": 10, "unlabelled": 30, "test": 0},
            "known_classes": classes[:half],
            "novel_classes": classes[half:],
        },
        "history": {
            "epochs": [
                {"epoch": 1, "loss": 2.0 + seed},
                {"epoch": 2, "loss": 1.0, "equiangularity": 0.1 * (seed + 1), **figures},
            ]
        },
        "metrics": {
            **figures,
            **{"protocol": "gcd", "scored_on": "unlabelled", "epoch": 2, "seed": seed},
            **{"smoke": config["smoke"], "num_classes": len(classes), **(metrics or {})},
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, record in records.items():
        if done or name != "metrics":
            (folder / f"{name}.json").write_text(json.dumps(record))
    return folder


def _write_outputs(folder, truth, predicted, num_clusters, levels=None, sizes=None):
    """Add predictions, and with ``levels`` [N,3] of ``sizes`` clusters also a taxonomy."""
    generator = np.random.default_rng(0)
    truth, predicted = np.array(truth), np.array(predicted)
    prototypes = generator.normal(size=(num_clusters, 16))
    arrays = {
        "truth": truth,
        "predicted": predicted,
        "indices": 100 + np.arange(len(truth)),
        "confidence": np.linspace(0.1, 1, len(truth)),
        "known_score": np.where(predicted < num_clusters / 2, 0.91, 0.11),
        "features": prototypes[predicted] + 0.3 * generator.normal(size=(len(truth), 16)),
    }
    diagnostics = pseudo_label_quality(truth, predicted)
    if levels is not None:
        arrays["levels"] = np.array(levels)
        diagnostics |= subclass_purity(truth, arrays["levels"][:, -1])
        split = json.loads((folder / "split.json").read_text())
        names = [*split["known_classes"], *(f"new {n + 1}" for n in range(num_clusters))]
        affinities = [np.zeros((size, num_clusters)) for size in sizes]
        taxonomy = build_taxonomy(arrays["levels"], sizes, 1, affinities, names[:num_clusters])
        (folder / "taxonomy.json").write_text(json.dumps(taxonomy))
    arrays = {f"unlabelled_{key}": values for key, values in arrays.items()}
    np.savez(folder / "outputs.npz", format_version=1, prototypes=prototypes, **arrays)
    metrics = json.loads((folder / "metrics.json").read_text())
    (folder / "metrics.json").write_text(json.dumps({**metrics, "diagnostics": diagnostics}))
    return folder


@pytest.fixture
def write_run():
    return _write_run


@pytest.fixture
def write_outputs():
    return _write_outputs
