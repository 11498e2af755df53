"""Score `owcd discover` on a folder that has one sub-folder of photos for each class.

For each seed, some classes are drawn as known and a share of their photos goes into a sheet. The
command runs on that sheet with the count estimated, and is scored on the unlabelled photos under
one Hungarian matching. "flagged" is the share marked unsure, and "unflagged" the accuracy on the
rest. Further options, such as --preset fast, are passed on to the command. With --boxes, the scores
are those of the boxes, and "with_missed" also counts each photo without a box as wrong.
"""

import argparse
import csv
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.cli.main import main as run_command
from owcd.evaluation import open_world_accuracy
from owcd.fileio.tables import unescape_cell, write_csv
from owcd.photos.scan import find_images


def draw_labels(truth: dict[str, str], known: int, share: float, seed: int) -> dict[str, str]:
    random = np.random.default_rng(seed)
    labels = {}
    for name in random.choice(sorted(set(truth.values())), known, replace=False).tolist():
        paths = [path for path in truth if truth[path] == name]
        chosen = random.choice(paths, max(1, round(share * len(paths))), replace=False)
        labels.update(dict.fromkeys(chosen.tolist(), name))
    return labels


def score(folder: Path, truth: dict[str, str], known: set[str]) -> dict[str, float]:
    with (folder / "predictions.csv").open(encoding="utf-8-sig", newline="") as stream:
        everything = list(csv.DictReader(stream))
    rows = [row for row in everything if row["kind"] in ("known", "new")]
    names, y_true = np.unique(
        [truth[unescape_cell(row["path"])] for row in rows], return_inverse=True
    )
    y_pred = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    known_ids = [index for index, name in enumerate(names) if name in known]
    sure = np.array([row["unsure"] == "false" for row in rows])
    figures = {
        **open_world_accuracy(y_true, y_pred, known_ids, protocol="gcd"),
        "flagged": 100 * (1 - sure.mean()),
        "unflagged": open_world_accuracy(y_true[sure], y_pred[sure], known_ids, "gcd")["all"],
    }
    if missed := sum(row["kind"] == "empty" for row in everything):
        figures["with_missed"] = figures["all"] * len(rows) / (len(rows) + missed)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("images", type=Path)
    parser.add_argument("--work-dir", type=Path, required=True, help="a new folder")
    parser.add_argument("--known", type=int, default=5, help="the number of known classes")
    parser.add_argument("--share", type=float, default=0.25, help="of their photos is labelled")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments, passed_on = parser.parse_known_args()
    if arguments.work_dir.exists():
        parser.error(f"{arguments.work_dir} exists already")
    truth = {path: path.split("/")[0] for path in find_images(arguments.images) if "/" in path}
    if not 0 < arguments.known <= len(set(truth.values())):
        parser.error(f"--known must be from 1 to the {len(set(truth.values()))} sub-folders")
    totals = []
    for seed in arguments.seeds:
        sheet, folder = (arguments.work_dir / f"seed-{seed}{end}" for end in (".csv", ""))
        labels = draw_labels(truth, arguments.known, arguments.share, seed)
        write_csv(sheet, ("path", "label"), labels.items())
        command = ["discover", arguments.images, "--labels", sheet, "-o", folder, *passed_on]
        with redirect_stdout(sys.stderr):
            if status := run_command([str(word) for word in command]):
                sys.exit(status)
        figures = score(folder, truth, set(labels.values()))
        summary = json.loads((folder / "summary.json").read_text())
        for check in ("held_out", "hidden_classes"):
            if found := (summary["trust"] or {}).get(check):
                figures[check] = found["accuracy"]
        listed = ", ".join(f"{name} {value:.1f}" for name, value in figures.items())
        encoder = summary["encoder"]
        print(f"seed {seed}: {listed}, {summary['num_classes']} classes, {encoder}", flush=True)
        totals.append(figures["all"])
    spread = f" ± {np.std(totals, ddof=1):.1f}" if len(totals) > 1 else ""
    print(f"mean: all {np.mean(totals):.1f}{spread}")


if __name__ == "__main__":
    main()
