"""A config's ``earlier_stage``: training that comes first, on the same data and given labels."""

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
from owcd.training.pretrain import hash_recipe

FOLDER_PREFIX = "stage_"
# Every stage works on the run's own network, up to the features.
SHARED_PARTS = ("backbone", "neck")


def stage_config(cfg: Config) -> Config | None:
    """Return the whole config of the stage before ``cfg``, if it has one."""
    if not cfg.get("earlier_stage"):
        return None
    own = copy.deepcopy(cfg["earlier_stage"])
    own.pop("hands_on", None)
    shared = {key: cfg["model"].get(key) for key in ("augmenter", *SHARED_PARTS)}
    stage = resolve_config(
        {
            **cfg,
            "earlier_stage": None,
            "custom_hooks": [],
            "visualizer": DEFAULTS["visualizer"],
            **own,
            "name": f"{cfg['name']} ({own['model'].get('type')} stage)",
            "model": {key: part for key, part in shared.items() if part} | own["model"],
            "train_dataloader": cfg["train_dataloader"] | own.get("train_dataloader", {}),
            "train_cfg": {"max_epochs": cfg["train_cfg"]["max_epochs"]} | own.get("train_cfg", {}),
        }
    )
    return smoke.shrink(stage) if cfg["smoke"] else stage


def has_begun(folder: Path) -> bool:
    """Say whether a stage of the run in ``folder`` has saved an epoch."""
    return any(list_checkpoints(each) for each in folder.glob(f"{FOLDER_PREFIX}*/"))


def train_earlier_stage(
    cfg: Config, algorithm: Algorithm, data: TrainingData, reporter: Reporter
) -> float:
    """Train the stage from ``algorithm``'s backbone, hand on its result, and return its seconds.

    Its checkpoints lie in a sub-folder that is named after its recipe, data and starting weights.
    So an interrupted stage goes on, and a finished one is not repeated.
    """
    stage = stage_config(cfg)
    if stage is None:
        return 0.0
    if stage["train_dataloader"].get("rows") == "labelled" and not len(data.labels):
        reporter.say(f"No row has a label, so {stage['name']} is left out.")
        return 0.0
    learner = build_algorithm(stage, algorithm.task, algorithm.pseudo_labels.device)
    parts = (*SHARED_PARTS, *_handed_on(cfg))
    # A part that does not fit must not wait for the stage's end to say so.
    copy.deepcopy(algorithm.network).take_over(learner.network, parts)
    learner.network.take_over(algorithm.network, SHARED_PARTS)
    seconds = train_earlier_stage(stage, learner, data, reporter)

    folder = Path(cfg["work_dir"], FOLDER_PREFIX + _fingerprint(stage, learner, data))
    saved = read_checkpoint(folder, reporter.warn) if list_checkpoints(folder) else None
    reporter.say(f"First comes {stage['name']}, in {folder}.")
    stage["work_dir"] = str(folder)
    with closing(OpenWorldRunner(stage, learner, data, reporter)) as runner:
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


def _fingerprint(stage: Config, learner: Algorithm, data: TrainingData) -> str:
    digest = hashlib.sha256(hash_recipe(stage, data, data.labels).encode())
    switches = [stage[key] for key in ("amp", "global_batch", "train_cfg")]
    digest.update(json.dumps([*switches, plugin_hash(stage)], sort_keys=True).encode())
    for tensor in learner.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:8]
