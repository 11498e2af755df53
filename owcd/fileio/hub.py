"""Find pre-trained weights: in a file, in a folder, or on the Hugging Face hub."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from owcd.errors import OwcdError, suggest

HUB_NAMES = {
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "dino-vitb16": "facebook/dino-vitb16",
    "dinov2-with-registers-small": "facebook/dinov2-with-registers-small",
    "dinov2-with-registers-base": "facebook/dinov2-with-registers-base",
    "siglip-base": "google/siglip-base-patch16-224",
    "bioclip": "imageomics/bioclip",
    "bioclip-2": "imageomics/bioclip-2",
    "timm/resnet18.a1_in1k": "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k": "timm/resnet50.a1_in1k",
}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_NAMES = (
    "model.safetensors",
    "pytorch_model.bin",
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.bin",
)
WEIGHTS_SUFFIXES = (".safetensors", ".pth", ".pth.tar", ".pt", ".bin", ".ckpt")


def cache_folder() -> Path:
    """Return owcd's cache folder: ``OWCD_CACHE``, or else the user's usual one."""
    chosen = os.environ.get("OWCD_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("owcd", appauthor=False)


def local_weights(source: str) -> Path | None:
    """Return the weights file for ``source``, or None if it has yet to be downloaded."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    # A folder of results that happens to be called "dinov2-small" does not hide the name.
    if path.is_dir() and (source not in HUB_NAMES or _weights_in(path)):
        return _only_weights_in(path)
    repository = _repository(source)
    if placed := _weights_in(_manual_folder(repository)):
        return placed[0]

    from huggingface_hub import try_to_load_from_cache

    cached = (try_to_load_from_cache(repository, name) for name in _FILE_NAMES)
    return next((Path(each) for each in cached if isinstance(each, str)), None)


def fetch_weights(source: str) -> Path:
    """Return the weights file for ``source``. The network is used only if it is not at hand."""
    if found := local_weights(source):
        return found

    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    repository = _repository(source)
    for name in _FILE_NAMES:
        try:
            return Path(hf_hub_download(repository, name))
        except Exception as error:  # The client's errors differ with its version and HTTP library.
            if isinstance(error, LocalEntryNotFoundError) or not isinstance(
                error, EntryNotFoundError
            ):
                raise OwcdError(
                    f"The weights '{source}' are not on this computer, and {_cause(error)}.\n"
                    f"{_download_advice(source)}"
                ) from error
    raise OwcdError(
        f"{repository} has no file {' or '.join(_FILE_NAMES[:2])}. Weights that are split over "
        "several files, or lie in a sub-folder, cannot be read."
    )


def peek(source: str, name: str) -> dict[str, Any]:
    """Return a JSON file of a hub's model. Why there is none is left for `fetch_weights` to say."""
    from huggingface_hub import hf_hub_download

    with suppress(Exception):
        return dict(json.loads(Path(hf_hub_download(_repository(source), name)).read_bytes()))
    return {}


def fetch_beside(weights: Path, source: str, names: Sequence[str]) -> None:
    """See that the files ``names`` lie beside the ``weights`` of ``source``, or say how to."""
    missing = [name for name in names if not weights.with_name(name).is_file()]
    if not missing:
        return
    lack = f"The weights '{source}' need {' and '.join(missing)} in {weights.parent}"
    if weights.parent.parent.name != "snapshots" or Path(source).expanduser().exists():
        raise OwcdError(f"{lack}. Copy that from the place where the weights came from.")

    from huggingface_hub import hf_hub_download

    repository = _repository(source)
    try:
        for name in missing:
            hf_hub_download(repository, name, revision=weights.parent.name)
    except Exception as error:
        raise OwcdError(
            f"{lack}, and {_cause(error)}. Download that from "
            f"https://huggingface.co/{repository}/tree/main"
        ) from error


def _download_advice(source: str) -> str:
    """Say what to download for the hub name ``source``, and where to put it."""
    repository = _repository(source)
    name = _FILE_NAMES[3 if "bioclip" in repository else repository == HUB_NAMES["dino-vitb16"]]
    return (
        "On a computer with a network, download\n"
        f"  https://huggingface.co/{repository}/resolve/main/{name}\n"
        "with the .json files beside it. Put them here, or give their folder as the name:\n"
        f"  {_manual_folder(repository) / name}"
    )


def _cause(error: Exception) -> str:
    from huggingface_hub import constants, errors

    for each in (error, error.__cause__):  # The client reports some refusals as lost connections.
        if isinstance(each, errors.GatedRepoError):
            return (
                "the model is gated. Accept its terms on its page at huggingface.co, and sign in "
                "with `hf auth login`"
            )
        if isinstance(each, errors.RepositoryNotFoundError):
            return "the Hugging Face hub has no public model of that name"
        if status := getattr(getattr(each, "response", None), "status_code", None):
            return f"the Hugging Face hub did not hand them out (HTTP {status})"
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE forbids a download"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({error.strerror})"
    return "the download failed (is there a network?)"


def _repository(source: str) -> str:
    if source in HUB_NAMES:
        return HUB_NAMES[source]
    # "runs/typo" has the form of a hub id, but the folder "runs" shows what was meant.
    is_path = source.endswith(WEIGHTS_SUFFIXES) or Path(source).parent.is_dir()
    if source in HUB_NAMES.values() or (_HUB_ID.fullmatch(source) and not is_path):
        return source
    if source.endswith(WEIGHTS_SUFFIXES) or re.search(r"[/\\]", source):
        raise OwcdError(f"The weights {source} do not exist.")
    raise OwcdError(
        f"'{source}' is no file or folder, and no name of weights. {suggest(source, HUB_NAMES)}"
    )


def _manual_folder(repository: str) -> Path:
    return cache_folder() / "weights" / repository


def _weights_in(folder: Path) -> list[Path]:
    usual = [folder / name for name in _FILE_NAMES if (folder / name).is_file()]
    return usual[:1] or sorted(
        each for each in folder.glob("[!.]*") if each.name.endswith(WEIGHTS_SUFFIXES)
    )


def _only_weights_in(folder: Path) -> Path:
    found = _weights_in(folder)
    if not found:
        raise OwcdError(f"The folder {folder} holds no weights (a .safetensors or .pth file).")
    if len(found) > 1:
        names = ", ".join(each.name for each in found)
        raise OwcdError(f"The folder {folder} holds several weights files. Name one of: {names}.")
    return found[0]
