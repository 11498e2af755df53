"""The methods, one file each. They never import evaluation, so hidden labels cannot reach them.

Every file of this package is imported, so a method needs only to register itself.
"""

import importlib
import pkgutil

from owcd.algorithms.base import Algorithm, ExtraLoss
from owcd.registry import MODELS

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def methods() -> dict[str, type[Algorithm]]:
    """Return every registered method by its name, a user's own included."""
    parts = MODELS.module_dict.items()
    return {
        name: part for name, part in parts if isinstance(part, type) and issubclass(part, Algorithm)
    }


__all__ = ["Algorithm", "ExtraLoss", "methods"]
