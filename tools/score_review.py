"""Simulate a user who reviews a discovery folder truthfully, and plot his accuracy.

Each folder of IMAGES has one sub-folder of photos for each class. A seed draws the known classes
and their few labels. After each round of actions the model is fitted again, and scored on the
photos that began without a label. A label is right only if it is the true name.

With --doubts, some of the first labels are wrong. The user answers questions, and then all doubts.
"""

import argparse
import json
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, islice, pairwise
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.discovery import Project
from owcd.discovery.edits import CHOSEN, CONFIRMED, KEPT, MOVED
from owcd.discovery.runs import discover
from owcd.discovery.settings import Settings
from owcd.fileio.atomic import write_json
from owcd.fileio.tables import write_csv
from owcd.photos.labels import read_photo_set
from owcd.photos.scan import find_images

Truth = dict[str, str]
User = Callable[[Project, Truth, np.random.Generator], Iterator[None]]  # yields after each action
ACTIONS_FOR_A_PILE = 3


def answer_questions(project: Project, truth: Truth, random: np.random.Generator) -> Iterator[None]:
    for path in project.suggest(len(truth)):
        project.label(path, truth[path], CHOSEN)
        yield


def label_at_random(project: Project, truth: Truth, random: np.random.Generator) -> Iterator[None]:
    for path in random.permutation(sorted(truth.keys() - project.table.given.keys())).tolist():
        project.label(path, truth[path], CHOSEN)
        yield


def go_through_groups(
    project: Project, truth: Truth, random: np.random.Generator
) -> Iterator[None]:
    """Name a group after its commonest class, confirm up to the first wrong photo, and move that.

    Unnamed groups come first, and then the classes with most photos left to check.
    """
    while waiting := [
        pile for pile in project.screens().overview()["piles"] if pile["photos"] > pile["given"]
    ]:
        waiting.sort(key=lambda pile: (bool(pile["name"]), pile["given"] - pile["photos"]))
        for pile in waiting:
            yield from islice(_go_through(project, truth, pile["key"]), ACTIONS_FOR_A_PILE)


def _go_through(project: Project, truth: Truth, key: str) -> Iterator[None]:
    stacks = project.screens().pile(key, given=False)["stacks"]
    paths = [path for stack in stacks for path, *_ in stack]
    if paths and key in project.table.members:
        [(name, _)] = Counter(truth[path] for path in paths).most_common(1)
        project.rename(key, name)
        key = name
        yield
    for name, run in groupby(paths, truth.__getitem__):
        project.label(list(run), name, CONFIRMED if name == key else MOVED)
        yield


USERS: dict[str, User] = {
    "questions": answer_questions,
    "whole groups": go_through_groups,
    "random": label_at_random,
}


def draw_labels(truth: Truth, known: int, count: int, random: np.random.Generator) -> Truth:
    """Deal ``count`` labels out to ``known`` classes in turn."""
    names = random.choice(sorted(set(truth.values())), known, replace=False).tolist()
    labels = {}
    for place, name in enumerate(names):
        paths = [path for path in truth if truth[path] == name]
        chosen = random.permutation(paths)[: len(range(place, count, known))]
        labels.update(dict.fromkeys(chosen.tolist(), name))
    return labels


def true_labels(images: Path) -> Truth:
    return {path: path.split("/")[0] for path in find_images(images) if "/" in path}


def begin(images: Path, labels: Truth, work: Path, seed: int) -> Path:
    """Return a fresh discovery folder."""
    shutil.rmtree(work, ignore_errors=True)
    write_csv(work / "labels.csv", ("path", "label"), labels.items())
    photos = read_photo_set(images, work / "labels.csv")
    discover(photos, work / "start", Settings(seed=seed, trust_checks=False))
    return work / "start"


def go_through_doubts(images: Path, seed: int, arguments: argparse.Namespace) -> Counter[str]:
    """Count the wrong labels that were planted, and what the doubts were about."""
    truth, random = true_labels(images), np.random.default_rng(seed)
    known = arguments.known or len(set(truth.values())) // 2
    first = draw_labels(truth, known, arguments.labels, random)
    names = set(first.values())
    wrong = random.choice(sorted(first), arguments.doubts, replace=False).tolist()
    first |= {path: str(random.choice(sorted(names - {truth[path]}))) for path in wrong}
    work = arguments.work_dir / f"{images.name}-{seed}-doubts"
    project, counts = Project.open(begin(images, first, work, seed)), Counter(planted=len(wrong))
    for _ in range(arguments.rounds):
        list(islice(answer_questions(project, truth, random), arguments.actions))
        project.refit()
    while cards := project.screens().doubts()["cards"]:
        for card in cards:
            path, is_right = card["path"], card["pile"] == truth[card["path"]]
            kind = "right labels" if path in first else "right answers"
            counts[kind if is_right else "found"] += 1
            project.label(path, truth[path], KEPT if is_right else CHOSEN)
            first.pop(path, None)
        project.refit()
    project.close(publish=False)
    return counts


def simulate(
    images: Path, seed: int, arguments: argparse.Namespace
) -> dict[str, list[list[float]]]:
    """Return by user and round: the accuracy, that of unlabelled photos, and the share labelled."""
    truth, random = true_labels(images), np.random.default_rng(seed)
    work = arguments.work_dir / f"{images.name}-{seed}"
    if (work / "curves.json").exists():
        return json.loads((work / "curves.json").read_text())
    known = arguments.known or len(set(truth.values())) // 2
    first = draw_labels(truth, known, arguments.labels, random)
    start = begin(images, first, work, seed)

    def score(project: Project) -> list[float]:
        labels, given = project.labels(), project.table.given
        right = {path: labels[path] == truth[path] for path in truth.keys() - first.keys()}
        alone = [right[path] for path in right.keys() - given.keys()] or [True]
        shares = np.mean(list(right.values())), np.mean(alone), len(given) / len(truth)
        return [100 * float(share) for share in shares]

    curves = {}
    for name, user in USERS.items():
        project = Project.open(shutil.copytree(start, work / name))
        curves[name] = [score(project)]
        for _ in range(arguments.rounds):
            list(islice(user(project, truth, random), arguments.actions))
            project.refit()
            curves[name].append(score(project))
        project.close(publish=False)
    write_json(work / "curves.json", curves)
    return curves


def plot(results: dict[str, dict[str, np.ndarray]], actions: int, path: Path) -> None:
    """``results`` holds ``[seeds, rounds + 1, 3]`` by collection and user."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6 * len(results), 3.5), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (collection, curves) in zip(panels, results.items(), strict=True):
        for (name, runs), colour in zip(
            curves.items(), ("#1f6b52", "#6f5bc4", "#999"), strict=True
        ):
            steps, accuracy = actions * np.arange(runs.shape[1]), runs[..., 0]
            axes.plot(steps, accuracy.mean(axis=0), color=colour, label=name, marker=".")
            axes.fill_between(
                steps, accuracy.min(0), accuracy.max(0), color=colour, alpha=0.12, lw=0
            )
        axes.set(title=collection.replace("_", " "), xlabel="Actions", ylim=(0, 100))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_ylabel("Photos with the right name, %")
    panels[0].legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGES")
    parser.add_argument("--work-dir", type=Path, required=True, help="finished seeds are kept")
    parser.add_argument("--known", type=int, help="the number of known classes (default: half)")
    parser.add_argument("--labels", type=int, default=24, help="at the start")
    parser.add_argument("--actions", type=int, default=12, help="in a round")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--doubts", type=int, metavar="N", help="plant so many wrong labels")
    arguments = parser.parse_args()
    if arguments.doubts:
        for images in arguments.images:
            counts = [go_through_doubts(images, seed, arguments) for seed in arguments.seeds]
            print(images.name, dict(sum(counts, Counter())), [each["found"] for each in counts])
        return
    results = {}
    for images in arguments.images:
        runs = [simulate(images, seed, arguments) for seed in arguments.seeds]
        results[images.name] = {name: np.array([run[name] for run in runs]) for name in USERS}
        for name, curves in results[images.name].items():
            losses = [before - after for run in curves[..., 0] for before, after in pairwise(run)]
            print(f"{images.name}, {name}: the worst round loses {max(0, *losses):.1f} points")
            for number, scores in enumerate(curves.transpose(1, 2, 0)):
                right, alone, labelled = (
                    f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in scores
                )
                print(
                    f"{number * arguments.actions:>5} actions: {right} right "
                    f"(least {scores[0].min():.1f}), {alone} of the unlabelled, {labelled} labelled"
                )
    plot(results, arguments.actions, arguments.work_dir / "review.png")


if __name__ == "__main__":
    main()
