"""Make .venv in the checkout and install owcd into it. This needs nothing but Python itself."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
OLDEST_PYTHON = (3, 11)


def pip(*words: str, is_quiet: bool = False, variables: dict[str, str] | None = None) -> bool:
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", *words]
    # pip would also ask its index whether there is a newer pip.
    environment = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1", **(variables or {})}
    finished = subprocess.run(command, cwd=ROOT, capture_output=is_quiet, env=environment)
    return not finished.returncode


def has_torch() -> bool:
    return any(ENVIRONMENT.glob("lib/*/site-packages/torch-*.dist-info"))


def try_cpu_build(index: str) -> None:
    # pip takes the newest version of all the sources in the user's settings, which may be the large
    # build. A space empties such a list, where an empty variable would count as unset.
    no_other_sources = {"PIP_EXTRA_INDEX_URL": " ", "PIP_FIND_LINKS": " "}
    words = ["--no-deps", "--retries", "1", "--timeout", "15", "--index-url", index]
    if not pip(*words, "torch", "torchvision", is_quiet=True, variables=no_other_sources):
        message = f"PyTorch's CPU build cannot be reached at {index}. Taking the larger one."
        print(message, file=sys.stderr)


def install_packages(extra: str) -> bool:
    """On Linux, PyPI's PyTorch brings 4 GB of CUDA libraries. Elsewhere it is a CPU build."""
    index = os.environ.get("OWCD_TORCH_INDEX", CPU_BUILDS)
    if index and sys.platform == "linux" and not shutil.which("nvidia-smi") and not has_torch():
        try_cpu_build(index)
    return pip("--editable", f".[{extra}]" if extra else ".")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra", nargs="?", default="", help="such as dev, for the tests")
    extra = parser.parse_args().extra
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    declared = b"".join((ROOT / name).read_bytes() for name in ("setup.cfg", "setup.py"))
    wanted = hashlib.sha256(bytes(ROOT) + declared).hexdigest()
    if stamp.exists() and stamp.read_bytes() == wanted.encode():
        return
    started = time.monotonic()
    if not any(PYTHON.parent.glob("pip*")):
        if sys.version_info < OLDEST_PYTHON:
            sys.exit("owcd needs Python 3.11 or newer. Name one with PYTHON=/path/to/python.")
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr)
    if not install_packages(extra):
        sys.exit("The install failed, for the reason above. Run this again to go on with it.")
    stamp.write_bytes(wanted.encode())
    size = sum(
        os.lstat(os.path.join(folder, name)).st_size
        for folder, _, names in os.walk(ENVIRONMENT)
        for name in names
    )
    print(f"Installed {size / 1e9:.1f} GB in {time.monotonic() - started:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
