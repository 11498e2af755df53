"""Import OpenCV and mmpretrain safely. `owcd.engine.workarounds` mends mmengine's behaviour."""

import importlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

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
    """Import OpenCV, which mmengine needs, or say how to mend a server without libGL."""
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        raise OwcdError(
            f"OpenCV cannot be imported ({error}). On a machine without a screen, run:\n"
            "  pip uninstall -y opencv-python\n"
            "  pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error


def import_mmpretrain_models() -> ModuleType:
    """Return ``mmpretrain.models``. It takes seconds, so call this only where it is needed."""
    require_opencv()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*MultiScaleDeformableAttention.*")
        dependency = importlib.import_module("mmpretrain.utils.dependency")
        # Its multimodal models fail to import beside transformers 5.
        vars(dependency)["WITH_MULTIMODAL"] = False
        return importlib.import_module("mmpretrain.models")
