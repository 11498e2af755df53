"""A run's prelude, its ``earlier_stage``: another method that trains first, on the same labels."""

import copy
import hashlib
import json
from contextlib import closing
from pathlib import Path

from owcd.algorithms import Algorithm
from owcd.engine import OpenWorldRunner, Reporter, smoke
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import list_checkpoints, read_checkpoint
from owcd.engine.config import DEFAULTS, resolve_config
from owcd.engine.provenance import plugin_hash
from owcd.errors import OwcdError
from owcd.structures import Config, TrainingData
from owcd.training.pretraining import hash_recipe

FOLDER_PREFIX = "stage_"
# A prelude works on the run's own network, up to the features.
SHARED_PARTS = ("backbone", "neck")


def prelude_config(cfg: Config) -> Config | None:
    """Return the whole config of the prelude before ``cfg``, if it has one."""
    if not cfg.get("earlier_stage"):
        return None
    own = copy.deepcopy(cfg["earlier_stage"])
    own.pop("hands_on", None)
    shared = {key: cfg["model"].get(key) for key in ("augmenter", *SHARED_PARTS)}
    prelude = resolve_config(
        {
            **cfg,
            "earlier_stage": None,
            "custom_hooks": [],
            "visualizer": DEFAULTS["visualizer"],
            **own,
            "name": f"{cfg['name']} ({own['model'].get('type')} prelude)",
            "model": {key: part for key, part in shared.items() if part} | own["model"],
            "train_dataloader": cfg["train_dataloader"] | own.get("train_dataloader", {}),
            "train_cfg": {"max_epochs": cfg["train_cfg"]["max_epochs"]} | own.get("train_cfg", {}),
        }
    )
    return smoke.shrink(prelude) if cfg["smoke"] else prelude


def has_begun(folder: Path) -> bool:
    """Say whether a prelude of the run in ``folder`` has saved an epoch."""
    return any(list_checkpoints(each) for each in folder.glob(f"{FOLDER_PREFIX}*/"))


def train_prelude(
    cfg: Config, algorithm: Algorithm, data: TrainingData, reporter: Reporter
) -> float:
    """Train the prelude from ``algorithm``'s backbone, hand on its result, and return its seconds.

    Its checkpoints lie in a sub-folder that is named after its recipe, data and starting weights.
    So an interrupted prelude goes on, and a finished one is not repeated.
    """
    prelude = prelude_config(cfg)
    if prelude is None:
        return 0.0
    if prelude["train_dataloader"].get("rows") == "labelled" and not len(data.labels):
        reporter.say(f"No row has a label, so {prelude['name']} is left out.")
        return 0.0
    learner = build_algorithm(prelude, algorithm.task, algorithm.pseudo_labels.device)
    parts = (*SHARED_PARTS, *_handed_on(cfg))
    # A part that does not fit must not wait for the prelude's end to say so.
    copy.deepcopy(algorithm.network).take_over(learner.network, parts)
    learner.network.take_over(algorithm.network, SHARED_PARTS)
    seconds = train_prelude(prelude, learner, data, reporter)

    folder = Path(cfg["work_dir"], FOLDER_PREFIX + _fingerprint(prelude, learner, data))
    saved = read_checkpoint(folder, reporter.warn) if list_checkpoints(folder) else None
    reporter.say(f"First comes {prelude['name']}, in {folder}.")
    prelude["work_dir"] = str(folder)
    with closing(OpenWorldRunner(prelude, learner, data, reporter)) as runner:
        runner.will_predict = False
        runner.train(saved)
    algorithm.network.take_over(learner.network, parts)
    return seconds + sum(record["seconds"] for record in runner.history)


def _handed_on(cfg: Config) -> tuple[str, ...]:
    parts = cfg["earlier_stage"].get("hands_on") or ()
    parts = (parts,) if isinstance(parts, str) else tuple(parts)
    if set(parts) - {"head", "projector", *SHARED_PARTS}:
        raise OwcdError(f"earlier_stage.hands_on may name 'head' and 'projector', not {parts}.")
    return parts


def _fingerprint(prelude: Config, learner: Algorithm, data: TrainingData) -> str:
    digest = hashlib.sha256(hash_recipe(prelude, data, data.labels).encode())
    switches = [prelude[key] for key in ("amp", "global_batch", "train_cfg")]
    digest.update(json.dumps([*switches, plugin_hash(prelude)], sort_keys=True).encode())
    for tensor in learner.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:8]
