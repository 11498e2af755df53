"""The one rule by which sub-folders give labels."""

from collections.abc import Sequence

from owcd.errors import OwcdError, suggest
from owcd.fileio.sheets import name_key, tidy
from owcd.photos.photo_index import split_path

UNLABELLED_FOLDERS = ("unlabelled", "unlabeled", "unsorted", "unclassified", "unknown")
_LABELLED_FOLDERS = ("labelled", "labeled", "sorted", "classified", "known")


def read_class_folders(
    found: Sequence[str], unlabelled: str | None
) -> tuple[list[tuple[str, str]], str | None]:
    """Return (path, class) for the photos in class folders, and the unlabelled folder's name.

    Sub-folders alone are no labels, for they may be sites or dates. One of them must have a usual
    name for unlabelled photos or be named in ``unlabelled``, where "." stands for the loose photos.
    """
    folders = sorted({path.split("/")[0] for path in found if "/" in path})
    named = [each for each in folders if split_path(each) == split_path(unlabelled or "")[-1:]]
    pool = named + [each for each in folders if name_key(each).strip("_") in UNLABELLED_FOLDERS]
    if unlabelled and unlabelled != "." and not named:
        hint = suggest(unlabelled, folders)
        raise OwcdError(f"--unlabelled: no sub-folder '{unlabelled}' holds photos. {hint}")
    if not pool and not unlabelled:
        return [], None
    pairs = []
    for path in found:
        parts = path.split("/")[:-1]
        if parts and name_key(parts[0]) in _LABELLED_FOLDERS:  # labelled/fox/ beside unlabelled/
            parts = parts[1:]
        if parts and parts[0] not in pool and tidy(parts[0]):
            pairs.append((path, parts[0]))
    return pairs, (unlabelled or pool[0]) if pairs else None
