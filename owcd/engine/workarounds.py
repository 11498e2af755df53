"""The changes to mmengine's config loader and runner."""

import logging
import uuid
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

from mmengine.config import Config as ConfigFile
from mmengine.logging import MessageHub, MMLogger
from mmengine.runner import Runner
from mmengine.visualization import Visualizer
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from owcd.ops.distributed import rank

INHERITED = "_inherited_"


def merge(child: Mapping[str, Any], base: Any, allow_list_keys: bool = False) -> Any:
    """Merge configs as mmengine does, but so that one key can swap a part.

    A part whose ``type`` changes lists its old settings under `INHERITED`, for the loader to drop
    those that the new type does not take. A dict may replace None, and a bare name a ``type``.
    """
    merged = base.copy()
    for key, value in child.items():
        place: Any = int(key) if isinstance(base, list) and key.isdigit() else key
        old = base[place] if isinstance(base, list) else base.get(place)
        old = list(old) if isinstance(old, tuple) else old
        if isinstance(value, str) and isinstance(old, dict) and "type" in old and key != "prior":
            value = {"type": value}
        if isinstance(value, Mapping):
            value = dict(value)
            replaces = value.pop("_delete_", False)
            by_index = isinstance(old, list) and all(str(name).isdigit() for name in value)
            if replaces or not (isinstance(old, dict) or by_index):
                old = {}
            if isinstance(old, dict):
                inherited = [name for name in old.get(INHERITED, ()) if name not in value]
                if "type" in old and value.get("type", old["type"]) != old["type"]:
                    inherited = [name for name in old if name not in (*value, INHERITED)]
                if inherited or INHERITED in old:
                    value[INHERITED] = inherited
            value = merge(value, old)
        merged[place] = value
    return merged


def read_config_file(path: Path, shipped: Path) -> dict[str, Any]:
    """Read a classic config. ``_base_ = "owcd::trailer/digits.py"`` names one under ``shipped``."""
    locate = ConfigFile._get_cfg_path

    def locate_base(name: str, filename: str) -> Any:
        # mmengine's own "package::" lookup needs pkg_resources.
        if name.startswith("owcd::"):
            return str(shipped / name.removeprefix("owcd::")), None
        return locate(name, filename)

    with mock.patch.multiple(
        ConfigFile, _merge_a_into_b=staticmethod(merge), _get_cfg_path=staticmethod(locate_base)
    ):
        # Unless told otherwise, mmengine takes any config with an import for a lazy one.
        config = ConfigFile.fromfile(path, import_custom_modules=False, lazy_import=False)
    return config.to_dict()


class MendedRunner(Runner):
    """mmengine's runner, able to train on CPUs and leaving nothing behind when it is closed.

    Its checkpoint code is not used at all: that saves in place, pickles objects, and executes the
    config text that it finds in a checkpoint. See `owcd.engine.checkpoint`.
    """

    _experiment_name: str

    def build_logger(self, log_level: Any = "INFO", log_file: Any = None, **_: Any) -> MMLogger:
        # Runners made within one second would otherwise share their logger and message hub.
        self._experiment_name = f"{self._experiment_name}_{uuid.uuid4().hex[:8]}"
        logger = super().build_logger(log_level, log_file)
        # The reporter owns the terminal.
        files = [each for each in logger.handlers if isinstance(each, logging.FileHandler)]
        for handler in files:
            # A full disk is reported by the next save, not by a traceback for each line.
            vars(handler)["handleError"] = lambda record: None
        logger.handlers = [*files, logging.NullHandler()]
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Visualizer:
        backends = visualizer.get("vis_backends") if visualizer and rank() == 0 else None
        save_dir = self.log_dir if backends else None
        return Visualizer.get_instance(
            self.experiment_name, vis_backends=backends, save_dir=save_dir
        )

    def wrap_model(self, model_wrapper_cfg: Any, model: nn.Module) -> nn.Module:
        # mmengine's wrapper insists on device ids. Buffers are kept equal by the algorithms.
        if not self.distributed:
            return model
        with warnings.catch_warnings():
            # The name that replaces it is missing from the older versions of torch.
            warnings.filterwarnings("ignore", message="`broadcast_buffers` is deprecated")
            return DistributedDataParallel(
                model, broadcast_buffers=False, find_unused_parameters=True
            )

    def setup_env(self, env_cfg: dict) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="Setting .*_NUM_THREADS")
            super().setup_env(env_cfg)

    @staticmethod
    def build_dataloader(dataloader: Any, seed: Any = None, diff_rank_seed: bool = False) -> Any:
        return dataloader

    def _log_env(self, env_cfg: dict) -> None:
        """Skip mmengine's survey of the machine, which starts compilers and takes seconds."""

    def dump_config(self) -> None:
        """The config is saved, atomically, by whoever owns the run folder."""

    def close(self) -> None:
        """Close the log, and drop this runner from mmengine's global tables."""
        self.visualizer.close()
        for handler in self.logger.handlers:
            with suppress(OSError):
                handler.close()
        for manager in (MMLogger, MessageHub, Visualizer):
            manager._instance_dict.pop(self.experiment_name, None)
