import zipfile
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"


def pytest_generate_tests(metafunc):
    """Run a test that is marked ``stored("name")`` on the sample of each version of that format."""
    if marker := metafunc.definition.get_closest_marker("stored"):
        samples = sorted(STORED.glob(f"{marker.args[0]}-*.zip"))
        assert samples
        metafunc.parametrize("sample", samples, ids=lambda path: path.stem, indirect=True)


@pytest.fixture
def sample(request, tmp_path, monkeypatch):
    """Unpack the sample into the working directory."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    return tmp_path
