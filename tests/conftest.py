import gc
import os
import pickle
from pathlib import Path
from unittest import mock

# Before torch is imported: two test processes share the machine, and must not fight for it.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Each full collection walks the million objects that torch and its like have made.
gc.set_threshold(50_000)

import pytest  # noqa: E402
import torch  # noqa: E402
from hypothesis import settings  # noqa: E402
from mmengine.config import Config as ConfigFile  # noqa: E402

from owcd.fileio.configs import shipped_folder  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--every-config", action="store_true", help="smoke-run all, not a sample")


def pytest_collection_finish():
    gc.freeze()  # what the imports have made stays to the end


@pytest.fixture(autouse=True, scope="session")
def no_wait_for_the_disk():
    """No test cuts the power. Those of a full disk or a kill put in an fsync of their own."""
    with mock.patch.object(os, "fsync", lambda descriptor: None):
        yield


@pytest.fixture(autouse=True, scope="session")
def each_shipped_config_is_read_once():
    read, kept = ConfigFile._file2dict, {}

    def read_once(filename, *arguments, **options):
        if not (path := Path(filename).resolve()).is_relative_to(shipped_folder().resolve()):
            return read(filename, *arguments, **options)
        # `compare` merges as mmengine does, and training in owcd's own way.
        if (key := (path, ConfigFile._merge_a_into_b)) not in kept:
            kept[key] = pickle.dumps(read(filename, *arguments, **options))
        return pickle.loads(kept[key])

    with mock.patch.object(ConfigFile, "_file2dict", staticmethod(read_once)):
        yield


@pytest.fixture(autouse=True)
def gpu_only_where_marked(request, monkeypatch):
    """Unmarked tests compare bit for bit, which holds on the CPU alone."""
    if not request.node.get_closest_marker("cuda"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        # Each would note the whole stack, for a GPU that starts later.
        for backend in (torch.cuda, torch.xpu):
            monkeypatch.setattr(backend, "manual_seed_all", lambda seed: None)
    elif not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def seeded_torch(gpu_only_where_marked):
    torch.manual_seed(0)
