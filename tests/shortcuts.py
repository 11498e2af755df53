"""Spare the tests work of the libraries that none of them looks at."""

import gc
import os
import pickle
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import torch
from mmengine.config import Config as ConfigFile

from owcd.compat import prepare_opencv
from owcd.fileio.configs import shipped_folder


def reading_shipped_configs_once():
    read, kept = ConfigFile._file2dict, {}

    def read_once(filename, *arguments, **options):
        if not (path := Path(filename).resolve()).is_relative_to(shipped_folder().resolve()):
            return read(filename, *arguments, **options)
        # `compare` merges as mmengine does, and training in owcd's own way.
        if (key := (path, ConfigFile._merge_a_into_b)) not in kept:
            kept[key] = pickle.dumps(read(filename, *arguments, **options))
        return pickle.loads(kept[key])

    return mock.patch.object(ConfigFile, "_file2dict", staticmethod(read_once))


@contextmanager
def shortcuts():
    prepare_opencv()
    from mmengine.visualization import Visualizer

    blank_figure = Visualizer._initialize_fig(None, dict(frameon=False))
    gc.freeze()  # what the imports have made stays to the end
    with (
        reading_shipped_configs_once(),
        # No test cuts the power. Those of a full disk or a kill put in an fsync of their own.
        mock.patch.object(os, "fsync", lambda descriptor: None),
        # mmengine makes one for each run, and owcd never draws on it.
        mock.patch.object(Visualizer, "_initialize_fig", lambda self, settings: blank_figure),
        # It would note the whole stack at each seeding, for a device that might start later.
        mock.patch.object(torch.xpu, "manual_seed_all", lambda seed: None),
    ):
        yield
