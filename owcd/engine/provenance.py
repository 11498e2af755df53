"""What a run was made with: libraries, device, commit and the user's own plug-in code."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import inspect
import json
import platform
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from mmengine.registry import OPTIMIZERS, PARAM_SCHEDULERS

import owcd
from owcd import registry
from owcd.structures import Config

LIBRARIES = ("torch", "torchvision", "mmengine", "mmpretrain", "numpy", "scipy", "scikit-learn")
# A part from one of these is accounted for by that library's version.
_KNOWN_PACKAGES = ("owcd", "torch", "torchvision", "mmengine", "mmpretrain", "mmcv")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def describe_environment(cfg: Config, device: torch.device) -> dict[str, Any]:
    versions = {"python": platform.python_version(), "owcd": owcd.__version__, **_libraries()}
    on_gpu = device.type == "cuda"
    if on_gpu:
        versions.update(cuda=str(torch.version.cuda), cudnn=str(torch.backends.cudnn.version()))
    processor = f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()})"
    return {
        "versions": versions,
        "device": torch.cuda.get_device_name(device) if on_gpu else processor,
        "threads": torch.get_num_threads(),
        "commit": _commit(),
        "plugins": plugin_hashes(cfg),
        "plugin_hash": plugin_hash(cfg),
    }


@functools.cache
def _libraries() -> dict[str, str]:
    """Read the versions once: a library that is upgraded later is not the one that runs."""
    versions = {}
    for name in LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):  # as in a frozen program
            versions[name] = importlib.metadata.version(name)
    return versions


@functools.cache
def _commit() -> str | None:
    """Return the commit of owcd's checkout, or of the git URL from which it was installed."""
    root = Path(owcd.__file__).parent.parent
    with suppress(OSError, subprocess.SubprocessError, ImportError):
        if (root / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(
                command, cwd=root, text=True, stderr=subprocess.DEVNULL, timeout=10
            ).strip()
        origin = importlib.metadata.distribution("owcd").read_text("direct_url.json")
        return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return None


def plugin_hash(cfg: Config) -> str | None:
    """Return one hash of all the plug-in code that ``cfg`` uses, or None if it uses none."""
    hashes = plugin_hashes(cfg)
    return _digest(json.dumps(hashes)) if hashes else None


def plugin_hashes(cfg: Config) -> dict[str, str]:
    """Hash the modules of a config's own parts and imports, and the local ones that they import."""
    names = cfg["custom_imports"]["imports"]
    waiting, hashes = [names] if isinstance(names, str) else list(names), {}
    for part in _constructors(cfg):
        if part.__module__ != "__main__":
            waiting.append(part.__module__)
            continue
        # The rest of a script, such as its list of seeds, is no plug-in code.
        with suppress(OSError, TypeError):  # a notebook keeps no source of a class
            hashes[f"__main__.{part.__name__}"] = _digest(inspect.getsource(part))
    while waiting:
        name = waiting.pop()
        module = sys.modules.get(name)
        if module is None or name in hashes or name.partition(".")[0] in _KNOWN_PACKAGES:
            continue
        if source := _source(module, id(module.__spec__)):
            hashes[name] = _digest(source)
            waiting += [each for each in _imports(module, source) if _is_own(each, module)]
    return dict(sorted(hashes.items()))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _constructors(part: Any) -> Iterator[Any]:
    """Yield the registered classes that the types in a config name."""
    if isinstance(part, dict):
        name = part.get("type")
        if callable(name):
            yield name
        elif isinstance(name, str):
            for kind in (*registry.ALL, OPTIMIZERS, PARAM_SCHEDULERS):
                for known in (kind.module_dict, kind.root.module_dict):
                    if name.removeprefix("owcd.") in known:
                        yield known[name.removeprefix("owcd.")]
        part = list(part.values())
    for child in part if isinstance(part, list | tuple) else ():
        yield from _constructors(child)


@functools.cache
def _source(module: ModuleType, _loading: int) -> str | None:
    """Read once for each loading: a file that is edited later is not the code that runs."""
    path = getattr(module, "__file__", None)
    if path is None or not path.endswith(".py") or not Path(path).is_file():
        return None
    return importlib.util.decode_source(Path(path).read_bytes())


@functools.cache
def _imports(module: ModuleType, source: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                relative = "." * node.level + (node.module or "")
                name = importlib.util.resolve_name(relative, module.__package__)
                names += [name, *(f"{name}.{alias.name}" for alias in node.names)]
    return names


def _is_own(name: str, importer: ModuleType) -> bool:
    """Say whether a module belongs to the importer's package, or to no installed one."""
    if name.partition(".")[0] == importer.__name__.partition(".")[0]:
        return True
    path = getattr(sys.modules.get(name), "__file__", None)
    return path is not None and not (
        {"site-packages", "dist-packages"} & set(Path(path).parts)
        or Path(path).is_relative_to(_STANDARD_LIBRARY)
    )
