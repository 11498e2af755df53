"""Say how alike two feature files of the same images are, such as those of int8 and float32."""

import argparse
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import paired_cosine_distances

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.errors import OwcdError
from owcd.fileio.features import read_features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=2, help="from `owcd embed`")
    first, second = map(read_features, parser.parse_args().files)
    if first.paths != second.paths or first.features.shape != second.features.shape:
        raise OwcdError("The two files must hold the same images, from the same encoder.")
    cosines = 1 - paired_cosine_distances(first.features, second.features)
    print(f"{len(cosines)} cosines: least {cosines.min():.4f}, median {np.median(cosines):.4f}")


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
