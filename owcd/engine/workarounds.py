"""The changes to mmengine's config loader and runner, and what it needs on a recent Python."""

import io
import logging
import uuid
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from mmengine.config import Config as ConfigFile
from mmengine.logging import MessageHub, MMLogger
from mmengine.runner import Runner
from mmengine.utils.dl_utils import misc
from mmengine.visualization import Visualizer
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from owcd.engine.foreign_configs import locate_in_mmpretrain, without_scopes
from owcd.fileio.config_names import shipped_file
from owcd.fileio.configs import shipped_folder
from owcd.ops.distributed import rank

INHERITED = "_inherited_"

# To build an optimiser, mmengine calls pkgutil.find_loader, which Python 3.14 no longer has.
vars(misc)["pkgutil"] = SimpleNamespace(find_loader=find_spec)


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


def read_config_file(path: Path) -> dict[str, Any]:
    """Read a classic config. ``_base_ = "owcd::trailer/digits.py"`` names a shipped one."""
    locate, convert = ConfigFile._get_cfg_path, ConfigFile._dict_to_config_dict

    def locate_base(name: str, filename: str) -> Any:
        # mmengine's own "package::" lookup needs pkg_resources.
        if name.startswith("owcd::"):
            own = name.removeprefix("owcd::")
            return str(shipped_file(own.removesuffix(".py")) or shipped_folder() / own), None
        if name.startswith("mmpretrain::"):
            return str(locate_in_mmpretrain(name.removeprefix("mmpretrain::"))), "mmpretrain"
        return locate(name, filename)

    def convert_base(content: Any, scope: str | None = None, has_scope: bool = True) -> Any:
        if scope == "mmpretrain":
            return convert(without_scopes(content, scope))
        return convert(content, scope, has_scope)

    with mock.patch.multiple(
        ConfigFile,
        _merge_a_into_b=staticmethod(merge),
        _get_cfg_path=staticmethod(locate_base),
        _dict_to_config_dict=staticmethod(convert_base),
    ):
        # Unless told otherwise, mmengine takes any config with an import for a lazy one.
        config = ConfigFile.fromfile(path, import_custom_modules=False, lazy_import=False)
    return without_scopes(config.to_dict())


def _torch_switches() -> tuple[bool, bool, bool]:
    cudnn = torch.backends.cudnn
    return cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()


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
            # In Windows's regional code page, a line with a foreign name would be lost.
            vars(handler)["stream"].reconfigure(encoding="utf-8", errors="backslashreplace")
        # With no handler at all Python prints warnings, and MLflow's backend wants streams.
        logger.handlers = [*files] or [logging.StreamHandler(io.StringIO())]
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
        self._switches_before = _torch_switches()
        with warnings.catch_warnings(), ExitStack() as stack:
            warnings.filterwarnings("ignore", message="Setting .*_NUM_THREADS")
            if not env_cfg.get("mp_cfg"):
                # Unasked, mmengine would make the whole process start its children by "fork".
                stack.enter_context(mock.patch("mmengine.runner.runner.set_multi_processing"))
            super().setup_env(env_cfg)

    @staticmethod
    def build_dataloader(dataloader: Any, seed: Any = None, diff_rank_seed: bool = False) -> Any:
        return dataloader

    def _log_env(self, env_cfg: dict) -> None:
        """Skip mmengine's survey of the machine, which starts compilers and takes seconds."""

    def dump_config(self) -> None:
        """The config is saved, atomically, by whoever owns the run folder."""

    def close(self) -> None:
        """Close the log, and undo this runner's entries in global tables and switches."""
        cudnn = torch.backends.cudnn
        cudnn.benchmark, cudnn.deterministic, deterministic = self._switches_before
        if deterministic != torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(deterministic)
        for backend in self.visualizer._vis_backends.values():
            if backend._env_initialized:  # one that failed to start would fail to close too
                backend.close()
        for handler in self.logger.handlers:
            with suppress(OSError):
                handler.close()
        for manager in (MMLogger, MessageHub, Visualizer):
            manager._instance_dict.pop(self.experiment_name, None)
