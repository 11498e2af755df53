"""The style and the helpers that the report and the review page share."""

import json
import re
from collections.abc import Iterable
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any


def assemble(
    files: Traversable, name: str, scripts: Iterable[str], data: Any, nonce: str = ""
) -> str:
    """Return the page ``name`` among ``files`` as one document, with the shared parts first."""
    shared = resources.files(__name__)

    def joined(*sources: Traversable) -> str:
        return "\n".join(source.read_text("utf-8") for source in sources)

    parts = {
        "style": joined(shared / "shared.css", files / f"{name}.css"),
        "script": joined(shared / "shared.js", *(files / script for script in scripts)),
        # Without a "<", no name can close the element that holds the data.
        "data": json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        "nonce": nonce,
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], joined(files / f"{name}.html"))
