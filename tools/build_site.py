"""Build the manual into site/ with Zensical. A broken link fails the build.

The site is laid out like the repository, so that the same links work in both.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = ROOT / "build" / "pages"  # the `docs_dir` of mkdocs.yml
PUBLISHED = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**/*.*", "configs/*/README.md")
LINK_TO_SOURCE = re.compile(r"\]\(([\w./-]+\.(?:py|cff|sh|json|yml))\)")


def publish(path: Path, ending: str = "") -> Path:
    copy = PAGES / f"{path.resolve().relative_to(ROOT)}{ending}"
    copy.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(path, copy))


def main() -> int:
    shutil.rmtree(PAGES, ignore_errors=True)
    for path in (path for pattern in PUBLISHED for path in ROOT.glob(pattern)):
        copy = publish(path)
        if path.suffix == ".md":
            text = path.read_text(encoding="utf-8")
            for link in LINK_TO_SOURCE.findall(text):
                publish(path.parent / link, ".txt")  # which a browser shows, and does not download
            copy.write_text(LINK_TO_SOURCE.sub(r"](\1.txt)", text), encoding="utf-8")
    command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    return subprocess.run(command, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
