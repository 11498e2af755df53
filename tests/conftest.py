import gc
import os

# Before torch is imported: two test processes share the machine, and must not fight for it.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Each full collection walks the million objects that torch and its like have made.
gc.set_threshold(50_000)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--every-config", action="store_true", help="smoke-run all, not a sample")


# The fixtures import torch themselves, since the process that hands out the tests needs none.
@pytest.fixture(autouse=True, scope="session")
def with_shortcuts():
    from tests.shortcuts import shortcuts

    with shortcuts():
        yield


@pytest.fixture(autouse=True)
def seeded_torch_with_a_gpu_only_where_marked(request, monkeypatch):
    """Unmarked tests compare bit for bit, which holds on the CPU alone."""
    import torch

    if not request.node.get_closest_marker("cuda"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: None)
    elif not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    torch.manual_seed(0)
