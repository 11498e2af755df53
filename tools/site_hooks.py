"""Have MkDocs lay the site out like the repository, so that the same links work in both."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
_PUBLISHED = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**/*.*", "configs/*/README.md")
_LINK_TO_SOURCE = re.compile(r"\]\(([\w./-]+\.(?:py|cff|sh|json))\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    found = {path: "" for pattern in _PUBLISHED for path in ROOT.glob(pattern)}
    for page in [path for path in found if path.suffix == ".md"]:
        for link in _LINK_TO_SOURCE.findall(page.read_text(encoding="utf-8")):
            if (source := (page.parent / link).resolve()).is_file():
                found[source] = ".txt"  # which a browser shows, and does not download
    own = [
        File.generated(config, path.relative_to(ROOT).as_posix() + ending, abs_src_path=str(path))
        for path, ending in sorted(found.items())
    ]
    return Files([*(file for file in files if file.src_dir != config.docs_dir), *own])


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    return _LINK_TO_SOURCE.sub(r"](\1.txt)", markdown)
