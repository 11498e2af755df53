"""Score what `owcd discover` would set aside as empty, against a sheet that labels every frame.

The labels reach the score only. No encoder is run.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.discovery.fit.empties import can_have_empties, without_empties
from owcd.encoders.names import SUBJECT
from owcd.photos.class_names import EMPTY, kind_of_word
from owcd.photos.labels import read_photo_set


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("sheet", type=Path)
    arguments = parser.parse_args()
    labelled = read_photo_set(arguments.images, arguments.sheet)
    photos = replace(labelled, labels={}, origins={})
    aside = without_empties(photos).empties if can_have_empties(photos, SUBJECT) else {}
    empty = {path for path, name in labelled.labels.items() if kind_of_word(name) == EMPTY}
    others = labelled.labels.keys() - empty
    print(f"Kept: {len(others - aside.keys())} of {len(others)} frames that hold something.")
    print(f"Set aside: {len(empty & aside.keys())} of {len(empty)} empty frames.")


if __name__ == "__main__":
    main()
