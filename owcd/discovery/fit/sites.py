"""The sites by which the checks and the summary divide the photos. This needs no torch."""

from collections import Counter
from collections.abc import Mapping
from posixpath import dirname

import numpy as np

from owcd.discovery.store.state import Catalogue
from owcd.photos.regions import file_of


def find_sites(catalogue: Catalogue, given: np.ndarray, wanted: np.ndarray) -> np.ndarray | None:
    """Return a number ``[N]`` for each row's site, or None if the photos have no sites.

    A sheet's sites serve if most of the ``wanted [N]`` rows have one. Otherwise folders do, unless
    they are the classes.
    """
    occasions, files = catalogue.occasions, list(map(file_of, catalogue.paths))
    sites = np.array([occasions.by_file[file].site for file in files], dtype=object)
    is_listed = np.array([photo in catalogue.origins.sites for photo in catalogue.ids])
    if 2 * is_listed[wanted].sum() <= wanted.sum():
        sites = np.array([occasions.folder_sites[dirname(file)] for file in files], dtype=object)
        if _are_classes(Counter(zip(sites[given >= 0], given[given >= 0].tolist(), strict=True))):
            return None
    numbers = np.unique(sites, return_inverse=True)[1]
    return numbers if numbers.max() > 0 else None


def _are_classes(counts: Mapping[tuple[str, int], int]) -> bool:
    """Tell from the labels in each folder whether the photos were sorted into folders by class."""
    commonest: dict[str, tuple[int, int]] = {}
    for (folder, label), count in counts.items():
        commonest[folder] = max(commonest.get(folder, (0, 0)), (count, label))
    is_pure = sum(count for count, _ in commonest.values()) >= 0.9 * sum(counts.values())
    return is_pure and len({label for _, label in commonest.values()}) == len(commonest)
