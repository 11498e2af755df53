"""Score `CategoryDiscovery` on feature files that `owcd embed` made of the same class folders.

Each seed draws half of the classes as known, and labels a quarter of their photos. The count is
estimated, and the unlabelled photos are scored under one Hungarian matching. With --choose, the two
files are those of dinov2-small and siglip-base, and "auto" takes what `--encoder auto` would.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent))
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from score_photos import draw_labels

from owcd import CategoryDiscovery
from owcd.encoders.choice import choose_by_features, draw_sample
from owcd.encoders.names import CANDIDATES, PHOTOS_SAMPLED, SIGLIP, SUBJECT
from owcd.errors import OwcdError
from owcd.evaluation import open_world_accuracy
from owcd.fileio.features import FeatureFile, read_features


def given_labels(file: FeatureFile, seed: int) -> np.ndarray:
    """Return each row's label [N], or -1 where it is hidden."""
    truth = {str(row): file.classes[label] for row, label in enumerate(file.labels)}
    rows = list(map(int, draw_labels(truth, len(file.classes) // 2, 0.25, seed)))
    given = np.full(len(truth), -1)
    given[rows] = file.labels[rows]
    return given


def accuracy(file: FeatureFile, given: np.ndarray, seed: int) -> float:
    found = CategoryDiscovery(random_state=seed).fit(file.features, given).labels_
    known = np.unique(given[given >= 0]).tolist()
    return open_world_accuracy(file.labels[given < 0], found[given < 0], known, "gcd")["all"]


def shows_subjects(path: Path) -> bool:
    with np.load(path) as arrays:
        return str(arrays.get("frame")) == SUBJECT


def chosen_file(
    files: list[FeatureFile], given: np.ndarray, seed: int, are_subjects: bool = False
) -> int:
    labels = [files[0].classes[label] if label >= 0 else "" for label in given]
    rows, features = draw_sample(labels), dict(zip(CANDIDATES, files, strict=True))
    anywhere = np.random.default_rng(seed).permutation(len(given))[:PHOTOS_SAMPLED]
    selection = choose_by_features(
        labelled={name: file.features[rows] for name, file in features.items()},
        labels=[labels[row] for row in rows],
        anywhere=features[SIGLIP].features[anywhere],
        are_subjects=are_subjects,
    )
    return CANDIDATES.index(selection.encoder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--choose", action="store_true", help="also score the choice of encoder")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(60, 70)))
    arguments = parser.parse_args()
    if arguments.choose and len(arguments.files) != len(CANDIDATES):
        parser.error(f"--choose needs a file from each of {', '.join(CANDIDATES)}")
    files = [read_features(path) for path in arguments.files]
    if any(file.paths != files[0].paths or (file.labels < 0).any() for file in files):
        raise OwcdError("The files must hold the same photos, each in a class folder.")
    names, table = [path.name for path in arguments.files] + ["auto"] * arguments.choose, []
    for seed in arguments.seeds:
        given = given_labels(files[0], seed)
        scores, note = [accuracy(file, given, seed) for file in files], ""
        if arguments.choose:
            chosen = chosen_file(
                files, given, seed, are_subjects=shows_subjects(arguments.files[0])
            )
            scores, note = [*scores, scores[chosen]], f" ({CANDIDATES[chosen]})"
        print(f"seed {seed}: {', '.join(f'{score:.1f}' for score in scores)}{note}", flush=True)
        table.append(scores)
    for name, column in zip(names, np.transpose(table), strict=True):
        spread = f" ± {column.std(ddof=1):.1f}" if len(column) > 1 else ""
        print(f"{name}: {column.mean():.1f}{spread}")


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
