"""Build mmengine's hooks, schedulers and logging backends, or say why one cannot work here."""

import importlib.util
import os
from collections.abc import Mapping
from typing import Any

from mmengine import hooks
from mmengine.registry import VISBACKENDS

from owcd.errors import OwcdError
from owcd.registry import HOOKS, resolve
from owcd.structures import Config

VALIDATION_KEY = "validation_accuracy"
REFUSED_HOOKS = {
    hooks.EMAHook: (
        "it would average per-image banks and pseudo-labels too, and the average would never be "
        "scored. TRSSL, TIDA, FixMatch, MixMatch and UDA have model.ema_momentum, and a method of "
        "your own gets it by subclassing AveragedAlgorithm"
    ),
    hooks.CheckpointHook: "it pickles objects. Use default_hooks.checkpoint",
    hooks.LoggerHook: "it reads tables that owcd does not fill. Use default_hooks.logger",
    hooks.RuntimeInfoHook: "each epoch's terms and rate are in history.json already",
    hooks.IterTimerHook: "each epoch's time is in history.json, and `owcd benchmark` times a step",
    hooks.DistSamplerSeedHook: "batches are reseeded for each epoch already",
    hooks.SyncBuffersHook: "buffers are kept equal already, and averaging would spoil labels",
    hooks.NaiveVisualizationHook: "it draws data samples. Use tools/browse_dataset.py",
    hooks.PrepareTTAHook: "there is no test-time augmentation",
}
# Scoring reads hidden labels, and checkpoints hold plain values only, so hooks hear of neither.
NEVER_CALLED = (
    *("before_val", "before_val_epoch", "before_val_iter", "after_val_iter", "after_val"),
    *("before_test", "before_test_epoch", "before_test_iter", "after_test_iter"),
    *("after_test_epoch", "after_test", "before_save_checkpoint", "after_load_checkpoint"),
)
BACKEND_PACKAGES = {
    "TensorboardVisBackend": "tensorboard",
    "WandbVisBackend": "wandb",
    "MLflowVisBackend": "mlflow",
    "ClearMLVisBackend": "clearml",
    "NeptuneVisBackend": "neptune",
    "DVCLiveVisBackend": "dvclive",
    "AimVisBackend": "aim",
}


def build_hook(cfg: Config) -> hooks.Hook:
    constructor = resolve(HOOKS, cfg.get("type"))
    for refused, reason in REFUSED_HOOKS.items():
        if constructor is refused:
            raise OwcdError(f"{refused.__name__} cannot be used: {reason}.")
    if constructor.__module__.startswith("mmpretrain."):
        raise OwcdError(f"{cfg['type']} cannot be used: it needs mmpretrain's own classifiers.")
    try:
        return HOOKS.build({key: value for key, value in cfg.items() if key != "priority"})
    except (AssertionError, ImportError, ValueError) as error:
        raise OwcdError(f"Cannot build the hook {cfg['type']}: {error}") from error


def unheard_calls(hook: hooks.Hook) -> list[str]:
    """Return the calls for which a user's hook has code that will never run."""
    if type(hook).__module__.startswith("mmengine."):
        return []
    own = (call for call in NEVER_CALLED if hasattr(hook, call))
    return [call for call in own if getattr(type(hook), call) is not getattr(hooks.Hook, call)]


def check_monitor(part: object, has_validation: bool) -> None:
    """Refuse early stopping, or a plateau's scheduler, that would be steered by hidden labels."""
    monitor = getattr(part, "monitor", None)
    if not isinstance(monitor, str) or not type(part).__module__.startswith("mmengine."):
        return
    if monitor == VALIDATION_KEY and not has_validation:
        raise OwcdError(f"There is no {VALIDATION_KEY} without split.validation_fraction.")
    if monitor not in ("loss", VALIDATION_KEY) and not monitor.startswith("loss_"):
        raise OwcdError(
            f"{type(part).__name__} cannot watch '{monitor}'. Scores come from hidden labels, "
            f"which must not steer a run. Watch 'loss', one of its terms, or '{VALIDATION_KEY}' "
            "with split.validation_fraction."
        )


def signals(record: Mapping[str, Any]) -> dict[str, float]:
    """Return the figures of an epoch's record that owe nothing to a hidden label."""
    return {
        name: value
        for name, value in record.items()
        if name in ("loss", VALIDATION_KEY) or name.startswith("loss_")
    }


def check_backends(backends: list[Config]) -> None:
    for backend in backends:
        name = resolve(VISBACKENDS, backend.get("type")).__name__
        package = BACKEND_PACKAGES.get(name)
        if package is not None and not importlib.util.find_spec(package):
            raise OwcdError(f"{name} needs a package that is missing. Run: pip install {package}")
        if package == "mlflow" and not backend.get("tracking_uri"):
            # mmengine then logs to a folder in the run's, which recent MLflow allows only if asked.
            os.environ.setdefault("MLFLOW_ALLOW_FILE_STORE", "true")
