"""Import OpenCV and mmpretrain safely. `owcd.engine.workarounds` mends mmengine's behaviour."""

import importlib
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from owcd.errors import OwcdError


@contextmanager
def muted_logging() -> Iterator[None]:
    """Keep mmengine's global logger, which writes to the terminal, quiet within this block."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(disabled)


def require_opencv() -> None:
    """Import the real OpenCV, or say how to get it on a server without libGL."""
    prepare_opencv()
    if isinstance(module := sys.modules["cv2"], _AbsentOpenCV):
        module.refuse()


def prepare_opencv() -> None:
    """Let mmengine and mmcv be imported on a server without libGL.

    They install the build of OpenCV that needs it, and import that at once, but owcd uses none of
    their functions that call it.
    """
    search_path = list(sys.path)
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        sys.path[:] = search_path  # OpenCV's loader leaves its own folder there when it fails
        sys.modules["cv2"] = _AbsentOpenCV(error)


class _AbsentOpenCV(ModuleType):
    """It has every constant, and each of its functions says how to get the real one."""

    __version__ = "not loaded"

    def __init__(self, error: ImportError) -> None:
        super().__init__("cv2")
        self.__spec__, self._error = ModuleSpec("cv2", None), error

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return 0 if name.isupper() else self.refuse  # mmcv combines flags as it is imported

    def setNumThreads(self, count: int) -> None:
        """mmengine calls this as a run starts."""

    def refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise OwcdError(
            f"OpenCV cannot be imported ({self._error}). On a machine without a screen, run:\n"
            "  pip uninstall -y opencv-python\n"
            "  pip install --force-reinstall --no-deps opencv-python-headless"
        ) from self._error


def import_mmpretrain_models() -> ModuleType:
    """Return ``mmpretrain.models``. It takes seconds, so call this only where it is needed."""
    prepare_opencv()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*MultiScaleDeformableAttention.*")
        dependency = importlib.import_module("mmpretrain.utils.dependency")
        # Its multimodal models fail to import beside transformers 5.
        vars(dependency)["WITH_MULTIMODAL"] = False
        return importlib.import_module("mmpretrain.models")
