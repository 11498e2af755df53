"""Score the guesses of `owcd discover --names`, with each true class standing for a new group.

The file comes from `owcd embed --encoder siglip-base` on class folders, whose names are the list.
Each seed draws the photos that speak for a class.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.discovery.fit.guesses import common_part, photos_for_each, rank_names
from owcd.discovery.fit.rows import unit_length
from owcd.encoders.text import embed_names
from owcd.errors import OwcdError
from owcd.fileio.features import FeatureFile, read_features


def named_rightly(file: FeatureFile, names: list[str], texts: np.ndarray, seed: int) -> float:
    """Return the percentage of classes whose best match among ``texts [M,D]`` is their own."""
    random, count = np.random.default_rng(seed), photos_for_each(len(file.classes))
    centres = [
        unit_length(random.permutation(file.features[file.labels == label])[:count]).mean(axis=0)
        for label in range(len(file.classes))
    ]
    common = common_part(centres)
    guesses = [rank_names(centre - common, texts, names)[0][0] for centre in centres]
    return 100 * float(np.mean(np.array(guesses) == file.classes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--absent", nargs="+", default=[], help="further names for the list")
    parser.add_argument("--seeds", type=int, nargs="+", default=[60, 61, 62, 63, 64])
    arguments = parser.parse_args()
    file = read_features(arguments.file)
    names = [*file.classes, *arguments.absent]
    texts = embed_names(names)
    if texts.shape[1] != file.features.shape[1]:
        raise OwcdError(f"{arguments.file} was not made with --encoder siglip-base.")
    scores = [named_rightly(file, names, texts, seed) for seed in arguments.seeds]
    print(f"{np.mean(scores):.0f}% named rightly ({min(scores):.0f} to {max(scores):.0f})")


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
