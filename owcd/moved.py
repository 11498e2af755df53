"""Keep the import path of every module that has moved since it was released."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

#: Each released path, and where the module is now.
MOVED = {
    "owcd.apis.embed": "owcd.encoders",
    "owcd.apis.embed.cache": "owcd.encoders.cache",
    "owcd.apis.embed.collections": "owcd.encoders.collections",
    "owcd.apis.embed.network": "owcd.encoders.network",
    "owcd.apis.embed.pipeline": "owcd.encoders.pipeline",
    "owcd.apis.embed.sharing": "owcd.encoders.sharing",
    "owcd.apis.embed.sources": "owcd.encoders.sources",
    "owcd.apis.embed.views": "owcd.encoders.views",
    "owcd.apis.encoders": "owcd.encoders.names",
    "owcd.apis.inference": "owcd.engine.inference",
    "owcd.clustering.graph": "owcd.clustering.merge_tree.graph",
    "owcd.clustering.level": "owcd.clustering.merge_tree.level",
    "owcd.clustering.mixture": "owcd.clustering.merge_tree.mixture",
    "owcd.clustering.recipe": "owcd.clustering.merge_tree.recipe",
    "owcd.clustering.settings": "owcd.clustering.merge_tree.settings",
    "owcd.fileio.class_names": "owcd.photos.class_names",
    "owcd.fileio.images": "owcd.photos.images",
    "owcd.fileio.label_columns": "owcd.photos.label_columns",
    "owcd.fileio.labels": "owcd.photos.labels",
    "owcd.fileio.photo_index": "owcd.photos.photo_index",
    "owcd.fileio.scan": "owcd.photos.scan",
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an old path with the very module of the new one, so that both share their state."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever stands in `sys.modules` once the loader is done.
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def install() -> None:
    # In front, or the usual finder would load a moved package's modules a second time.
    sys.meta_path.insert(0, MovedModules())
